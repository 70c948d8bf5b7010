"""Walks through texts' words whose stems, in any order, are those of a name.

All the walks in a batch of texts take their next step together.
"""

from collections.abc import Iterator, Sequence
from operator import attrgetter
from typing import NamedTuple

import numpy as np

from knowgraft._support import ragged
from knowgraft._support.batching import slices
from knowgraft.linking.approximate.bags import MOST_WORDS
from knowgraft.linking.approximate.steps import MARGIN, Skip, steps
from knowgraft.linking.approximate.tokens import Shape, Vocabulary, WordToken

_MOST_SWAPS = 2
_WALKS_AT_ONCE = 20_000


class Walk(NamedTuple):
    places: list[int]
    """The tokens that it takes."""
    readings: tuple[int, ...]
    """Their rows in the vocabulary's `readings`."""
    skip: int
    """A `Skip`."""


class _Front(NamedTuple):
    """N walks of L words each."""

    places: np.ndarray
    readings: np.ndarray
    """(N, L) both."""
    turns: np.ndarray
    """(N, 2L) the step and the reading that it took each time, which put walks in order."""
    codes: np.ndarray
    swaps: np.ndarray
    skips: np.ndarray

    def at(self, rows: np.ndarray | slice) -> "_Front":
        return _Front(*[column[rows] for column in self])


def walks(texts: Sequence[Sequence[WordToken]], vocabulary: Vocabulary) -> list[list[Walk]]:
    """For each text, in the order of their first tokens, a walk coming before its extensions."""
    tokens: list[WordToken] = []
    for own in texts:
        tokens += *own, vocabulary.end
    tokens += [vocabulary.end] * MARGIN
    origins = ragged.starts(np.fromiter(map(len, texts), np.int64) + 1)

    found: list[tuple[list[int], int, Walk]] = []
    for front in _Walker(tokens, vocabulary).named():
        owners = origins.searchsorted(front.places[:, 0], "right") - 1
        places = (front.places - origins[owners, None]).tolist()
        named = map(Walk, places, map(tuple, front.readings.tolist()), front.skips.tolist())
        found += zip(front.turns.tolist(), owners.tolist(), named, strict=True)
    by_text: list[list[Walk]] = [[] for _ in texts]
    for _, owner, walk in sorted(found):
        by_text[owner].append(walk)
    return by_text


class _Walker:
    """A walk goes on only to a stem that shares a name with all its own, so most end at once."""

    def __init__(self, tokens: list[WordToken], vocabulary: Vocabulary) -> None:
        self._index, self._readings = vocabulary.index, vocabulary.reading_table()
        numbers = np.fromiter(map(attrgetter("word.number"), tokens), np.int64, len(tokens))
        glue = np.fromiter(map(attrgetter("glue"), tokens), np.int64, len(tokens))
        words = vocabulary.word_table()
        self._shapes = words.shapes[numbers]
        self._first_readings = words.first_readings[numbers]
        self._reading_counts = words.reading_counts[numbers]
        self._steps = steps(self._shapes, words.is_small[numbers], glue, words.joins[numbers])

    def named(self) -> Iterator[_Front]:
        """The walks that spell a name."""
        (firsts,) = (self._shapes != Shape.CONJUNCTION).nonzero()
        owners, readings = self._readings_of(firsts)
        places, table = firsts[owners], self._readings
        front = _Front(
            places[:, None],
            readings[:, None],
            np.column_stack([places, readings]),
            table.codes[readings],
            table.is_swap[readings].astype(np.int64),
            np.full(len(places), Skip.NOTHING),
        )
        words = front.at(table.is_name[readings])
        # At each token, the names of one word come before all longer ones.
        yield words._replace(turns=np.insert(words.turns, 1, -1, axis=1))
        yield from self._named_beyond(front)

    def _named_beyond(self, front: _Front) -> Iterator[_Front]:
        if front.places.shape[1] == MOST_WORDS:
            return
        for part in slices(len(front.codes), _WALKS_AT_ONCE):
            longer = self._longer(front.at(part))
            yield longer.at(self._index.are_bags(longer.codes))
            yield from self._named_beyond(longer)

    def _longer(self, front: _Front) -> _Front:
        """Each walk with each step that it may take, and each reading of the word there."""
        table, lasts = self._readings, front.places[:, -1]
        firsts = self._steps.firsts[lasts]
        walk, place = ragged.spread(self._steps.firsts[lasts + 1] - firsts)
        step = firsts[walk] + place
        is_allowed = (front.skips[walk] == Skip.NOTHING) | (self._steps.skips[step] == Skip.NOTHING)
        walk, step = walk[is_allowed], step[is_allowed]

        owners, reading = self._readings_of(self._steps.targets[step])
        choices = np.stack([walk[owners], step[owners], reading])
        choices = choices[:, front.swaps[choices[0]] + table.is_swap[reading] <= _MOST_SWAPS]
        for earlier in front.readings.T[::-1]:
            stems = table.stems[earlier[choices[0]]], table.stems[choices[2]]
            choices = choices[:, self._index.are_partners(*stems)]
        walk, step, reading = choices
        return _Front(
            np.column_stack([front.places[walk], self._steps.targets[step]]),
            np.column_stack([front.readings[walk], reading]),
            np.column_stack([front.turns[walk], step, reading]),
            front.codes[walk] + table.codes[reading],
            front.swaps[walk] + table.is_swap[reading],
            np.maximum(front.skips[walk], self._steps.skips[step]),
        )

    def _readings_of(self, places: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """For each reading of these tokens, which of them it belongs to, and its row."""
        owners, place = ragged.spread(self._reading_counts[places])
        return owners, self._first_readings[places][owners] + place
