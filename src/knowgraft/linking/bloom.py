"""A Bloom filter in front of a trie, which rules out most strings without asking the trie."""

import itertools
from collections.abc import Iterable
from typing import Any
from zlib import crc32

import marisa_trie
import numpy as np

from knowgraft._support.batching import batched
from knowgraft._support.files.cache import cache_path, cached_bytes

_VERSION = 2
"""Part of the stored table's name: raise it when the layout changes."""
_SLOTS_PER_KEY = 8
_KEYS_PER_QUERY = 10
"""One query of the trie takes as long as putting this many keys into the filter."""
_FEWEST_STORED = 20_000
_KEYS_AT_ONCE = 100_000
_KEY, _PREFIX = 0, 4
"""A slot is a byte, whose halves are for whole keys and for their first words."""
UNKNOWN = -1
"""The checksum of a text that the filter cannot judge, and so lets through."""
_MIXER = 0x3779B1


def checksums(texts: Iterable[str]) -> np.ndarray:
    return np.fromiter(map(crc32, map(str.encode, texts)), np.int64)


class BloomFilter:
    """Lets everything through until it has had enough queries to be worth building."""

    def __init__(self, trie: marisa_trie.Trie, fingerprint: str) -> None:
        self._trie, self._name = trie, f"sieve-{_VERSION}-{fingerprint}"
        self._is_stored = bool(fingerprint) and len(trie) >= _FEWEST_STORED
        is_ready = self._is_stored and cache_path("tables", self._name).exists()
        self._queries_left = 0 if is_ready else len(trie) // _KEYS_PER_QUERY
        self._slots: np.ndarray | None = None

    def sift(self, heads: np.ndarray, tails: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Tell which texts may be a key, and which the first words of one.

        Each text is given as two checksums: of all up to its last space, and of its last word.
        """
        if self._slots is None:
            self._queries_left -= len(tails)
            if self._queries_left > 0:
                return np.ones(len(tails), bool), np.ones(len(tails), bool)
            if self._is_stored:
                content: Any = cached_bytes("tables", self._name, self._build)
            else:
                content = self._build()
            self._slots = np.frombuffer(content, np.uint8)
        slots, bits = _slots_and_bits(heads, tails, len(self._slots))
        marks = self._slots[slots] >> bits
        marks[np.minimum(heads, tails) == UNKNOWN] = 0xFF
        return marks & (1 << _KEY) > 0, marks & (1 << _PREFIX) > 0

    def _build(self) -> bytes:
        slots = np.zeros(_SLOTS_PER_KEY * len(self._trie) + 1, np.uint8)
        for texts in map(set, batched(self._trie.iterkeys(), _KEYS_AT_ONCE)):
            half = _KEY
            while texts:
                heads, spaces, tails = zip(*[text.rpartition(" ") for text in texts], strict=True)
                codes = checksums(map(str.__add__, heads, spaces)), checksums(tails)
                places, bits = _slots_and_bits(*codes, len(slots))
                np.bitwise_or.at(slots, places, np.uint8(1 << half) << bits)
                texts, half = set(itertools.compress(heads, spaces)), _PREFIX
        return slots.tobytes()


def _slots_and_bits(
    heads: np.ndarray, tails: np.ndarray, size: int
) -> tuple[np.ndarray, np.ndarray]:
    codes = heads * _MIXER + tails
    return (codes >> 2) % size, (codes & 3).astype(np.uint8)
