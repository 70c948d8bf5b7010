"""Extractive questions in a flat table: a question, a passage and an answer in each row."""

from collections.abc import Iterator
from typing import Any

from knowgraft._support.errors import KnowgraftError, listing
from knowgraft._support.files.cells import as_structure, as_text
from knowgraft.data import Data, DataInput, Example, Record
from knowgraft.data.columns import FLAGS
from knowgraft.data.spans import locate_answer

_QUESTIONS = ("question", "query", "1")
_PASSAGES = ("context", "passage", "paragraph", "document", "text", "2")
_ANSWERS = ("answers", "answer", "answertext", "3")


def detect(given: DataInput) -> bool:
    if given.options.task is not None:
        return given.options.task == "qa"
    columns = [given.table.find(*names[:-1]) for names in (_QUESTIONS, _PASSAGES, _ANSWERS)]
    if columns[2] is None or None in columns:
        return False
    return any(as_text(cell).lower() not in FLAGS for cell in given.table.values(columns[2]))


def read(given: DataInput) -> Data:
    table, options = given.table, given.chosen
    texts = []
    for chosen, usual in ((options.text_columns, _QUESTIONS), (options.pair_columns, _PASSAGES)):
        found = [table.pick(name, *usual) for name in chosen or [None]]
        texts.append([column for column in found if column is not None])
    if not all(texts):
        raise KnowgraftError(
            f"{table.name}: expected a question and a passage, found {listing(table.columns)}. "
            "Give both; in a table, name them with --text-column and --pair-column."
        )
    return Data("qa", _questions(given, texts), columns=given.named_columns())


def _questions(given: DataInput, texts: list[list[int]]) -> Iterator[Example]:
    for record in given.records():
        question, passage = map(record.text, texts)
        cell = record.get(*given.chosen.label_columns or _ANSWERS) if given.labelled else None
        label = None
        if cell is not None:
            label = tuple(
                locate_answer(passage, as_text(text), start, record.where, given.notes)
                for text, start in _answers(cell, passage, record)
            )
        yield record.example(question, passage, label=label, group=passage)


def _answers(cell: Any, passage: str, record: Record) -> list[tuple[Any, Any]]:
    listed = cell if isinstance(cell, str) and cell in passage else as_structure(cell)
    if isinstance(listed, dict) and isinstance(listed["text"], list):
        starts = listed.get("answer_start") or [None] * len(listed["text"])
        return list(zip(listed["text"], starts, strict=True))
    if isinstance(listed, dict | list):
        items = listed if isinstance(listed, list) else [listed]
        answers = [item if isinstance(item, dict) else {"text": item} for item in items]
        return [(answer["text"], answer.get("answer_start")) for answer in answers]
    return [(listed, record.get("answerstart", "start"))]
