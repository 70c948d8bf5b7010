"""How well the graph ties a pair's first text to its second, as a few numbers for the head."""

from collections.abc import Sequence

import numpy as np

from knowgraft._support import ragged
from knowgraft.graph.store import KnowledgeGraph
from knowgraft.network.features.links import Placed
from knowgraft.network.features.pairs import DERIVED, Pairs

_GROUPS = len(DERIVED) + 2  # and any direct edge, and any path of two
WIDTH = 2 * _GROUPS + 2
_RARE_DEGREE = 25


def path_features(
    graph: KnowledgeGraph, rows: Sequence[Placed], found: Pairs, segments: np.ndarray, types: int
) -> np.ndarray:
    """(B, WIDTH), for a graph with this many edge `types`.

    For each group of ties: how many mentions of the second text are reached, and the same with
    hubs counting for less. A tie counts by the share of the first text that its mention covers.
    Last, that share for the first text's longest mention, alone and times its log degree: a
    well-connected entity has ties by chance, and the head can discount them.
    """
    lengths = (segments == 1).sum(1).clip(1)
    is_pair = (segments == 2).any(1)
    owner, _ = ragged.spread(np.array([len(row.tokens) for row in rows]))
    starts, ends = np.concatenate([row.tokens for row in rows]).T
    own = graph.degrees(np.concatenate([row.entities[:, 0] for row in rows]))
    degrees = np.ones((len(rows), segments.shape[1] + 1))  # at each mention's end
    degrees[owner, ends] = own.clip(1)

    sizes = (ends - starts) * (segments[owner, starts] == 1) * is_pair[owner]
    best = np.lexsort((-sizes, owner))[ragged.run_starts(owner)]
    share, longest = sizes[best] / lengths[owner[best]], np.zeros((len(rows), 2))
    longest[owner[best]] = np.column_stack([share, share * np.log1p(own[best]) / 3])

    row, first, end, other_first, other_end, kind = found.spans.T
    across = (segments[row, first] == 1) & (segments[row, other_first] == 2)
    strength = found.weights * across * (end - first) / lengths[row]
    rarity = np.sqrt(_RARE_DEGREE / degrees[row, other_end]).clip(max=1)
    group = np.minimum(kind, len(DERIVED)) + (kind >= len(DERIVED) + types)
    reached = np.zeros((2, len(rows), _GROUPS, degrees.shape[1]))
    places = np.ravel_multi_index((row, group, other_end), reached.shape[1:])
    for table, values in zip(reached, (strength, strength * rarity), strict=True):
        np.maximum.at(table.reshape(-1), places, values)
    return np.concatenate([*np.log1p(reached.sum(-1)), longest], axis=1).astype(np.float32)
