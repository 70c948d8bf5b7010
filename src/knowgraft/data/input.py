"""The input that a layout is asked to recognise and read."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Any, cast

from knowgraft._support.files.cells import as_structure, unescape_formula
from knowgraft._support.files.source import Source
from knowgraft._support.files.table import SAMPLE_ROWS, NumberedCells, Table
from knowgraft._support.files.table_readers import open_table
from knowgraft.data.columns import find_id, is_header
from knowgraft.data.examples import ColumnChoices, column_names
from knowgraft.data.options import DataOptions
from knowgraft.data.records import CommonColumns, Record, is_gold


@dataclass
class DataInput:
    sources: list[Source]
    """The files: none for a table in memory, and several for a folder."""
    options: DataOptions
    labelled: bool
    """Whether labels are needed. For prediction they are not read."""
    remembered: ColumnChoices = field(default_factory=ColumnChoices)
    """The columns that the model was trained on. They are used if the table has them."""
    memory: Table | None = None
    """A table to read in place of the sources."""
    notes: Counter[str] = field(default_factory=Counter)
    """What was repaired or left out, to be reported once reading ends."""
    headers: Sequence[str] = ()
    """More column names that identify a first row as the header."""
    was_read: dict[str, bool] = field(default_factory=dict)
    """For each of the table's columns, whether the layout has read a cell of it."""
    keep: bool = False
    """Whether each example keeps its whole row."""
    name: str = "the data"
    """What messages call the input."""

    def with_table(self, table: Table, **options: Any) -> "DataInput":
        """Return the same input with another table and options, for another layout to read."""
        return replace(self, memory=table, options=replace(self.options, **options))

    @property
    def head(self) -> str:
        """The start of the file, or "" unless the input is one file."""
        return self.sources[0].head if len(self.sources) == 1 else ""

    @cached_property
    def table(self) -> Table:
        if self.memory:
            return self.memory
        names = [*self.headers, *column_names(self.named_columns()), *column_names(self.remembered)]
        source = self.sources[0]
        table = open_table(source, self.options, partial(is_header, more_names=names))
        # Each table that knowgraft writes has one of these columns.
        may_be_ours = table.find("id", "document", "document_text") is not None
        return _unguarded(table) if may_be_ours and source.suffix in (".csv", ".tsv") else table

    @cached_property
    def chosen(self) -> DataOptions:
        """The options, filled in with the remembered columns that this table has."""
        usable: dict[str, Any] = {}
        for option, value in self.remembered.items():
            if option == "id_column" and len(self.table.columns) == 1:
                continue  # the only column holds the texts, though training had its ids there
            is_unset = hasattr(self.options, option) and not self._is_set(option)
            if is_unset and self.has(*column_names({option: value})):
                usable[option] = tuple(value) if isinstance(value, list) else value
        return replace(self.options, **usable)

    def named_columns(self) -> ColumnChoices:
        """Return the column options that the user gave, which a model should remember."""
        names = filter(self._is_set, ColumnChoices.__annotations__)
        return cast(ColumnChoices, {name: getattr(self.options, name) for name in names})

    def _is_set(self, option: str) -> bool:
        return getattr(self.options, option, None) not in (None, (), "")

    def first(self, *names: str) -> Any:
        """Return the first non-empty value in the first of these columns that exists, or None."""
        column = self.table.find(*names)
        values = [] if column is None else self.table.values(column)
        return as_structure(values[0]) if values else None

    def has(self, *names: str) -> bool:
        return all(self.table.find(name) is not None for name in names)

    @cached_property
    def mentions(self) -> list[Any]:
        """The items of the column `mentions` in the first rows."""
        column = self.table.find("mentions")
        cells = [] if column is None else map(as_structure, self.table.values(column))
        return [item for cell in cells if isinstance(cell, list) for item in cell]

    def records(self) -> Iterator[Record]:
        table, options = self.table, self.chosen
        are_names = any(isinstance(item, str) for item in self.mentions)  # such as a tweet's @names
        only_gold = bool(self.mentions) and all(map(is_gold, self.mentions))
        common = CommonColumns(
            id=find_id(table, options),
            group=table.pick(options.group_column),
            mentions=None if are_names else table.find("mentions"),
        )
        self.was_read.update({name: False for name in table.columns if name not in self.was_read})
        for index, (number, row) in enumerate(table):
            if index < SAMPLE_ROWS:
                row = _WatchedCells(row, table.columns, self.was_read)
            yield Record(table, common, index, table.at(number), row, only_gold, self.keep)


def _unguarded(table: Table) -> Table:
    """Return the table without the apostrophes that guard formulas in CSV and TSV."""

    def read() -> Iterator[NumberedCells]:
        return ((number, [*map(unescape_formula, cells)]) for number, cells in table)

    return replace(table, columns=[*map(unescape_formula, table.columns)], read=read)


class _WatchedCells(list[Any]):
    """A row that records which cells are read, so that no layout has to list its columns."""

    def __init__(self, cells: Sequence[Any], columns: list[str], was_read: dict[str, bool]) -> None:
        super().__init__(cells)
        self._columns, self._was_read = columns, was_read

    def __getitem__(self, column: Any) -> Any:
        if isinstance(column, int):
            self._was_read[self._columns[column]] = True
        return super().__getitem__(column)
