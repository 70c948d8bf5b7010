"""Annif's CSV and JSON Lines: a text in each row, with `subject_uris` or `subjects`."""

from collections.abc import Iterator
from dataclasses import replace

from knowgraft._support.files.table import NumberedCells
from knowgraft.data import Data, DataInput
from knowgraft.data.layouts import annif, labelled_table


def detect(given: DataInput) -> bool:
    if not given.labelled or given.options.task not in (None, "multilabel"):
        return False
    column = _column(given)
    return column is not None and all(
        given.table.find(name) == column for name in given.options.label_columns
    )


def read(given: DataInput) -> Data:
    table, column = given.table, _column(given) or 0

    def rows() -> Iterator[NumberedCells]:
        for number, cells in table:
            yield number, [*cells[:column], [*annif.subjects(cells[column])], *cells[column + 1 :]]

    options = {"task": "multilabel", "label_columns": (table.columns[column],)}
    return labelled_table.read(given.with_table(replace(table, read=rows), **options))


def _column(given: DataInput) -> int | None:
    table = given.table
    column = table.find("subjects")
    cells = [] if column is None else table.values(column)
    items = [item for cell in cells if isinstance(cell, list) for item in cell]
    return column if any(isinstance(item, dict) for item in items) else table.find("subject_uris")
