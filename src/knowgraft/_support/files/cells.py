"""Reading a table's cell as a text, a name, a list or a number."""

import ast
import csv
import itertools
import json
import math
import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from typing import Any

from knowgraft._support.thread_state import parsing_python
from knowgraft._support.unicode import normalized

_SQL_ITEM = r"""(?:"(?:[^"\\\r\n]|\\.){0,999}"|[^\s{}"',\\]{1,999})"""
_SQL_ARRAY = re.compile(rf"\{{(?:{_SQL_ITEM}(?:, ?{_SQL_ITEM})*)?\}}")
"""An array as PostgreSQL exports it, such as {elm,"red oak"}."""
# A formula that already starts with apostrophes gets one more, so that removing one restores it.
_FORMULA = re.compile(r"'*[=+\-@\t\r]")


class StrippedCell(str):
    """A stripped cell that remembers its `whole` text, from whose start offsets into it count."""

    whole: str

    def __new__(cls, whole: str) -> "StrippedCell":
        cell = super().__new__(cls, whole.strip())
        cell.whole = whole
        return cell


def trimmed(cells: list[str]) -> list[str]:
    """Return the cells without the spaces around them."""
    if [*map(str.strip, cells)] == cells:
        return cells
    return [StrippedCell(cell) if cell[:1].isspace() else cell.strip() for cell in cells]


def is_empty(cell: Any) -> bool:
    if isinstance(cell, str):
        return not cell.strip()
    return cell is None or (isinstance(cell, float) and math.isnan(cell))


def as_text(cell: Any) -> str:
    """Return the text that a person would see in the cell."""
    if isinstance(cell, str):
        return cell.strip()
    if is_empty(cell):
        return ""
    if isinstance(cell, bool):
        return str(cell).lower()
    if isinstance(cell, float) and cell.is_integer():
        return str(int(cell))
    return str(cell)


def as_key(cell: Any) -> str:
    """Return the cell as a name or id, with accents composed and no-break spaces made plain."""
    text = as_text(cell)
    return text if text.isascii() else normalized("NFC", text).replace("\u00a0", " ")


def as_keys(cells: Sequence[Any]) -> list[str]:
    """Apply `as_key` to many cells, with a fast path for ASCII."""
    with suppress(TypeError):  # a cell that is not text
        if "".join(cells).isascii():
            return [*map(str.strip, cells)]
    return [*map(as_key, cells)]


def as_structure(cell: Any) -> Any:
    """Parse a cell that holds a list or a dict as JSON or as Python prints it. Keep any other."""
    if not isinstance(cell, str) or not re.fullmatch(r"(?s)\s*[\[{].*[\]}]\s*", cell):
        return cell
    for parse in (json.loads, _python_literal):
        with suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
            return parse(cell.strip())
    return cell


def _python_literal(text: str) -> Any:
    with parsing_python():
        return ast.literal_eval(text)


def as_list(cell: Any, separator: str = "|") -> list[str]:
    """Return the items of a cell that holds a list, or of its text split at `separator`."""
    return [text for item in _parts(cell, separator) if (text := as_key(item))]


def as_lists(cells: Iterable[Any], separator: str) -> tuple[list[int], list[str]]:
    """Apply `as_list` to many cells. Return the index of each item's cell, and all the items."""
    lists = [_parts(cell, separator) for cell in cells]
    rows = [row for row, parts in enumerate(lists) for _ in parts]
    items = as_keys([*itertools.chain(*lists)])
    return [*itertools.compress(rows, items)], [*filter(None, items)]


def _parts(cell: Any, separator: str) -> Sequence[Any]:
    if isinstance(cell, str) and "[" not in cell and "{" not in cell:
        return cell.strip().split(separator)
    if isinstance(cell, str) and _SQL_ARRAY.fullmatch(cell.strip()):
        return next(csv.reader([cell.strip()[1:-1]], escapechar="\\", skipinitialspace=True), [])
    cell = as_structure(cell)
    return cell if isinstance(cell, list | tuple) else as_text(cell).split(separator)


def list_separator(cells: Iterable[Any], choices: str = "|;") -> str:
    """Return the first of `choices` that occurs in the cells, or else "|"."""
    texts = [cell for cell in cells if isinstance(cell, str)]
    return next((mark for mark in choices if any(mark in text for text in texts)), "|")


def as_number(cell: Any) -> float | None:
    """Return the cell's finite number, written with a decimal point or comma, or else None."""
    text = normalized("NFKC", as_text(cell)).replace("−", "-")
    if not re.fullmatch(r"[+-]?(\d+(?:[.,]\d*)?|[.,]\d+)([eE][+-]?\d+)?", text):
        return None
    number = float(text.replace(",", "."))
    return number if math.isfinite(number) else None


def escape_formula(cell: Any) -> Any:
    """Put an apostrophe before text such as "=1+1", so that a spreadsheet does not run it."""
    is_formula = isinstance(cell, str) and _FORMULA.match(cell) and as_number(cell) is None
    return f"'{cell}" if is_formula else cell


def unescape_formula(cell: Any) -> Any:
    """Remove the apostrophe that `escape_formula` added."""
    is_guarded = type(cell) is str and cell[:1] == "'" and escape_formula(cell[1:]) == cell
    return cell[1:] if is_guarded else cell
