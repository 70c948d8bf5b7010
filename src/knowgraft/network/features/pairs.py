"""Find the pairs of mentions in a row that the graph relates, for all rows of a batch at once."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from knowgraft._support import ragged
from knowgraft.graph.hierarchy import AncestorTable
from knowgraft.graph.store import KnowledgeGraph
from knowgraft.network.features.alignment import AlignedMentions
from knowgraft.network.features.requests import ChannelSpec

DERIVED_KINDS = ("synonym", "ancestor", "descendant", "sibling")
"""The kinds of pair that follow from the hierarchy. The graph's edge types are numbered next."""
MAX_DEPTH = 12
_MAX_NEIGHBOURS = 512


class Pairs(NamedTuple):
    """P pairs of related mentions."""

    spans: np.ndarray
    """(P, 6) row, first token, end token, the other mention's first and end, and the kind."""
    weights: np.ndarray


class _Reach(NamedTuple):
    """Entities that are some steps away from the batch's candidates."""

    origins: np.ndarray
    """The candidate from which each entity is reached."""
    keys: np.ndarray
    """The candidate's row and the entity in one number, so that keys match only within a row."""
    kinds: np.ndarray
    """The distance or the edge type."""


def kind_names(spec: ChannelSpec) -> list[str]:
    """Name the kinds of pair: derived ones, direct edges, and two-hop paths by their first edge."""
    paths = [f"{name}, and one more edge" for name in spec.edge_types] if spec.request.paths else []
    return [*DERIVED_KINDS, *spec.edge_types, *paths]


def related(
    graph: KnowledgeGraph,
    rows: Sequence[AlignedMentions],
    spec: ChannelSpec,
    ancestors: AncestorTable,
) -> Pairs:
    """Find each row's related mentions. "ancestor" means that the other mention is the ancestor.

    A pair's weight is the fourth root of the product of the priors of the related candidates.
    Where several pairs of candidates give the same pair of mentions, the largest weight counts.
    """
    # These arrays have an item for each mention of the batch,
    counts = np.concatenate([(row.entities >= 0).sum(1) for row in rows])
    tokens = np.concatenate([row.tokens for row in rows])
    segments = np.concatenate([row.places[:, 0] for row in rows])
    row_of = np.repeat(np.arange(len(rows)), [len(row.tokens) for row in rows])
    # and these for each candidate.
    entities = np.concatenate([row.entities[row.entities >= 0] for row in rows]).astype(np.int64)
    priors = np.concatenate([row.priors[row.entities >= 0] for row in rows])
    mention_of = np.repeat(np.arange(len(counts)), counts)

    this, that, kind, strength = _related_candidates(
        graph, spec, ancestors, entities, row_of[mention_of], segments[mention_of]
    )
    weights = strength * (priors[this] * priors[that]) ** 0.25
    this, that = mention_of[this], mention_of[that]
    apart = (tokens[this, 1] <= tokens[that, 0]) | (tokens[that, 1] <= tokens[this, 0])
    this, that, kind, weights = this[apart], that[apart], kind[apart], weights[apart]

    keys = (this * len(counts) + that) * len(kind_names(spec)) + kind
    _, firsts, inverse = np.unique(keys, return_index=True, return_inverse=True)
    best = np.zeros(len(firsts), np.float32)
    np.maximum.at(best, inverse, weights.astype(np.float32))
    this, that, kind = this[firsts], that[firsts], kind[firsts]
    return Pairs(np.column_stack([row_of[this], tokens[this], tokens[that], kind]), best)


