"""Paths through texts' words whose stems, in any order, are those of a name.

All the paths in a batch of texts are extended together, one word at a time.
"""

from collections.abc import Iterator, Sequence
from operator import attrgetter
from typing import NamedTuple

import numpy as np

from knowgraft._support import ragged
from knowgraft._support.batching import slices
from knowgraft.linking.approximate.stem_bags import MAX_WORDS
from knowgraft.linking.approximate.transitions import MARGIN, Skip, find_transitions
from knowgraft.linking.approximate.vocabulary import Shape, Vocabulary, WordToken

_MOST_SWAPS = 2
_PATHS_PER_BATCH = 20_000


class TokenPath(NamedTuple):
    places: list[int]
    """The tokens that it takes."""
    options: tuple[int, ...]
    """Their rows in the vocabulary's `options`."""
    skip: int
    """A `Skip`."""


class _Frontier(NamedTuple):
    """N paths of L words each."""

    places: np.ndarray
    options: np.ndarray
    """(N, L) both."""
    sort_keys: np.ndarray
    """(N, 2L) the transition and the option that it took each time, which put paths in order."""
    codes: np.ndarray
    swaps: np.ndarray
    skips: np.ndarray

    def at(self, rows: np.ndarray | slice) -> "_Frontier":
        return _Frontier(*[column[rows] for column in self])


def find_paths(
    texts: Sequence[Sequence[WordToken]], vocabulary: Vocabulary
) -> list[list[TokenPath]]:
    """Return each text's paths, in the order of their first tokens and before their extensions."""
    tokens: list[WordToken] = []
    for text in texts:
        tokens += *text, vocabulary.end
    tokens += [vocabulary.end] * MARGIN
    origins = ragged.starts(np.fromiter(map(len, texts), np.int64) + 1)

    found: list[tuple[list[int], int, TokenPath]] = []
    for frontier in _PathFinder(tokens, vocabulary).named():
        owners = origins.searchsorted(frontier.places[:, 0], "right") - 1
        places = (frontier.places - origins[owners, None]).tolist()
        named = map(
            TokenPath, places, map(tuple, frontier.options.tolist()), frontier.skips.tolist()
        )
        found += zip(frontier.sort_keys.tolist(), owners.tolist(), named, strict=True)
    by_text: list[list[TokenPath]] = [[] for _ in texts]
    for _, owner, path in sorted(found):
        by_text[owner].append(path)
    return by_text


class _PathFinder:
    """Extends a path only by a stem that shares a name with all its stems. Most end at once."""

    def __init__(self, tokens: list[WordToken], vocabulary: Vocabulary) -> None:
        self._index, self._options = vocabulary.index, vocabulary.option_table()
        numbers = np.fromiter(map(attrgetter("word.number"), tokens), np.int64, len(tokens))
        fillers = np.fromiter(map(attrgetter("fillers"), tokens), np.int64, len(tokens))
        words = vocabulary.word_table()
        self._shapes = words.shapes[numbers]
        self._first_options = words.first_options[numbers]
        self._option_counts = words.option_counts[numbers]
        self._transitions = find_transitions(
            self._shapes, words.is_lower_case[numbers], fillers, words.is_in_phrases[numbers]
        )

    def named(self) -> Iterator[_Frontier]:
        """Yield the paths that spell a name."""
        (firsts,) = (self._shapes != Shape.CONJUNCTION).nonzero()
        owners, options = self._options_of(firsts)
        places, table = firsts[owners], self._options
        frontier = _Frontier(
            places[:, None],
            options[:, None],
            np.column_stack([places, options]),
            table.codes[options],
            table.is_swap[options].astype(np.int64),
            np.full(len(places), Skip.NOTHING),
        )
        words = frontier.at(table.is_name[options])
        # At each token, the names of one word come before all longer ones.
        yield words._replace(sort_keys=np.insert(words.sort_keys, 1, -1, axis=1))
        yield from self._named_beyond(frontier)

    def _named_beyond(self, frontier: _Frontier) -> Iterator[_Frontier]:
        if frontier.places.shape[1] == MAX_WORDS:
            return
        for part in slices(len(frontier.codes), _PATHS_PER_BATCH):
            longer = self._longer(frontier.at(part))
            yield longer.at(self._index.are_bags(longer.codes))
            yield from self._named_beyond(longer)

    def _longer(self, frontier: _Frontier) -> _Frontier:
        """Extend each path by each transition that it may take, and each option of the word."""
        table, lasts = self._options, frontier.places[:, -1]
        firsts = self._transitions.firsts[lasts]
        path, place = ragged.spread(self._transitions.firsts[lasts + 1] - firsts)
        transition = firsts[path] + place
        is_allowed = (frontier.skips[path] == Skip.NOTHING) | (
            self._transitions.skips[transition] == Skip.NOTHING
        )
        path, transition = path[is_allowed], transition[is_allowed]

        owners, option = self._options_of(self._transitions.targets[transition])
        choices = np.stack([path[owners], transition[owners], option])
        choices = choices[:, frontier.swaps[choices[0]] + table.is_swap[option] <= _MOST_SWAPS]
        for earlier in frontier.options.T[::-1]:
            stems = table.stems[earlier[choices[0]]], table.stems[choices[2]]
            choices = choices[:, self._index.are_partners(*stems)]
        path, transition, option = choices
        return _Frontier(
            np.column_stack([frontier.places[path], self._transitions.targets[transition]]),
            np.column_stack([frontier.options[path], option]),
            np.column_stack([frontier.sort_keys[path], transition, option]),
            frontier.codes[path] + table.codes[option],
            frontier.swaps[path] + table.is_swap[option],
            np.maximum(frontier.skips[path], self._transitions.skips[transition]),
        )

    def _options_of(self, places: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return, for each option of these tokens, which token it belongs to and its row."""
        owners, place = ragged.spread(self._option_counts[places])
        return owners, self._first_options[places][owners] + place
