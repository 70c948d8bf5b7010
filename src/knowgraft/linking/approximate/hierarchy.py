"""Where an entity stands in its graph: its parents, its neighbours and its branch."""

from collections import Counter
from functools import cached_property, lru_cache

import numpy as np

from knowgraft.graph.store import KnowledgeGraph

_CACHED_ENTITIES = 100_000
_MAX_PER_RELATION = 16
_SAMPLED_ENTITIES = 200
_MAX_ANCESTORS = 200
"""In a graph such as ConceptNet, nearly everything is an ancestor."""
_MAIN_BRANCH_SHARE = 0.9


def sample_of(graph: KnowledgeGraph, size: int) -> list[int]:
    """Return evenly spaced entities, or all of them if there are fewer than `size`."""
    return np.linspace(0, len(graph) - 1, min(size, len(graph))).astype(int).tolist()


class Hierarchy:
    def __init__(self, graph: KnowledgeGraph) -> None:
        self.graph = graph
        self._is_parent_type = np.isin(graph.edge_types, graph.parent_types).tolist()
        self._edges = lru_cache(_CACHED_ENTITIES)(self._read_edges)
        self.is_in_side_branch = lru_cache(_CACHED_ENTITIES)(self._is_in_side_branch)

    def parents(self, entity: int) -> list[int]:
        return self._edges(entity)[0]

    def neighbours(self, entity: int) -> list[int]:
        """Return the entities that an edge leads to, with a limit for each relation."""
        return self._edges(entity)[1]

    def _is_in_side_branch(self, entity: int) -> bool:
        """Tell whether an entity is outside the branch that holds nearly all of the graph.

        Side branches hold a vocabulary's modifiers and bookkeeping, such as "left" and "mild".
        """
        lineage = self._lineage(entity)
        return len(lineage) < _MAX_ANCESTORS and not self._main_branch <= lineage

    @cached_property
    def _main_branch(self) -> set[int]:
        """The ancestors that nearly all entities share."""
        sample = sample_of(self.graph, _SAMPLED_ENTITIES)
        counts = Counter(ancestor for entity in sample for ancestor in self._lineage(entity))
        return {node for node, count in counts.items() if count >= _MAIN_BRANCH_SHARE * len(sample)}

    def _lineage(self, entity: int) -> set[int]:
        found, latest = {entity}, {entity}
        while latest and len(found) < _MAX_ANCESTORS:
            latest = {parent for node in latest for parent in self.parents(node)} - found
            found |= latest
        return found

    def _read_edges(self, entity: int) -> tuple[list[int], list[int]]:
        edges = self.graph.edges(np.array([entity]), cap=_MAX_PER_RELATION)
        pairs = list(zip(edges.types.tolist(), edges.neighbours.tolist(), strict=True))
        forward = len(self.graph.about.relations)
        parents = [other for kind, other in pairs if self._is_parent_type[kind]]
        return parents, sorted({*parents, *(other for kind, other in pairs if kind < forward)})
