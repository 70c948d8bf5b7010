"""`Table`: rows with named columns, whatever format they were read from."""

import itertools
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache
from operator import itemgetter
from typing import Any, NamedTuple

from knowgraft._support.errors import KnowgraftError, listing, unknown
from knowgraft._support.files.cells import as_keys, is_empty
from knowgraft._support.options import option
from knowgraft._support.report import log

NumberedCells = tuple[int, Sequence[Any]]
SAMPLE_ROWS = 1000
BATCH_ROWS = 1024


@dataclass(frozen=True)
class TableOptions:
    sheet: str | None = option(None, "The sheet of a workbook to read.")
    separator: str | None = option(None, "The column separator, such as ';' or 'tab'.")
    encoding: str | None = option(
        None, "The file's encoding, such as cp1252. By default it is detected."
    )
    header: bool | None = option(None, "Whether the first row names the columns.")


class RowBatch(NamedTuple):
    """Some rows of a table, column by column."""

    numbers: Sequence[int]
    columns: Sequence[Sequence[Any]]

    def keys(self, column: int | None) -> list[str]:
        """Return a column's cells as keys (see `as_key`), or empty strings if `column` is None."""
        return [""] * len(self.numbers) if column is None else as_keys(self.columns[column])

    def where(self, is_kept: Sequence[bool]) -> "RowBatch":
        numbers = list(itertools.compress(self.numbers, is_kept))
        columns = [list(itertools.compress(column, is_kept)) for column in self.columns]
        return RowBatch(numbers, columns)


@dataclass(frozen=True)
class BatchReader:
    """A `Table.read` that can also yield whole batches, which is faster than making each row."""

    batches: Callable[[], Iterator[RowBatch]]

    def __call__(self) -> Iterator[NumberedCells]:
        for numbers, columns in self.batches():
            yield from zip(numbers, map(list, zip(*columns, strict=True)), strict=True)


def batched_rows(rows: Iterator[NumberedCells]) -> Iterator[list[NumberedCells]]:
    """Yield the rows in lists.

    Unlike `batching.batched`, this yields the rows above a bad row before raising its error, so
    that the caller reports the first mistake in the file.
    """
    while True:
        batch = []
        try:
            for row in itertools.islice(rows, BATCH_ROWS):
                batch.append(row)
        except KnowgraftError:
            if batch:
                yield batch
            raise
        if not batch:
            return
        yield batch


def in_batches(rows: Iterator[NumberedCells]) -> Iterator[RowBatch]:
    for batch in batched_rows(rows):
        numbers, cells = zip(*batch, strict=True)
        yield RowBatch(numbers, list(zip(*cells, strict=True)))


@dataclass
class Table:
    """A table that can be read any number of times, without being held in memory."""

    name: str
    columns: list[str]
    read: Callable[[], Iterator[NumberedCells]]
    """Yields each row's number and its cells, one for each column."""
    unit: str = "line"
    named: bool = True
    """False when the file has no header, and the columns are called 1, 2, 3 and so on."""
    classes: dict[str, list[str]] = field(default_factory=dict)
    """The names behind integer labels, by column."""
    numbers: Callable[[], Iterable[int]] = tuple
    """In a grid, yields the number of each row below the header, even of one that is skipped."""
    lacking: dict[int, str] = field(default_factory=dict)
    """In a table of several files, maps each column that some file lacks to such a file."""

    def __iter__(self) -> Iterator[NumberedCells]:
        return self.read()

    def batches(self) -> Iterator[RowBatch]:
        read = self.read
        return read.batches() if isinstance(read, BatchReader) else in_batches(read())

    def with_blank_rows(self) -> "Table":
        """Return the table with a row of empty cells for each row of its grid that is skipped."""

        def read() -> Iterator[NumberedCells]:
            numbers = iter(self.numbers())
            for number, cells in self:
                for blank in itertools.takewhile(number.__gt__, numbers):
                    yield blank, [""] * len(cells)
                yield number, cells

        return replace(self, read=read)

    def at(self, number: int) -> str:
        return f"{self.name}, {self.unit} {number}"

    @cached_property
    def sample(self) -> list[Sequence[Any]]:
        return [cells for _, cells in itertools.islice(self, SAMPLE_ROWS)]

    def values(self, column: int) -> list[Any]:
        """Return a column's non-empty values in the sample of the first rows."""
        return [cells[column] for cells in self.sample if not is_empty(cells[column])]

    def find(self, *names: str) -> int | None:
        """Return the column with the first of these names, ignoring case and punctuation."""
        for name in names:
            if (index := self._indices.get(name, self._indices.get(plain_name(name)))) is not None:
                return index
        return None

    @cached_property
    def _indices(self) -> dict[str, int]:
        """Map names and plain names to their first column. An exact name beats a plain one."""
        named = list(enumerate(self.columns))[::-1]
        return {plain_name(n): i for i, n in named if plain_name(n)} | {n: i for i, n in named}

    def column(self, name: str) -> int:
        """Return the column that the user named, or numbered from 1."""
        index = self.find(name)
        if index is None and name.isdecimal() and 1 <= int(name) <= len(self.columns):
            return int(name) - 1
        if index is None:
            raise unknown("column", name, self.columns, self.name)
        return index

    def check_complete(self, columns: Iterable[int]) -> None:
        """Refuse columns that one of the table's files does not have."""
        for column in columns:
            if file := self.lacking.get(column):
                raise KnowgraftError(
                    f"{file}: the column {self.columns[column]} is missing, which other files of "
                    f"{self.name} have. Give them the same columns, or read this file separately."
                )

    def pick(self, chosen: str | None, *usual: str) -> int | None:
        """Return the column that the user chose, or else the first with one of the usual names."""
        return self.column(chosen) if chosen else self.find(*usual)

    def view(self, columns: Mapping[str, int | Callable[[Sequence[Any]], Any]]) -> "Table":
        """Return the same rows with new columns, each given by an index or a function of a row."""
        makers = [how if callable(how) else itemgetter(how) for how in columns.values()]

        def read() -> Iterator[NumberedCells]:
            return ((number, [make(cells) for make in makers]) for number, cells in self)

        return Table(self.name, list(columns), read, self.unit)

    def note_unused(self, used: Iterable[int | None]) -> None:
        taken = set(used)
        if unused := [name for column, name in enumerate(self.columns) if column not in taken]:
            log.info(f"{self.name}: these columns are not used: {listing(unused, 30)}.")


@lru_cache(4096)
def plain_name(name: str) -> str:
    """Return the name in lower case, without spaces or punctuation."""
    return re.sub(r"[\W_]+", "", name.casefold())
