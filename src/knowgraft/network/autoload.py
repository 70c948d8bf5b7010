"""Let `AutoModel` load a knowgraft model after `import knowgraft`, which imports no torch.

Importing `network.config` registers the model type with transformers. That import waits here until
the program itself imports transformers' auto classes.
"""

import importlib
import importlib.abc
import importlib.util
import sys
from importlib.machinery import ModuleSpec
from typing import Any

_AUTO_CONFIG_MODULE = "transformers.models.auto.configuration_auto"


def install() -> None:
    """Register the model type now if `AutoConfig` is loaded, and otherwise as soon as it is."""
    if _AUTO_CONFIG_MODULE in sys.modules:
        _register()
    else:
        sys.meta_path.insert(0, _ImportHook())


def _register() -> None:
    importlib.import_module("knowgraft.network.config")


class _ImportHook(importlib.abc.MetaPathFinder):
    """Registers the model type right after the module of `AutoConfig` has run."""

    def find_spec(self, name: str, *_: Any) -> ModuleSpec | None:
        if name != _AUTO_CONFIG_MODULE:
            return None
        sys.meta_path.remove(self)
        spec = importlib.util.find_spec(name)
        if spec and spec.loader:
            execute = spec.loader.exec_module

            def execute_and_register(module: Any) -> None:
                execute(module)
                _register()

            spec.loader.exec_module = execute_and_register  # type: ignore[method-assign]
        return spec
