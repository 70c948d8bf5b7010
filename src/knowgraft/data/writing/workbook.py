"""Write rows as an xlsx workbook, in which no text is taken for a formula, a link or a number."""

import io
import math
import tempfile
import traceback
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from knowgraft._support.errors import KnowgraftError, require
from knowgraft._support.files.cells import escape_formula

_MAX_ROWS, _MAX_COLUMNS, _MAX_CHARACTERS = 1_048_576, 16_384, 32_767
_EXACT_WHOLE_NUMBERS = 10**15
_MIN_WIDTH, _MAX_WIDTH = 12, 60
_ADVICE = "Write .csv, .jsonl or .parquet instead."
_MAX_CHOICE_CHARACTERS = 255


class DropDown(str):
    """A cell's text, with the choices that a workbook offers for it. Others can still be typed."""

    choices: Sequence[str]

    def __new__(cls, text: str, choices: Sequence[str]) -> "DropDown":
        cell = super().__new__(cls, text)
        cell.choices = choices
        return cell


def write_workbook(rows: Iterable[Sequence[Any]], draft: Path, path: Path) -> None:
    """Write a header and rows to `draft`. `path` is the file's final name, for messages."""
    xlsxwriter = require("xlsxwriter", "spreadsheets")
    # The zip is made in memory, since one that fails on disk prints a traceback when it is freed.
    content = io.BytesIO()
    with tempfile.TemporaryDirectory() as scratch:
        book = xlsxwriter.Workbook(content, {"constant_memory": True, "tmpdir": scratch})
        try:
            _fill(book, rows, path)
            book.close()
        except xlsxwriter.exceptions.FileCreateError as error:
            traceback.clear_frames(error.args[0].__traceback__)  # frees the unfinished zip now
            raise error.args[0] from None
    draft.write_bytes(content.getbuffer())


def _fill(book: Any, rows: Iterable[Sequence[Any]], path: Path) -> None:
    sheet, widths = book.add_worksheet(), dict[int, int]()
    # In this format a cell stays text when it is edited, too.
    text_format = book.add_format({"num_format": "@"})
    heading = book.add_format({"num_format": "@", "bold": True})
    sheet.freeze_panes(1, 0)
    for row, cells in enumerate(rows):
        if row == _MAX_ROWS or len(cells) > _MAX_COLUMNS:
            size = f"{_MAX_ROWS:,} rows of {_MAX_COLUMNS:,} columns"
            raise KnowgraftError(f"{path}: a sheet holds at most {size}. {_ADVICE}")
        for column, cell in enumerate(cells):
            if isinstance(cell, str) and len(cell) > _MAX_CHARACTERS:
                raise KnowgraftError(
                    f"{path}, row {row + 1:,}: a cell holds at most {_MAX_CHARACTERS:,} "
                    f"characters, and this one has {len(cell):,}. {_ADVICE}"
                )
            _write_cell(sheet, row, column, cell, text_format if row else heading)
            length = len(cell) + 2 if isinstance(cell, str) else 0
            widths[column] = max(widths.get(column, _MIN_WIDTH), length)
    for column, width in widths.items():
        sheet.set_column(column, column, min(width, _MAX_WIDTH))


def _write_cell(sheet: Any, row: int, column: int, cell: Any, text_format: Any) -> None:
    if isinstance(cell, DropDown):
        offer = {"validate": "list", "source": _listable(cell.choices), "show_error": False}
        sheet.data_validation(row, column, row, column, offer)
        sheet.write_blank(row, column, None, text_format)
    if cell is None or cell == "":
        return
    if isinstance(cell, bool):
        sheet.write_boolean(row, column, cell)
    elif _is_exact_number(cell):
        sheet.write_number(row, column, cell)
    elif (text := str(cell).encode(errors="replace").decode()).startswith("<r>"):
        # XlsxWriter would take this for its own markup of a rich text, and copy it unescaped.
        sheet.write_rich_string(row, column, text[0], text[1], text[2:], text_format)
    else:
        sheet.write_string(row, column, text, text_format)


def _listable(choices: Sequence[str]) -> list[str]:
    """Keep the choices that fit in a drop-down, whose list is one short, quoted text."""
    kept: list[str] = []
    for choice in choices:
        is_plain = choice.isprintable() and escape_formula(choice) == choice
        fits = len(",".join([*kept, choice])) <= _MAX_CHOICE_CHARACTERS
        if is_plain and fits and "," not in choice and '"' not in choice:
            kept.append(choice)
    return kept


def _is_exact_number(cell: Any) -> bool:
    if isinstance(cell, int):
        return abs(cell) < _EXACT_WHOLE_NUMBERS
    return isinstance(cell, float) and math.isfinite(cell)
