"""Pairs of words that tell a graph's siblings apart, such as "upper" and "lower"."""

import numpy as np

from knowgraft._support import ragged
from knowgraft.graph.store import KnowledgeGraph
from knowgraft.mapping.phrases import Phrases
from knowgraft.text.hashing import mix

_MAX_RIVALS = 8
"""A word that more siblings vary is a free slot, such as the organ in "... cancer"."""
_MIN_FAMILIES = 2


def sibling_contrasts(
    phrases: Phrases, labels: np.ndarray, nodes: np.ndarray, graph: KnowledgeGraph
) -> np.ndarray:
    """Return the sorted keys of the pairs of stems by which alone some siblings' labels differ.

    `labels` are rows of `phrases`, and name `nodes`. A key is the sum of the two stems' hashes.
    Nodes that have no parent count as siblings.
    """
    families = np.full(len(nodes), len(graph))
    children, _, parents = graph.edges(nodes.astype(np.int64), graph.parent_types, cap=1)
    families[children] = parents
    lengths = np.diff(phrases.offsets)[labels]
    owners, places = ragged.spread(np.where(lengths > 1, lengths, 0))
    stems = phrases.stem_hashes[phrases.words[phrases.offsets[labels][owners] + places]]
    # Two words fill the same slot if their labels have the same parent and the same other words.
    slots = phrases.bags()[labels][owners] - stems + mix(families[owners])
    slots, stems = ragged.distinct_rows(np.stack([slots, stems], axis=1)).T
    _, slot, sizes = np.unique(slots, return_inverse=True, return_counts=True)
    is_contested = (sizes[slot] > 1) & (sizes[slot] <= _MAX_RIVALS)
    slots, stems = slots[is_contested], stems[is_contested]
    one, other = ragged.join(slots, slots)
    keys, counts = np.unique((stems[one] + stems[other])[one < other], return_counts=True)
    return keys[counts >= _MIN_FAMILIES]
