"""Keep what the last few calls opened, so that a function is quick when it is called in a loop."""

import gc
import os
import threading
import time
from collections import OrderedDict
from collections.abc import Callable, Hashable, Iterable
from pathlib import Path
from typing import Any, Generic, NamedTuple, TypeVar

from knowgraft._support.files import checksums

T = TypeVar("T")

_MAX_KEPT = 4
_PLAIN_TYPES = frozenset([str, int, float, bool, type(None)])
_all: list["Recent[Any]"] = []
_inherited: list[object] = []
"""What a forked process must neither use nor free, since its threads stayed with the parent."""


class Immutable:
    """Marks a class whose objects never change, so that an argument can be known by identity."""


class _Entry(NamedTuple):
    value: Any
    files: list[Path]
    stamps: list[checksums.Stamp | None]


class Recent(Generic[T]):
    """The most recently used results. Each holds only while its files stay as they were."""

    def __init__(self) -> None:
        self._entries: OrderedDict[Hashable, _Entry] = OrderedDict()
        self._lock = threading.Lock()
        _all.append(self)
        if hasattr(os, "register_at_fork"):  # Windows has none
            os.register_at_fork(after_in_child=self._start_anew)

    def get(
        self,
        arguments: object,
        make: Callable[[], T],
        files_of: Callable[[T], Iterable[Path]] = lambda _: (),
    ) -> T:
        """Return the result that is kept for equal arguments, or else call `make`.

        `files_of` lists the files and folders that a result was read from. Nothing is kept if one
        of them has just changed, or if an argument could change unseen, as a DataFrame can.
        """
        try:
            key = _as_key(arguments)
        except TypeError:
            return make()
        with self._lock:
            if entry := self._entries.get(key):
                self._entries.move_to_end(key)
        if entry and entry.stamps == [*map(_stamp, entry.files)]:
            return entry.value
        started, value = time.time(), make()
        files = [*dict.fromkeys(files_of(value))]
        stamps = [*map(_stamp, files)]
        with self._lock:
            self._entries.pop(key, None)
            if all(stamp.is_settled_at(started) for stamp in stamps if stamp):
                self._entries[key] = _Entry(value, files, stamps)
            if len(self._entries) > _MAX_KEPT:
                self._entries.popitem(last=False)
        return value

    def clear(self) -> None:
        with self._lock:
            self._entries.clear()

    def _start_anew(self) -> None:
        _inherited.append(self._entries)
        self._entries, self._lock = OrderedDict(), threading.Lock()


def release_files() -> None:
    """Drop all that is kept. Windows cannot replace a file while it is mapped into memory."""
    for recent in _all:
        recent.clear()
    gc.collect()


def with_contents(values: Iterable[object]) -> list[Path]:
    """List the paths among some values, and everything in those that are folders."""
    paths = [Path(value).expanduser() for value in values if isinstance(value, str | os.PathLike)]
    return [*paths, *(inside for path in paths for inside in path.rglob("*"))]


def _as_key(value: object) -> Hashable:
    """Return a copy that tells 1 from True, or raise a TypeError if none can be made."""
    if type(value) in _PLAIN_TYPES or isinstance(value, Immutable | Path):
        return type(value), value
    if isinstance(value, list | tuple):
        return type(value), *map(_as_key, value)
    if isinstance(value, dict):
        return dict, *map(_as_key, value), *map(_as_key, value.values())
    raise TypeError(type(value))


def _stamp(path: Path) -> checksums.Stamp | None:
    try:
        return checksums.Stamp.of(path)
    except (OSError, ValueError):
        return None
