"""SNOMED CT in Release Format 2: concepts, descriptions, relationships and replacements."""

import re
from collections.abc import Iterator
from pathlib import Path, PurePath

from knowgraft._support.files.source import Source, expand
from knowgraft._support.files.table import Table, plain_name
from knowgraft._support.files.table_readers import open_table
from knowgraft._support.report import log
from knowgraft.graph.builder import GraphBuilder
from knowgraft.text.abbreviations import short_form_first

_IS_A = "116680003"
_METADATA_MODULE = "900000000000012004"
_FULL_NAME, _DEFINITION = "900000000000003001", "900000000000550004"
_SAME_AS_AND_REPLACED_BY = ("900000000000527005", "900000000000526001")
_SUGGESTING_ASSOCIATIONS = (
    "900000000000523009",  # POSSIBLY EQUIVALENT TO
    "900000000000528000",  # WAS A
    "900000000000530003",  # ALTERNATIVE
    "1186921001",  # POSSIBLY REPLACED BY
    "1186924009",  # PARTIALLY EQUIVALENT TO
)
_CASE_SENSITIVE, _CASE_SENSITIVE_AFTER_INITIAL = "900000000000017005", "900000000000020002"
_SYMBOL = re.compile(r"[A-Z][a-z]|(?=.+[A-Z])[A-Za-z]{2,4}")
"""A name that is another word in another case. Longer names are often typed in lower case."""
_ABBREVIATED = re.compile(r"([A-Z][A-Za-z\d]{0,5}[A-Z\d]) - (.+)")
_METADATA_TAG = re.compile(
    r".*metadata( concept)?|attribute|link assertion|(linkage|namespace) concept|SNOMED RT\+CTV3"
)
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
            old, new = row["referencedcomponentid"], row["targetcomponentid"]
            if row["refsetid"] in _SAME_AS_AND_REPLACED_BY:
                builder.replaced(old, new)
            elif row["refsetid"] in _SUGGESTING_ASSOCIATIONS:
                builder.consider(old, new)
    else:
        log.info(f"{source} is not used: it holds no concepts, descriptions or relationships.")


def _read_concepts(table: Table, builder: GraphBuilder) -> None:
    for row in _latest_rows(table):
        if row["active"] != "1":
            builder.retire(row["id"], reason="inactive concepts")
        elif row.get("moduleid") == _METADATA_MODULE:
            builder.value(row["id"])
        else:
            builder.entity(row["id"])


def _read_descriptions(table: Table, builder: GraphBuilder) -> None:
    """Add the names and definitions.

    The full name "Shin ache (finding)" gives the label "Shin ache" and the type "finding".
    """
    first_synonyms: dict[str, str] = {}
    for row in _active_rows(table, builder, "inactive descriptions"):
        concept, term = row["conceptid"], row["term"]
        tags = _SEMANTIC_TAG.findall(term) if row["typeid"] == _FULL_NAME else []
        if any(map(_METADATA_TAG.fullmatch, tags)):  # English tags mark it for every language
            builder.value(concept)
        if not builder.takes_name(row["languagecode"]):
            continue
        if row["typeid"] == _DEFINITION:
            builder.entity(concept, definition=term)
        elif row["typeid"] == _FULL_NAME:
            label = _SEMANTIC_TAG.sub("", term)
            builder.entity(concept, label, types=tags)
            if tags == ["attribute"]:
                builder.about.relation_labels[concept] = label.lower()
        else:
            _add_synonym(row, builder)
            first_synonyms.setdefault(concept, term)
    for concept, term in first_synonyms.items():  # a translation may have no full names
        if builder.labels[builder.numbers[concept]] is None:
            builder.entity(concept, term)


def _add_synonym(row: _Row, builder: GraphBuilder) -> None:
    term, significance = row["term"], row.get("casesignificanceid")
    builder.entity(row["conceptid"], aliases=[term, *_short_and_long_form(term)])
    has_case = significance == _CASE_SENSITIVE or (
        significance == _CASE_SENSITIVE_AFTER_INITIAL and not term[1:].islower()
    )
    if has_case and _SYMBOL.fullmatch(term):
        builder.symbols.add(term)


def _short_and_long_form(term: str) -> tuple[str, ...]:
    """Return the parts of "SA - Shin ache". Those of "ECG - normal" are no names of its concept."""
    parts = _ABBREVIATED.fullmatch(term)
    return parts.groups() if parts and any(short_form_first(f"{parts[1]} ({parts[2]})")) else ()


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
