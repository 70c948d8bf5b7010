"""Read what a file says that the text asserts of a span, such as that it is negated."""

from collections.abc import Iterable, Mapping
from functools import lru_cache
from typing import Any

from knowgraft._support.errors import KnowgraftError
from knowgraft._support.files.cells import as_text
from knowgraft._support.files.table import plain_name

STATUSES = ("negated", "uncertain", "hypothetical", "historical", "other_person")
_NAMES = {plain_name(status): status for status in STATUSES} | {
    "negation": "negated",
    "uncertainty": "uncertain",
    "speculation": "uncertain",
    "speculated": "uncertain",
}
_YES = "true yes y t 1 1.0 x ✓ ✔ ☑ sí si oui ja sim verdadero vrai wahr vero waar verdadeiro"
_NO = "false no n f 0 0.0 - ☐ non nein nee não falso faux falsch onwaar"
_BOOLEANS = dict.fromkeys(_YES.split(), True) | dict.fromkeys(["", *_NO.split()], False)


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
            value = _BOOLEANS.get(as_text(cell).casefold())
            if value is None:
                raise KnowgraftError(f"{where}: expected yes or no for {name}, but found {cell!r}.")
            statuses[str(status)] = value
    return statuses


def used_statuses(items: Iterable[Mapping[str, Any]]) -> list[str]:
    """Return the statuses for which any of the items has a value."""
    names = {name for item in items for name, cell in item.items() if as_text(cell)}
    found = {status_named(str(name)) for name in names}
    return [status for status in STATUSES if status in found]
