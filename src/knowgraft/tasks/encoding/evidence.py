"""Choosing the sentences of a passage that bear on a question, where the whole does not fit."""

import itertools
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from knowgraft.tasks.encoding.rows import Row, RowEncoder
from knowgraft.text.stop_words import stop_words

_STEM = 5  # letters
_REPEATED = 0.5
"""What is left of a word's weight once a chosen sentence has it."""
_NEARBY = 0.2
"""The share of a sentence's score that its neighbours get: they often go on with "he" or "it"."""
_FUNCTION_WORDS = stop_words("en")


class _Sentences(NamedTuple):
    bounds: np.ndarray
    """(S + 1,) the token at which each starts, and the last one ends."""
    holders: dict[str, list[int]]
    """The sentences that have each stem."""


def evidence_row(tokens: RowEncoder, question: str, passage: str) -> Row:
    """The question, and the sentences most like it in their own order.

    Offsets remain those of the whole passage, so it is linked once for all its questions.
    """
    row = tokens.row(question, passage)
    asked, room = (int(np.sum(row.segments == segment)) for segment in (1, 2))
    if room == len(tokens.pieces(passage).ids):
        return row
    sentences = _sentences(tokens, passage, tokens.max_length // 2)
    kept = _choose(sentences, set(_stems(tokens, question)), room)
    row = tokens.assemble((question, passage), [np.arange(asked), kept])
    row.truncated = True
    return row


def _choose(sentences: _Sentences, wanted: set[str], room: int) -> np.ndarray:
    """Take the sentence with the most weight in shared words, until the room is filled.

    A word weighs more the fewer sentences have it, and less once it is covered, because an answer
    often rests on two sentences that each match a part of the question.
    """
    bounds, count = sentences.bounds, len(sentences.bounds) - 1
    shared = sorted(wanted.intersection(sentences.holders))
    has = np.zeros((len(shared), count), bool)
    for row, stem in zip(has, shared, strict=True):
        row[sentences.holders[stem]] = True
    weights, is_taken, kept = np.log1p(count / has.sum(1)), np.zeros(count, bool), []
    while room > 0:
        scores = np.convolve(weights @ has, [_NEARBY, 1, _NEARBY])[1:-1]
        best = np.where(is_taken, -1, scores.round(9)).argmax()
        kept.append(np.arange(bounds[best], bounds[best + 1])[:room])
        is_taken[best], room = True, room - len(kept[-1])
        weights[has[:, best]] *= _REPEATED
    return np.sort(np.concatenate(kept))


@lru_cache(8)
def _sentences(tokens: RowEncoder, passage: str, longest: int) -> _Sentences:
    """A sentence of more than `longest` tokens counts as several."""
    stems = _stems(tokens, passage)
    ends = np.unique([0, *tokens.sentence_ends(passage), len(stems)])
    starts = [start for pair in itertools.pairwise(ends) for start in range(*pair, longest)]
    bounds, holders = np.array([*starts, len(stems)]), dict[str, list[int]]()
    for number, (start, end) in enumerate(itertools.pairwise(bounds)):
        for stem in set(stems[start:end]) - {""}:
            holders.setdefault(stem, []).append(number)
    return _Sentences(bounds, holders)


def _stems(tokens: RowEncoder, text: str) -> list[str]:
    """Each token's first letters, or "" for punctuation and function words.

    Tokens serve as words in any script, with or without spaces.
    """
    pieces = (text[start:end].casefold() for start, end in tokens.pieces(text).offsets.tolist())
    return [p[:_STEM] if p.isalnum() and p not in _FUNCTION_WORDS else "" for p in pieces]
