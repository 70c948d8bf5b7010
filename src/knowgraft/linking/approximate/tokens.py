"""A text as words, each with the stems of the graph that it may stand for."""

import itertools
import weakref
from collections.abc import Sequence
from dataclasses import dataclass
from enum import IntEnum
from functools import partial
from typing import NamedTuple

import numpy as np

from knowgraft.linking.approximate.bags import checksum, lemma_and_stem
from knowgraft.linking.approximate.index import Usage, WordIndex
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


class Reading(NamedTuple):
    """A stem of the graph that a word may stand for."""

    stem: int
    lemma: int
    slips: int = 0
    """How many letters had to be corrected."""
    swap: float = 1.0
    """Below 1 where the stem is that of another word: the chance that the meaning holds."""


@dataclass(slots=True, eq=False)
class Lexeme:
    number: int
    text: str
    folded: str
    role: Role
    readings: Sequence[Reading] = ()
    joins: bool = False
    """Whether any of its readings is in a name of several words."""
    usage: Usage = _UNUSED
    is_common: bool = False
    """Whether it is in the dictionary."""


class WordToken(NamedTuple):
    start: int
    end: int
    word: Lexeme
    glue: int
    """How many words like "of" and "the" stand just before it. They are not tokens."""


class LexemeTable(GrowingTable):
    DTYPES = np.int8, bool, bool, np.int64, np.int64
    shapes: np.ndarray
    is_small: np.ndarray
    joins: np.ndarray
    first_readings: np.ndarray
    reading_counts: np.ndarray


class ReadingTable(GrowingTable):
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
    """The words that it has met, as objects for single matches and as tables for whole batches."""

    def __init__(self, index: WordIndex) -> None:
        self.index, self.analyzer = index, index.analyzer
        self.end = WordToken(0, 0, Lexeme(0, "", "", Role.SIGN), 0)
        """The token that follows each text."""
        self.readings: list[Reading] = []
        self._words, self._by_text = [self.end.word], dict[str, Lexeme]()
        self._maybe_misspelt: list[Lexeme] = []
        """New words, which are corrected together before they are tabulated."""
        self._word_table, self._reading_table = LexemeTable(), ReadingTable()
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

    def word(self, text: str) -> Lexeme:
        if (word := self._by_text.get(text)) is None:
            word = Lexeme(len(self._words), text, fold(text), self.analyzer.role(text))
            if word.role not in (Role.SIGN, Role.FILLER):
                self._read(word)
            self._words.append(word)
            self._by_text[text] = word
        return word

    def word_table(self) -> LexemeTable:
        self._tabulate()
        return self._word_table

    def reading_table(self) -> ReadingTable:
        self._tabulate()
        return self._reading_table

    def _tabulate(self) -> None:
        self._correct_spelling()
        words, readings = [], []
        for word in self._words[len(self._word_table) :]:
            shape = _SIGNS.get(word.text) or Shape[word.role.name]
            first, count = len(self.readings), len(word.readings)
            words.append((shape, word.text.islower(), word.joins, first, count))
            self.readings += word.readings
            for stem, _, slips, swap in word.readings:
                # A word of the dictionary is a slip only within a name: "myocardial infraction".
                is_sure = swap == 1 and not (slips and word.is_common)
                readings.append((stem, self.index.codes[stem], swap < 1, is_sure))
        self._word_table.extend(zip(*words, strict=True))
        if readings:
            stems, codes, swaps, sure = map(np.array, zip(*readings, strict=True))
            self._reading_table.extend([stems, codes, swaps, sure & self.index.are_bags(codes)])

    def _read(self, word: Lexeme) -> None:
        word.is_common = self.analyzer.is_dictionary_word(word.folded)
        if reading := self._reading_of(word.text):
            word.usage = self.index.usage(reading.stem)
            swaps = self.index.swaps(reading.stem)
            word.readings = reading, *(Reading(stem, 0, swap=chance) for stem, chance in swaps)
            word.joins = any(self.index.has_partners(one.stem) for one in word.readings)
        is_known = (word.is_common and reading) or word.folded in self.index.spellings
        if word.role is Role.CONTENT and not is_known and not is_acronym(word.text):
            self._maybe_misspelt.append(word)

    def _reading_of(self, text: str, slips: int = 0) -> Reading | None:
        lemma, stem = lemma_and_stem(text, self.analyzer)
        number = self.index.stems.get(stem)
        return None if number is None else Reading(number, checksum(lemma), slips)

    def _correct_spelling(self) -> None:
        words, self._maybe_misspelt = self._maybe_misspelt, []
        if words:
            found = self.index.corrector.corrections([word.folded for word in words])
            for position, corrections in found.items():
                self._add_corrections(words[position], corrections)

    def _add_corrections(self, word: Lexeme, corrections: list[Correction]) -> None:
        by_stem = {reading.stem: reading for reading in word.readings}
        for other, _, edits in sorted(corrections)[:_MOST_CORRECTIONS]:
            reading = self._reading_of(other, edits)
            # "microcephally" has the stem of "microcephaly", but is no word derived from it.
            if reading and (reading.stem not in by_stem or (edits == 1 and not word.is_common)):
                by_stem[reading.stem] = reading
        word.readings = tuple(by_stem.values())
        word.joins = any(map(self.index.has_partners, by_stem))
