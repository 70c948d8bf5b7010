"""64-bit hashes of many strings at once, the same on every machine, and tables keyed by them."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from knowgraft._support import ragged


def mix(values: np.ndarray) -> np.ndarray:
    """Apply SplitMix64's finaliser. Sums of its results serve as hashes of sets."""
    mixed = values.astype(np.uint64) + np.uint64(0x9E3779B97F4A7C15)
    mixed = (mixed ^ (mixed >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    mixed = (mixed ^ (mixed >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return mixed ^ (mixed >> np.uint64(31))


def running_sums(hashes: np.ndarray) -> np.ndarray:
    """Return sums such that `sums[j] - sums[i]` is the hash of the set `hashes[i:j]`."""
    return np.concatenate([np.zeros(1, np.uint64), np.cumsum(hashes, dtype=np.uint64)])


class Characters:
    """The code points of some strings, end to end. `owners` gives the string of each."""

    def __init__(self, codes: np.ndarray, lengths: np.ndarray) -> None:
        self.codes, self.lengths = codes, lengths
        self.ends = np.cumsum(lengths)
        self.starts = self.ends - lengths
        self.owners, self.places = ragged.spread(lengths)

    @classmethod
    def of(cls, texts: Sequence[str]) -> "Characters":
        encoded = "".join(texts).encode("utf-32-le", "surrogatepass")
        lengths = np.fromiter(map(len, texts), np.int64, len(texts))
        return cls(np.frombuffer(encoded, "<u4").astype(np.int64), lengths)

    def hashes(self) -> np.ndarray:
        """Hash each string."""
        sums = self._sums(0)
        return sums[self.ends] - sums[self.starts]

    def deletions(self) -> np.ndarray:
        """Hash each string once for each of its characters, leaving that character out."""
        kept, moved = self._sums(0), self._sums(-1)
        before = kept[:-1] - kept[self.starts[self.owners]]
        return before + (moved[self.ends[self.owners]] - moved[1:])

    def grams(self, size: int) -> tuple[np.ndarray, np.ndarray]:
        """Return the string's number and the hash for every run of `size` characters."""
        first = np.flatnonzero(self.places + size <= self.lengths[self.owners])
        hashes = np.zeros(len(first), np.uint64)
        for step in range(size):
            hashes += mix(self.codes[first + step] + (step << 32))
        return self.owners[first], hashes

    def _sums(self, shift: int) -> np.ndarray:
        return running_sums(mix(self.codes + ((self.places + shift) << 32)))


def text_hashes(texts: Sequence[str]) -> np.ndarray:
    return Characters.of(texts).hashes()


@dataclass
class HashTable:
    """A map from hashes to row numbers. A hash may have several rows, which keep their order."""

    keys: np.ndarray
    rows: np.ndarray

    @classmethod
    def of(cls, keys: np.ndarray, rows: np.ndarray | None = None) -> "HashTable":
        order = np.argsort(keys, kind="stable")
        return cls(keys[order], (order if rows is None else rows[order]).astype(np.int32))

    def counts(self, keys: np.ndarray) -> np.ndarray:
        """Count the rows of each key."""
        return self._runs(keys)[1]

    def find(self, keys: np.ndarray, most: int) -> tuple[np.ndarray, np.ndarray]:
        """Return pairs of a position in `keys` and a row, for the first `most` rows of each key."""
        first, counts = self._runs(keys)
        owners, places = ragged.spread(np.minimum(counts, most))
        return owners, self.rows[first[owners] + places].astype(np.int64)

    def _runs(self, keys: np.ndarray) -> np.ndarray:
        """Return where each key's rows begin, and how many there are."""
        order = np.argsort(keys)  # searches in order stay in the processor's cache
        runs, ordered = np.empty((2, len(keys)), np.int64), keys[order]
        first = np.searchsorted(self.keys, ordered)
        runs[:, order] = first, np.searchsorted(self.keys, ordered, "right") - first
        return runs
