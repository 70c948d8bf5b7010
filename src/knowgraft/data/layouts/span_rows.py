"""A table with one span in each row, and its text repeated."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from knowgraft._support.files.cells import as_key, as_number, as_text
from knowgraft.data import Data, DataInput, Example, Span, spans
from knowgraft.data.columns import TEXT_NAMES
from knowgraft.data.statuses import status_cells, statuses_in, used_statuses
from knowgraft.text.tokens import inside_word

_STARTS = ("start", "startoffset", "startchar", "spanstart", "begin")
_ENDS = ("end", "endoffset", "endchar", "spanend")
_LABELS = ("label", "type", "tag", "entitytype", "entitylabel")
_QUOTES = ("span", "spantext", "mention", "entitytext")
_IDS = ("conceptid", "kbid", "entityid", "cui")


def detect(given: DataInput) -> bool:
    columns = _columns(given)
    if columns is None or not given.labelled or given.options.task not in (None, "tagging"):
        return False
    text, start, end, label = columns
    if any(isinstance(cell, list | dict) for cell in given.table.values(label)):
        return False
    # A transcript has a start and an end too, in seconds.
    rows = [row for row in given.table.sample if as_text(row[start])]
    fitting = sum(
        _fits(as_text(row[text]), as_number(row[start]), as_number(row[end])) for row in rows
    )
    return given.options.task == "tagging" or fitting > 0.7 * len(rows)


def read(given: DataInput) -> Data:
    return Data("tagging", _texts(given), columns=given.named_columns())


def _columns(given: DataInput) -> list[int] | None:
    options = given.chosen
    usual = options.text_columns or TEXT_NAMES, _STARTS, _ENDS, options.label_columns or _LABELS
    found = [column for names in usual if (column := given.table.find(*names)) is not None]
    return found if len(found) == len(usual) else None


def _fits(text: str, start: float | None, end: float | None) -> bool:
    if start is None or end is None or start % 1 or end % 1 or not 0 <= start < end <= len(text):
        return False
    return not inside_word(text, int(start)) and not inside_word(text, int(end))


def _texts(given: DataInput) -> Iterator[Example]:
    column, start, end, label = _columns(given) or [0] * 4
    texts: dict[str, tuple[Example, list[Span]]] = {}
    used = used_statuses(map(status_cells, given.records()))
    for record in given.records():
        text, cells = record.text([column], has_offsets=True), record.cells
        example = replace(record, index=len(texts)).example(text)
        _, found = texts.setdefault(text, (example, []))
        if as_text(cells[start]) or as_text(cells[end]):  # else the text has no span
            quote = as_text(record.get(*_QUOTES)) or None
            locate = partial(spans.locate, quote=quote) if quote else spans.locate_words
            place = locate(text, cells[start], cells[end], where=record.where, notes=given.notes)
            ids = spans.concept_ids(record.get(*_IDS))
            statuses = statuses_in(status_cells(record), used, record.where)
            found.append(Span(*place, as_key(cells[label]) or spans.UNTYPED, ids, statuses))
    for example, found in texts.values():
        yield replace(example, label=spans.deduplicate(found, given.notes))
