"""Vectors that are made when first asked for, and kept in one array."""

import threading
from collections.abc import Callable
from typing import Any

import numpy as np

MOST_BYTES = 400 * 2**20
"""Of one table, in memory or in a model folder. WordNet's text vectors just fit."""


class Remembered:
    """Rows for a graph of `size` entities. When there is no more room, all are forgotten."""

    def __init__(self, size: int, width: int) -> None:
        self.size, self.width = size, width
        self.room = min(size, MOST_BYTES // (4 * width))
        self._lock, self._used = threading.Lock(), 0
        self._places = np.zeros(size, np.int32)  # counted from 1, so untouched pages cost nothing
        self._rows = np.empty((self.room, width), np.float32)

    def __reduce__(self) -> tuple[Any, ...]:
        return Remembered, (self.size, self.width)

    def __call__(
        self, entities: np.ndarray, make: Callable[[np.ndarray], np.ndarray]
    ) -> np.ndarray:
        """`make` gives the rows of distinct entities."""
        with self._lock:
            missing = np.unique(entities[self._places[entities] == 0])
            if self._used + len(missing) > self.room:
                self._places[:], self._used = 0, 0
                missing = np.unique(entities)
            if len(missing) > self.room:
                return make(missing)[np.searchsorted(missing, entities)]
            if len(missing):
                end = self._used + len(missing)
                self._rows[self._used : end] = make(missing)
                self._places[missing], self._used = np.arange(self._used, end) + 1, end
            return self._rows.take(self._places[entities] - 1, axis=0)

    def entities(self) -> np.ndarray:
        return np.flatnonzero(self._places)
