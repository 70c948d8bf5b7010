"""STIX 2 bundles, such as MITRE ATT&CK's. Named objects are entities, and relationships edges."""

import re
from collections.abc import Mapping
from typing import Any

from knowgraft._support.files.json_files import has_list, note_unused_fields, parse_json
from knowgraft._support.files.source import Source
from knowgraft.graph.builder import GraphBuilder

_ID = re.compile(r'"id"\s*:\s*"[a-z][a-z0-9-]{1,60}--[0-9a-fA-F]{8}-')
_CITATION = re.compile(r" ?\(Citation: [^()]*\)")
_CATALOGUES = re.compile(r"mitre-.*attack|capec|cve|cwe")
_USED_FIELDS = """
    id type name value aliases x_mitre_aliases description revoked x_mitre_deprecated
    external_references kill_chain_phases x_mitre_shortname relationship_type source_ref target_ref
""".split()

_Object = Mapping[str, Any]


def detect(source: Source) -> bool:
    is_bundle = re.search(r'"type"\s*:\s*"bundle"', source.head) or _ID.search(source.head)
    return bool(is_bundle) and has_list(source, "objects")


def read(source: Source, builder: GraphBuilder) -> None:
    versions = parse_json(source.text(), source)["objects"]
    # Versions of an object share its id, and the latest one is used.
    objects = {
        item["id"]: item for item in sorted(versions, key=lambda item: item.get("modified", ""))
    }
    tactics = {item.get("x_mitre_shortname"): id for id, item in objects.items()}
    for item in objects.values():
        if item["type"] == "relationship":
            _add_relationship(item, builder)
        else:
            _add_object(item, tactics, builder)
    note_unused_fields(versions, _USED_FIELDS, source)


def _is_retired(item: _Object) -> bool:
    return bool(item.get("revoked") or item.get("x_mitre_deprecated"))


def _add_relationship(item: _Object, builder: GraphBuilder) -> None:
    head, relation, tail = item["source_ref"], item["relationship_type"], item["target_ref"]
    if _is_retired(item):
        builder.left_out["revoked or deprecated relationships"] += 1
    elif relation == "revoked-by":
        builder.other_id(tail, head)
    else:
        builder.triple(head, "is_a" if relation == "subtechnique-of" else relation, tail)
        builder.dropped_unless_named |= dict.fromkeys([head, tail], "objects with no name")


def _add_object(item: _Object, tactics: Mapping[str | None, str], builder: GraphBuilder) -> None:
    id, name = item["id"], item.get("name") or item.get("value")
    for reference in item.get("external_references") or ():
        if "external_id" in reference and _CATALOGUES.fullmatch(reference["source_name"]):
            builder.other_id(id, reference["external_id"])
    if _is_retired(item) or not name:
        builder.drop(id, "revoked or deprecated objects" if name else "objects with no name")
        return
    aliases = [*(item.get("aliases") or ()), *(item.get("x_mitre_aliases") or ())]
    definition = _CITATION.sub("", item.get("description") or "").strip()
    builder.entity(id, name, aliases=aliases, definition=definition, types=[item["type"]])
    for step in item.get("kill_chain_phases") or ():
        phase = step["phase_name"]
        target = tactics.get(phase) or builder.value(f"phase:{phase}", phase.replace("-", " "))
        builder.triple(id, "kill_chain_phase", target)
