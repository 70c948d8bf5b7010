"""A text as words, each with the stems of the graph that it may stand for."""

import itertools
import weakref
from collections.abc import Sequence
from dataclasses import dataclass
from enum import IntEnum
from functools import partial
from typing import NamedTuple

import numpy as np

from knowgraft.linking.approximate.index import Usage, WordIndex
from knowgraft.linking.approximate.stem_bags import checksum, lemma_and_stem
from knowgraft.linking.chunks import END, Chunks
from knowgraft.linking.memo import GrowingTable
from knowgraft.linking.words import Word
from knowgraft.text.analyzer import Role
from knowgraft.text.names import is_acronym
from knowgraft.text.normalising import fold
from knowgraft.text.spelling import Correction

_UNUSED = Usage(0, 0, 0.0, 0)
_MOST_CORRECTIONS = 3


class Shape(IntEnum):
    """A word's `Role`, with the signs told apart. They come last."""

    CONTENT, PARTICLE, FILLER, CONJUNCTION, SIGN, COMMA, OPENING, CLOSING, END = range(9)


_SIGNS = {",": Shape.COMMA, "(": Shape.OPENING, ")": Shape.CLOSING, "": Shape.END}


class StemOption(NamedTuple):
    """A stem of the graph that a word may stand for."""

    stem: int
    lemma: int
    edits: int = 0
    """How many letters had to be corrected."""
    swap: float = 1.0
    """Below 1 where the stem is that of another word: the chance that the meaning holds."""


@dataclass(slots=True, eq=False)
class WordType:
    """A word as it is written, apart from any one of its uses."""

    number: int
    text: str
    folded: str
    role: Role
    options: Sequence[StemOption] = ()
    is_in_phrases: bool = False
    """Whether any of its options is in a name of several words."""
    usage: Usage = _UNUSED
    is_common: bool = False
    """Whether it is in the dictionary."""


class WordToken(NamedTuple):
    start: int
    end: int
    word: WordType
    fillers: int
    """How many words like "of" and "the" stand just before it. They are not tokens."""


class WordTable(GrowingTable):
    DTYPES = np.int8, bool, bool, np.int64, np.int64
    shapes: np.ndarray
    is_lower_case: np.ndarray
    is_in_phrases: np.ndarray
    first_options: np.ndarray
    option_counts: np.ndarray


class OptionTable(GrowingTable):
    DTYPES = np.int64, np.int64, bool, bool
    stems: np.ndarray
    codes: np.ndarray
    is_swap: np.ndarray
    is_name: np.ndarray
    """Whether it is a name by itself."""


class _Numbers(dict[Word, int]):
    def __init__(self, vocabulary: "Vocabulary") -> None:
        self._vocabulary = weakref.proxy(vocabulary)  # so that one that is dropped is freed at once

    def __missing__(self, word: Word) -> int:
        return self._vocabulary.word(word[0]).number


class Vocabulary:
    """The words seen so far, as objects for single matches and as tables for whole batches."""

    def __init__(self, index: WordIndex) -> None:
        self.index, self.analyzer = index, index.analyzer
        self.end = WordToken(0, 0, WordType(0, "", "", Role.SIGN), 0)
        """The token that follows each text."""
        self.options: list[StemOption] = []
        self._words, self._by_text = [self.end.word], dict[str, WordType]()
        self._maybe_misspelt: list[WordType] = []
        """New words, which are corrected together before they are tabulated."""
        self._word_table, self._option_table = WordTable(), OptionTable()
        self._chunks = Chunks(_Numbers(self))

    @property
    def size(self) -> int:
        return 6 * len(self._words) + self._chunks.size

    def tokens(self, texts: Sequence[str]) -> list[list[WordToken]]:
        tokens, origins = self._chunks.tokens(texts)
        is_end = tokens[:, 0] == END
        numbers = np.where(is_end, self.end.word.number, tokens[:, 0])
        (kept,) = (self.word_table().shapes[numbers] != Shape.FILLER).nonzero()
        text_origins = np.maximum.accumulate(np.where(is_end, origins, 0))
        starts, ends = (tokens[:, 1:3] + (origins - text_origins)[:, None])[kept].T.tolist()
        words = map(self._words.__getitem__, numbers[kept].tolist())
        fields = zip(starts, ends, words, (np.diff(kept, prepend=-1) - 1).tolist(), strict=True)
        found = list(map(partial(tuple.__new__, WordToken), fields))
        bounds = itertools.pairwise([-1, *is_end[kept].nonzero()[0].tolist()])
        return [found[last + 1 : end] for last, end in bounds]

    def word(self, text: str) -> WordType:
        if (word := self._by_text.get(text)) is None:
            word = WordType(len(self._words), text, fold(text), self.analyzer.role(text))
            if word.role not in (Role.SIGN, Role.FILLER):
                self._read(word)
            self._words.append(word)
            self._by_text[text] = word
        return word

    def word_table(self) -> WordTable:
        self._tabulate()
        return self._word_table

    def option_table(self) -> OptionTable:
        self._tabulate()
        return self._option_table

    def _tabulate(self) -> None:
        self._correct_spelling()
        words, options = [], []
        for word in self._words[len(self._word_table) :]:
            shape = _SIGNS.get(word.text) or Shape[word.role.name]
            first, count = len(self.options), len(word.options)
            words.append((shape, word.text.islower(), word.is_in_phrases, first, count))
            self.options += word.options
            for stem, _, edits, swap in word.options:
                # A dictionary word is corrected only within a name: "myocardial infraction".
                is_sure = swap == 1 and not (edits and word.is_common)
                options.append((stem, self.index.codes[stem], swap < 1, is_sure))
        self._word_table.extend(zip(*words, strict=True))
        if options:
            stems, codes, swaps, sure = map(np.array, zip(*options, strict=True))
            self._option_table.extend([stems, codes, swaps, sure & self.index.are_bags(codes)])

    def _read(self, word: WordType) -> None:
        word.is_common = self.analyzer.is_dictionary_word(word.folded)
        if option := self.option_of(word.text):
            word.usage = self.index.usage(option.stem)
            swaps = self.index.swaps(option.stem)
            word.options = option, *(StemOption(stem, 0, swap=chance) for stem, chance in swaps)
            word.is_in_phrases = any(self.index.has_partners(one.stem) for one in word.options)
        is_known = (word.is_common and option) or word.folded in self.index.spellings
        if word.role is Role.CONTENT and not is_known and not is_acronym(word.text):
            self._maybe_misspelt.append(word)

    def option_of(self, text: str, edits: int = 0) -> StemOption | None:
        lemma, stem = lemma_and_stem(text, self.analyzer)
        number = self.index.stems.get(stem)
        return None if number is None else StemOption(number, checksum(lemma), edits)

    def _correct_spelling(self) -> None:
        words, self._maybe_misspelt = self._maybe_misspelt, []
        if words:
            found = self.index.corrector.corrections([word.folded for word in words])
            for position, corrections in found.items():
                self._add_corrections(words[position], corrections)

    def _add_corrections(self, word: WordType, corrections: list[Correction]) -> None:
        by_stem = {option.stem: option for option in word.options}
        for other, _, edits in sorted(corrections)[:_MOST_CORRECTIONS]:
            option = self.option_of(other, edits)
            # "microcephally" has the stem of "microcephaly", but is no word derived from it.
            if option and (option.stem not in by_stem or (edits == 1 and not word.is_common)):
                by_stem[option.stem] = option
        word.options = tuple(by_stem.values())
        word.is_in_phrases = any(map(self.index.has_partners, by_stem))
