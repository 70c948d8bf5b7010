"""Wikidata's JSON dumps: an array with one entity on each line, whole or cut short.

Names tagged `mul` count in every language.
"""

import re
from collections.abc import Iterator, Mapping
from typing import Any

from knowgraft._support.files.json_files import parse_json
from knowgraft._support.files.source import Source
from knowgraft.graph.builder import GraphBuilder
from knowgraft.text.language import base_language


def detect(source: Source) -> bool:
    patterns = r"^\[?\s*\{", r'"type":\s*"(item|property)"', r'"id":\s*"[QP]\d+"'
    return all(re.search(pattern, source.head) for pattern in patterns)


def read(source: Source, builder: GraphBuilder) -> None:
    builder.licence("CC0 1.0 (Wikidata)")
    builder.about.relation_labels |= {"P31": "instance of", "P279": "subclass of"}
    wanted = builder.about.language.lower().split(",")
    tags = list(
        dict.fromkeys(form for tag in [*wanted, "mul"] for form in (tag, base_language(tag)))
    )
    for number, record in _records(source):
        try:
            _add_entity(record, tags, builder)
        except (LookupError, TypeError, AttributeError):
            builder.skip(source.at(number), "not a Wikidata entity")


def _records(source: Source) -> Iterator[tuple[int, Any]]:
    """Yield (line number, entity). A dump is streamed. Indented or API JSON is read whole."""
    if re.match(r'\[?\s*\{[ \t]*([\r\n]|"entities")', source.head):
        content = parse_json(source.text(), source)
        if isinstance(content, dict):
            content = content["entities"].values() if "entities" in content else [content]
        for record in content:
            yield 1, record
        return
    for number, line in source.numbered(assume="utf-8"):
        if line := line.strip().lstrip("[").rstrip(",]"):
            yield number, parse_json(line, source, number)


def _add_entity(record: Mapping[str, Any], tags: list[str], builder: GraphBuilder) -> None:
    def in_language(field: str) -> list[Any]:
        """Return the entries in the graph's languages, then the one for all languages (`mul`)."""
        by_tag = record.get(field) or {}
        return [entry for tag in tags if (entry := by_tag.get(tag))]

    id = record["id"]
    labels = [entry["value"] for entry in in_language("labels")]
    label = labels[0] if labels else None
    builder.source_languages.update(tag for tag in tags if tag in (record.get("labels") or ()))
    builder.names_by_language.update([""] if labels else [*(record.get("labels") or ())])
    if record["type"] == "property":
        builder.about.relation_labels[id] = label or id
        return
    edges = list(_edges(record))
    aliases = [alias["value"] for entry in in_language("aliases") for alias in entry]
    builder.entity(
        id,
        label,
        aliases=labels[1:] + aliases,
        definition=next((entry["value"] for entry in in_language("descriptions")), None),
        types=[target for relation, target in edges if relation == "P31"],
        prior=1 + len(record.get("sitelinks") or ()),
    )
    for relation, target in edges:
        builder.triple(id, relation, target)


def _edges(record: Mapping[str, Any]) -> Iterator[tuple[str, str]]:
    """Yield the relation and the target of each current claim whose value is an item."""
    for relation, claims in (record.get("claims") or {}).items():
        for claim in claims:
            if claim.get("rank") == "deprecated":
                continue
            value = claim["mainsnak"].get("datavalue", {}).get("value")
            if isinstance(value, dict) and value.get("entity-type") == "item":
                yield relation, str(value.get("id") or f"Q{value['numeric-id']}")
