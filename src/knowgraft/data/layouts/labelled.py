"""A text or a pair in each row, with a class, several classes or a number. GLUE is read here."""

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from typing import Any

from knowgraft._support.errors import KnowgraftError, listing
from knowgraft._support.files.cells import as_key, as_list, as_number, as_structure, as_text
from knowgraft._support.files.table import plain_name
from knowgraft._support.report import log
from knowgraft.data import Data, DataInput, Example, Record, columns
from knowgraft.data.columns import FLAGS, ID_NAMES, SCORE_NAMES
from knowgraft.data.label_cells import with_plain_labels

_MRPC_AND_QQP = [("quality", "1string"), ("isduplicate", "question1")]
_Parser = Callable[[Record], Any]
_URI = re.compile(r"<\w+:[^<>]+>|https?://[^|;,]+")
_TOTALS = ("total", "sum", "average", "mean")


def detect(given: DataInput) -> bool:
    return True


def read(given: DataInput) -> Data:
    table, options = given.table, given.chosen
    labels: list[int] = []
    if given.labelled:
        labels = columns.find_labels(table, options)
    elif table.named or len(table.columns) > 2:
        with suppress(KnowgraftError):
            labels = columns.find_labels(table, options)
    if given.memory and not table.named and not given.labelled:
        texts = [[column] for column in range(len(table.columns))]
    else:
        texts = columns.find_texts(table, options, labels)
        is_guessed = len(texts) == 1 and not (options.text_columns or given.remembered)
        if is_guessed and (arguments := columns.find_arguments(table, [*texts[0], *labels])):
            texts.append(arguments)
        _check_texts(given, texts, labels)
    if given.labelled and len(labels) == 1:
        _warn_of_clashes(given, texts, labels[0])
        if (plain := with_plain_labels(table, labels[0], options.task)) is not table:
            given = given.with_table(plain)

    separator = options.label_separator or _label_separator(given, labels)
    task = options.task or _task(given, labels, separator)
    label_names, *text_names = ([table.columns[c] for c in own] for own in (labels, *texts))
    chosen = given.named_columns() | {"label_columns": label_names, "text_columns": text_names[0]}
    if len(texts) > 1:
        chosen["pair_columns"] = text_names[1]
    if task == "multilabel" and separator:
        chosen["label_separator"] = separator
    parse = _parser(given, task, labels, separator) if given.labelled else lambda _: None
    signature = tuple(map(plain_name, [*label_names[:1], text_names[0][0]]))
    is_paraphrase = task == "classification" and signature in _MRPC_AND_QQP
    return Data(task, _rows(given, texts, parse), "accuracy_f1" if is_paraphrase else None, chosen)


def _check_texts(given: DataInput, texts: list[list[int]], labels: list[int]) -> None:
    """A guess must not pass over another column of text, or replace a model's own, in silence."""
    table, used = given.table, [column for own in texts for column in own]
    trained = [*given.remembered.get("text_columns", ()), *given.remembered.get("pair_columns", ())]
    missing = [name for name in trained if table.find(name) is None]
    if given.options.text_columns or (trained and not missing):
        return
    others = [column for column in range(len(table.columns)) if column not in (*used, *labels)]
    spare = [column for column in others if columns.is_prose(table, column)]
    is_usual = all(columns.is_text_name(table.columns[column]) for column in used)
    if missing and (len(trained) > len(used) or (spare and not is_usual)):
        raise KnowgraftError(
            f"{table.name}: the model was trained on {listing(trained)}, but the columns here are "
            f"{listing(name[:30] for name in table.columns)}. Name the texts with --text-column."
        )
    if spare and len(texts) == 1:
        log.warning(
            f"{table.name}: only {table.columns[used[0]]} is read, and not "
            f"{listing(table.columns[c] for c in spare)}. See --text-column and --pair-column."
        )


def _warn_of_clashes(given: DataInput, texts: list[list[int]], label: int) -> None:
    """Where equal texts often have different labels, the other columns must be what decides."""
    table, used = given.table, [column for own in texts for column in own]
    first: dict[tuple[str, ...], Sequence[Any]] = {}
    pairs = [
        (first.setdefault(tuple(as_text(row[c]) for c in used), row), row) for row in table.sample
    ]
    clashes = [(one, other) for one, other in pairs if one[label] != other[label]]
    others = set(range(len(table.columns))) - {*used, label, table.find(*ID_NAMES)}
    deciding = [c for c in sorted(others) if all(one[c] != other[c] for one, other in clashes)]
    if deciding and len(clashes) > len(pairs) / 20:
        log.warning(
            f"{table.name}: equal texts have different labels, and differ in "
            f"{listing(table.columns[c] for c in deciding)}, which no model sees. To add a column "
            "to the input, name it with --pair-column."
        )


