"""Choose the sentences most relevant to a question, from a passage that does not fit in a row."""

import itertools
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from knowgraft.tasks.encoding.rows import Row, RowEncoder
from knowgraft.text.stop_words import stop_words

_STEM_LETTERS = 5
_COVERED_WEIGHT = 0.5
"""The factor on a word's weight once a chosen sentence has the word."""
_NEIGHBOUR_SHARE = 0.2
"""The share of a sentence's score for its neighbours, which often refer to it by a pronoun."""
_FUNCTION_WORDS = stop_words("en")


class _Sentences(NamedTuple):
    bounds: np.ndarray
    """(sentences + 1,) the first token of each sentence, and the end of the last."""
    by_stem: dict[str, list[int]]
    """The sentences that have each stem."""


def evidence_row(tokens: RowEncoder, question: str, passage: str) -> Row:
    """Return a row of the question and the sentences most like it, in the passage's order.

    Offsets remain those of the whole passage, so it is linked once for all its questions.
    """
    row = tokens.row(question, passage)
    question_length, room = (int(np.sum(row.segments == segment)) for segment in (1, 2))
    if room == len(tokens.pieces(passage).ids):
        return row
    sentences = _sentences(tokens, passage, tokens.max_length // 2)
    kept = _choose(sentences, set(_stems(tokens, question)), room)
    row = tokens.assemble((question, passage), [np.arange(question_length), kept])
    row.truncated = True
    return row


def _choose(sentences: _Sentences, question_stems: set[str], room: int) -> np.ndarray:
    """Take the sentence with the most weight in shared words, until the room is filled.

    A word weighs more the fewer sentences have it, and less once it is covered, because an answer
    often rests on two sentences that each match a part of the question.
    """
    bounds, count = sentences.bounds, len(sentences.bounds) - 1
    shared = sorted(question_stems.intersection(sentences.by_stem))
    has_stem = np.zeros((len(shared), count), bool)
    for row, stem in zip(has_stem, shared, strict=True):
        row[sentences.by_stem[stem]] = True
    weights = np.log1p(count / has_stem.sum(1))
    is_taken = np.zeros(count, bool)
    kept = []
    while room > 0:
        scores = np.convolve(weights @ has_stem, [_NEIGHBOUR_SHARE, 1, _NEIGHBOUR_SHARE])[1:-1]
        best = np.where(is_taken, -1, scores.round(9)).argmax()
        kept.append(np.arange(bounds[best], bounds[best + 1])[:room])
        is_taken[best] = True
        room -= len(kept[-1])
        weights[has_stem[:, best]] *= _COVERED_WEIGHT
    return np.sort(np.concatenate(kept))


@lru_cache(8)
def _sentences(tokens: RowEncoder, passage: str, longest: int) -> _Sentences:
    """Split a passage into sentences. One of more than `longest` tokens counts as several."""
    stems = _stems(tokens, passage)
    ends = np.unique([0, *tokens.sentence_ends(passage), len(stems)])
    starts = [start for pair in itertools.pairwise(ends) for start in range(*pair, longest)]
    bounds, by_stem = np.array([*starts, len(stems)]), dict[str, list[int]]()
    for number, (start, end) in enumerate(itertools.pairwise(bounds)):
        for stem in set(stems[start:end]) - {""}:
            by_stem.setdefault(stem, []).append(number)
    return _Sentences(bounds, by_stem)


def _stems(tokens: RowEncoder, text: str) -> list[str]:
    """Return each token's first letters, or "" for punctuation and function words.

    Tokens serve as words in any script, with or without spaces.
    """
    pieces = (text[start:end].casefold() for start, end in tokens.pieces(text).offsets.tolist())
    return [p[:_STEM_LETTERS] if p.isalnum() and p not in _FUNCTION_WORDS else "" for p in pieces]
