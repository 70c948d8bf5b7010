"""Tally: sums by key, as sorted arrays."""

from collections.abc import Iterable
from typing import NamedTuple, Self

import numpy as np


class Tally(NamedTuple):
    keys: np.ndarray
    sums: np.ndarray
    """(keys, columns)"""

    @classmethod
    def of(cls, keys: np.ndarray, values: np.ndarray) -> Self:
        distinct, places = np.unique(keys, return_inverse=True)
        sums = [np.bincount(places, column, len(distinct)) for column in values.T]
        return cls(distinct, np.stack(sums, axis=1).astype(np.float32))

    @classmethod
    def joined(cls, tallies: Iterable["Tally"]) -> Self:
        return cls.of(*map(np.concatenate, zip(*tallies, strict=True)))

    def at(self, keys: np.ndarray) -> np.ndarray:
        """The sums under some keys, with zeros for those that are not there."""
        if not len(self.keys):
            return np.zeros((len(keys), self.sums.shape[1]), np.float32)
        places = np.searchsorted(self.keys, keys).clip(max=len(self.keys) - 1)
        return self.sums[places] * (self.keys[places] == keys)[:, None]
