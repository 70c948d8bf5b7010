"""Choosing the few names that are worth comparing closely with each term."""

from typing import NamedTuple

import numpy as np

from knowgraft._support import ragged
from knowgraft.graph.store import KnowledgeGraph
from knowgraft.mapping.name_index import NameIndex
from knowgraft.mapping.terms import Terms
from knowgraft.text.hashing import HashTable, running_sums

_MAX_NAMESAKES = 64
_MAX_PER_PART, _MAX_PART_WORDS = 3, 6
_NAMES_READ_PER_NODE, _NAMES_KEPT_PER_NODE = 16, 2
_MAX_OTHER_NAMES = 100
"""This bounds the work for a long term, which holds many names."""
_BEST_WITH_PARENTS = 2
_MAX_SCORE, _SCORE_STEPS = 64, 1 << 14

Pairs = tuple[np.ndarray, np.ndarray]
"""The positions of terms, and a name, a node or a hash for each."""


class NamePairs(NamedTuple):
    terms: np.ndarray
    names: np.ndarray
    cosines: np.ndarray


def shortlist(
    terms: Terms, index: NameIndex, count: int, graph: KnowledgeGraph | None, nodes: Pairs | None
) -> NamePairs:
    """Return the `count` nearest names, and those that share a term's words or some of them.

    The given `nodes` are added, and with a graph also the parents of the nearest names.
    The pairs are sorted by term, and then by node.
    """
    has_words = terms.phrases.lengths > 0
    nearest, cosines = index.clusters.nearest(index.phrases.vectors, terms.vectors, count)
    is_near = (nearest >= 0) & has_words[:, None]
    near = NamePairs(np.nonzero(is_near)[0], nearest[is_near].astype(np.int64), cosines[is_near])

    with_acronym = np.flatnonzero(terms.initials)
    others = [
        index.by_bag.find(terms.phrases.bags, _MAX_NAMESAKES),
        index.by_joined.find(terms.joined, _MAX_NAMESAKES),
        _find(index.by_initials, with_acronym, terms.initials[with_acronym], _MAX_NAMESAKES),
        _find(index.by_bag, *_parts(terms), _MAX_PER_PART),
        _find(index.by_word, *_heaviest_words(terms), _MAX_PER_PART),
    ]
    if graph is not None:
        best = _best(near, near.terms, near.cosines, _BEST_WITH_PARENTS)
        children = index.nodes[best.names].astype(np.int64)
        origins, _, parents = graph.edges(children, graph.parent_types, _NAMES_KEPT_PER_NODE)
        others.append(_find(index.by_node, best.terms[origins], parents.astype(np.int64), 2))
    found = _with_cosines(np.concatenate(others, axis=1), terms, index)
    parts = [near, _best(found, found.terms, found.cosines, _MAX_OTHER_NAMES)]
    if nodes is not None:
        given = _find(index.by_node, *nodes, _NAMES_READ_PER_NODE)
        parts.append(_with_cosines(np.stack(given), terms, index))
    pairs = NamePairs(*map(np.concatenate, zip(*parts, strict=True)))
    _, distinct = np.unique(pairs.terms * len(index) + pairs.names, return_index=True)
    distinct = distinct[has_words[pairs.terms[distinct]]]
    return _best_of_each_node(NamePairs(*(column[distinct] for column in pairs)), terms, index)


def _find(table: HashTable, owners: np.ndarray, keys: np.ndarray, limit: int) -> Pairs:
    places, names = table.find(keys, limit)
    return owners[places], names


def _with_cosines(pairs: np.ndarray, terms: Terms, index: NameIndex) -> NamePairs:
    keys = np.sort(pairs[0] * len(index) + pairs[1])
    owners, names = np.divmod(keys[ragged.run_starts(keys)], len(index))
    return NamePairs(owners, names, index.phrases.vectors.dots(names, terms.vectors, owners))


def _heaviest_words(terms: Terms) -> Pairs:
    """Return the stem of the word that has the longest vector in each term."""
    phrases = terms.phrases
    owners, _ = ragged.spread(phrases.lengths)
    order = np.lexsort((-phrases.vocabulary.norms[phrases.words], owners))
    first = order[ragged.run_starts(owners)]
    return owners[first], phrases.vocabulary.stems[phrases.words[first]]


def _parts(terms: Terms) -> Pairs:
    """Return the bags of each term's runs of words, and of what is left without each run."""
    phrases = terms.phrases
    owners, places = ragged.spread(phrases.lengths)
    lengths = phrases.lengths[owners]
    sums = running_sums(phrases.vocabulary.stems[phrases.words])
    holders, bags = [], []
    for size in range(1, _MAX_PART_WORDS + 1):
        first = np.flatnonzero((places + size <= lengths) & (size < lengths))
        runs = sums[first + size] - sums[first]
        is_inner = (places[first] > 0) & (places[first] + size < lengths[first])
        inner = owners[first[is_inner]]
        holders += [owners[first], inner]
        bags += [runs, phrases.bags[inner] - runs[is_inner]]
    return np.concatenate(holders), np.concatenate(bags)


def _best_of_each_node(pairs: NamePairs, terms: Terms, index: NameIndex) -> NamePairs:
    scores = pairs.cosines.astype(np.float64)
    scores += terms.phrases.cased[pairs.terms] == index.phrases.cased[pairs.names]
    scores += terms.phrases.folded[pairs.terms] == index.phrases.folded[pairs.names]
    scores += terms.joined[pairs.terms] == index.phrases.joined[pairs.names]
    nodes = index.nodes[pairs.names]
    groups = pairs.terms * (int(nodes.max(initial=0)) + 1) + nodes
    return _best(pairs, groups, scores, _NAMES_KEPT_PER_NODE)


def best_first(groups: np.ndarray, scores: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the order by group and then by falling score, and the ranks within groups in it.

    One integer key sorts several times faster than two keys. It also lets scores that differ only
    by rounding tie, and so keep their order.
    """
    steps = np.rint(scores.clip(-_MAX_SCORE, _MAX_SCORE) * _SCORE_STEPS).astype(np.int64)
    order = np.argsort(groups * (4 * _MAX_SCORE * _SCORE_STEPS) - steps, kind="stable")
    _, ranks = ragged.spread(np.diff(ragged.run_starts(groups[order]), append=len(order)))
    return order, ranks


def _best(pairs: NamePairs, groups: np.ndarray, scores: np.ndarray, count: int) -> NamePairs:
    order, ranks = best_first(groups, scores)
    return NamePairs(*(column[order[ranks < count]] for column in pairs))
