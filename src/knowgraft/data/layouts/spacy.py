"""spaCy's training pairs: a text, and an object with its `entities` or its `cats`."""

from knowgraft._support.files.cells import as_structure
from knowgraft.data import Data, DataInput
from knowgraft.data.layouts import annotations, labelled_table


def detect(given: DataInput) -> bool:
    if given.table.named or len(given.table.columns) != 2:
        return False
    first = given.first("2")
    return isinstance(first, dict) and ("entities" in first or "cats" in first)


def read(given: DataInput) -> Data:
    task = given.options.task
    is_tagging = "entities" in given.first("2") if task is None else task == "tagging"
    field = "entities" if is_tagging else "cats"
    table = given.table.view({"text": 0, field: lambda cells: as_structure(cells[1]).get(field)})
    return (annotations if is_tagging else labelled_table).read(given.with_table(table))
