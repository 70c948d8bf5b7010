"""Tests of what a column holds. Each looks only at the table's first rows."""

import re

from knowgraft._support.files.cells import as_number, as_text
from knowgraft._support.files.table import Table


def sample_texts(table: Table, column: int) -> list[str]:
    """Return the column's first values as texts, without the empty ones."""
    return [as_text(cell) for cell in table.values(column)]


def holds_codes(table: Table, column: int) -> bool:
    """Return whether most values are codes such as K10, which nobody writes as a name."""
    values = sample_texts(table, column)
    codes = [value for value in values if " " not in value and re.search(r"[\d:/]", value)]
    return len(codes) > 0.8 * len(values)


def holds_serial_numbers(table: Table, column: int) -> bool:
    """Return whether all values are short whole numbers, such as a database gives to its rows."""
    values = sample_texts(table, column)
    return bool(values) and all(value.isdecimal() and len(value) < 8 for value in values)


def holds_numbers(table: Table, column: int) -> bool:
    return None not in map(as_number, table.values(column))


def holds_fractions(table: Table, column: int) -> bool:
    numbers = [as_number(cell) for cell in table.values(column)]
    return None not in numbers and any(number % 1 for number in numbers if number)
