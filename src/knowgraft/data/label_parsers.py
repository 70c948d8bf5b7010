"""Detect the task from a column of labels, and parse each row's label for that task."""

import re
from collections.abc import Callable
from typing import Any

from knowgraft._support.errors import KnowgraftError, listing
from knowgraft._support.files.cells import as_key, as_list, as_number, as_structure, as_text
from knowgraft._support.files.table import plain_name
from knowgraft._support.report import log
from knowgraft.data import DataInput, Record
from knowgraft.data.columns import FLAGS, SCORE_NAMES

LabelParser = Callable[[Record], Any]
_BRACKETED_URI = re.compile(r"^<(\w+:[^<>\s]+)>$")
_URI = re.compile(r"<\w+:[^<>]+>|https?://[^|;,]+")


def detect_separator(given: DataInput, labels: list[int]) -> str | None:
    """Return the mark that divides several labels in a cell, if there is one.

    A mark counts if the labels that it divides also occur alone, as with "a|b", "a" and "b".
    """
    values = given.table.values(labels[0]) if labels else []
    cells = {cell for cell in values if isinstance(cell, str)}
    words = [cell.split() for cell in cells]
    are_uris = bool(cells) and all(_URI.fullmatch(word) for cell in words for word in cell)
    if are_uris and max(map(len, words)) > 1:
        return " "
    doubtful, forced = [], given.options.task == "multilabel"
    for mark in "|;," if any("://" in cell for cell in cells) else "|;,#":
        lists = [as_list(cell, mark) for cell in cells if forced or as_number(cell) is None]
        alone = {items[0] for items in lists if len(items) == 1}
        several = [items for items in lists if len(items) > 1]
        if several and (forced or any(set(items) <= alone for items in several)):
            return mark
        if mark != "," and any(not alone.isdisjoint(items) for items in several):
            doubtful.append((mark, mark.join(min(several))))
    if doubtful and given.labelled and given.options.task is None:
        mark, example = doubtful[0]
        log.warning(
            f"{given.table.name}: {example!r} is read as one class. If it lists several, pass "
            f"--label-separator '{mark}'."
        )
    return None


def detect_task(given: DataInput, labels: list[int], separator: str | None) -> str:
    if not labels:
        return "classification"
    cells = given.table.values(labels[0])
    if len(labels) > 1 or separator or any(isinstance(as_structure(c), list) for c in cells):
        return "multilabel"
    numbers = [as_number(cell) for cell in cells]
    known = [number for number in numbers if number is not None]
    is_code = any(re.match(r"[0A-Z]\d", as_text(cell)) for cell in cells)
    has_names = given.table.columns[labels[0]] in given.table.classes
    # A few cells such as "n/a" among numbers are mistakes to report, not classes.
    if len(known) <= len(numbers) / 2 or is_code or has_names:
        return "classification"
    distinct, name = len(set(known)), plain_name(given.table.columns[labels[0]])
    if all(number.is_integer() for number in known):
        most_classes = 10 if name in SCORE_NAMES else max(20, len(known) / 2)
    else:
        most_classes = 0 if name in SCORE_NAMES else min(10, len(known) / 2)
    return "regression" if distinct > most_classes else "classification"


def label_parser(given: DataInput, several: bool, labels: list[int]) -> LabelParser:
    """Return a parser of one class or of several, for another layout's rows."""
    task = "multilabel" if several else "classification"
    forced = given.with_table(given.table, task=task)
    separator = given.chosen.label_separator or detect_separator(forced, labels)
    return parser_for_task(given, task, labels, separator)


def parser_for_task(
    given: DataInput, task: str, labels: list[int], separator: str | None
) -> LabelParser:
    table, column = given.table, labels[0]
    classes = table.classes.get(table.columns[column])

    def class_name(cell: Any) -> str:
        if not classes:
            return _BRACKETED_URI.sub(r"\1", as_key(cell))
        return classes[int(cell)] if int(cell) >= 0 else ""

    def parse_flags(record: Record) -> tuple[str, ...]:
        cells = [as_text(record.cells[c]).lower() or "0" for c in labels]
        if invalid := [cell for cell in cells if cell not in FLAGS]:
            raise KnowgraftError(f"{record.where}: expected 0 or 1, not {listing(invalid)}.")
        return tuple(table.columns[c] for c, cell in zip(labels, cells, strict=True) if FLAGS[cell])

    def parse_list(record: Record) -> tuple[str, ...]:
        cell = as_structure(record.cells[column])
        items = cell if isinstance(cell, list) else [cell]
        if any(isinstance(item, list | dict) for item in items):
            raise KnowgraftError(
                f"{record.where}: expected a list of labels, not of lists or objects."
            )
        return tuple(
            dict.fromkeys(map(class_name, as_list(record.cells[column], separator or "|")))
        )

    def parse_class(record: Record) -> str | None:
        cell = record.cells[column]
        cell = cell[0] if isinstance(cell, list) and len(cell) == 1 else cell
        if isinstance(cell, dict):
            raise KnowgraftError(f"{record.where}: expected a label, but found an object.")
        if isinstance(cell, list):
            is_pair = given.options.task == "relation"
            fix = "Keep one for each pair." if is_pair else "Try --task multilabel."
            raise KnowgraftError(f"{record.where}: expected one label. {fix}")
        return (as_text(cell) and class_name(cell)) or None

    if task == "multilabel":
        return parse_flags if len(labels) > 1 else parse_list
    if len(labels) > 1:
        raise KnowgraftError(f"{table.name}: the task {task} takes one --label-column.")
    return _number_parser(given, column) if task == "regression" else parse_class


def _number_parser(given: DataInput, column: int) -> LabelParser:
    commas = [cell for cell in given.table.values(column) if isinstance(cell, str) and "," in cell]
    decimal = given.chosen.decimal_comma
    if decimal is None and commas and all(re.fullmatch(r"-?[1-9]\d{0,2},\d{3}", c) for c in commas):
        raise KnowgraftError(
            f"{given.table.name}: the comma in {commas[0]} may mark decimals or thousands. "
            "Pass --decimal-comma or --no-decimal-comma."
        )

    def parse(record: Record) -> float | None:
        text = as_text(record.cells[column])
        number = as_number(text if decimal is None else text.replace("." if decimal else ",", ""))
        if text and number is None:
            raise KnowgraftError(f"{record.where}: expected a number as the label, not {text!r}.")
        return number

    return parse
