"""Registries of named components (methods, tasks, formats), which plugins can extend."""

import importlib.util
import sys
from collections.abc import Iterator
from functools import cache
from importlib.metadata import entry_points
from pathlib import Path
from typing import Generic, TypeVar

from knowgraft._support.errors import KnowgraftError, unknown

T = TypeVar("T")
_PLUGIN = "knowgraft_plugin_"


class Registry(Generic[T]):
    def __init__(self, kind: str, parts: dict[str, T]) -> None:
        self.kind = kind
        self._parts = parts

    def register(self, name: str, part: T) -> None:
        """Add a component. Where they are tried in turn, it comes before the built-in ones."""
        self._parts = {name: part} | {k: v for k, v in self._parts.items() if k != name}

    def __getitem__(self, name: str) -> T:
        if name not in list(self):
            raise KnowgraftError(
                f"{unknown(self.kind, name, self)} For a {self.kind} of your own, first import "
                "the file that registers it (command line: --plugin FILE)."
            )
        return self._parts[name]

    def __iter__(self) -> Iterator[str]:
        for plugin in _installed_plugins():
            plugin.load()
        return iter(self._parts)


@cache
def _installed_plugins() -> tuple[importlib.metadata.EntryPoint, ...]:
    return tuple(entry_points(group="knowgraft.plugins"))


def load_plugin(path: Path) -> None:
    """Run a Python file, so that it registers its components."""
    spec = importlib.util.spec_from_file_location(_PLUGIN + path.stem, path)
    if not path.is_file() or spec is None or spec.loader is None:
        raise KnowgraftError(f"{path}: expected a Python file as the plugin.")
    sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(sys.modules[spec.name])


def loaded_plugins() -> list[Path]:
    """Return the files that `load_plugin` has run in this process."""
    modules = [module for name, module in list(sys.modules.items()) if name.startswith(_PLUGIN)]
    files = (Path(module.__file__ or "").absolute() for module in modules)
    return [file for file in files if file.is_file()]
