"""Finding the table in a grid of cells, as a text file or a workbook holds it."""

import itertools
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from knowgraft._support.errors import KnowgraftError
from knowgraft._support.files.table import (
    SAMPLE_ROWS,
    BatchReader,
    NumberedCells,
    RowBatch,
    Table,
    batched_rows,
    in_batches,
)
from knowgraft._support.report import log

HeaderTest = Callable[[Sequence[str], Sequence[Sequence[str]]], bool]
"""Returns whether a row is a header, given that row and some rows below it."""
_FENCE = "```"
"""The line above and below a table that was pasted from Markdown."""


class Page(NamedTuple):
    """Some rows of a grid: their numbers, their widths, and all their trimmed cells in one list."""

    numbers: Sequence[int]
    widths: list[int]
    cells: list[str]

    def rows(self) -> Iterator[NumberedCells]:
        """Yield the rows that are not blank."""
        bounds = itertools.pairwise([0, *itertools.accumulate(self.widths)])
        for number, (start, end) in zip(self.numbers, bounds, strict=True):
            if any(cells := self.cells[start:end]):
                yield number, cells


Grid = Callable[[], Iterator[NumberedCells]]
"""Yields the rows that are not blank, with their cells trimmed."""


@dataclass(frozen=True)
class PageReader:
    """A `Grid` that can also yield whole pages, which is faster than making each row."""

    pages: Callable[[], Iterator[Page]]

    def __call__(self) -> Iterator[NumberedCells]:
        return (row for page in self.pages() for row in page.rows())


def in_pages(rows: Iterator[NumberedCells]) -> Iterator[Page]:
    for batch in batched_rows(rows):
        numbers, cells = zip(*batch, strict=True)
        yield Page(numbers, [*map(len, cells)], [*itertools.chain(*cells)])


def from_grid(name: str, grid: Grid, is_header: HeaderTest, unit: str = "line") -> Table:
    """Find the table in a grid: below any title, beside any empty columns."""
    start = list(itertools.islice(grid(), SAMPLE_ROWS))
    if not start:
        raise KnowgraftError(f"{name}: the file is empty.")
    top = _first_table_row([cells for _, cells in start], is_header)
    first_number, first = start[top]
    body = [cells for _, cells in start[top + 1 :] if not _repeats(cells, first)]
    named = is_header(first, body)
    if top:
        log.info(f"{name}: the table starts at {unit} {first_number}; what is above is left out.")

    used = [i for cells in (first, *body) for i, cell in enumerate(cells[: len(first)]) if cell]
    left, right = min(used), max(used) + 1
    names = [cell if named and cell else str(i) for i, cell in enumerate(first[left:right], 1)]
    for column, count in Counter(names).items():
        if count > 1:
            raise KnowgraftError(f"{name}: two columns are called {column!r}. Rename one.")

    below_header = first_number + named
    irregular_starts = {"", _FENCE, *([first[0].casefold()] if named else [])}

    def is_regular(page: Page) -> bool:
        """Return whether every row is a record of the table's width, as on nearly all pages."""
        if left or page.numbers[0] < below_header or {*page.widths} != {right}:
            return False
        return irregular_starts.isdisjoint(map(str.casefold, page.cells[::right]))

    def records(page: Page) -> Iterator[NumberedCells]:
        for number, cells in page.rows():
            if number < below_header or cells == [_FENCE] or (named and _repeats(cells, first)):
                continue
            if left or len(cells) != right:
                if any(cells[right:]) or any(cells[:left]):
                    raise KnowgraftError(
                        f"{name}, {unit} {number}: expected {len(names)} columns but found more. "
                        "Put quotes around text that holds the separator."
                    )
                cells = [*cells, *[""] * (right - len(cells))][left:right]
            yield number, cells

    def batches() -> Iterator[RowBatch]:
        for page in grid.pages() if isinstance(grid, PageReader) else in_pages(grid()):
            if is_regular(page):
                yield RowBatch(page.numbers, [page.cells[column::right] for column in range(right)])
            else:
                yield from in_batches(records(page))

    def numbers() -> Iterator[int]:
        if not isinstance(grid, PageReader):
            return itertools.count(below_header)
        return (n for page in grid.pages() for n in page.numbers if n >= below_header)

    return Table(name, names, BatchReader(batches), unit, named, numbers=numbers)


def _repeats(cells: Sequence[str], header: Sequence[str]) -> bool:
    """Return whether a row repeats the header, as happens where files were concatenated."""
    if cells[0].casefold() != header[0].casefold():
        return False
    return cells == header or (
        len(cells) > 1 and [*map(str.lower, cells)] == [*map(str.lower, header)]
    )


def _first_table_row(rows: list[Sequence[str]], is_header: HeaderTest) -> int:
    """Return the index of the table's first row. Titles and notes above it fill fewer cells."""
    filled = [sum(map(bool, cells)) for cells in rows]
    usual = sorted(filled)[len(filled) // 2]
    enough = min(usual, max(2, (usual + 2) // 2))
    top = next(index for index, count in enumerate(filled) if count >= enough)
    # In a taxonomy, the short row of a parent shares a cell with its child's row below.
    while top and any(a and a == b for a, b in zip(rows[top - 1], rows[top], strict=False)):
        top -= 1
    full = next(index for index, count in enumerate(filled) if count >= usual)
    # A note such as "Exported, 3 May" looks like a record, but has the header below it.
    return full if top < full <= 10 and is_header(rows[full], rows[full + 1 :]) else top
