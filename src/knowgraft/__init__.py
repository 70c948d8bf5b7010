"""Graft knowledge graphs onto pretrained encoders at fine-tuning time.

The names in __init__.pyi are imported when first used, so the package itself imports at once.
"""

import lazy_loader

from knowgraft.network import autoload

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
autoload.install()
