"""A few neighbours of each of a batch's entities, as tables of one width."""

from collections.abc import Sequence

import numpy as np

from knowgraft._support import ragged
from knowgraft.graph.store import Edges, KnowledgeGraph
from knowgraft.network.features.subgraph import node_numbers


def top_edges(
    graph: KnowledgeGraph, entities: np.ndarray, types: Sequence[str], limit: int
) -> tuple[Edges, np.ndarray]:
    """Return up to `limit` edges of each entity, and each edge's rank among that entity's.

    An edge to a parent ranks first, and then the edge types take turns. Self-loops are left out.
    """
    edges = graph.edges(entities, types, limit)
    is_loop = edges.neighbours == entities[edges.origins]
    origins, kinds, neighbours = (column[~is_loop] for column in edges)
    _, turn = ragged.spread(np.diff(ragged.run_starts(origins, kinds), append=len(kinds)))
    is_upward = np.isin(types, graph.parent_types)
    order = np.lexsort((kinds, ~is_upward[kinds], turn, origins))
    _, rank = ragged.spread(np.bincount(origins, minlength=len(entities)))
    kept = order[rank < limit]
    return Edges(origins[kept], kinds[kept], neighbours[kept]), rank[rank < limit]


def neighbour_tables(
    graph: KnowledgeGraph, seeds: np.ndarray, hops: int, types: Sequence[str], limit: int
) -> tuple[np.ndarray, dict[str, np.ndarray]]:
    """Return the entities in the order of their distance from the seeds, and their (N, n) tables.

    Node i + 1 is entity i of the result, and node 0 is padding. Nodes that are `hops` away list no
    neighbours, since nothing reads them.
    """
    nodes, frontier, found = seeds, seeds, []
    for _ in range(hops):
        (origins, kinds, reached), rank = top_edges(graph, frontier, types, limit)
        owners = 1 + len(nodes) - len(frontier) + origins
        found.append(np.stack([owners, rank, kinds, reached]))
        frontier = np.setdiff1d(reached, nodes)
        nodes = np.concatenate([nodes, frontier])
    owners, rank, kinds, reached = np.concatenate(found, axis=1)
    neighbours, relations = np.zeros((2, 1 + len(nodes), limit), np.int64)
    neighbours[owners, rank] = node_numbers(nodes, reached)
    relations[owners, rank] = kinds
    return nodes, {"neighbours": neighbours, "relations": relations}
