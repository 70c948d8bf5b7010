"""A node's properties, which filter a query's candidates and fill new columns in OpenRefine."""

from collections.abc import Callable
from typing import Any

import numpy as np

from knowgraft.graph import ids
from knowgraft.graph.store import KnowledgeGraph
from knowgraft.serving import nodes
from knowgraft.serving.reconciliation.messages import Extension, ExtensionQuery, IdAndName

_RELATION = "relation:"
_NODE_FIELDS: dict[str, Callable[[KnowledgeGraph, int], list]] = {
    "name": lambda graph, node: [graph.entity(node).label],
    "id": lambda graph, node: [graph.entity(node).id],
    "definition": lambda graph, node: [graph.entity(node).definition],
    "synonyms": lambda graph, node: graph.entity(node).aliases,
    "parents": nodes.parents_of,
    "children": nodes.children_of,
    "other_ids": lambda graph, node: [*ids.known_as(graph, node)[1:]],
    "xrefs": ids.xrefs,
}


def id_and_name(graph: KnowledgeGraph, node: int) -> IdAndName:
    entity = graph.entity(node)
    return {"id": entity.id, "name": entity.label or entity.id}


def all_properties(graph: KnowledgeGraph) -> list[IdAndName]:
    names = {id: id.replace("_", " ") for id in _NODE_FIELDS}
    names |= {_RELATION + name: graph.relation_label(name) for name in graph.about.relations}
    return [{"id": id, "name": name} for id, name in names.items()]


def values(graph: KnowledgeGraph, node: int, property: str) -> list[str | int]:
    """Return the property's values, each of which is a text or a node."""
    if property in _NODE_FIELDS:
        return [value for value in _NODE_FIELDS[property](graph, node) if value != ""]
    if (relation := property.removeprefix(_RELATION)) not in graph.about.relations:
        return []
    return graph.edges(np.array([node]), [relation]).neighbours.tolist()


def extension(graph: KnowledgeGraph, query: ExtensionQuery) -> Extension:
    def cells(id: str, property: str) -> list[Any]:
        found = [] if (node := graph.index(id)) is None else values(graph, node, property)
        return [{"str": v} if isinstance(v, str) else id_and_name(graph, v) for v in found]

    names = {one["id"]: one["name"] for one in all_properties(graph)}
    wanted = [one.id for one in query.properties]
    return {
        "meta": [{"id": id, "name": names.get(id, id)} for id in wanted],
        "rows": {id: {pid: cells(id, pid) for pid in wanted} for id in query.ids},
    }
