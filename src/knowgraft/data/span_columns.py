"""Which columns of a table say where a mention, a head or a tail stands."""

from collections.abc import Sequence
from typing import NamedTuple

from knowgraft._support.errors import KnowgraftError, unknown
from knowgraft._support.files.table import Table
from knowgraft.data.input import DataInput

_NAMES = {
    "mention": "mention span entity term entitymention aspect e1",
    "head": "head subject subj e1 entity1 headentity h arg1 source ent1",
    "tail": "tail object obj e2 entity2 tailentity t arg2 target ent2",
}
_WORDS = ("", "text", "mention", "span", "name")
_STARTS = ("start", "startoffset", "startchar", "begin")
_ENDS = ("end", "endoffset", "endchar")
_IDS = ("id", "ids", "kbid", "conceptid", "cui")


class SpanColumns(NamedTuple):
    words: int | None
    """Its cell may also be an object that holds all the others."""
    start: int | None
    end: int | None
    ids: int | None

    @property
    def used(self) -> list[int]:
        return [column for column in self if column is not None]


def find(given: DataInput, roles: Sequence[str]) -> list[SpanColumns]:
    """One for each role, or none where the table lacks any."""
    table, named = given.table, given.options.span_columns
    if named and len(named) != len(roles):
        wanted = "twice: for the head, and then the tail" if len(roles) == 2 else "once"
        raise KnowgraftError(f"Give --span-column {wanted}.")
    if not table.named and not named:  # a text and then its spans' words, to predict on
        is_plain = len(table.columns) == 1 + len(roles) and not given.labelled
        return [SpanColumns(n + 1, None, None, None) for n in range(len(roles) * is_plain)]
    for stems in (named, given.remembered.get("span_columns", ())):
        found = [_under(table, [stem], len(roles) == 1) for stem in stems]
        if found and all(found):
            return [*filter(None, found)]
        if named:
            raise unknown("column", named[found.index(None)], table.columns, table.name)
    found = [_under(table, _NAMES[role].split(), len(roles) == 1) for role in roles]
    return [*filter(None, found)] if all(found) else []


def _under(table: Table, stems: Sequence[str], is_alone: bool) -> SpanColumns | None:
    """The columns of the first stem that has words or offsets. A lone span's may be bare."""
    own = (_of_stem(table, stem) for stem in stems)
    words, start, end, ids = next(filter(_has_place, own), SpanColumns(None, None, None, None))
    if is_alone:
        if start is None:
            start, end = _offsets(table, "")
        if ids is None:
            usual = [stem for stem in stems if stem in ("mention", "entity")]
            ids = table.find(*(stem + ending for stem in usual for ending in _IDS), *_IDS[2:])
    found = SpanColumns(words, start, end, ids)
    return found if _has_place(found) else None


def _of_stem(table: Table, stem: str) -> SpanColumns:
    """`head` stands for head_start, head_end and head_id too."""
    words = table.column(stem) if stem.isdecimal() else table.find(*(stem + e for e in _WORDS))
    return SpanColumns(words, *_offsets(table, stem), table.find(*(stem + e for e in _IDS)))


def _offsets(table: Table, stem: str) -> tuple[int | None, int | None]:
    start, end = (table.find(*(stem + ending for ending in own)) for own in (_STARTS, _ENDS))
    return (None, None) if start is None or end is None else (start, end)


def _has_place(columns: SpanColumns) -> bool:
    return columns.words is not None or columns.start is not None
