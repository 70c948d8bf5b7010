"""The few names worth comparing closely with each term."""

from typing import NamedTuple

import numpy as np

from knowgraft._support import ragged
from knowgraft.graph.store import KnowledgeGraph
from knowgraft.mapping.name_index import Lexicon
from knowgraft.mapping.terms import Terms
from knowgraft.text.hashing import HashTable, running_sums

_MOST_ALIKE = 64
"""Names with the term's very words."""
_MOST_FOR_A_PART = 3
_LONGEST_PART = 6
_MOST_FOR_A_NODE = 2
_MOST_FAR = 100
"""Bounds the work for a long term, which holds many names."""
_CLIMBED = 2
_MOST_MERIT, _STEPS = 32, 1 << 14

Rows = tuple[np.ndarray, np.ndarray]
"""Terms, and a name or a hash for each."""


class NamePairs(NamedTuple):
    """A shortlist is sorted by term, then by node."""

    terms: np.ndarray
    names: np.ndarray
    cosines: np.ndarray


def shortlist(terms: Terms, lexicon: Lexicon, most: int, graph: KnowledgeGraph | None) -> NamePairs:
    """The `most` names nearest in meaning, and those that share a term's spelling or a part of it.

    With a graph, also the labels of the nearest names' parents.
    """
    nearest, cosines = lexicon.clusters.nearest(lexicon.phrasing.vectors, terms.vectors, most)
    is_near = (nearest >= 0) & (np.diff(terms.phrasing.offsets) > 0)[:, None]
    near = NamePairs(np.nonzero(is_near)[0], nearest[is_near].astype(np.int64), cosines[is_near])

    others = [
        lexicon.by_bag.find(terms.phrasing.spellings.bags, _MOST_ALIKE),
        lexicon.by_joined.find(terms.joined, _MOST_ALIKE),
        _found(
            lexicon.by_initials,
            np.flatnonzero(terms.letters),
            terms.letters[terms.letters > 0],
            _MOST_ALIKE,
        ),
        _found(lexicon.by_bag, *_parts(terms), _MOST_FOR_A_PART),
        _found(lexicon.by_word, *_weightiest_words(terms), _MOST_FOR_A_PART),
    ]
    if graph is not None:
        is_best = cosines >= np.sort(cosines, 1)[:, -_CLIMBED:][:, :1]
        others.append(_parents(near, is_best[is_near], lexicon, graph))
    owners, names = np.concatenate(others, axis=1)
    size = len(lexicon)
    owners, names = np.divmod(_without(owners * size + names, near.terms * size + near.names), size)
    far = NamePairs(owners, names, lexicon.phrasing.vectors.dots(names, terms.vectors, owners))
    far = _best(far, far.terms, far.cosines, _MOST_FAR)
    pairs = NamePairs(*map(np.concatenate, zip(near, far, strict=True)))
    return _best_of_each_node(pairs, terms, lexicon)


def _found(table: HashTable, owners: np.ndarray, keys: np.ndarray, most: int) -> Rows:
    places, names = table.find(keys, most)
    return owners[places], names


def _without(keys: np.ndarray, taken: np.ndarray) -> np.ndarray:
    """The distinct keys that are not taken."""
    marked = np.sort(np.concatenate([2 * taken, 2 * keys + 1]))
    first = marked[ragged.run_starts(marked // 2)]
    return first[first % 2 == 1] // 2


def _weightiest_words(terms: Terms) -> Rows:
    phrasing = terms.phrasing
    owners, _ = ragged.spread(np.diff(phrasing.offsets))
    order = np.lexsort((-phrasing.vocabulary.sizes[phrasing.words], owners))
    first = order[ragged.run_starts(owners)]
    return owners[first], phrasing.vocabulary.stems[phrasing.words[first]]


def _parents(near: NamePairs, chosen: np.ndarray, lexicon: Lexicon, graph: KnowledgeGraph) -> Rows:
    nodes = lexicon.nodes[near.names[chosen]].astype(np.int64)
    children, _, parents = graph.edges(nodes, graph.parent_types, _MOST_FOR_A_NODE)
    labels = lexicon.labels(parents)
    return near.terms[chosen][children][labels >= 0], labels[labels >= 0]


def _parts(terms: Terms) -> Rows:
    """The bags of each term's runs of words, and of what is left without each run."""
    phrasing = terms.phrasing
    lengths = np.diff(phrasing.offsets)
    owners, places = ragged.spread(lengths)
    sums = running_sums(phrasing.vocabulary.stems[phrasing.words])
    holders, bags = [], []
    for size in range(1, _LONGEST_PART + 1):
        first = np.flatnonzero((places + size <= lengths[owners]) & (size < lengths[owners]))
        runs = sums[first + size] - sums[first]
        is_inner = (places[first] > 0) & (places[first] + size < lengths[owners[first]])
        inner = owners[first[is_inner]]
        holders += [owners[first], inner]
        bags += [runs, phrasing.spellings.bags[inner] - runs[is_inner]]
    return np.concatenate(holders), np.concatenate(bags)


def _best_of_each_node(pairs: NamePairs, terms: Terms, lexicon: Lexicon) -> NamePairs:
    own, their = terms.phrasing.spellings, lexicon.phrasing.spellings
    merit = pairs.cosines.astype(np.float64)
    merit += own.cased[pairs.terms] == their.cased[pairs.names]
    merit += own.folded[pairs.terms] == their.folded[pairs.names]
    merit += terms.joined[pairs.terms] == their.joined[pairs.names]
    nodes = lexicon.nodes[pairs.names]
    groups = pairs.terms * (int(nodes.max(initial=0)) + 1) + nodes
    return _best(pairs, groups, merit, _MOST_FOR_A_NODE)


def best_first(groups: np.ndarray, merit: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """An order by group and then by falling merit, and each row's rank in its group in that order.

    One key of whole numbers sorts several times faster than two. It also lets merits that differ
    only by rounding tie, and so keep their order.
    """
    steps = np.rint(merit.clip(-_MOST_MERIT, _MOST_MERIT) * _STEPS).astype(np.int64)
    order = np.argsort(groups * (4 * _MOST_MERIT * _STEPS) - steps, kind="stable")
    _, ranks = ragged.spread(np.diff(ragged.run_starts(groups[order]), append=len(order)))
    return order, ranks


def _best(pairs: NamePairs, groups: np.ndarray, merit: np.ndarray, most: int) -> NamePairs:
    order, ranks = best_first(groups, merit)
    return NamePairs(*(column[order[ranks < most]] for column in pairs))
