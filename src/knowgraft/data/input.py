"""The input that a layout is asked to recognise and read."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Any, cast

from knowgraft._support.files.cells import as_structure
from knowgraft._support.files.source import Source
from knowgraft._support.files.table import SAMPLE_ROWS, Table
from knowgraft._support.files.tables import open_table
from knowgraft.data.columns import ID_NAMES, is_header
from knowgraft.data.examples import ColumnChoices
from knowgraft.data.options import DataOptions
from knowgraft.data.records import Record, is_gold


@dataclass
class DataInput:
    sources: list[Source]
    """Empty for a table in memory, and more than one file for a folder."""
    options: DataOptions
    labelled: bool
    """Whether labels are needed. For prediction they are not read."""
    remembered: ColumnChoices = field(default_factory=ColumnChoices)
    """The columns that the model was trained on, which are used if they are there."""
    memory: Table | None = None
    notes: Counter[str] = field(default_factory=Counter)
    """What was repaired or left out, to be reported once reading ends."""
    headers: Sequence[str] = ()
    """More names by which a first row is known as the header."""
    was_read: dict[str, bool] = field(default_factory=dict)
    """For each of the table's columns, whether the layout has read a cell of it."""
    keeps: bool = False
    """Whether each example takes its whole row along."""

    def with_table(self, table: Table, **options: Any) -> "DataInput":
        """The same input in another shape, for another layout to read."""
        return replace(self, memory=table, options=replace(self.options, **options))

    @property
    def head(self) -> str:
        return self.sources[0].head if len(self.sources) == 1 else ""

    @cached_property
    def table(self) -> Table:
        if self.memory:
            return self.memory
        choices = [*self.named_columns().items(), *self.remembered.items()]
        chosen = [*self.headers, *(name for choice in choices for name in _column_names(*choice))]
        return open_table(self.sources[0], self.options, partial(is_header, chosen=chosen))

    @cached_property
    def chosen(self) -> DataOptions:
        """The options, filled in with the remembered columns that this table has."""
        usable: dict[str, Any] = {}
        for option, value in self.remembered.items():
            is_open = hasattr(self.options, option) and not self._is_set(option)
            if is_open and self.has(*_column_names(option, value)):
                usable[option] = tuple(value) if isinstance(value, list) else value
        return replace(self.options, **usable)

    def named_columns(self) -> ColumnChoices:
        """The column options that the user gave, and that a model should remember."""
        names = filter(self._is_set, ColumnChoices.__annotations__)
        return cast(ColumnChoices, {name: getattr(self.options, name) for name in names})

    def _is_set(self, option: str) -> bool:
        return getattr(self.options, option, None) not in (None, (), "")

    def first(self, *names: str) -> Any:
        """The first filled value of the first of these columns, or None."""
        column = self.table.find(*names)
        values = [] if column is None else self.table.values(column)
        return as_structure(values[0]) if values else None

    def has(self, *names: str) -> bool:
        return all(self.table.find(name) is not None for name in names)

    @cached_property
    def mentions(self) -> list[Any]:
        """The items in the first rows' `mentions`."""
        column = self.table.find("mentions")
        cells = [] if column is None else map(as_structure, self.table.values(column))
        return [item for cell in cells if isinstance(cell, list) for item in cell]

    def records(self) -> Iterator[Record]:
        table, options = self.table, self.chosen
        are_names = any(isinstance(item, str) for item in self.mentions)  # as a tweet's are
        only_gold = bool(self.mentions) and all(map(is_gold, self.mentions))
        shared = (
            table.pick(options.id_column, *ID_NAMES),
            table.pick(options.group_column),
            None if are_names else table.find("mentions"),
        )
        self.was_read.update({name: False for name in table.columns if name not in self.was_read})
        for index, (number, row) in enumerate(table):
            if index < SAMPLE_ROWS:
                row = _WatchedCells(row, table.columns, self.was_read)
            yield Record(table, shared, index, table.at(number), row, only_gold, self.keeps)


class _WatchedCells(list[Any]):
    """A row that notes which cells are asked for, so that no layout has to list its columns."""

    def __init__(self, cells: Sequence[Any], columns: list[str], was_read: dict[str, bool]) -> None:
        super().__init__(cells)
        self._columns, self._was_read = columns, was_read

    def __getitem__(self, column: Any) -> Any:
        if isinstance(column, int):
            self._was_read[self._columns[column]] = True
        return super().__getitem__(column)


def _column_names(option: str, value: Any) -> Sequence[str]:
    return value if option.endswith("_columns") else [value] if option.endswith("_column") else []
