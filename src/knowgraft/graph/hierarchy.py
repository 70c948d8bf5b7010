"""Walk a graph's hierarchy, or outwards along all edges, from many entities at once."""

import numpy as np

from knowgraft._support import ragged
from knowgraft.graph.store import KnowledgeGraph

_MOST_PARENTS = 4
_ENOUGH_ANCESTORS = 20


def ancestors(
    graph: KnowledgeGraph, entities: np.ndarray, depth: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the distinct ancestors as three arrays: position in `entities`, ancestor, distance.

    A walk stops once it has found enough: in a noisy hierarchy, everything is above everything.
    """
    owners, current = np.arange(len(entities)), entities.astype(np.int64)
    seen = owners * len(graph) + current  # kept sorted
    counts, levels = np.zeros(len(entities), np.int64), [np.zeros((3, 0), np.int64)]
    for distance in range(1, depth + 1):
        origins, _, parents = graph.edges(current, graph.parent_types, _MOST_PARENTS)
        reached = np.sort(owners[origins] * len(graph) + parents)
        reached = reached[ragged.run_starts(reached)]
        places = np.searchsorted(seen, reached)
        is_new = seen[np.minimum(places, len(seen) - 1)] != reached
        if not is_new.any():
            break
        seen = np.insert(seen, places[is_new], reached[is_new])
        owners, current = np.divmod(reached[is_new], len(graph))
        levels.append(np.stack([owners, current, np.full(len(owners), distance)]))
        counts += np.bincount(owners, minlength=len(counts))
        goes_on = counts[owners] < _ENOUGH_ANCESTORS
        owners, current = owners[goes_on], current[goes_on]
    found = np.concatenate(levels, axis=1)
    return found[0], found[1], found[2]


class AncestorTable:
    """The ancestors of some entities, found in one walk for the many batches that will ask."""

    def __init__(self, graph: KnowledgeGraph, entities: np.ndarray, depth: int) -> None:
        """Take sorted, distinct `entities`."""
        self._graph, self._entities, self._depth = graph, entities, depth
        owners, found, distances = ancestors(graph, entities, depth)
        order = np.argsort(owners, kind="stable")
        self._starts = ragged.offsets(owners, len(entities))
        self._ancestors, self._distances = found[order], distances[order]

    def __call__(self, entities: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Return what `ancestors` does, in another order. Other entities cost a new walk."""
        if not ragged.among(entities, self._entities).all():
            return ancestors(self._graph, entities, self._depth)
        rows = self._entities.searchsorted(entities)
        owners, places = ragged.spread(self._starts[rows + 1] - self._starts[rows])
        taken = self._starts[rows][owners] + places
        return owners, self._ancestors[taken], self._distances[taken]


def children(
    graph: KnowledgeGraph, entities: np.ndarray, cap: int | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """Return the children as two arrays: position in `entities`, and child. Loops are left out."""
    origins, _, reached = graph.edges(entities, graph.child_types, cap)
    is_other = reached != entities[origins]
    return origins[is_other], reached[is_other]


def neighbourhood(graph: KnowledgeGraph, entities: np.ndarray, hops: int, cap: int) -> np.ndarray:
    """Return the distinct triples within some hops, taking `cap` edges of a type at each step."""
    relations = len(graph.about.relations)
    seen = frontier = np.unique(entities)
    parts = []
    for _ in range(hops):
        origins, types, neighbours = graph.edges(frontier, cap=cap)
        triples = np.stack([frontier[origins], types % relations, neighbours], axis=1)
        parts.append(np.where((types >= relations)[:, None], triples[:, ::-1], triples))
        frontier = np.setdiff1d(neighbours, seen)
        seen = np.concatenate([seen, frontier])
    return ragged.distinct_rows(np.concatenate(parts))
