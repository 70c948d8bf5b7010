"""A table of sums by key, stored as sorted arrays."""

from collections.abc import Iterable
from typing import NamedTuple, Self

import numpy as np


class CountTable(NamedTuple):
    keys: np.ndarray
    sums: np.ndarray
    """(keys, columns)"""

    @classmethod
    def of(cls, keys: np.ndarray, values: np.ndarray) -> Self:
        distinct, rows = np.unique(keys, return_inverse=True)
        sums = [np.bincount(rows, column, len(distinct)) for column in values.T]
        return cls(distinct, np.stack(sums, axis=1).astype(np.float32))

    @classmethod
    def joined(cls, tables: Iterable["CountTable"]) -> Self:
        return cls.of(*map(np.concatenate, zip(*tables, strict=True)))

    def at(self, keys: np.ndarray) -> np.ndarray:
        """Return the sums of some keys, with zeros for those that the table lacks."""
        if not len(self.keys):
            return np.zeros((len(keys), self.sums.shape[1]), np.float32)
        rows = np.searchsorted(self.keys, keys).clip(max=len(self.keys) - 1)
        return self.sums[rows] * (self.keys[rows] == keys)[:, None]
