"""MultiRC: every answer to a question is judged by itself. Nested, or one answer in a row."""

import re
from collections.abc import Iterator
from typing import Any

from knowgraft._support.errors import KnowgraftError
from knowgraft._support.files.cells import as_text
from knowgraft.data import Data, DataInput, Example, Record
from knowgraft.data.columns import FLAGS

_PASSAGES = ("paragraph", "passage", "context", "1")


def detect(given: DataInput) -> bool:
    passage = given.first("passage")
    if isinstance(passage, dict):
        return "questions" in passage
    is_flat = given.has("question", "answer", "label") and given.first(*_PASSAGES) is not None
    return given.options.task == "multiresponse" or (is_flat and given.options.task is None)


def read(given: DataInput) -> Data:
    answers = _nested if isinstance(given.first("passage"), dict) else _flat
    return Data("multiresponse", answers(given), columns=given.named_columns())


def _nested(given: DataInput) -> Iterator[Example]:
    for record in given.records():
        passage = re.sub(r"<b>Sent \d+: </b>|<br>", " ", record.get("passage")["text"])
        for question_number, question in enumerate(record.get("passage")["questions"]):
            key = f"{record.example().id}-{question.get('idx', question_number)}"
            for number, answer in enumerate(question["answers"]):
                label = _parse_label(answer.get("label"), record, given)
                id = f"{key}-{answer.get('idx', number)}"
                text = f"{question['question']} {answer['text']}"
                yield record.example(text, passage, id=id, label=label, question=key, group=passage)


def _flat(given: DataInput) -> Iterator[Example]:
    options = given.chosen
    names = (
        options.text_columns[:1] or ("question", "1"),
        options.choice_columns or ("answer", "option", "2"),
        options.pair_columns or (*_PASSAGES[:-1], "3"),
    )
    if any(given.table.find(*column) is None for column in names):
        raise KnowgraftError(
            f"{given.table.name}: expected a question, an answer and a passage. Name them with "
            "--text-column, --choice-column and --pair-column."
        )
    for record in given.records():
        question, answer, passage = (as_text(record.get(*column)) for column in names)
        label = _parse_label(record.get(*options.label_columns, "label"), record, given)
        text, key = f"{question} {answer}", f"{passage}\n{question}"
        yield record.example(text, passage, label=label, question=key, group=passage)


def _parse_label(cell: Any, record: Record, given: DataInput) -> str | None:
    if cell is None or not given.labelled:
        return None
    if as_text(cell).lower() not in FLAGS:
        raise KnowgraftError(f"{record.where}: expected the label 0 or 1, not {cell!r}.")
    return str(int(FLAGS[as_text(cell).lower()]))
