"""From a label as a user spells it to the nodes that it names."""

from collections.abc import Collection, Iterable, Mapping

import numpy as np

from knowgraft._support.errors import listing
from knowgraft.graph import ids
from knowgraft.graph.store import KnowledgeGraph
from knowgraft.text.names import key
from knowgraft.text.spelling import similar_names

_LABELS_SHOWN, _NODES_SHOWN = 8, 3


def value_nodes(graph: KnowledgeGraph) -> np.ndarray:
    """Return attributes' values and categories, which the index of names leaves out."""
    if not graph.about.values:
        return np.zeros(0, np.int64)
    return np.setdiff1d(np.arange(len(graph)), graph.arrays.posting_entities)


def values_by_key(graph: KnowledgeGraph) -> dict[str, list[int]]:
    """Return the nodes of `value_nodes` by the keys of their labels."""
    nodes, found = value_nodes(graph), dict[str, list[int]]()
    for node, label in zip(nodes.tolist(), graph.column("label", nodes), strict=True):
        found.setdefault(key(label), []).append(node)
    return found


def nodes_named(
    graph: KnowledgeGraph, names: Iterable[str], preferred: Collection[int] = ()
) -> dict[str, list[int]]:
    """Find nodes by id, label or alias. A `preferred` node wins, and then one with that label."""
    values = values_by_key(graph)

    def nodes(name: str) -> list[int]:
        found = graph.find(name) or values.get(key(name)) or list(ids.resolve(graph, name))
        found = [node for node in found if node in preferred] or found
        by_label = [
            node for node in found if graph.entity(node).label.casefold() == name.casefold()
        ]
        return by_label or found

    return {name: nodes(name) for name in names}


def misses_in_words(graph: KnowledgeGraph, misses: Mapping[str, list[int]]) -> str:
    """Describe labels that name no node or several, each with the nodes that it may mean."""
    spellings = [text.casefold() for text in graph.column("label") + graph.column("id")]

    def described(name: str) -> str:
        nodes, lead = misses[name], "may be"
        if not nodes:
            near = similar_names(name.casefold(), spellings, _NODES_SHOWN)
            nodes, lead = list(dict.fromkeys(at % len(graph) for at, _ in near)), "is nearest to"
        return f"{name!r} {lead} {listing((in_words(graph, n) for n in nodes), _NODES_SHOWN)}"

    names = list(misses)
    rest = [f"also {listing(names[_LABELS_SHOWN:], 20)}"] if names[_LABELS_SHOWN:] else []
    return "; ".join([*map(described, names[:_LABELS_SHOWN]), *rest])


def in_words(graph: KnowledgeGraph, node: int) -> str:
    entity = graph.entity(node)
    return entity.id if entity.id == entity.label else f"{entity.id} ({entity.label})"
