"""Features for the head that measure how well the graph connects the two texts of a pair."""

from collections.abc import Sequence

import numpy as np

from knowgraft._support import ragged
from knowgraft.graph.store import KnowledgeGraph
from knowgraft.network.features.alignment import AlignedMentions
from knowgraft.network.features.pairs import DERIVED_KINDS, Pairs

_GROUPS = len(DERIVED_KINDS) + 2  # the derived kinds, all direct edges, and all two-hop paths
WIDTH = 2 * _GROUPS + 2
_RARE_DEGREE = 25


def path_features(
    graph: KnowledgeGraph,
    rows: Sequence[AlignedMentions],
    found: Pairs,
    segments: np.ndarray,
    types: int,
) -> np.ndarray:
    """Return (B, WIDTH) features, for a graph with this many edge `types`.

    The first count the mentions of the second text that each group of relations reaches. A
    relation counts by the share of the first text that its mention covers. The next are the same
    with hubs counting for less. The last two are that share for the first text's longest mention,
    alone and times its log degree. They let the head discount an entity with so many edges that
    it has relations by chance.
    """
    lengths = (segments == 1).sum(1).clip(1)
    is_pair = (segments == 2).any(1)
    row_of, _ = ragged.spread(np.array([len(row.tokens) for row in rows]))
    starts, ends = np.concatenate([row.tokens for row in rows]).T
    degrees = graph.degrees(np.concatenate([row.entities[:, 0] for row in rows]))
    degree_at_end = np.ones((len(rows), segments.shape[1] + 1))
    degree_at_end[row_of, ends] = degrees.clip(1)

    sizes = (ends - starts) * (segments[row_of, starts] == 1) * is_pair[row_of]
    best = np.lexsort((-sizes, row_of))[ragged.run_starts(row_of)]
    share = sizes[best] / lengths[row_of[best]]
    longest = np.zeros((len(rows), 2))
    longest[row_of[best]] = np.column_stack([share, share * np.log1p(degrees[best]) / 3])

    row, first, end, other_first, other_end, kind = found.spans.T
    across = (segments[row, first] == 1) & (segments[row, other_first] == 2)
    strength = found.weights * across * (end - first) / lengths[row]
    rarity = np.sqrt(_RARE_DEGREE / degree_at_end[row, other_end]).clip(max=1)
    group = np.minimum(kind, len(DERIVED_KINDS)) + (kind >= len(DERIVED_KINDS) + types)
    reached = np.zeros((2, len(rows), _GROUPS, degree_at_end.shape[1]))
    indices = np.ravel_multi_index((row, group, other_end), reached.shape[1:])
    for table, values in zip(reached, (strength, strength * rarity), strict=True):
        np.maximum.at(table.reshape(-1), indices, values)
    return np.concatenate([*np.log1p(reached.sum(-1)), longest], axis=1).astype(np.float32)
