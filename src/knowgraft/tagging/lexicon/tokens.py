"""A text split into the words that candidate spans begin and end with."""

from bisect import bisect_right
from collections.abc import Collection, Iterator, Sequence
from functools import cached_property

import numpy as np

from knowgraft.text.abbreviations import Abbreviations
from knowgraft.text.analyzer import Analyzer
from knowgraft.text.tokens import Offsets, inside_word, tokenize

LONGEST_NAME = 16
"""In words. A longer labelled span is learnt from, but not kept as a name."""
_SHORT_PHRASE, _LONGEST_PHRASE = 4, 7
_PLACEHOLDER = next(tokenize("."))
"""Stands in for the words of a text that has none, so that every span touches a word."""


class TokenizedText:
    def __init__(self, text: str, analyzer: Analyzer, borders: Sequence[int] = ()) -> None:
        """`borders` are where list items, form fields and table cells end. No name crosses one."""
        found = [match for match in tokenize(text) if match[1]] or [_PLACEHOLDER]
        self.text = text
        self.starts = np.array([match.start(1) for match in found], np.int64)
        self.ends = np.array([match.end(1) for match in found], np.int64)
        self.keys = [analyzer.stem(match[1]) for match in found]
        self.is_punct = [not match[1][0].isalnum() for match in found]
        self.is_stop = [
            is_punct or (key in analyzer.stop_words)
            for key, is_punct in zip(self.keys, self.is_punct, strict=True)
        ]
        """Marks punctuation and stop words, which seldom begin or end a name."""
        self._section_starts = [*self.starts.searchsorted(borders).tolist(), len(found)]

    @cached_property
    def long_forms(self) -> dict[Offsets, Offsets]:
        """The offsets of the long form, for each use of a short form that the text defines."""
        return Abbreviations(self.text).long_forms

    def words(self, spans: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the first and the last word that each span touches."""
        first = np.minimum(self.ends.searchsorted(spans[:, 0], "right"), len(self.keys) - 1)
        return first, np.maximum(self.starts.searchsorted(spans[:, 1]) - 1, first)

    def name(self, first: int, last: int) -> str:
        """Join the words' stems, which ignore case and inflection except in codes."""
        return " ".join(self.keys[first : last + 1])

    def term(self, span: Offsets) -> str:
        """Return a span's text or, for a short form, the text of its long form."""
        start, end = self.long_forms.get(span, span)
        return self.text[start:end]

    def phrases(self, edges: Collection[int]) -> Iterator[Offsets]:
        """Yield the possible names: runs of words with no punctuation, and no stop word at an end.

        A long one must start or end at one of the `edges`.
        """
        ends = self.ends.tolist()
        may_end = [
            not (is_stop or inside_word(self.text, end))
            for is_stop, end in zip(self.is_stop, ends, strict=True)
        ]
        for first, start in enumerate(self.starts.tolist()):
            if self.is_stop[first] or inside_word(self.text, start):
                continue
            for last in self._last_words(first, _LONGEST_PHRASE):
                if self.is_punct[last]:
                    break
                end = ends[last]
                if may_end[last] and (
                    last - first < _SHORT_PHRASE or start in edges or end in edges
                ):
                    yield start, end

    def find_names(
        self, wanted: Collection[str], first_words: Collection[str]
    ) -> Iterator[Offsets]:
        """Yield each occurrence of the names in `wanted`, which begin with `first_words`."""
        for first, key in enumerate(self.keys):
            if key not in first_words or inside_word(self.text, int(self.starts[first])):
                continue
            for last in self._last_words(first, LONGEST_NAME):
                if self.name(first, last) not in wanted:
                    continue
                if not inside_word(self.text, end := int(self.ends[last])):
                    yield int(self.starts[first]), end

    def _last_words(self, first: int, longest: int) -> range:
        """Return the words at which a name that begins with word `first` may end."""
        section_end = self._section_starts[bisect_right(self._section_starts, first)]
        return range(first, min(first + longest, section_end))
