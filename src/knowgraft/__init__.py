"""Find an ontology's concepts in text, and map terms and whole texts to them.

knowgraft also puts a graph into a pretrained encoder, as KELM, TDLR and other papers do.
The names in __init__.pyi are imported when first used, so the package itself imports at once.
"""

import lazy_loader

from knowgraft.network import autoload

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
autoload.install()