def _rows(given: DataInput, texts: list[list[int]], parse: _Parser) -> Iterator[Example]:
    is_nli = given.has("goldlabel")
    for record in given.records():
        label = parse(record)
        filled = [text.lower() for text in map(as_text, record.cells) if text]
        if isinstance(label, float) and len(filled) == 2 and filled[0] in _TOTALS:
            given.notes["rows of totals left out"] += 1
        elif label is not None and record.is_rejected and record.get("answer") != label:
            given.notes["rejected or ignored texts left out"] += 1
        elif is_nli and label == "-":
            given.notes["pairs with no agreed label left out"] += 1
        else:
            yield record.example(*map(record.text, texts), label=label)


def _label_separator(given: DataInput, labels: list[int]) -> str | None:
    """A mark divides labels if what it divides also turns up apart: "a|b" beside "a" or "a|c"."""
    cells = {c for c in (given.table.values(labels[0]) if labels else ()) if isinstance(c, str)}
    words = [cell.split() for cell in cells]
    are_uris = bool(cells) and all(_URI.fullmatch(word) for own in words for word in own)
    if are_uris and max(map(len, words)) > 1:
        return " "
    doubtful = []
    for mark in "|;," if any("://" in cell for cell in cells) else "|;,#":
        forced = given.options.task == "multilabel"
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


def _task(given: DataInput, labels: list[int], separator: str | None) -> str:
    if not labels:
        return "classification"
    cells = given.table.values(labels[0])
    if len(labels) > 1 or separator or any(isinstance(as_structure(c), list) for c in cells):
        return "multilabel"
    numbers = [as_number(cell) for cell in cells]
    known = [number for number in numbers if number is not None]
    is_code = any(re.match(r"0\d", as_text(cell)) for cell in cells)
    # A few cells such as "n/a" among numbers are mistakes to report, not classes.
    if len(known) <= len(numbers) / 2 or is_code:
        return "classification"
    distinct, name = len(set(known)), plain_name(given.table.columns[labels[0]])
    if all(number.is_integer() for number in known):
        most_classes = 10 if name in SCORE_NAMES else max(20, len(known) / 2)
    else:
        most_classes = 0 if name in SCORE_NAMES else min(10, len(known) / 2)
    return "regression" if distinct > most_classes else "classification"


def label_parser(given: DataInput, several: bool, labels: list[int]) -> _Parser:
    """For another layout, whose rows have a class or several."""
    task = "multilabel" if several else "classification"
    forced = given.with_table(given.table, task=task)
    separator = given.chosen.label_separator or _label_separator(forced, labels)
    return _parser(given, task, labels, separator)


def _parser(given: DataInput, task: str, labels: list[int], separator: str | None) -> _Parser:
    table, column = given.table, labels[0]
    classes = table.classes.get(table.columns[column])

    def named(cell: Any) -> str:
        return classes[int(cell)] if classes and int(cell) >= 0 else "" if classes else as_key(cell)

    def flags(record: Record) -> tuple[str, ...]:
        cells = [as_text(record.cells[c]).lower() or "0" for c in labels]
        if strange := [cell for cell in cells if cell not in FLAGS]:
            raise KnowgraftError(f"{record.where}: expected 0 or 1, not {listing(strange)}.")
        return tuple(table.columns[c] for c, cell in zip(labels, cells, strict=True) if FLAGS[cell])

    def several(record: Record) -> tuple[str, ...]:
        cell = as_structure(record.cells[column])
        if any(
            isinstance(item, list | dict) for item in (cell if isinstance(cell, list) else [cell])
        ):
            raise KnowgraftError(
                f"{record.where}: expected a list of labels, not of lists or objects."
            )
        return tuple(dict.fromkeys(map(named, as_list(record.cells[column], separator or "|"))))

    def one(record: Record) -> str | None:
        cell = record.cells[column]
        cell = cell[0] if isinstance(cell, list) and len(cell) == 1 else cell
        if isinstance(cell, dict):
            raise KnowgraftError(f"{record.where}: expected a label, but found an object.")
        if isinstance(cell, list):
            is_pair = given.options.task == "relation"
            fix = "Keep one for each pair." if is_pair else "Try --task multilabel."
            raise KnowgraftError(f"{record.where}: expected one label. {fix}")
        return (as_text(cell) and named(cell)) or None

    if task == "multilabel":
        return flags if len(labels) > 1 else several
    if len(labels) > 1:
        raise KnowgraftError(f"{table.name}: the task {task} takes one --label-column.")
    return _number_parser(given, column) if task == "regression" else one


def _number_parser(given: DataInput, column: int) -> _Parser:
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
