"""A linker's caches: tables that grow, and a pool that lends them to one call at a time."""

import itertools
from collections import defaultdict, deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, Generic, Protocol, TypeVar

import numpy as np

from knowgraft._support.batching import batched_by_weight

_MOST_REMEMBERED = 1_000_000
_MAX_IDLE = 4


class Cache(Protocol):
    @property
    def size(self) -> int:
        """Roughly how many hundreds of bytes it holds."""


K = TypeVar("K")
M = TypeVar("M", bound=Cache)


class Pool(Generic[M]):
    """Lends caches, so that no other thread, and no call after a failure, sees one half written."""

    def __init__(self, make: Callable[[], M]) -> None:
        self._make = make
        self._idle: deque[M] = deque(maxlen=_MAX_IDLE)

    @contextmanager
    def borrowed(self) -> Iterator[M]:
        """Lend a cache, and take it back unless it has grown too large."""
        try:
            cache = self._idle.pop()
        except IndexError:
            cache = self._make()
        yield cache
        if cache.size < _MOST_REMEMBERED:
            self._idle.append(cache)


def in_blocks(texts: Sequence[str], most_characters: int) -> Iterator[list[str]]:
    """Cut texts into blocks, to bound the memory in use. There is always at least one block."""
    if not len(texts):
        return iter([[]])
    return batched_by_weight(texts, lambda text: len(text) + 1, most_characters, len(texts))


class Numbering(defaultdict[K, int]):
    """Numbers each key when it is first looked up, in compiled code."""

    def __init__(self) -> None:
        super().__init__(itertools.count().__next__)

    def since(self, first: int) -> list[K]:
        """Return the keys from this number on."""
        return list(itertools.islice(reversed(self), len(self) - first))[::-1]


class GrowingTable:
    """A subclass annotates its columns, and `DTYPES` gives their types in the same order.

    A column is an array that may be longer than the table. Only index it by row numbers.
    """

    DTYPES: tuple[type, ...]

    def __init__(self) -> None:
        self._names, self._size, self._room = list(type(self).__annotations__), 0, 0
        for name, dtype in zip(self._names, self.DTYPES, strict=True):
            setattr(self, name, np.empty(0, dtype))

    def __len__(self) -> int:
        return self._size

    def extend(self, columns: Iterable[Any]) -> None:
        """Add rows, which are given column by column."""
        columns = list(columns)
        if not columns:
            return
        first, self._size = self._size, self._size + len(columns[0])
        if self._size > self._room:
            self._grow(first)
        for name, new in zip(self._names, columns, strict=True):
            getattr(self, name)[first : self._size] = new

    def _grow(self, filled: int) -> None:
        self._room = 2 * self._size
        for name, dtype in zip(self._names, self.DTYPES, strict=True):
            column: np.ndarray = np.empty(self._room, dtype)
            column[:filled] = getattr(self, name)[:filled]
            setattr(self, name, column)
