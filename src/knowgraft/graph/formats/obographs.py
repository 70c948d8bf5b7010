"""OBO Graphs, the JSON form of an ontology. Entities get the same ids as in the OBO file."""

import itertools
from collections.abc import Iterator, Mapping
from typing import Any

from knowgraft._support.files.json_files import has_list, note_unused_fields, parse_json
from knowgraft._support.files.source import Source
from knowgraft.graph.builder import GraphBuilder
from knowgraft.graph.formats import obo
from knowgraft.graph.formats.rdf_vocabulary import SYNONYM_SCOPES, entity_id, local_name

_RELATION_NAMES = {"type": "instance_of", "subClassOf": "is_a"}
_SCHEMA_RELATIONS = ("subPropertyOf", "inverseOf")
_USED_PARTS = "id lbl meta nodes edges equivalentNodesSets logicalDefinitionAxioms".split()
_USED_FIELDS = ("definition", "synonyms", "xrefs", "deprecated", "basicPropertyValues")


def detect(source: Source) -> bool:
    return has_list(source, "graphs")


def read(source: Source, builder: GraphBuilder) -> None:
    for graph in parse_json(source.text(), source)["graphs"]:
        for licence in _property_values(graph.get("meta") or {}, "license"):
            builder.licence(licence)
        nodes = graph.get("nodes") or []
        for node in nodes:
            if node.get("type") == "PROPERTY":
                builder.about.relation_labels[local_name(node["id"])] = node.get("lbl") or ""
            elif node.keys() & {"type", "lbl", "meta"}:  # a bare id is a subset or the like
                _add_node(node, builder)
        _add_edges(graph, builder)
        for equivalents in graph.get("equivalentNodesSets") or ():
            for id, other in itertools.permutations(map(entity_id, equivalents["nodeIds"]), 2):
                builder.other_id(id, other)
        note_unused_fields([graph], _USED_PARTS, source)
        note_unused_fields((node.get("meta") or {} for node in nodes), _USED_FIELDS, source)


def _add_edges(graph: Mapping[str, Any], builder: GraphBuilder) -> None:
    for edge in (*(graph.get("edges") or ()), *_defining_edges(graph)):
        values = (edge.get("meta") or {}).get("basicPropertyValues") or ()
        if not obo.always_holds({local_name(v["pred"]): str(v.get("val")) for v in values}):
            builder.left_out[obo.CONDITIONAL] += 1
        elif (relation := local_name(edge["pred"])) not in _SCHEMA_RELATIONS:
            head, tail = entity_id(edge.get("sub") or edge["subj"]), entity_id(edge["obj"])
            builder.triple(head, _RELATION_NAMES.get(relation, relation), tail)
            if ":" in tail and "/" not in tail:  # such an id is no name
                builder.is_stub.setdefault(tail, True)


def _defining_edges(graph: Mapping[str, Any]) -> Iterator[dict[str, Any]]:
    """Yield the edges of the logical definitions, which OBO writes as `intersection_of`."""
    for axiom in graph.get("logicalDefinitionAxioms") or ():
        head = axiom["definedClassId"]
        for genus in axiom.get("genusIds") or ():
            yield {"sub": head, "pred": "is_a", "obj": genus}
        for part in filter(None, axiom.get("restrictions") or ()):  # a nested one is null
            if part.get("propertyId") and part.get("fillerId"):
                yield {"sub": head, "pred": part["propertyId"], "obj": part["fillerId"]}


def _add_node(node: Mapping[str, Any], builder: GraphBuilder) -> None:
    id, meta = entity_id(node["id"]), node.get("meta") or {}
    for other in _property_values(meta, "hasAlternativeId"):
        builder.replaced(entity_id(other), id)
    for successor in _property_values(meta, "IAO_0100001"):  # "term replaced by"
        builder.replaced(id, entity_id(successor))
    for other in _property_values(meta, "consider"):
        builder.consider(id, entity_id(other))
    if meta.get("deprecated"):
        builder.retire(id, node.get("lbl"))
        return
    definition = (meta.get("definition") or {}).get("val")
    builder.entity(
        id, node.get("lbl"), definition=definition, types=_property_values(meta, "hasOBONamespace")
    )
    for synonym in meta.get("synonyms") or ():
        builder.synonym(id, synonym["val"], SYNONYM_SCOPES.get(synonym.get("pred"), "related"))
    for xref in meta.get("xrefs") or ():
        builder.xref(id, xref["val"])


def _property_values(meta: Mapping[str, Any], predicate: str) -> list[str]:
    entries = meta.get("basicPropertyValues") or ()
    return [
        entry["val"]
        for entry in entries
        if local_name(entry["pred"]) == predicate and "val" in entry
    ]
