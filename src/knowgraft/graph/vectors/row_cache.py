"""An in-memory cache of vectors that are computed on demand."""

import threading
from collections.abc import Callable
from typing import Any

import numpy as np

MAX_BYTES = 400 * 2**20
"""The size limit of one table, in memory or in a model folder. WordNet's text vectors just fit."""


class RowCache:
    """Caches one row for each of `size` entities. It is emptied when it is full."""

    def __init__(self, size: int, width: int) -> None:
        self.size, self.width = size, width
        self.capacity = min(size, MAX_BYTES // (4 * width))
        self._lock = threading.Lock()
        self._used = 0
        # Slots count from 1, so that 0 means "not cached" and untouched pages take no memory.
        self._slots = np.zeros(size, np.int32)
        self._rows = np.empty((self.capacity, width), np.float32)

    def __reduce__(self) -> tuple[Any, ...]:
        return RowCache, (self.size, self.width)

    def __call__(
        self, entities: np.ndarray, compute: Callable[[np.ndarray], np.ndarray]
    ) -> np.ndarray:
        """Return the entities' rows. `compute` gets the distinct entities that are not cached."""
        with self._lock:
            missing = np.unique(entities[self._slots[entities] == 0])
            if self._used + len(missing) > self.capacity:
                self._slots[:] = 0
                self._used = 0
                missing = np.unique(entities)
            if len(missing) > self.capacity:
                return compute(missing)[np.searchsorted(missing, entities)]
            if len(missing):
                end = self._used + len(missing)
                self._rows[self._used : end] = compute(missing)
                self._slots[missing] = np.arange(self._used, end) + 1
                self._used = end
            return self._rows.take(self._slots[entities] - 1, axis=0)

    def entities(self) -> np.ndarray:
        """Return the entities that are cached."""
        return np.flatnonzero(self._slots)
