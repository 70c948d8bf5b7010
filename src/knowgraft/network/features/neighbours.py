"""A few neighbours of each of a batch's entities, as tables of one width."""

from collections.abc import Sequence

import numpy as np

from knowgraft._support import ragged
from knowgraft.graph.store import Edges, KnowledgeGraph


def nearest_edges(
    graph: KnowledgeGraph, entities: np.ndarray, types: Sequence[str], most: int
) -> tuple[Edges, np.ndarray]:
    """Up to `most` edges of each entity, and their ranks: a parent, then one of each kind."""
    edges = graph.edges(entities, types, most)
    origins, kinds, neighbours = (
        part[edges.neighbours != entities[edges.origins]] for part in edges
    )
    _, turn = ragged.spread(np.diff(ragged.run_starts(origins, kinds), append=len(kinds)))
    is_upward = np.isin(types, graph.parent_types)
    order = np.lexsort((kinds, ~is_upward[kinds], turn, origins))
    _, rank = ragged.spread(np.bincount(origins, minlength=len(entities)))
    kept = order[rank < most]
    return Edges(origins[kept], kinds[kept], neighbours[kept]), rank[rank < most]


def neighbour_tables(
    graph: KnowledgeGraph, seeds: np.ndarray, hops: int, types: Sequence[str], most: int
) -> tuple[np.ndarray, dict[str, np.ndarray]]:
    """The entities in the order of their distance from the seeds, and each one's neighbours.

    Node i + 1 is entity i of the result, and node 0 is padding. Nodes that are `hops` away list
    no neighbours, since nothing reads them.
    """
    nodes, frontier, found = seeds, seeds, []
    for _ in range(hops):
        (origins, kinds, reached), rank = nearest_edges(graph, frontier, types, most)
        found.append(np.stack([1 + len(nodes) - len(frontier) + origins, rank, kinds, reached]))
        frontier = np.setdiff1d(reached, nodes)
        nodes = np.concatenate([nodes, frontier])
    owners, rank, kinds, reached = np.concatenate(found, axis=1)
    order = np.argsort(nodes)
    neighbours, relations = np.zeros((2, 1 + len(nodes), most), np.int64)
    neighbours[owners, rank] = 1 + order[np.searchsorted(nodes, reached, sorter=order)]
    relations[owners, rank] = kinds
    return nodes, {"neighbours": neighbours, "relations": relations}
