"""SNOMED CT in Release Format 2: concepts, descriptions, relationships and replacements."""

import re
from collections.abc import Iterator
from pathlib import Path, PurePath

from knowgraft._support.files.source import Source, expand
from knowgraft._support.files.table import Table, plain_name
from knowgraft._support.files.table_readers import open_table
from knowgraft._support.report import log
from knowgraft.graph.builder import GraphBuilder

_IS_A = "116680003"
_FULL_NAME, _DEFINITION = "900000000000003001", "900000000000550004"
_SAME_AS_AND_REPLACED_BY = ("900000000000527005", "900000000000526001")
_FILE_NAME = re.compile(
    r"x?(?:sct2_(?:concept|description|textdefinition|relationship)_|der2_crefset_association)"
    r"[a-z]*?(snapshot|full|delta)"
)
_SEMANTIC_TAG = re.compile(r" \(([^()]+)\)$")

_Row = dict[str, str]


def detect(source: Source) -> bool:
    header = re.split("[\t,;]", re.split("[\r\n]", source.head, maxsplit=1)[0])
    return {"id", "effectivetime", "active"} <= {*map(plain_name, header)}


def release_files(path: Path, encoding: str | None) -> list[Source]:
    """Return the files to read in a release's folder or zip: the snapshot, or else the history."""
    if path.is_dir():
        folders = [path, *path.glob("SnomedCT*")]
        folders += [p / kind for p in folders for kind in ("Snapshot", "Full", "Delta")]
        folders += [p / inner for p in folders for inner in ("Terminology", "Refset/Content")]
        files = [file for folder in folders if folder.is_dir() for file in expand(folder, encoding)]
    else:
        files = expand(path, encoding)
    kinds = [(file, match[1]) for file in files if (match := _FILE_NAME.match(file.name))]
    chosen = max((kind for _, kind in kinds), default="")  # delta < full < snapshot
    return [file for file, kind in kinds if kind == chosen]


def read(source: Source, builder: GraphBuilder) -> None:
    builder.licence("SNOMED CT Affiliate Licence")
    table = open_table(source, builder.options, lambda *_: True)
    columns = {*map(plain_name, table.columns)}
    if "definitionstatusid" in columns:
        _read_concepts(table, builder)
    elif "term" in columns:
        _read_descriptions(table, builder)
    elif "destinationid" in columns:
        for row in _active_rows(table, builder, "inactive relationships"):
            relation = "is_a" if row["typeid"] == _IS_A else row["typeid"]
            builder.triple(row["sourceid"], relation, row["destinationid"])
    elif "targetcomponentid" in columns:
        for row in _active_rows(table, builder, "inactive associations"):
            if row["refsetid"] in _SAME_AS_AND_REPLACED_BY:
                builder.other_id(row["targetcomponentid"], row["referencedcomponentid"])
    else:
        log.info(f"{source} is not used: it holds no concepts, descriptions or relationships.")


def _read_concepts(table: Table, builder: GraphBuilder) -> None:
    for row in _latest_rows(table):
        if row["active"] == "1":
            builder.entity(row["id"])
        else:
            builder.drop(row["id"], "inactive concepts")


def _read_descriptions(table: Table, builder: GraphBuilder) -> None:
    """Add the names and definitions.

    The full name "Shin ache (finding)" gives the label "Shin ache" and the type "finding".
    """
    first_synonyms: dict[str, str] = {}
    for row in _active_rows(table, builder, "inactive descriptions"):
        concept, term = row["conceptid"], row["term"]
        if not builder.takes_name(row["languagecode"]):
            continue
        if row["typeid"] == _DEFINITION:
            builder.entity(concept, definition=term)
        elif row["typeid"] == _FULL_NAME:
            tags, label = _SEMANTIC_TAG.findall(term), _SEMANTIC_TAG.sub("", term)
            builder.entity(concept, label, types=tags)
            if tags == ["attribute"]:
                builder.about.relation_labels[concept] = label.lower()
        else:
            builder.alias(concept, term)
            first_synonyms.setdefault(concept, term)
    for concept, term in first_synonyms.items():  # a translation may have no full names
        if builder.labels[builder.numbers[concept]] is None:
            builder.entity(concept, term)


def _active_rows(table: Table, builder: GraphBuilder, skip_reason: str) -> Iterator[_Row]:
    for row in _latest_rows(table):
        if row["active"] == "1":
            yield row
        else:
            builder.left_out[skip_reason] += 1


def _latest_rows(table: Table) -> Iterator[_Row]:
    """Return each component's latest row. A snapshot holds only those."""
    if "snapshot" in PurePath(table.name).name.lower():
        return _rows(table)
    latest: dict[str, str] = {}
    for row in _rows(table):
        latest[row["id"]] = max(row["effectivetime"], latest.get(row["id"], ""))
    return (row for row in _rows(table) if row["effectivetime"] == latest[row["id"]])


def _rows(table: Table) -> Iterator[_Row]:
    columns = [*map(plain_name, table.columns)]
    return (dict(zip(columns, cells, strict=True)) for _, cells in table)
