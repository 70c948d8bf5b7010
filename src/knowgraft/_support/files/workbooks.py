"""Reading spreadsheet workbooks, within the limits on input."""

import io
import re
import zipfile
import zlib
from pathlib import PurePosixPath
from typing import Any, NamedTuple
from xml.etree import ElementTree

from knowgraft._support.errors import KnowgraftError, LimitError, listing, require, unknown
from knowgraft._support.files import limits
from knowgraft._support.files.cells import trimmed
from knowgraft._support.files.grid import HeaderTest, from_grid
from knowgraft._support.files.source import Source
from knowgraft._support.files.table import Table

_FILLED = re.compile(
    rb"""<(?:\w+:)?c\s[^<>]*?\br=["']([A-Z]{1,7})(\d{1,9})["'][^<>]*(?<!/)>\s*<(?:\w+:)?[vif]"""
)
_SHARED = re.compile(
    rb"""<(?:\w+:)?c\s(?=[^<>]*?\bt\s*=\s*["']s["'])[^<>]*>\s*"""
    rb"""(?:<(?:\w+:)?f\b[^<>]*>[^<>]*(?:</[^<>]*>\s*)?)?<(?:\w+:)?v\b[^<>]*>\s*0*(\d{1,9})"""
)
"""A cell that holds the number of a shared string, perhaps after a formula."""
_MERGED = re.compile(rb"""mergeCell\s+ref=["']([A-Z]{1,7})(\d{1,9}):[A-Z]+(\d{1,9})""")
_DAMAGE = (zipfile.BadZipFile, zlib.error, ElementTree.ParseError, EOFError, RuntimeError)


class _SheetLayout(NamedTuple):
    """What an xlsx sheet's XML has and fastexcel omits. Rows and columns count from 1."""

    filled: int = 0
    left: int = 1
    right: int = 1
    bottom: int = 1
    merged: tuple[tuple[int, int, int], ...] = ()
    """The column, first row and last row of each merged cell."""
    shared: int = 0
    """The bytes of text that its cells refer to. The file stores each such text once."""


def workbook_table(source: Source, sheet: str | None, is_header: HeaderTest) -> Table:
    fastexcel = require("fastexcel", "spreadsheets")
    content, stored = source.read(), source.path.stat().st_size
    try:
        layouts = _sheet_layouts(content, source) if content.startswith(b"PK") else {}
        book = fastexcel.read_excel(content)
        if sheet is not None and sheet not in book.sheet_names:
            raise unknown("sheet", sheet, book.sheet_names, str(source))
        names = [sheet] if sheet else book.sheet_names
        for name in names:
            _check_size(layouts.get(name, _SheetLayout()), f"{source}, sheet {name}")
        shared = sum(layouts[name].shared for name in names if name in layouts)
        limits.check_expansion(shared, stored, source)
        sheets = [book.load_sheet(n, header_row=None, skip_rows=0, dtypes="string") for n in names]
        chosen = _choose_sheet(sheets, source)
        columns = [column.to_pylist() for column in chosen.to_arrow().columns]
    except (fastexcel.FastExcelError, *_DAMAGE, ValueError, OSError) as error:
        raise KnowgraftError(f"{source}: not a readable workbook ({error}).") from None
    _fill_merged(columns, layouts.get(chosen.name, _SheetLayout()))
    # Check again: the first check misses merged cells, and formats other than xlsx.
    size = sum(len(cell) for cells in columns for cell in cells if cell)
    limits.check_expansion(size, stored, source)
    rows = [trimmed([cell or "" for cell in cells]) for cells in zip(*columns, strict=True)]
    filled = [(number, cells) for number, cells in enumerate(rows, 1) if any(cells)]
    return from_grid(str(source), filled.__iter__, is_header, "row")


def _choose_sheet(sheets: list[Any], source: Source) -> Any:
    shown = [sheet for sheet in sheets if sheet.visible == "visible" and sheet.height] or sheets
    # A cover sheet or a sheet of notes has a single column.
    tables = [sheet for sheet in shown if sheet.width > 1 and sheet.height > 1] or shown
    if len(tables) != 1:
        raise KnowgraftError(
            f"{source}: several sheets hold tables ({listing(s.name for s in tables)}). "
            "Choose one with --sheet."
        )
    return tables[0]


def _sheet_layouts(content: bytes, source: Source) -> dict[str, _SheetLayout]:
    archive = zipfile.ZipFile(io.BytesIO(content))
    size = sum(info.file_size for info in archive.infolist())
    limits.check_expansion(size, source.path.stat().st_size, source)
    members = {PurePosixPath(name).name.lower(): name for name in archive.namelist()}
    if not {"workbook.xml", "workbook.xml.rels"} <= members.keys():
        return {}
    book, links = (
        ElementTree.fromstring(archive.read(members[name]))
        for name in ("workbook.xml", "workbook.xml.rels")
    )
    files = {link.get("Id"): PurePosixPath(link.get("Target", "")).name.lower() for link in links}
    strings = members.get("sharedstrings.xml")
    sizes = _string_sizes(archive.read(strings)) if strings else []
    return {
        sheet.get("name", ""): _sheet_layout(archive.read(members[files[id]]), sizes)
        for sheet in book.iterfind(".//{*}sheet")
        for key, id in sheet.items()
        if key.endswith("}id") and files.get(id) in members
    }


def _string_sizes(xml: bytes) -> list[int]:
    sizes = []
    for _, element in ElementTree.iterparse(io.BytesIO(xml)):
        if element.tag.rpartition("}")[2] == "si":
            sizes.append(len("".join(element.itertext()).encode()))
            element.clear()
    return sizes


def _sheet_layout(xml: bytes, string_sizes: list[int]) -> _SheetLayout:
    letters, filled, bottom = set(), 0, 1
    for cell in _FILLED.finditer(xml):
        letters.add(cell[1])
        filled, bottom = filled + 1, max(bottom, int(cell[2]))
    columns = [*map(_column_number, letters)] or [1]
    merged = tuple(
        (_column_number(c), int(first), int(last)) for c, first, last in _MERGED.findall(xml)
    )
    numbers = (int(cell[1]) for cell in _SHARED.finditer(xml))
    shared = sum(string_sizes[number] for number in numbers if number < len(string_sizes))
    return _SheetLayout(filled, min(columns), max(columns), bottom, merged, shared)


def _column_number(letters: bytes) -> int:
    return sum((letter - 64) * 26**place for place, letter in enumerate(letters[::-1]))


def _check_size(layout: _SheetLayout, where: str) -> None:
    """Refuse a sparse sheet. fastexcel allocates every cell, and aborts if memory runs out."""
    try:
        limits.check_sparseness(
            layout.bottom * (layout.right - layout.left + 1), layout.filled, where
        )
    except LimitError as error:
        raise LimitError(
            f"{error} Values reach row {layout.bottom:,} and column {layout.right:,}: "
            "look for a stray one there, and delete it."
        ) from None


def _fill_merged(columns: list[list[str | None]], layout: _SheetLayout) -> None:
    """Copy the value of a cell that is merged across rows into each of those rows."""
    done: dict[int, int] = {}
    for column, first, last in sorted(layout.merged):
        if 0 <= column - layout.left < len(columns) and first > done.get(column, 0):
            cells, done[column] = columns[column - layout.left], last
            for row in range(first, min(last, len(cells))):
                cells[row] = cells[row] or cells[first - 1]
