"""Find the columns of a table that locate a mention, or a head and a tail."""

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
_WORD_ENDINGS = ("", "text", "mention", "span", "name")
_STARTS = ("start", "startoffset", "startchar", "begin")
_ENDS = ("end", "endoffset", "endchar")
_IDS = ("id", "ids", "kbid", "conceptid", "cui")


class SpanColumns(NamedTuple):
    """The columns that describe one span."""

    words: int | None = None
    """The span's words. The cell may instead be an object that also has the offsets and ids."""
    start: int | None = None
    end: int | None = None
    ids: int | None = None

    @property
    def used(self) -> list[int]:
        return [column for column in self if column is not None]


def find(given: DataInput, roles: Sequence[str]) -> list[SpanColumns]:
    """Return the columns of each role, or an empty list if the table lacks those of any role."""
    table, named = given.table, given.options.span_columns
    if named and len(named) != len(roles):
        wanted = "twice: for the head, and then the tail" if len(roles) == 2 else "once"
        raise KnowgraftError(f"Give --span-column {wanted}.")
    if not table.named and not named:
        if given.labelled or len(table.columns) != 1 + len(roles):
            return []
        # For prediction, a row may be a text followed by the words of each span.
        return [SpanColumns(words=column) for column in range(1, len(table.columns))]
    for prefixes in (named, given.remembered.get("span_columns", ())):
        found = [_find_role(table, [prefix], len(roles) == 1) for prefix in prefixes]
        if found and all(found):
            return [*filter(None, found)]
        if named:
            raise unknown("column", named[found.index(None)], table.columns, table.name)
    found = [_find_role(table, _NAMES[role].split(), len(roles) == 1) for role in roles]
    return [*filter(None, found)] if all(found) else []


def _find_role(table: Table, prefixes: Sequence[str], is_only_span: bool) -> SpanColumns | None:
    """Return the columns of the first prefix that has words or offsets.

    If the task has only one span, its offsets and ids may be in columns with no prefix.
    """
    candidates = (_with_prefix(table, prefix) for prefix in prefixes)
    words, start, end, ids = next(filter(_locates_span, candidates), SpanColumns())
    if is_only_span:
        if start is None:
            start, end = _offsets(table, "")
        if ids is None:
            usual = [prefix for prefix in prefixes if prefix in ("mention", "entity")]
            ids = table.find(*(prefix + ending for prefix in usual for ending in _IDS), *_IDS[2:])
    found = SpanColumns(words, start, end, ids)
    return found if _locates_span(found) else None


def _with_prefix(table: Table, prefix: str) -> SpanColumns:
    """Return the columns with a prefix. For `head`, these include head_start and head_id."""
    words = table.column(prefix) if prefix.isdecimal() else _find(table, prefix, _WORD_ENDINGS)
    return SpanColumns(words, *_offsets(table, prefix), _find(table, prefix, _IDS))


def _find(table: Table, prefix: str, endings: Sequence[str]) -> int | None:
    return table.find(*(prefix + ending for ending in endings))


def _offsets(table: Table, prefix: str) -> tuple[int | None, int | None]:
    start, end = _find(table, prefix, _STARTS), _find(table, prefix, _ENDS)
    return (None, None) if start is None or end is None else (start, end)


def _locates_span(columns: SpanColumns) -> bool:
    return columns.words is not None or columns.start is not None
