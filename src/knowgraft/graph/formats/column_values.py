"""Tests of what a column holds. Most look only at the table's first rows."""

import re
from collections.abc import Sequence

from knowgraft._support.files.cells import as_list, as_number, as_text
from knowgraft._support.files.table import Table

NULL_IDS = ("0", "-1", "-", "null", "none", "nan", "n/a")
_CODE = re.compile(r"(?=.*\d)[\w.:/*+†!#<>-]{1,99}|[A-Z]|[IVX]{2,5}")
_LETTERS = re.compile(r"[^\W\d_]{2}|[\u3040-\ud7ff]")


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


def is_code(text: str) -> bool:
    """Recognise one code: a word with a digit, or a section's letter or Roman numeral."""
    return _CODE.fullmatch(text) is not None


def is_letter_code(text: str) -> bool:
    """Recognise a word that may be the code of a country, a currency or a language."""
    return re.fullmatch("[A-Z]{2,4}|[a-z]{2,3}", text) is not None


def are_letter_codes(words: Sequence[str]) -> bool:
    """Recognise a column of such codes: they all differ, and have one length and one case."""
    shapes = {(len(word), word.isupper()) for word in words}
    return len(shapes) == 1 and len(set(words)) == len(words) and all(map(is_letter_code, words))


def holds_words(table: Table, column: int) -> bool:
    """Return whether most values could be names, and are no codes, dates, flags or addresses."""
    values = sample_texts(table, column)
    are_words = (
        _LETTERS.search(value) and not is_code(value) and not re.search(r"://|\w@\w|^[\[{]", value)
        for value in values
    )
    return sum(map(bool, are_words)) > 0.6 * len(values)


def distinct_share(table: Table, column: int) -> float:
    """Return the number of different values, as a share of the number of rows."""
    return len(set(sample_texts(table, column))) / max(len(table.sample), 1)


def counts_rows(table: Table, column: int) -> bool:
    """Return whether the column only numbers the rows, from 0 or 1."""
    values = [value.removesuffix(".0").lstrip("0") or "0" for value in sample_texts(table, column)]
    return any(values == [*map(str, range(first, first + len(values)))] for first in (0, 1))


def share_in(table: Table, column: int, *keys: int) -> float:
    """Return the share of a column's values that another row has in one of the columns `keys`.

    This reads the whole table, because a row may refer to one that is far below it.
    """
    cited = [
        item.casefold().removesuffix(".0")
        for cells in table.sample
        for item in re.split(r"\s*[|;]\s*", "|".join(as_list(cells[column])))
        if item and item.lower() not in NULL_IDS and item != as_text(cells[keys[0]])
    ]
    missing = set(cited)
    for batch in table.batches():
        for key in keys:
            missing.difference_update(
                cell.casefold().removesuffix(".0") for cell in batch.keys(key)
            )
        if not missing:
            break
    return sum(item not in missing for item in cited) / max(len(cited), 1)
