"""Which mentions of a row the graph relates, and how. A batch's rows are handled all at once."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from knowgraft._support import ragged
from knowgraft.graph.hierarchy import ancestors
from knowgraft.graph.store import KnowledgeGraph
from knowgraft.network.features.links import Placed
from knowgraft.network.features.requests import ChannelSpec

DERIVED = ("synonym", "ancestor", "descendant", "sibling")
_DEPTH = 12
_MOST_NEIGHBOURS = 512


class Pairs(NamedTuple):
    spans: np.ndarray
    """(P, 6) row, first token, end token, the other mention's first and end, and the kind."""
    weights: np.ndarray


class _Reach(NamedTuple):
    """Entities that are some steps away from the batch's candidates."""

    origins: np.ndarray
    """Which candidate each is reached from."""
    keys: np.ndarray
    """The entity and the candidate's row in one number, so that only a row's own keys match."""
    kinds: np.ndarray
    """The distance or the edge type."""


def kind_names(spec: ChannelSpec) -> list[str]:
    """The kinds of pair: derived ones, direct edges, and two-hop paths by their first edge."""
    paths = [f"{name}, and one more edge" for name in spec.edge_types] if spec.request.paths else []
    return [*DERIVED, *spec.edge_types, *paths]


def related(graph: KnowledgeGraph, rows: Sequence[Placed], spec: ChannelSpec) -> Pairs:
    """A pair of kind "ancestor" says that the other mention is an ancestor of this one.

    Its weight falls, gently, with the priors of the two candidates that are so related.
    """
    counts = np.concatenate([(row.entities >= 0).sum(1) for row in rows])
    entities = np.concatenate([row.entities[row.entities >= 0] for row in rows]).astype(np.int64)
    priors = np.concatenate([row.priors[row.entities >= 0] for row in rows])
    tokens = np.concatenate([row.tokens for row in rows])
    segments = np.concatenate([row.places[:, 0] for row in rows])
    row_of = np.repeat(np.arange(len(rows)), [len(row.tokens) for row in rows])
    owner = np.repeat(np.arange(len(counts)), counts)
    base = row_of[owner] * len(graph)
    keys = base + entities
    distinct, place = np.unique(entities, return_inverse=True)

    def reach(steps: Sequence[np.ndarray], keep: np.ndarray | slice) -> _Reach:
        """Some steps that were taken from the distinct entities, for each of their candidates."""
        origins, reached, kinds = (column[keep] for column in steps)
        step, candidate = ragged.expand(origins, place, len(distinct))
        return _Reach(candidate, base[candidate] + reached[step], kinds[step])

    upward = _, higher, distances = ancestors(graph, distinct, _DEPTH)
    origins, types, neighbours = graph.edges(distinct, spec.edge_types, _MOST_NEIGHBOURS)
    outward = origins, neighbours, types
    above, parents = reach(upward, _may_be_in(higher, distinct)), reach(upward, distances == 1)
    near = reach(outward, _may_be_in(neighbours, distinct))

    lower, upper = _matches(above.keys, keys)
    left, right = (parents.origins[side] for side in ragged.join(parents.keys, parents.keys))
    differ = keys[left] != keys[right]
    edge, other = _matches(near.keys, keys)
    found = [
        (*ragged.join(keys, keys), 0),
        (above.origins[lower], upper, 1),
        (upper, above.origins[lower], 2),
        (left[differ], right[differ], 3),
        (near.origins[edge], other, len(DERIVED) + near.kinds[edge]),
    ]
    this, that, kind = np.concatenate([np.broadcast_arrays(*part) for part in found], axis=1)
    strength = np.ones(len(kind))
    if spec.request.paths and (segments == 2).any():
        around = reach(outward, slice(None))
        one, two, first_type, worth = _two_hops(graph, keys, around, segments[owner])
        this, that, strength = np.r_[this, one], np.r_[that, two], np.r_[strength, worth]
        kind = np.r_[kind, len(DERIVED) + len(spec.edge_types) + first_type]

    weights = strength * (priors[this] * priors[that]) ** 0.25
    this, that = owner[this], owner[that]
    apart = (tokens[this, 1] <= tokens[that, 0]) | (tokens[that, 1] <= tokens[this, 0])
    this, that, kind, weights = this[apart], that[apart], kind[apart], weights[apart]
    one_of_each, number = np.unique(
        (this * len(counts) + that) * len(kind_names(spec)) + kind, True, True
    )[1:]
    best = np.zeros(len(one_of_each), np.float32)
    np.maximum.at(best, number, weights.astype(np.float32))
    this, that, kind = this[one_of_each], that[one_of_each], kind[one_of_each]
    return Pairs(np.column_stack([row_of[this], tokens[this], tokens[that], kind]), best)


def _two_hops(
    graph: KnowledgeGraph, keys: np.ndarray, near: _Reach, segments: np.ndarray
) -> tuple[np.ndarray, ...]:
    """Candidates of different texts that share a neighbour. A hub counts for little."""
    sides = segments[near.origins]
    first, second = np.flatnonzero(sides == 1), np.flatnonzero(sides == 2)
    left, right = _matches(near.keys[first], near.keys[second])
    out, back = np.r_[first[left], second[right]], np.r_[second[right], first[left]]
    differ = keys[near.origins[out]] != keys[near.origins[back]]
    out, back = out[differ], back[differ]
    shape = len(keys), len(keys), near.kinds.max(initial=0) + 1
    paths = np.ravel_multi_index((near.origins[out], near.origins[back], near.kinds[out]), shape)
    distinct, number = np.unique(paths, return_inverse=True)
    totals = np.bincount(number, graph.degrees(near.keys[out] % len(graph)) ** -0.5)
    return *np.unravel_index(distinct, shape), np.minimum(totals, 1)


def _matches(left: np.ndarray, right: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """As `ragged.join`, where most keys have no match and so need not be sorted."""
    lefts = np.flatnonzero(_may_be_in(left, right))
    rights = np.flatnonzero(_may_be_in(right, left[lefts]))
    distinct, numbers = np.unique(np.r_[left[lefts], right[rights]], return_inverse=True)
    one, other = ragged.expand(numbers[: len(lefts)], numbers[len(lefts) :], len(distinct))
    return lefts[one], rights[other]


def _may_be_in(keys: np.ndarray, others: np.ndarray) -> np.ndarray:
    """True wherever np.isin is, and for a few more: only the low bits are compared."""
    low = (16 << len(others).bit_length()) - 1
    present = np.zeros(low + 1, bool)
    present[others & low] = True
    return present[keys & low]


def token_pairs(found: Pairs) -> dict[str, np.ndarray]:
    """`pairs` holds columns of (row, token, other token, kind), after one of padding."""
    row, first, end, other_first, other_end, kind = found.spans.T
    width = other_end - other_first
    pair, place = ragged.spread((end - first) * width)
    down, across = np.divmod(place, width[pair])
    pairs = np.stack([row[pair], first[pair] + down, other_first[pair] + across, kind[pair]])
    weights = found.weights[pair]
    return {"pairs": np.pad(pairs, [(0, 0), (1, 0)]), "pair_weights": np.pad(weights, (1, 0))}