def _related_candidates(
    graph: KnowledgeGraph,
    spec: ChannelSpec,
    ancestors: AncestorTable,
    entities: np.ndarray,
    rows: np.ndarray,
    segments: np.ndarray,
) -> tuple[np.ndarray, ...]:
    """Return the two candidates, the kind and the strength of each relation within a row.

    `entities`, `rows` and `segments` have an item for each candidate of the batch.
    """
    row_keys = rows * len(graph)
    keys = row_keys + entities
    distinct, inverse = np.unique(entities, return_inverse=True)

    def reach(steps: Sequence[np.ndarray], keep: np.ndarray | slice) -> _Reach:
        """Repeat the kept steps from each distinct entity for every candidate that has it."""
        origins, reached, kinds = (column[keep] for column in steps)
        step, candidate = ragged.expand(origins, inverse, len(distinct))
        return _Reach(candidate, row_keys[candidate] + reached[step], kinds[step])

    upward = ancestors(distinct)
    _, higher, distances = upward
    above = reach(upward, _may_be_in(higher, distinct))
    parents = reach(upward, distances == 1)
    origins, types, neighbours = graph.edges(distinct, spec.edge_types, _MAX_NEIGHBOURS)
    outward = origins, neighbours, types
    near = reach(outward, _may_be_in(neighbours, distinct))

    lower, upper = _sparse_join(above.keys, keys)
    left, right = (parents.origins[side] for side in ragged.join(parents.keys, parents.keys))
    differ = keys[left] != keys[right]
    edge, other = _sparse_join(near.keys, keys)
    found = [
        (*ragged.join(keys, keys), DERIVED_KINDS.index("synonym")),
        (above.origins[lower], upper, DERIVED_KINDS.index("ancestor")),
        (upper, above.origins[lower], DERIVED_KINDS.index("descendant")),
        (left[differ], right[differ], DERIVED_KINDS.index("sibling")),
        (near.origins[edge], other, len(DERIVED_KINDS) + near.kinds[edge]),
    ]
    this, that, kind = np.concatenate([np.broadcast_arrays(*part) for part in found], axis=1)
    direct = this, that, kind, np.ones(len(kind))
    if not spec.request.paths or not (segments == 2).any():
        return direct
    start, end, first_type, strength = _two_hops(graph, keys, reach(outward, slice(None)), segments)
    paths = start, end, len(DERIVED_KINDS) + len(spec.edge_types) + first_type, strength
    return tuple(np.concatenate(columns) for columns in zip(direct, paths, strict=True))


def _two_hops(
    graph: KnowledgeGraph, keys: np.ndarray, near: _Reach, segments: np.ndarray
) -> tuple[np.ndarray, ...]:
    """Find the candidates of different texts that share a neighbour.

    Return the two candidates, the first edge's type and the strength. A shared neighbour adds one
    over the square root of its degree, so that a hub counts for little.
    """
    sides = segments[near.origins]
    first, second = np.flatnonzero(sides == 1), np.flatnonzero(sides == 2)
    left, right = _sparse_join(near.keys[first], near.keys[second])
    out, back = np.r_[first[left], second[right]], np.r_[second[right], first[left]]
    differ = keys[near.origins[out]] != keys[near.origins[back]]
    out, back = out[differ], back[differ]
    shape = len(keys), len(keys), near.kinds.max(initial=0) + 1
    paths = np.ravel_multi_index((near.origins[out], near.origins[back], near.kinds[out]), shape)
    distinct, inverse = np.unique(paths, return_inverse=True)
    totals = np.bincount(inverse, graph.degrees(near.keys[out] % len(graph)) ** -0.5)
    return *np.unravel_index(distinct, shape), np.minimum(totals, 1)


def _sparse_join(left: np.ndarray, right: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Do a `ragged.join` in which most keys have no match, without sorting those keys."""
    lefts = np.flatnonzero(_may_be_in(left, right))
    rights = np.flatnonzero(_may_be_in(right, left[lefts]))
    distinct, numbers = np.unique(np.r_[left[lefts], right[rights]], return_inverse=True)
    one, other = ragged.expand(numbers[: len(lefts)], numbers[len(lefts) :], len(distinct))
    return lefts[one], rights[other]


def _may_be_in(keys: np.ndarray, others: np.ndarray) -> np.ndarray:
    """Approximate np.isin by comparing only the low bits. It may give a few false positives."""
    low = (16 << len(others).bit_length()) - 1
    present = np.zeros(low + 1, bool)
    present[others & low] = True
    return present[keys & low]


def token_pairs(found: Pairs) -> dict[str, np.ndarray]:
    """Expand pairs of mentions to (4, 1 + P) pairs of tokens, and their (1 + P,) weights.

    A column is (row, token, other token, kind). The first column is padding.
    """
    row, first, end, other_first, other_end, kind = found.spans.T
    width = other_end - other_first
    pair, index = ragged.spread((end - first) * width)
    down, across = np.divmod(index, width[pair])
    pairs = np.stack([row[pair], first[pair] + down, other_first[pair] + across, kind[pair]])
    weights = found.weights[pair]
    return {"pairs": np.pad(pairs, [(0, 0), (1, 0)]), "pair_weights": np.pad(weights, (1, 0))}
