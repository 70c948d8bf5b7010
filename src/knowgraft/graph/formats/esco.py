"""ESCO's CSV download: skills, occupations, their groups, and the relations between them."""

import re
from collections.abc import Sequence

from knowgraft._support.files.cells import as_key, as_text
from knowgraft._support.files.table import Table, plain_name
from knowgraft._support.report import log
from knowgraft.graph.builder import GraphBuilder

_EDGE_COLUMNS = [
    ("concepturi", "broaderuri"),
    ("occupationuri", "skilluri"),
    ("originalskilluri", "relatedskilluri"),
]
_CONCEPT_COLUMNS = ("concepturi", "preferredlabel")
# Files that repeat the others in another shape, or that describe the download itself.
_SUMMARY_COLUMNS = [
    ("level0uri",),
    ("conceptschemeuri",),
    ("concepturi", "greenshare"),
    ("filename", "dataheader"),
]
_USED_COLUMNS = """
    concepturi preferredlabel altlabels hiddenlabels description definition concepttype status code
    skilltype reuselevel
""".split()


def is_header(names: Sequence[str]) -> bool:
    headings = {*map(plain_name, names)}
    layouts = [_CONCEPT_COLUMNS, *_EDGE_COLUMNS, *_SUMMARY_COLUMNS]
    return any(headings.issuperset(layout) for layout in layouts)


def read(table: Table, builder: GraphBuilder) -> None:
    headings = {*map(plain_name, table.columns)}
    if ends := next(filter(headings.issuperset, _EDGE_COLUMNS), None):
        _read_edges(table, table.column(ends[0]), table.column(ends[1]), builder)
    elif headings.issuperset(_CONCEPT_COLUMNS):
        _read_concepts(table, builder)
    else:
        log.info(f"{table.name} is not used: it holds no concepts or relations of its own.")


def _read_edges(table: Table, head: int, tail: int, builder: GraphBuilder) -> None:
    kind = table.find("relationtype")
    table.note_unused([head, tail, kind])
    for number, cells in table:
        ends = as_key(cells[head]), as_key(cells[tail])
        if all(ends):
            relation = "is_a" if kind is None else f"{as_key(cells[kind]) or 'related'}_skill"
            builder.triple(ends[0], relation, ends[1])
            builder.dropped_unless_named |= dict.fromkeys(ends, "concepts of files not given")
        else:
            builder.skip(table.at(number), "a URI is missing")


def _read_concepts(table: Table, builder: GraphBuilder) -> None:
    columns = {name: table.find(name) for name in _USED_COLUMNS}
    table.note_unused(columns.values())
    for number, cells in table:
        row = {name: "" if c is None else as_text(cells[c]) for name, c in columns.items()}
        if not (id := row["concepturi"]):
            builder.skip(table.at(number), "the URI is missing")
            continue
        if row["status"] in ("obsolete", "deprecated"):
            builder.retire(id, as_key(row["preferredlabel"]))
            continue
        aliases = re.split(r"[\r\n|]", f"{row['altlabels']}|{row['hiddenlabels']}")
        builder.entity(
            id,
            as_key(row["preferredlabel"]),
            aliases=map(as_key, aliases),
            definition=row["description"] or row["definition"],
            types=filter(None, [row["skilltype"], row["reuselevel"], row["concepttype"]]),
        )
        builder.other_id(id, row["code"])
