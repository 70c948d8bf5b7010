"""Lets `AutoModel` load our models once knowgraft is imported, without importing torch for it.

If transformers' auto classes are not loaded yet, registration waits until they are.
"""

import importlib
import importlib.abc
import importlib.util
import sys
from importlib.machinery import ModuleSpec
from typing import Any

_AUTO = "transformers.models.auto.configuration_auto"


def install() -> None:
    if _AUTO in sys.modules:
        _teach(sys.modules[_AUTO])
    else:
        sys.meta_path.insert(0, _Watcher())


def _teach(auto: Any) -> None:
    """Import our model when its type is first looked up. By then transformers is whole."""
    mapping = type(auto.CONFIG_MAPPING)
    contains = mapping.__contains__
    getitem = mapping.__getitem__

    def load(model_type: object) -> None:
        if model_type == "knowgraft":
            importlib.import_module("knowgraft.network.model")

    mapping.__contains__ = lambda self, key: load(key) or contains(self, key)  # type: ignore[func-returns-value]
    mapping.__getitem__ = lambda self, key: load(key) or getitem(self, key)  # type: ignore[func-returns-value]


class _Watcher(importlib.abc.MetaPathFinder):
    def find_spec(self, name: str, *_: Any) -> ModuleSpec | None:
        if name != _AUTO:
            return None
        sys.meta_path.remove(self)
        spec = importlib.util.find_spec(name)
        if spec and spec.loader:
            execute = spec.loader.exec_module

            def execute_and_teach(module: Any) -> None:
                execute(module)
                _teach(module)

            spec.loader.exec_module = execute_and_teach  # type: ignore[method-assign]
        return spec
