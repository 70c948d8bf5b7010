"""A table to read and correct: a row for each mention, or for each text that has classes."""

from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

import pyarrow as pa

from knowgraft._support.batching import peek
from knowgraft._support.files.atomic import check_output
from knowgraft.data.layouts.mention_rows import CONTEXT, WHOLE_TEXT
from knowgraft.data.spans import id_cell
from knowgraft.data.writing.input_columns import beside
from knowgraft.data.writing.marked_text import Mark, MarkedText
from knowgraft.data.writing.records import check_suffix, write_records
from knowgraft.text.assertions import STATUSES

KINDS = ("spans", "class", "classes", "number")
_LONGEST_REPEATED = 3000
"""A text or a kept cell with more characters is written only in its document's first row."""
_SCHEMA = pa.schema(
    {
        "document": pa.string(),
        "start": pa.int64(),
        "end": pa.int64(),
        "left": pa.string(),
        "text": pa.string(),
        "right": pa.string(),
        "label": pa.string(),
        "id": pa.string(),
        "name": pa.string(),
        "confidence": pa.float64(),
    }
)
_STATUS_SCHEMA = pa.schema({**dict.fromkeys(STATUSES, pa.bool_()), "cues": pa.string()})


def check(path: Path, force: bool, *, inputs: Iterable[object]) -> None:
    check_output(path, force, inputs=inputs)
    check_suffix(path)


def write(texts: Iterable[MarkedText], path: Path, force: bool) -> None:
    first, texts = peek(texts)
    rows = (row for marked in texts for row in _rows(marked))
    write_records(rows, path, force, _schema(first) if first else _SCHEMA)


def _schema(marked: MarkedText) -> pa.Schema:
    return pa.unify_schemas([_SCHEMA, _STATUS_SCHEMA]) if marked.form.has_statuses else _SCHEMA


def _rows(marked: MarkedText) -> Iterator[Mapping[str, Any]]:
    if marked.form.kind != "spans":
        yield beside(_text_row(marked), marked.columns or {})
    elif marked.columns is None:
        yield from (_mention_row(marked, mark) for mark in marked.marks)
    else:
        yield from _rows_with_text(marked, marked.columns)


def _rows_with_text(marked: MarkedText, columns: Mapping[str, Any]) -> Iterator[Mapping[str, Any]]:
    """Yield rows that can be read back as training data.

    A text with no mention gets one row, so that the table holds the whole corpus.
    """
    marks = (mark._replace(id=mark.id and id_cell(mark.id)) for mark in marked.marks)
    rows = [_mention_row(marked, mark) for mark in marks]
    first, *later = rows or [dict.fromkeys(_schema(marked).names) | {"document": marked.id}]
    yield beside(first | {WHOLE_TEXT: marked.text}, columns)
    text = _unless_long(marked.text)
    cells = {name: _unless_long(cell) for name, cell in columns.items()}
    yield from (beside(row | {WHOLE_TEXT: text}, cells) for row in later)


def _unless_long(cell: Any) -> Any:
    return None if len(str(cell)) > _LONGEST_REPEATED else cell


def _mention_row(marked: MarkedText, mark: Mark) -> dict[str, Any]:
    document, text, _ = marked
    start, end, label, id, confidence, name, *_ = mark
    left, right = text[max(0, start - CONTEXT) : start], text[end : end + CONTEXT]
    cells = document, start, end, left, text[start:end], right, label, id, name, confidence
    row: dict[str, Any] = dict(zip(_SCHEMA.names, cells, strict=True))
    if marked.form.has_statuses:
        row |= {status: mark.statuses.get(status) for status in STATUSES}
        row["cues"] = mark.cue_words
    return row


def _text_row(marked: MarkedText) -> dict[str, Any]:
    row: dict[str, Any] = {"document": marked.id, "text": marked.text}
    if marked.pair is not None:
        row["pair"] = marked.pair
    answers = marked.answers
    if marked.form.kind == "classes":
        row["labels"] = [answer.label for answer in answers]
    else:
        row["label"] = answers[0].label if answers else None
    return row | {"name": "|".join(a.name for a in answers), "confidence": marked.confidence}
