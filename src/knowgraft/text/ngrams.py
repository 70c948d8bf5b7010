"""Texts as bags of hashed n-grams, and their TF-IDF.

A stored classifier holds only the hashes, so the way that they are made must not change. N-grams of
letters match across endings by themselves, and so the words are neither stemmed nor filtered.
"""

import itertools
import re
import unicodedata
import zlib
from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

_IDEOGRAPHS = "\u3040-\u30ff\u3400-\u9fff"
WORD = re.compile(rf"[{_IDEOGRAPHS}]|[^\W{_IDEOGRAPHS}]+[+#]*")
_WORD_OR_MARK = re.compile(rf"{WORD.pattern}|[^\w\s]")
_LETTERS = 4


class NgramBags(NamedTuple):
    """One entry for each distinct n-gram of each text."""

    size: int
    rows: np.ndarray
    hashes: np.ndarray
    counts: np.ndarray

    def first(self, size: int) -> "NgramBags":
        """Return the bags of the first `size` texts."""
        end = np.searchsorted(self.rows, size)
        return NgramBags(size, self.rows[:end], self.hashes[:end], self.counts[:end])


def letter_bags(texts: Sequence[str]) -> NgramBags:
    """Count the runs of four letters in words, which match across endings and misspellings."""
    return _bags(texts, lambda text: _letter_hashes(WORD.findall(text)))


def word_bags(texts: Sequence[str]) -> NgramBags:
    """Count words, pairs of words and runs of four letters."""

    def hashes(text: str) -> list[int]:
        words = _WORD_OR_MARK.findall(text)
        pairs = map(" ".join, itertools.pairwise(["", *words]))
        whole = [_hash(f"={gram}") for gram in itertools.chain(words, pairs)]
        return whole + _letter_hashes(words)

    return _bags(texts, hashes)


class NgramVocabulary(NamedTuple):
    hashes: np.ndarray
    """The hashes of the known n-grams, sorted."""
    idf: np.ndarray
    """The inverse document frequency of each, and then that of any unknown n-gram."""

    @classmethod
    def of(cls, bags: NgramBags, base: float, most: int | None = None) -> "NgramVocabulary":
        """Keep the `most` frequent n-grams. One that is in every text has the weight `base`."""
        hashes, texts = np.unique(bags.hashes, return_counts=True)
        kept = np.sort(np.argsort(-texts, kind="stable")[:most])
        idf = np.log((bags.size + 1) / (np.append(texts[kept], 0) + 1)) + base
        return cls(hashes[kept], idf.astype(np.float32))

    def places(self, hashes: np.ndarray) -> np.ndarray:
        """Return each n-gram's column, or -1 for an unknown one."""
        places = np.searchsorted(self.hashes, hashes)
        return np.where(np.append(self.hashes, -1)[places] == hashes, places, -1)

    def weigh(self, bags: NgramBags, power: int = 2) -> csr_array:
        """Return TF-IDF rows of unit L1 or L2 norm, by `power`. Unknown n-grams count in it."""
        places = self.places(bags.hashes)
        weights = (1 + np.log(bags.counts)) * self.idf[places]
        weights /= (np.bincount(bags.rows, weights**power) ** (1 / power))[bags.rows]
        known = places >= 0
        entries = weights[known].astype(np.float32), (bags.rows[known], places[known])
        return csr_array(entries, (bags.size, len(self.hashes)))


def _bags(texts: Sequence[str], hashes_of: Callable[[str], list[int]]) -> NgramBags:
    by_text = [np.array(hashes_of(_folded(text)), np.int64) for text in texts]
    rows = np.repeat(np.arange(len(by_text)), [len(hashes) for hashes in by_text])
    all_hashes = np.concatenate([np.zeros(0, np.int64), *by_text])
    keys, counts = np.unique(rows << 32 | all_hashes, return_counts=True)
    return NgramBags(len(texts), keys >> 32, keys & 0xFFFFFFFF, counts)


def _folded(text: str) -> str:
    return unicodedata.normalize("NFKC", text).casefold()


def _letter_hashes(words: Sequence[str]) -> list[int]:
    return list(itertools.chain.from_iterable(map(_runs, words)))


@lru_cache(50_000)
def _runs(word: str) -> list[int]:
    padded = f" {word} "
    starts = range(max(len(padded) - _LETTERS, 0) + 1)
    return [_hash(padded[start : start + _LETTERS]) for start in starts]


def _hash(gram: str) -> int:
    return zlib.crc32(gram.encode(errors="replace"))
