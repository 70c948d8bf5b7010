"""How well each word of a term is answered by a word of a name, and the other way round."""

from typing import NamedTuple

import numpy as np

from knowgraft._support import ragged
from knowgraft.mapping.candidates import NamePairs
from knowgraft.mapping.context import Contexts
from knowgraft.mapping.name_index import Phrasing, WordFacts

_ANSWERED = 0.5
_ALMOST = 0.99
_SHORTEST_ROOT = 4


class Cover(NamedTuple):
    """For each pair, how one side's words are answered. Likeness runs from 0 to 1."""

    mean: np.ndarray
    """Words count by the square of their rarity, as in TF-IDF's cosine."""
    weighed: np.ndarray
    """Words count by the length of their vectors, which the graph's synonyms have taught."""
    worst: np.ndarray
    rarest_unanswered: np.ndarray
    lacks_code: np.ndarray
    left_over: np.ndarray
    """How many words have a stem that the other side lacks."""


class Alignment(NamedTuple):
    term: Cover
    name: Cover
    name_in_context: Cover
    """Where the words around the term answer too."""


def align(pairs: NamePairs, terms: Phrasing, names: Phrasing, contexts: Contexts) -> Alignment:
    own, their = _Side(terms, pairs.terms), _Side(names, pairs.names)
    left, right = _crossed(own.pairs, their.pairs, len(pairs.terms))
    is_same = own.stems[left] == their.stems[right]
    own.likeness[left[is_same]] = their.likeness[right[is_same]] = 1

    # Only the words left over are compared closely. A number is like no other number.
    own_rest, their_rest = own.rest(), their.rest()
    left, right = _crossed(own.pairs[own_rest], their.pairs[their_rest], len(pairs.terms))
    left, right = own_rest[left], their_rest[right]
    alike = _likeness(terms.vocabulary, own.words[left], names.vocabulary, their.words[right])
    np.maximum.at(own.likeness, left, alike)
    np.maximum.at(their.likeness, right, alike)

    of_term, of_name = own.cover(), their.cover()
    is_near = contexts.hold(pairs.terms[their.pairs], their.stems)
    their.likeness[is_near] = 1
    return Alignment(of_term, of_name, their.cover() if is_near.any() else of_name)


class _Side:
    """The words of one side of every pair, end to end."""

    def __init__(self, phrasing: Phrasing, rows: np.ndarray) -> None:
        self.vocabulary = phrasing.vocabulary
        self.lengths = phrasing.offsets[rows + 1] - phrasing.offsets[rows]
        self.pairs, places = ragged.spread(self.lengths)
        self.words = phrasing.words[phrasing.offsets[rows][self.pairs] + places]
        self.stems = self.vocabulary.stems[self.words]
        self.likeness = np.zeros(len(self.words), np.float32)

    def rest(self) -> np.ndarray:
        return np.flatnonzero((self.likeness < 1) & ~self.vocabulary.is_code[self.words])

    def cover(self) -> Cover:
        starts = np.cumsum(self.lengths) - self.lengths
        rarity, is_left = self.vocabulary.rarity[self.words], self.likeness < 1

        def mean(values: np.ndarray, weights: np.ndarray) -> np.ndarray:
            return np.add.reduceat(weights * values, starts) / np.add.reduceat(weights, starts)

        return Cover(
            mean(self.likeness, rarity**2),
            mean(self.likeness, self.vocabulary.sizes[self.words] + 1e-6),
            np.minimum.reduceat(self.likeness, starts),
            np.maximum.reduceat(rarity * (self.likeness < _ANSWERED), starts),
            np.logical_or.reduceat(self.vocabulary.is_code[self.words] & is_left, starts),
            np.add.reduceat(is_left, starts, dtype=np.int32),
        )


def _crossed(left: np.ndarray, right: np.ndarray, pairs: int) -> tuple[np.ndarray, np.ndarray]:
    """All (i, j) with left[i] == right[j], where both are sorted."""
    offsets = ragged.offsets(right, pairs)
    owners, places = ragged.spread(np.diff(offsets)[left])
    return owners, offsets[left][owners] + places


def _likeness(own: WordFacts, left: np.ndarray, their: WordFacts, right: np.ndarray) -> np.ndarray:
    """Of pairs of words, by meaning or by spelling, whichever is greater."""
    size = len(their.sizes)
    distinct, places = np.unique(left.astype(np.int64) * size + right, return_inverse=True)
    left, right = np.divmod(distinct, size)
    cosines = their.vectors.dots(right, own.vectors[:], left)

    # Words that begin alike are mostly of one family: neuron and neuronal.
    first, second = own.openings[left], their.openings[right]
    shared = np.logical_and.accumulate((first == second) & (first > 0), axis=1).sum(1)
    letters = np.count_nonzero(first, axis=1) + np.count_nonzero(second, axis=1)
    share = 2 * shared * (shared >= _SHORTEST_ROOT) / letters
    spelt = np.interp(share, [0.4, 0.9], [0, _ALMOST]).astype(np.float32)
    return np.maximum(cosines.clip(0, _ALMOST), spelt)[places]
