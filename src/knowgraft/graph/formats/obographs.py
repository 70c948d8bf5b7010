"""OBO Graphs, the JSON form of an ontology. Entities get the same ids as in the OBO file."""

from collections.abc import Mapping
from typing import Any

from knowgraft._support.files.json_files import has_list, note_unused_fields, parse_json
from knowgraft._support.files.source import Source
from knowgraft.graph.builder import GraphBuilder
from knowgraft.graph.formats.rdf import SYNONYM_SCOPES, entity_id, local_name

_RELATION_NAMES = {"type": "instance_of", "subClassOf": "is_a"}
_SCHEMA_RELATIONS = ("subPropertyOf", "inverseOf")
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
            else:
                _add_node(node, builder)
        for edge in graph.get("edges") or ():
            if (relation := local_name(edge["pred"])) not in _SCHEMA_RELATIONS:
                head = entity_id(edge.get("sub") or edge["subj"])
                tail = entity_id(edge["obj"])
                builder.triple(head, _RELATION_NAMES.get(relation, relation), tail)
        note_unused_fields([graph], ["id", "lbl", "meta", "nodes", "edges"], source)
        note_unused_fields((node.get("meta") or {} for node in nodes), _USED_FIELDS, source)


def _add_node(node: Mapping[str, Any], builder: GraphBuilder) -> None:
    id, meta = entity_id(node["id"]), node.get("meta") or {}
    for other in _property_values(meta, "hasAlternativeId"):
        builder.other_id(id, entity_id(other))
    for successor in _property_values(meta, "IAO_0100001"):  # "term replaced by"
        builder.other_id(entity_id(successor), id)
    if meta.get("deprecated"):
        builder.drop(id, "obsolete terms")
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
