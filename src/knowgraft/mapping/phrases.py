"""Names and terms as bags of words. Whatever is known of a word is worked out once."""

import itertools
from array import array
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.sparse import csr_array

from knowgraft.text import names
from knowgraft.text.analyzer import Analyzer
from knowgraft.text.hashing import Characters, mix, running_sums, text_hashes

_STEP = 4096

Advance = Callable[[int], None]
"""Told how many more names are done, for a progress bar."""


def unwatched(_: int) -> None:
    pass


def has_words(text: str) -> bool:
    return text[:1].isalnum() or bool(names.key(text))


@dataclass
class Phrases:
    vocabulary: list[str]
    stems: list[str]
    """One for each word of the vocabulary."""
    offsets: np.ndarray
    """Where each phrase begins among `words`, and the last one ends."""
    words: np.ndarray

    @classmethod
    def of(
        cls, texts: Iterable[str], analyzer: Analyzer, advance: Advance = unwatched
    ) -> "Phrases":
        numbers: dict[str, int] = {}
        offsets, words = array("q", [0]), array("i")
        for text in texts:
            words.extend([numbers.setdefault(w, len(numbers)) for w in analyzer.words(text)])
            offsets.append(len(words))
            if len(offsets) % _STEP == 0:
                advance(_STEP)
        vocabulary = list(numbers)
        stems = [analyzer.stem(word) for word in vocabulary]
        return cls(vocabulary, stems, np.array(offsets, np.int64), np.array(words, np.int32))

    def __len__(self) -> int:
        return len(self.offsets) - 1

    @cached_property
    def stem_hashes(self) -> np.ndarray:
        # Mixed again, or "ab cd" and "ad cb" would sum to the same bag.
        return mix(text_hashes(self.stems))

    def bags(self) -> np.ndarray:
        """Hashes that are equal where the stems are, in any order."""
        return np.diff(running_sums(self.stem_hashes[self.words])[self.offsets])

    def initials(self) -> np.ndarray:
        """The hashes of the phrases' first letters, as strings."""
        letters = np.array([ord(word[0]) for word in self.vocabulary], np.int64)
        return Characters(letters[self.words], np.diff(self.offsets)).hashes()

    def joined(self, start: int, end: int) -> list[str]:
        """Some phrases' stems run together. Numbers stay apart, as "1 2" is not "12"."""
        offsets = self.offsets[start : end + 1]
        stems = [self._joinable[word] for word in self.words[offsets[0] : offsets[-1]].tolist()]
        return ["".join(stems[i:j]) for i, j in itertools.pairwise((offsets - offsets[0]).tolist())]

    @cached_property
    def _joinable(self) -> list[str]:
        return [stem if stem.isalpha() else f" {stem}" for stem in self.stems]

    def counts(self) -> csr_array:
        """A row for each phrase, and a column for each word."""
        ones = np.ones(len(self.words), np.float32)
        shape = len(self), len(self.vocabulary)
        return csr_array((ones, self.words, self.offsets), shape, copy=True)

    def corrected(self, corrections: Mapping[int, str], analyzer: Analyzer) -> "Phrases":
        vocabulary, stems = list(self.vocabulary), list(self.stems)
        for number, word in corrections.items():
            vocabulary[number], stems[number] = word, analyzer.stem(word)
        return replace(self, vocabulary=vocabulary, stems=stems)
