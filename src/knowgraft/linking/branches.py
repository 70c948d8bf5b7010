"""The branches of a graph that `--under` and `--roll-up` name."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from knowgraft._support.errors import KnowgraftError
from knowgraft.graph import hierarchy, ids
from knowgraft.graph.store import KnowledgeGraph

_RESERVED_NAMES = ("id", "concepts")
"""The other columns of the table of documents."""


class Branch(NamedTuple):
    """A node and everything under it."""

    graph: str
    ids: frozenset[str]

    @classmethod
    def of(cls, graph: KnowledgeGraph, id: str) -> "Branch":
        return cls(graph.name, frozenset([id, *graph.descendants(id)]))

    def holds(self, mention: Mapping[str, Any]) -> bool:
        """Tell whether a mention's concept is in the branch. A tagger's span names no graph."""
        return mention["id"] in self.ids and mention.get("graph", self.graph) == self.graph


def branches_under(graphs: Sequence[KnowledgeGraph], names: str | Sequence[str]) -> list[Branch]:
    """Return the branch of each id or name."""
    names = [names] if isinstance(names, str) else names
    return [Branch.of(*ids.find_one(graphs, name, "--under")) for name in names]


def child_branches(graphs: Sequence[KnowledgeGraph], name: str | None) -> dict[str, Branch]:
    """Return the branch of each child of a node, by the child's name in alphabetical order."""
    if name is None:
        return {}
    graph, id = ids.find_one(graphs, str(name), "--roll-up")
    children = child_ids(graph, id)
    if not children:
        raise KnowgraftError(f"--roll-up {name}: {graph.name} has no nodes under that one.")
    named = sorted(zip(distinct_names(graph, children), children, strict=True), key=_folded)
    return {column: Branch.of(graph, child) for column, child in named}


def _folded(pair: tuple[str, str]) -> str:
    return pair[0].casefold()


def child_ids(graph: KnowledgeGraph, id: str) -> list[str]:
    return graph.column("id", np.unique(hierarchy.children(graph, graph.indices([id]))[1]))


def distinct_names(graph: KnowledgeGraph, nodes: Sequence[str]) -> list[str]:
    """Return the nodes' names. One that would head two columns is followed by its id."""
    labels = graph.column("label", graph.indices(nodes))
    counts = Counter(name.casefold() for name in (*labels, *_RESERVED_NAMES))
    pairs = zip(labels, nodes, strict=True)
    return [name if counts[name.casefold()] == 1 else f"{name} ({id})" for name, id in pairs]
