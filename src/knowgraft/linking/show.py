"""`graph show`: the entities that a name or an id stands for."""

import itertools
from typing import Any

import pyarrow.compute as pc

from knowgraft._support.errors import KnowgraftError, listing
from knowgraft.graph import ids
from knowgraft.graph.opening import open_graph
from knowgraft.graph.store import KnowledgeGraph
from knowgraft.linking.linker import Linker
from knowgraft.linking.mentions import LinkOptions
from knowgraft.text import names

_FACTS_SHOWN = 25


def graph_show(graph: Any, term: str) -> list[dict[str, Any]]:
    """Return the entities with this id or name, each with some of its facts."""
    graph = open_graph(graph)
    entities = _find(graph, term)
    if not entities:
        similar = list(itertools.islice(graph.keys.iterkeys(names.key(term)[:4]), 5))
        hint = f" Names that begin alike: {listing(similar)}." if similar else ""
        raise KnowgraftError(f"{graph.name} has no entity with the id or name {term!r}.{hint}")
    return [
        {
            **graph.entity(entity)._asdict(),
            "other_ids": list(ids.known_as(graph, entity)[1:]),
            "xrefs": ids.xrefs(graph, entity),
            "facts": graph.facts(entity, _FACTS_SHOWN),
        }
        for entity in entities
    ]


def _find(graph: KnowledgeGraph, term: str) -> list[int]:
    return (
        graph.find(term)
        or _linked_whole(graph, term)
        or list(ids.resolve(graph, term))
        or ids.referring_to(graph, term)
        or _with_label(graph, term)
    )


def _linked_whole(graph: KnowledgeGraph, term: str) -> list[int]:
    """Return the candidates of a mention that covers the term, such as an inflected name."""
    mentions = Linker(graph, LinkOptions(max_candidates=None, categories=False))(term)
    return [entity for m in mentions if m.end - m.start == len(term) for entity in m.entities]


def _with_label(graph: KnowledgeGraph, term: str) -> list[int]:
    """Scan the labels. This finds the values of attributes, which the name index leaves out."""
    matches = pc.equal(pc.utf8_lower(graph.table["label"]), term.lower())
    return pc.indices_nonzero(matches).to_pylist()
