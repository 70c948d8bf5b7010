"""Names and terms as sequences of words. Each distinct word is analysed once."""

import itertools
from array import array
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.sparse import csr_array

from knowgraft._support import ragged
from knowgraft.text import names
from knowgraft.text.analyzer import Analyzer
from knowgraft.text.hashing import Characters, mix, running_sums, text_hashes
from knowgraft.text.name_forms import plain_forms
from knowgraft.text.opposites import word_flags


def has_words(text: str) -> bool:
    return text[:1].isalnum() or bool(names.key(text))


@dataclass
class Phrases:
    vocabulary: list[str]
    stems: list[str]
    """The stem of each word of the vocabulary."""
    offsets: np.ndarray
    """Where each phrase begins in `words`, and where the last one ends."""
    words: np.ndarray
    """The words of all phrases, end to end, as positions in the vocabulary."""
    flags: np.ndarray
    """For each of `words`, the flags of `text.opposites`."""

    @classmethod
    def of(cls, texts: Iterable[str], analyzer: Analyzer, flagged: bool = True) -> "Phrases":
        """Split some texts into words. Unless `flagged`, all flags are 0, which is quicker."""
        numbers: dict[str, int] = {}
        offsets, words, flags = array("q", [0]), array("i"), array("B")
        for text in texts:
            plain = plain_forms(text)[0]
            found = analyzer.words(plain)
            words.extend([numbers.setdefault(word, len(numbers)) for word in found])
            own_flags = word_flags(plain, found, analyzer.language) if flagged else None
            flags.extend(own_flags or bytes(len(found)))
            offsets.append(len(words))
        stems = [analyzer.stem(word) for word in numbers]
        return cls(list(numbers), stems, np.array(offsets), np.array(words), np.array(flags))

    def __len__(self) -> int:
        return len(self.offsets) - 1

    @cached_property
    def stem_hashes(self) -> np.ndarray:
        # Without mixing, "ab cd" and "ad cb" would sum to the same bag.
        return mix(text_hashes(self.stems))

    def bags(self) -> np.ndarray:
        """Return hashes that are equal for phrases with the same stems in any order."""
        return np.diff(running_sums(self.stem_hashes[self.words])[self.offsets])

    def initials(self) -> np.ndarray:
        """Return the hash of each phrase's initials."""
        letters = np.array([ord(word[0]) for word in self.vocabulary], np.int64)
        return Characters(letters[self.words], np.diff(self.offsets)).hashes()

    def joined(self, rows: slice) -> np.ndarray:
        """Hash some phrases' stems with no spaces between them. "1 2" still differs from "12"."""
        offsets = self.offsets[rows.start : rows.stop + 1]
        stems = [self._joinable[word] for word in self.words[offsets[0] : offsets[-1]].tolist()]
        bounds = itertools.pairwise((offsets - offsets[0]).tolist())
        return text_hashes(["".join(stems[start:end]) for start, end in bounds])

    @cached_property
    def _joinable(self) -> list[str]:
        return [stem if stem.isalpha() else f" {stem}" for stem in self.stems]

    def counts(self) -> csr_array:
        """Return a matrix with a row for each phrase and a column for each word."""
        ones = np.ones(len(self.words), np.float32)
        shape = len(self), len(self.vocabulary)
        return csr_array((ones, self.words, self.offsets), shape, copy=True)

    def corrected(self, corrections: Mapping[int, str], analyzer: Analyzer) -> "Phrases":
        """Return the phrases with some words of the vocabulary replaced."""
        vocabulary, stems = list(self.vocabulary), list(self.stems)
        for number, word in corrections.items():
            vocabulary[number], stems[number] = word, analyzer.stem(word)
        return replace(self, vocabulary=vocabulary, stems=stems)

    def split(self, compounds: Mapping[int, tuple[str, str]], analyzer: Analyzer) -> "Phrases":
        """Return the phrases with some words of the vocabulary replaced by their two parts."""
        first = self.corrected({row: parts[0] for row, parts in compounds.items()}, analyzer)
        heads = [head for _, head in compounds.values()]
        head_rows = np.full(len(self.vocabulary), -1)
        head_rows[list(compounds)] = len(self.vocabulary) + np.arange(len(heads))
        sizes = 1 + (head_rows[self.words] >= 0)
        origins, places = ragged.spread(sizes)
        return Phrases(
            first.vocabulary + heads,
            first.stems + [analyzer.stem(head) for head in heads],
            np.append(0, sizes.cumsum())[self.offsets],
            np.where(places, head_rows[self.words[origins]], self.words[origins]),
            self.flags[origins],
        )
