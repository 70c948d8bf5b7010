"""A Bloom filter in front of a trie, which rules out most strings without asking the trie."""

import itertools
import os
from collections.abc import Iterable
from typing import Any
from zlib import crc32

import marisa_trie
import numpy as np

from knowgraft._support.files.cached_bytes import stored, table_path

_VERSION = 2
"""Part of the stored table's name: raise it when the layout changes."""
_SLOTS_PER_KEY = 8
_KEYS_PER_QUESTION = 10
"""Asking the trie one question takes as long as putting this many keys into the filter."""
_FEWEST_STORED = 20_000
_KEYS_AT_ONCE = 100_000
_KEY, _OPENING = 0, 4
"""A slot is a byte, whose halves are for whole keys and for their first words."""


UNKNOWN = -1
"""The checksum of a text that the filter cannot judge, and so lets through."""
_MIXER = 0x3779B1


def checksums(texts: Iterable[str]) -> np.ndarray:
    return np.fromiter(map(crc32, map(str.encode, texts)), np.int64)


class BloomFilter:
    """It lets everything through until it has been asked so much that the filter pays."""

    def __init__(self, trie: marisa_trie.Trie, fingerprint: str) -> None:
        self._trie, self._name = trie, f"sieve-{_VERSION}-{fingerprint}"
        self._is_stored = bool(fingerprint) and len(trie) >= _FEWEST_STORED
        is_ready = self._is_stored and os.path.exists(table_path(self._name))  # noqa: PTH110
        self._patience = 0 if is_ready else len(trie) // _KEYS_PER_QUESTION
        self._slots: np.ndarray | None = None

    def sift(self, befores: np.ndarray, lasts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Which of some texts may be a key, and which the first words of one.

        Each is given as two checksums: of all up to its last space, and of its last word.
        """
        if self._slots is None:
            self._patience -= len(lasts)
            if self._patience > 0:
                return np.ones(len(lasts), bool), np.ones(len(lasts), bool)
            content: Any = stored(self._name, self._filled) if self._is_stored else self._filled()
            self._slots = np.frombuffer(content, np.uint8)
        slots, bits = _places(befores, lasts, len(self._slots))
        marks = self._slots[slots] >> bits
        marks[np.minimum(befores, lasts) == UNKNOWN] = 0xFF
        return marks & (1 << _KEY) > 0, marks & (1 << _OPENING) > 0

    def _filled(self) -> bytes:
        slots = np.zeros(_SLOTS_PER_KEY * len(self._trie) + 1, np.uint8)
        keys = self._trie.iterkeys()
        while texts := set(itertools.islice(keys, _KEYS_AT_ONCE)):
            half = _KEY
            while texts:
                befores, spaces, lasts = zip(*[text.rpartition(" ") for text in texts], strict=True)
                codes = checksums(map(str.__add__, befores, spaces)), checksums(lasts)
                places, bits = _places(*codes, len(slots))
                np.bitwise_or.at(slots, places, np.uint8(1 << half) << bits)
                texts, half = set(itertools.compress(befores, spaces)), _OPENING
        return slots.tobytes()


def _places(befores: np.ndarray, lasts: np.ndarray, size: int) -> tuple[np.ndarray, np.ndarray]:
    """Each text's slot, and its bit in either half."""
    codes = befores * _MIXER + lasts
    return (codes >> 2) % size, (codes & 3).astype(np.uint8)
