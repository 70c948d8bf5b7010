"""Prodigy's text classification: a verdict on one label in each row, or the options chosen."""

from collections import defaultdict
from collections.abc import Iterator

from knowgraft._support.files.cells import as_key, as_list, as_text
from knowgraft._support.files.table import NumberedCells, Table
from knowgraft.data import Data, DataInput
from knowgraft.data.layouts import labelled_table
from knowgraft.data.notes import REJECTED

_VERDICTS = {"accept", "reject", "ignore"}


def detect(given: DataInput) -> bool:
    table, options = given.table, given.options
    if options.task not in (None, "classification", "multilabel") or options.label_columns:
        return False
    if not given.has("text", "answer") or given.first("spans"):
        return False
    has_verdicts = {*map(as_text, table.values(table.column("answer")))} <= _VERDICTS
    return has_verdicts and (given.has("accept") or isinstance(given.first("label"), str))


def read(given: DataInput) -> Data:
    if not given.labelled:
        return labelled_table.read(given)
    table = given.table
    rows = list(_choice_rows(given) if given.has("accept") else _verdict_rows(given))
    is_single = given.options.task != "multilabel" and all(len(cells[-1]) == 1 for _, cells in rows)
    if is_single:
        rows = [(number, [*cells[:-1], cells[-1][0]]) for number, cells in rows]
    names = [table.columns[column] for column in _kept_columns(table)]
    flat = Table(table.name, [*names, "label"], rows.__iter__, table.unit)
    return labelled_table.read(given.with_table(flat))


def _kept_columns(table: Table) -> list[int]:
    used = {table.find(name) for name in ("label", "answer", "accept", "options")}
    return [column for column in range(len(table.columns)) if column not in used]


def _choice_rows(given: DataInput) -> Iterator[NumberedCells]:
    table, kept = given.table, _kept_columns(given.table)
    for number, cells in table:
        if as_text(cells[table.column("answer")]) == "accept":
            yield number, [*(cells[c] for c in kept), as_list(cells[table.column("accept")])]
        else:
            given.notes[REJECTED] += 1


def _verdict_rows(given: DataInput) -> Iterator[NumberedCells]:
    """Yield a row for each text, with its accepted labels.

    A text with none is a negative example only if every text was judged for every label.
    """
    table, kept = given.table, _kept_columns(given.table)
    text, label, answer = map(table.column, ("text", "label", "answer"))
    verdicts: dict[str, dict[str, bool]] = defaultdict(dict)
    rows: dict[str, NumberedCells] = {}
    for number, cells in table:
        if as_text(cells[answer]) == "ignore":
            given.notes[REJECTED] += 1
        else:
            verdicts[cells[text]][as_key(cells[label])] = as_text(cells[answer]) == "accept"
            rows.setdefault(cells[text], (number, [cells[column] for column in kept]))
    labels = sorted({name for by_label in verdicts.values() for name in by_label})
    is_complete = all(len(by_label) == len(labels) for by_label in verdicts.values())
    is_binary = len(labels) == 1 and given.options.task != "multilabel"
    for key, (number, cells) in rows.items():
        accepted = [name for name, is_accepted in verdicts[key].items() if is_accepted]
        if accepted or is_complete:
            yield number, [*cells, accepted or ([f"not {labels[0]}"] if is_binary else [])]
        else:
            given.notes[REJECTED] += 1
