"""Matching the words of a term with those of a name, and finding where the two conflict."""

from typing import NamedTuple

import numpy as np

from knowgraft._support import ragged
from knowgraft.mapping.candidates import NamePairs
from knowgraft.mapping.context import Contexts
from knowgraft.mapping.name_index import EmbeddedPhrases, NameIndex, Vocabulary
from knowgraft.text.opposites import FIRST, MAYBE_NEGATED, NEGATED, SECOND

_MATCHED = 0.5
_ALMOST_EQUAL, _AS_AN_INITIAL = 0.99, 0.7
_SHORTEST_ROOT = 4


class Coverage(NamedTuple):
    """For each pair, how well the words of one side are matched. Similarity runs from 0 to 1."""

    by_idf: np.ndarray
    """The mean similarity, where words count by the square of their IDF, as in TF-IDF's cosine."""
    by_norm: np.ndarray
    """The mean where words count by the length of their vectors, which training has set."""
    worst: np.ndarray
    unmatched_idf: np.ndarray
    """The IDF of the rarest word that has no match."""
    lacks_code: np.ndarray
    left_over: np.ndarray
    """How many words have a stem that the other side lacks."""


class Alignment(NamedTuple):
    term: Coverage
    name: Coverage
    name_in_context: np.ndarray
    """As `name.by_idf`, where the words around the term can match too."""
    contradicts: np.ndarray
    """Whether a negation, a sign, a number, an opposite word or the order sets the two apart."""
    contrasts: np.ndarray
    """Whether the two differ by words that tell siblings apart in this graph."""


class _Side:
    """The words of one side of every pair, end to end."""

    def __init__(self, phrases: EmbeddedPhrases, rows: np.ndarray) -> None:
        self.vocabulary = phrases.vocabulary
        self.lengths = phrases.offsets[rows + 1] - phrases.offsets[rows]
        self.pairs, places = ragged.spread(self.lengths)
        positions = phrases.offsets[rows][self.pairs] + places
        self.words, self.flags = phrases.words[positions], phrases.flags[positions]
        self.stems = self.vocabulary.stems[self.words]
        is_before_number = np.roll(self.vocabulary.is_number[self.words] & (places > 0), -1)
        self.next_numbers = np.roll(self.stems, -1) * is_before_number
        self.similarity = np.zeros(len(self.words), np.float32)

    def any(self, words: np.ndarray) -> np.ndarray:
        """Tell for each pair whether it holds one of these words."""
        return np.bincount(self.pairs[words], minlength=len(self.lengths)) > 0

    def mean(self, weights: np.ndarray) -> np.ndarray:
        totals = np.bincount(self.pairs, weights * self.similarity)
        return totals / np.bincount(self.pairs, weights)

    def coverage(self) -> Coverage:
        starts = np.cumsum(self.lengths) - self.lengths
        idf, is_unmatched = self.vocabulary.idf[self.words], self.similarity < _MATCHED
        return Coverage(
            self.mean(idf**2),
            self.mean(self.vocabulary.norms[self.words] + 1e-6),
            np.minimum.reduceat(self.similarity, starts),
            np.maximum.reduceat(idf * is_unmatched, starts),
            self.any(self.vocabulary.is_code[self.words] & is_unmatched),
            np.add.reduceat(self.similarity < 1, starts, dtype=np.int32),
        )


def align(
    pairs: NamePairs, terms: EmbeddedPhrases, index: NameIndex, contexts: Contexts
) -> Alignment:
    term, name = _Side(terms, pairs.terms), _Side(index.phrases, pairs.names)
    left, right = _word_pairs(term.pairs, name.pairs, len(pairs.terms))
    is_same = term.stems[left] == name.stems[right]
    left, right = left[is_same], right[is_same]
    term.similarity[left] = name.similarity[right] = 1
    contradicts = _differ_in_use(term, left, name, right)

    # Only the words that are left over are compared closely.
    term_rest, name_rest = (np.flatnonzero(side.similarity < 1) for side in (term, name))
    left, right = _word_pairs(term.pairs[term_rest], name.pairs[name_rest], len(pairs.terms))
    left, right = term_rest[left], name_rest[right]
    size = len(name.vocabulary.stems)
    keys = term.words[left].astype(np.int64) * size + name.words[right]
    distinct, places = np.unique(keys, return_inverse=True)
    term_words, name_words = np.divmod(distinct, size)
    words = term.vocabulary, term_words, name.vocabulary, name_words
    are_rivals, negates = _are_rivals(*words)[places], _negates(*words)[places]
    # "Non-syndromic" is "nonsyndromic".
    is_negated = (term.flags[left] | name.flags[right]) & (NEGATED | MAYBE_NEGATED) > 0
    are_opposite = are_rivals | (negates & ~is_negated)
    similarity = np.where(negates, _ALMOST_EQUAL, _similarity(*words)[places]) * ~are_opposite
    similarity = similarity.astype(np.float32)
    np.maximum.at(term.similarity, left, similarity)
    np.maximum.at(name.similarity, right, similarity)
    sums = term.vocabulary.stems[term_words] + name.vocabulary.stems[name_words]
    contrasts = term.any(left[ragged.among(sums, index.contrasts)[places]])
    contradicts |= term.any(left[are_opposite])

    of_term, of_name = term.coverage(), name.coverage()
    name.similarity[contexts.have(pairs.terms[name.pairs], name.stems)] = 1
    in_context = name.mean(name.vocabulary.idf[name.words] ** 2)
    return Alignment(of_term, of_name, in_context, contradicts, contrasts)


