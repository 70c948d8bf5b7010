"""Tokenizing texts into arrays. A chunk, which lies between two spaces, is tokenized once."""

import re
from array import array
from collections.abc import Mapping, Sequence
from typing import cast

import numpy as np

from knowgraft._support import ragged
from knowgraft.linking.memo import GrowingTable, Numbering
from knowgraft.linking.words import Word
from knowgraft.text.tokens import inside_word, tokenize

# A space that no rule of `tokenize` looks across, as it does in "John 's" and between lines.
_CUT = re.compile(r" (?<![\s'’] )(?![\s'’])")
_HYPHEN_AND_DIGIT = re.compile(r"[-\u2010-\u2013]\d")
_CLOSING_SIGNS = frozenset(',.;:)"?!')

END = -1
"""In place of a word's number, in the token that follows each text."""
_WIDTH = 5
"""A token's fields are its word's number, its start and end in the chunk, and whether a match may
begin and end with it. In "40x" no match may begin with "x" or end with "40"."""


class _ChunkTable(GrowingTable):
    DTYPES = np.int64, np.int64, np.int64
    first_tokens: np.ndarray
    token_counts: np.ndarray
    lengths: np.ndarray
    """With the space that follows."""


class Chunks:
    def __init__(self, word_numbers: Mapping[Word, int]) -> None:
        self._numbers = word_numbers
        self._known = Numbering[str | None]()
        """None stands for the end of a text."""
        self._tokens = array("i", [END, 0, 0, False, False])
        self._chunks = _ChunkTable()
        self._chunks.extend([[self._known[None]], 1, 0])

    @property
    def size(self) -> int:
        return 2 * len(self._known) + len(self._tokens) // 20

    def tokens(self, texts: Sequence[str]) -> tuple[np.ndarray, np.ndarray]:
        """Return a row for each token, and its chunk's offset in the texts joined by spaces."""
        chunks: list[str | None] = []
        for text in texts:
            chunks += _chunks(text)
            chunks.append(None)
        numbers = np.fromiter(map(self._known.__getitem__, chunks), np.int64, len(chunks))
        if len(self._known) > len(self._chunks):
            self._add(cast(list[str], self._known.since(len(self._chunks))))
        counts, lengths = self._chunks.token_counts[numbers], self._chunks.lengths[numbers]
        _, rows = ragged.ranges(self._chunks.first_tokens[numbers], counts)
        tokens = np.asarray(self._tokens).reshape(-1, _WIDTH).take(rows, 0)
        return tokens, (lengths.cumsum() - lengths).repeat(counts)

    def _add(self, chunks: list[str]) -> None:
        first, fields, ends = len(self._tokens) // _WIDTH, [], [0]
        for chunk in chunks:
            fields += self._cut(chunk)
            ends.append(len(fields))
        self._tokens.fromlist(fields)
        bounds, lengths = np.array(ends) // _WIDTH, np.fromiter(map(len, chunks), np.int64)
        self._chunks.extend([first + bounds[:-1], bounds[1:] - bounds[:-1], lengths + 1])

    def _cut(self, chunk: str) -> list[int]:
        """Return the fields of a chunk's tokens, end to end."""
        numbers, bare = self._numbers, chunk[:-1] if chunk[-1:] in _CLOSING_SIGNS else chunk
        if bare.isascii() and bare.isalpha():  # most chunks, at a fraction of the cost
            end = len(bare)
            fields = [numbers[bare, False, end > 1 and bare.isupper()], 0, end, True, True]
            if bare is not chunk:
                fields += numbers[chunk[-1], False, False], end, end + 1, True, True
            return fields
        fields = []
        for match in tokenize(chunk):
            if word := match[1]:
                start, end = match.span(1)
                may_end = not inside_word(chunk, end)
                may_begin = not inside_word(chunk, start)
                number = numbers[word, bool(match[2]), not may_end or _begins_code(match)]
                fields += number, start, end, may_begin, may_end
        return fields


def _chunks(text: str) -> list[str]:
    spaced = text.replace("\n", " ")
    is_plain = spaced.isprintable() and "  " not in spaced
    for apostrophe in "'’":
        if apostrophe in text and (f" {apostrophe}" in text or f"{apostrophe} " in text):
            is_plain = False
    return text.split(" ") if is_plain else _CUT.split(text)


def _begins_code(word: re.Match[str]) -> bool:
    """Tell whether a word begins a code, as in "B-2" and "HER 2", but not "her 2" or "A 2"."""
    if not word[1].isalpha():
        return False
    is_in_capitals = len(word[1]) > 1 and word[1].isupper()
    return is_in_capitals or _HYPHEN_AND_DIGIT.match(word.string, word.end(1)) is not None
