"""STIX 2 bundles, such as MITRE ATT&CK's. Named objects are entities, and relationships edges."""

import re
from collections.abc import Mapping
from decimal import Decimal
from typing import Any

from knowgraft._support.files.json_files import has_list, note_unused_fields, parse_json
from knowgraft._support.files.source import Source
from knowgraft.graph.builder import GraphBuilder

_ID = re.compile(r'"id"\s*:\s*"[a-z][a-z0-9-]{1,60}--[0-9a-fA-F]{8}-')
_CITATION = re.compile(r" ?\(Citation: [^()]*\)")
_CATALOGUES = re.compile(r"mitre-.*attack|capec|cve|cwe")
_NUMBERED_TYPES = {"capec": "attack-pattern", "cve": "vulnerability", "cwe": "weakness"}
"""The type of object that each catalogue numbers. ATT&CK numbers objects of many types."""
_BOOKKEEPING_TYPES = """
    marking-definition extension-definition language-content x-mitre-collection x-mitre-matrix
""".split()
_ALIAS_FIELDS = ("aliases", "x_mitre_aliases", "x_capec_alternate_terms")
_USED_FIELDS = """
    id type name value description revoked x_mitre_deprecated x_capec_status external_references
    kill_chain_phases x_mitre_shortname x_mitre_domains x_capec_child_of_refs relationship_type
    source_ref target_ref modified identity_class
""".split()

_Object = Mapping[str, Any]


def detect(source: Source) -> bool:
    is_bundle = re.search(r'"type"\s*:\s*"bundle"', source.head) or _ID.search(source.head)
    return bool(is_bundle) and has_list(source, "objects")


def read(source: Source, builder: GraphBuilder) -> None:
    versions = parse_json(source.text(), source)["objects"]
    # Versions of an object share its id. The latest is used, with the last references given.
    objects: dict[str, _Object] = {}
    for item in sorted(versions, key=_modified):
        references = objects.get(item["id"], {}).get("external_references")
        objects[item["id"]] = {"external_references": references, **item}
    tactics = [o for o in objects.values() if "x_mitre_shortname" in o and not _is_retired(o)]
    related = {item.get(end) for item in objects.values() for end in ("source_ref", "target_ref")}
    for id, item in objects.items():
        is_sector = item.get("identity_class") == "class"
        is_author = item["type"] == "identity" and id not in related and not is_sector
        if item["type"] == "relationship":
            _add_relationship(item, builder)
        elif is_author or item["type"] in _BOOKKEEPING_TYPES:
            builder.drop(id, "authors, markings and other bookkeeping objects")
        else:
            _add_object(item, tactics, builder)
    note_unused_fields(versions, [*_USED_FIELDS, *_ALIAS_FIELDS], source)


def _modified(item: _Object) -> tuple[str, Decimal]:
    """Return a key that sorts by time. Timestamps are in UTC, with any number of decimals."""
    seconds, _, fraction = (item.get("modified") or "").upper().removesuffix("Z").partition(".")
    return seconds, Decimal(f"0.{fraction if fraction.isdecimal() else 0}")


def _is_retired(item: _Object) -> bool:
    is_deprecated = item.get("x_mitre_deprecated") or item.get("x_capec_status") == "Deprecated"
    return bool(item.get("revoked") or is_deprecated)


def _add_relationship(item: _Object, builder: GraphBuilder) -> None:
    head, relation, tail = item["source_ref"], item["relationship_type"], item["target_ref"]
    if _is_retired(item):
        builder.left_out["revoked or deprecated relationships"] += 1
    elif relation == "revoked-by":
        builder.replaced(head, tail)
    else:
        builder.triple(head, "is_a" if relation == "subtechnique-of" else relation, tail)
        builder.dropped_unless_named |= dict.fromkeys([head, tail], "objects with no name")


def _add_object(item: _Object, tactics: list[_Object], builder: GraphBuilder) -> None:
    id, name = item["id"], item.get("name") or item.get("value")
    _add_catalogue_ids(item, builder)
    if _is_retired(item):
        builder.retire(id, name, "revoked or deprecated objects")
        return
    if not name:
        builder.drop(id, "objects with no name")
        return
    aliases = [alias for field in _ALIAS_FIELDS for alias in item.get(field) or ()]
    definition = _CITATION.sub("", item.get("description") or "").strip()
    builder.entity(id, name, aliases=aliases, definition=definition, types=[item["type"]])
    for parent in item.get("x_capec_child_of_refs") or ():
        builder.triple(id, "is_a", parent)
        builder.dropped_unless_named[parent] = "objects with no name"
    for step in item.get("kill_chain_phases") or ():
        phase, tactic = step["phase_name"], _tactic(step, tactics)
        target = tactic or builder.value(f"phase:{phase}", phase.replace("-", " "))
        builder.triple(id, "kill_chain_phase", target)


def _add_catalogue_ids(item: _Object, builder: GraphBuilder) -> None:
    """Add the first catalogue number that can be the object's own. The others refer to entries.

    Malware may cite the CVE that it exploits, and a vulnerability its CWE.
    """
    kind, has_own = item["type"], False
    for reference in item.get("external_references") or ():
        if "external_id" not in reference or not _CATALOGUES.fullmatch(reference["source_name"]):
            continue
        number = reference["external_id"]
        # ATT&CK's early mitigations bear the number of their technique.
        is_borrowed = kind == "course-of-action" and number.startswith("T")
        fits = _NUMBERED_TYPES.get(reference["source_name"], kind) == kind and not is_borrowed
        (builder.other_id if fits and not has_own else builder.xref)(item["id"], number)
        has_own |= fits


def _tactic(step: _Object, tactics: list[_Object]) -> str | None:
    """Return the id of the tactic that a phase names, within the domain of its kill chain."""
    chain = step.get("kill_chain_name", "mitre-attack")
    domain = "enterprise-attack" if chain == "mitre-attack" else chain.removeprefix("mitre-")
    named = [tactic for tactic in tactics if tactic["x_mitre_shortname"] == step["phase_name"]]
    found = [tactic for tactic in named if domain in (tactic.get("x_mitre_domains") or ())]
    if not found and chain.startswith("mitre-"):  # older releases state no domains
        found = [tactic for tactic in named if not tactic.get("x_mitre_domains")]
    return found[0]["id"] if len(found) == 1 else None
