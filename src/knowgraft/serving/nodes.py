"""Describe a graph's nodes for the annotation page and for OpenRefine's previews."""

from collections.abc import Sequence
from typing import NotRequired, TypedDict

import numpy as np

from knowgraft._support.report import shorten
from knowgraft.graph import hierarchy, ids
from knowgraft.graph.relations import INVERSE, direction
from knowgraft.graph.store import KnowledgeGraph
from knowgraft.serving.finding import Hit
from knowgraft.text import names

_CHILDREN_PER_PAGE = 50
_FACTS_PER_RELATION, _MAX_FACTS = 10, 40


class _Node(TypedDict):
    graph: str
    id: str
    name: str
    definition: str
    """In a summary, only the first 200 characters."""


class NodeSummary(_Node):
    matched: NotRequired[str]
    """In a search, the synonym that matched the query."""
    score: NotRequired[float]
    is_weak: NotRequired[bool]
    """In a search, whether the node is more likely wrong than right."""


class NodeFact(TypedDict):
    relation: str
    node: NodeSummary
    backwards: bool
    """Whether the relation leads from that node to this one."""


class NodeCard(_Node):
    synonyms: list[str]
    parents: list[NodeSummary]
    children: list[NodeSummary]
    child_count: int
    facts: list[NodeFact]


def summary(graph: KnowledgeGraph, node: int) -> NodeSummary:
    id, name, definition, *_ = graph.entity(node)
    return {"graph": graph.name, "id": id, "name": name or id, "definition": shorten(definition)}


def hit_summary(graph: KnowledgeGraph, hit: Hit) -> NodeSummary:
    found, entity = summary(graph, hit.node), graph.entity(hit.node)
    found["score"], found["is_weak"] = round(hit.score, 4), hit.is_weak
    key = names.key(hit.name)
    fitting = (
        n for n in (entity.label, *entity.aliases) if key in names.name_keys(n, acronyms=False)
    )
    if (name := next(fitting, entity.label)) != entity.label:
        found["matched"] = name
    return found


def card(graph: KnowledgeGraph, node: int, skipped_children: int = 0) -> NodeCard:
    entity, below = graph.entity(node), children_of(graph, node)
    shown = below[skipped_children : skipped_children + _CHILDREN_PER_PAGE]
    return {
        "graph": graph.name,
        "id": entity.id,
        "name": entity.label or entity.id,
        "definition": entity.definition,
        "synonyms": entity.aliases,
        "parents": [summary(graph, parent) for parent in parents_of(graph, node)],
        "children": [summary(graph, child) for child in shown],
        "child_count": len(below),
        "facts": _facts(graph, node),
    }


def parents_of(graph: KnowledgeGraph, node: int) -> list[int]:
    above = graph.edges(np.array([node]), graph.parent_types).neighbours
    return np.setdiff1d(above, [node]).tolist()


def children_of(graph: KnowledgeGraph, node: int) -> list[int]:
    return np.unique(hierarchy.children(graph, np.array([node]))[1]).tolist()


def top_nodes(graph: KnowledgeGraph) -> np.ndarray:
    """Return the hierarchy's roots, most children first. With no hierarchy, return all nodes."""
    below, _, above = graph.edges(np.arange(len(graph)), graph.parent_types)
    roots = np.setdiff1d(above, below[below != above])
    sizes = np.bincount(above, minlength=len(graph))[roots]
    return roots[np.argsort(-sizes, kind="stable")] if len(roots) else np.arange(len(graph))


def _facts(graph: KnowledgeGraph, node: int) -> list[NodeFact]:
    types = [name for name in graph.both_ways() if not direction(name.removeprefix(INVERSE))]
    _, kinds, others = graph.edges(np.array([node]), types, _FACTS_PER_RELATION)
    return [
        {
            "relation": graph.relation_label(types[kind].removeprefix(INVERSE)),
            "node": summary(graph, other),
            "backwards": types[kind].startswith(INVERSE),
        }
        for kind, other in zip(kinds.tolist()[:_MAX_FACTS], others.tolist(), strict=False)
    ]


def current_id(graphs: Sequence[KnowledgeGraph], id: str | None) -> str | None:
    """Return the id if a graph has it, or else that of the one node that it stands for now."""
    if not id:
        return None
    if any(graph.index(id) is not None for graph in graphs):
        return id
    for graph in graphs:
        if len(found := ids.resolve(graph, id)) == 1:
            return graph.entity(found[0]).id
    return None
