"""A node's types: "any concept", the value in its type column, and each of its ancestors."""

from functools import cached_property, lru_cache

import numpy as np
import pyarrow.compute as pc

from knowgraft.graph.hierarchy import children
from knowgraft.serving import nodes
from knowgraft.serving.finding import NodeFinder
from knowgraft.serving.reconciliation.messages import IdAndName
from knowgraft.serving.reconciliation.properties import id_and_name

ANY_CONCEPT: IdAndName = {"id": "knowgraft:concept", "name": "Any concept"}
_STATED = "knowgraft:type:"
_CACHE_SIZE, _MAX_HITS = 16, 100


class NodeTypes:
    def __init__(self, finder: NodeFinder) -> None:
        self._finder, self._graph = finder, finder.graph
        self.members = lru_cache(_CACHE_SIZE)(self._members)

    def of(self, node: int) -> list[IdAndName]:
        """Return the types, widest first, as OpenRefine preselects the first to filter a column."""
        stated = [_stated(name)] if (name := self._graph.type(node)) else []
        parents = [id_and_name(self._graph, n) for n in nodes.parents_of(self._graph, node)]
        return [ANY_CONCEPT, *stated, *parents]

    def complete(self, typed: str) -> list[IdAndName]:
        listed = [ANY_CONCEPT, *map(_stated, self._stated_names)]
        found = [one for one in listed if is_completion(typed, one)]
        hits = self._finder.complete(typed, _MAX_HITS)
        parents = [hit.node for hit in hits if nodes.children_of(self._graph, hit.node)]
        return found + [id_and_name(self._graph, node) for node in parents]

    def _members(self, id: str) -> np.ndarray:
        """Return a mask of the nodes that have this type. A node counts as its own type."""
        graph = self._graph
        if id.startswith(_STATED):
            return pc.equal(graph.table["type"], id.removeprefix(_STATED)).to_numpy()
        is_member = np.full(len(graph), id == ANY_CONCEPT["id"])
        reached = np.array([] if (top := graph.index(id)) is None else [top], np.int64)
        while len(reached):
            is_member[reached] = True
            below = np.unique(children(graph, reached)[1])
            reached = below[~is_member[below]]
        return is_member

    @cached_property
    def _stated_names(self) -> list[str]:
        return sorted(filter(None, pc.unique(self._graph.table["type"]).to_pylist()))


def is_completion(typed: str, named: IdAndName) -> bool:
    return typed == named["id"] or typed.strip().casefold() in named["name"].casefold()


def _stated(name: str) -> IdAndName:
    return {"id": _STATED + name, "name": name}
