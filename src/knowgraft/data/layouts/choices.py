"""Multiple choice: CommonsenseQA's records, a list of choices, or a column for each."""

import re
from collections.abc import Iterator
from string import ascii_uppercase
from typing import Any

from knowgraft._support.errors import KnowgraftError, listing
from knowgraft._support.files.cells import as_list, as_structure, as_text
from knowgraft._support.files.table import Table, plain_name
from knowgraft.data import Data, DataInput, Example, Record
from knowgraft.data.columns import TEXT_NAMES

_PROMPTS = ("question", "prompt", "stem", "premise", *TEXT_NAMES, "1")
_LISTS = ("choices", "options", "endings")
_ANSWERS = ("answerkey", "label", "answer", "correct", "correctanswer", "gold")
_CHOICE_COLUMN = re.compile(r"(choice|option|ending|answer|opt?)(\d|[a-h])|[a-h]")


def detect(given: DataInput) -> bool:
    if given.options.task is not None:
        return given.options.task == "choice"
    if given.options.label_columns and not given.options.choice_columns:
        return False
    return isinstance(given.first("question"), dict) or bool(_choice_columns(given))


def read(given: DataInput) -> Data:
    return Data("choice", _questions(given), columns=given.named_columns())


def _choice_columns(given: DataInput) -> list[int]:
    table = given.table
    if given.chosen.choice_columns:
        return _in_order([table.column(name) for name in given.chosen.choice_columns], table)
    if (listed := table.find(*_LISTS)) is not None:
        return [listed]
    if not table.named and given.options.task == "choice":
        return list(range(1, len(table.columns) - given.labelled))
    names = map(plain_name, table.columns)
    found = [column for column, name in enumerate(names) if _CHOICE_COLUMN.fullmatch(name)]
    has_prompt = len(found) > 1 and table.find(*_PROMPTS[:4]) is not None
    return _in_order(found, table) if has_prompt else []


def _in_order(columns: list[int], table: Table) -> list[int]:
    """Sort columns by their letter or number, so that the answer A is the column called A."""
    names = {column: plain_name(table.columns[column]) for column in columns}
    are_keyed = all(map(_CHOICE_COLUMN.fullmatch, names.values()))
    return sorted(columns, key=lambda column: names[column][-1]) if are_keyed else columns


def _questions(given: DataInput) -> Iterator[Example]:
    table, columns = given.table, _choice_columns(given)
    prompts = [table.column(name) for name in given.chosen.text_columns]
    answers = given.chosen.label_columns or (_ANSWERS if table.named else table.columns[-1:])
    first_number = _first_number(given, answers, columns) if given.labelled else 0
    for record in given.records():
        prompt = record.text(prompts) if prompts else record.get(*_PROMPTS)
        listed: Any = [record.cells[column] for column in columns]
        if isinstance(prompt, dict):
            prompt, listed = prompt["stem"], prompt["choices"]
        elif len(listed) == 1:
            listed = as_structure(listed[0])
        keys, slots = _keys_and_texts(listed)
        choices = [choice for choice in slots if choice]
        if len(choices) < 2:
            raise KnowgraftError(
                f"{record.where}: expected two or more choices. Name them with --choice-column, "
                "or name another --task."
            )
        answer = as_text(record.get(*answers)) if given.labelled else ""
        label = _answer_index(answer, keys, slots, first_number, record) if answer else None
        if label is not None:  # blank choices have letters, but are dropped
            if not slots[label]:
                raise KnowgraftError(f"{record.where}: the answer {answer!r} is a blank choice.")
            label = sum(map(bool, slots[:label]))
        yield record.example(prompt, choices=tuple(choices), label=label)


def _keys_and_texts(listed: Any) -> tuple[list[str], list[str]]:
    if isinstance(listed, dict) and "text" in listed:
        return list(listed["label"]), list(listed["text"])
    if isinstance(listed, dict):
        return list(listed), list(listed.values())
    if isinstance(listed, list) and listed and isinstance(listed[0], dict):
        return [choice.get("label") for choice in listed], [choice["text"] for choice in listed]
    return [], list(map(as_text, listed)) if isinstance(listed, list) else as_list(listed)


def _first_number(given: DataInput, answers: Any, columns: list[int]) -> int | None:
    """Return the number of the first choice: 0 or 1, or None if it is unclear or does not apply."""
    numbers, all_are_texts = set(), bool(columns)
    for record in given.records():
        answer = as_text(record.get(*answers))
        numbers.add(answer)
        cells = [record.cells[column] for column in columns]
        _, texts = _keys_and_texts(as_structure(cells[0]) if len(cells) == 1 else cells)
        all_are_texts &= answer in texts
    if all_are_texts:  # the choices themselves are numbers, as in arithmetic
        return None
    if "0" in numbers or not columns:
        return 0
    first_cells = (as_structure(row[columns[0]]) for row in given.table.sample)
    most = max(len(texts) for _, texts in map(_keys_and_texts, first_cells))
    return 1 if str(most if len(columns) == 1 else len(columns)) in numbers else None


def _answer_index(
    answer: str, keys: list[str], choices: list[str], first: int | None, record: Record
) -> int:
    for known in (keys, [] if answer.isdigit() and first is not None else choices):
        if answer in known:
            return known.index(answer)
    if answer.upper() in list(ascii_uppercase[: len(choices)]):
        return ascii_uppercase.index(answer.upper())
    if answer.isdigit() and first is None:
        raise KnowgraftError(
            f"{record.where}: cannot tell whether answers count from 0 or from 1. "
            "Give each as a letter, or as the choice's text."
        )
    if answer.isdigit() and 0 <= int(answer) - (first or 0) < len(choices):
        return int(answer) - (first or 0)
    if answer in choices:
        return choices.index(answer)
    raise KnowgraftError(f"{record.where}: the answer {answer!r} is none of: {listing(choices)}.")
