"""Read what a file says that the text asserts of a span, such as that it is negated."""

from collections.abc import Iterable, Mapping
from functools import lru_cache
from typing import Any, TypedDict

from knowgraft._support.errors import KnowgraftError
from knowgraft._support.files.cells import as_text
from knowgraft._support.files.table import plain_name
from knowgraft.data.records import Record
from knowgraft.text.assertions import STATUSES, Cue

_NAMES = {plain_name(status): status for status in STATUSES} | {
    "negation": "negated",
    "uncertainty": "uncertain",
    "speculation": "uncertain",
    "speculated": "uncertain",
}
_YES = "true yes y t 1 1.0 x ✓ ✔ ☑ sí si oui ja sim verdadero vrai wahr vero waar verdadeiro"
_NO = "false no n f affirmed 0 0.0 - ☐ non nein nee não falso faux falsch onwaar"
_BOOLEANS = dict.fromkeys(_YES.split(), True) | dict.fromkeys(["", *_NO.split()], False)


class MaybeAssertion(TypedDict, total=False):
    """The fields that a mention has if assertions are on. Statuses are None without cues."""

    negated: bool | None
    uncertain: bool | None
    hypothetical: bool | None
    historical: bool | None
    other_person: bool | None
    cues: list[Cue]


@lru_cache(1024)
def status_named(name: str) -> str | None:
    """Return the status that a key, a column or an attribute stands for, if any."""
    name = plain_name(name)
    return _NAMES.get(name) or _NAMES.get(name.removeprefix("is"))


def statuses_in(item: Mapping[str, Any], used: Iterable[str], where: str) -> dict[str, bool]:
    """Return a span's statuses, from its keys or cells.

    People mark only what holds. So each status in `used`, those that the file gives to any span,
    is false unless the span has it.
    """
    statuses = dict.fromkeys(used, False)
    for name, cell in item.items():
        if (status := status_named(str(name))) in statuses:
            if (value := _as_boolean(cell, status)) is None:
                raise KnowgraftError(f"{where}: expected yes or no for {name}, but found {cell!r}.")
            statuses[str(status)] = value
    return statuses


def _as_boolean(cell: Any, status: str | None) -> bool | None:
    """Read yes or no. A status's own name, as in brat's `Negation T1 Negated`, means yes."""
    word = as_text(cell).casefold()
    return status_named(word) == status or _BOOLEANS.get(word)


def true_statuses(item: Mapping[str, Any]) -> list[str]:
    """Return the names of the statuses that hold for a mention."""
    return [status for status in STATUSES if item.get(status)]


def status_cells(record: Record) -> dict[str, Any]:
    """Return the cells of a row that are in the columns of statuses."""
    columns = enumerate(record.table.columns)
    return {name: record.cells[column] for column, name in columns if status_named(name)}


def used_statuses(items: Iterable[Mapping[str, Any]]) -> list[str]:
    """Return the statuses for which any of the items has a value."""
    names = {name for item in items for name, cell in item.items() if as_text(cell)}
    found = {status_named(str(name)) for name in names}
    return [status for status in STATUSES if status in found]


def yes_no_statuses(items: Iterable[Mapping[str, Any]]) -> list[str]:
    """Return the statuses that are used, except those with other values, such as High and Low."""
    values = {(status_named(name), as_text(cell)) for item in items for name, cell in item.items()}
    used = {status for status, _ in values}
    graded = {status for status, value in values if _as_boolean(value, status) is None}
    return [status for status in STATUSES if status in used - graded]