def _word_pairs(left: np.ndarray, right: np.ndarray, pairs: int) -> tuple[np.ndarray, np.ndarray]:
    """Return all (i, j) with left[i] == right[j], where both are sorted."""
    offsets = ragged.offsets(right, pairs)
    owners, places = ragged.spread(np.diff(offsets)[left])
    return owners, offsets[left][owners] + places


def _differ_in_use(term: _Side, left: np.ndarray, name: _Side, right: np.ndarray) -> np.ndarray:
    """Tell for each pair whether a shared word has another negation, role or number in each.

    `left` and `right` list the shared words. One that occurs twice needs only one use that agrees.
    """
    one, other = term.flags[left], name.flags[right]
    clashes = ((one ^ other) & NEGATED > 0) & ((one | other) & MAYBE_NEGATED == 0)
    clashes |= (one ^ other) & (FIRST | SECOND) == FIRST | SECOND
    one, other = term.next_numbers[left], name.next_numbers[right]
    clashes |= (one != other) & (one > 0) & (other > 0)

    def has_clash(side: _Side, shared: np.ndarray) -> np.ndarray:
        agrees = np.zeros(len(side.words), bool)
        agrees[shared[~clashes]] = True
        return side.any(shared[~agrees[shared]])

    return has_clash(term, left) & has_clash(name, right)


def _are_rivals(
    one: Vocabulary, left: np.ndarray, other: Vocabulary, right: np.ndarray
) -> np.ndarray:
    """Tell for pairs of different words whether they are rivals, or two numbers, or two letters."""
    are_rivals = one.rival_groups[left] == other.rival_groups[right]
    are_rivals &= one.rival_sides[left] != other.rival_sides[right]
    are_codes = one.is_code[left] & other.is_code[right]
    return are_rivals | (are_codes & (one.is_number[left] == other.is_number[right]))


def _negates(one: Vocabulary, left: np.ndarray, other: Vocabulary, right: np.ndarray) -> np.ndarray:
    """Tell for pairs of words whether one is the other with a negating prefix."""
    forwards = one.negated_stems[left] == other.stems[right]
    return forwards | (one.stems[left] == other.negated_stems[right])


def _similarity(
    one: Vocabulary, left: np.ndarray, other: Vocabulary, right: np.ndarray
) -> np.ndarray:
    """Return how alike pairs of words are, by their vectors or by their spelling."""
    cosines = other.vectors.dots(right, one.vectors[:], left)
    # Words that begin alike are mostly of one family, as "neuron" and "neuronal" are.
    first, second = one.prefixes[left], other.prefixes[right]
    shared = np.logical_and.accumulate((first == second) & (first > 0), axis=1).sum(1)
    letters = np.count_nonzero(first, axis=1) + np.count_nonzero(second, axis=1)
    share = 2 * shared * (shared >= _SHORTEST_ROOT) / letters
    by_spelling = np.interp(share, [0.4, 0.9], [0, _ALMOST_EQUAL])
    similarity = np.maximum(cosines.clip(0, _ALMOST_EQUAL), by_spelling)
    # A number is like no other word, and a letter only like a word that it begins: "T3 vertebra".
    is_initial = (shared > 0) & ~one.is_number[left]
    has_code = one.is_code[left] | other.is_code[right]
    similarity = np.where(has_code, _AS_AN_INITIAL * is_initial, similarity)
    on_one_side = one.rival_groups[left] == other.rival_groups[right]  # or else they are opposite
    return np.where(on_one_side, _ALMOST_EQUAL, similarity)
