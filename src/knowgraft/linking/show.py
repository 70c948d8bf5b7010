"""`graph show`: the entities that a name or an id stands for."""

from typing import Any

import pyarrow.compute as pc

from knowgraft._support.errors import KnowgraftError, listing
from knowgraft.graph import ids
from knowgraft.graph.opening import open_graph
from knowgraft.linking.linker import Linker
from knowgraft.linking.mentions import LinkOptions
from knowgraft.text import names

_FACTS_SHOWN = 25


def graph_show(graph: Any, term: str) -> list[dict[str, Any]]:
    """The entities with this id or name, each with some of its facts."""
    graph = open_graph(graph)
    found = graph.find(term) or [
        entity
        for mention in Linker(graph, LinkOptions(None, categories=False))(term)
        if mention.end - mention.start == len(term)
        for entity in mention.entities
    ]
    found = found or [*ids.resolve(graph, term)] or ids.referring_to(graph, term)
    if not found:  # an attribute's value is under no key
        same = pc.equal(pc.utf8_lower(graph.table["label"]), term.lower())
        found = pc.indices_nonzero(same).to_pylist()
    if not found:
        near = [
            key for key, _ in zip(graph.keys.iterkeys(names.key(term)[:4]), range(5), strict=False)
        ]
        hint = f" Names that begin alike: {listing(near)}." if near else ""
        raise KnowgraftError(f"{graph.name} has no entity with the id or name {term!r}.{hint}")
    return [
        graph.entity(entity)._asdict()
        | {"other_ids": [*ids.known_as(graph, entity)[1:]], "xrefs": ids.xrefs(graph, entity)}
        | {"facts": graph.facts(entity, _FACTS_SHOWN)}
        for entity in found
    ]
