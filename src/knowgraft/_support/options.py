"""Option groups: dataclasses that define each option once for Python, the CLI and recipes."""

import dataclasses
import functools
import types
import typing
from collections.abc import Callable, Mapping
from typing import Any, Literal, TypeVar

from knowgraft._support.errors import KnowgraftError, listing, unknown

T = TypeVar("T")
_type_hints: Callable[[Any], dict[str, Any]] = functools.cache(typing.get_type_hints)


def option(default: Any, help: str, *, flag: str = "", low: Any = None, high: Any = None) -> Any:
    """Return a dataclass field with help text and inclusive bounds.

    `flag` is the command line's flag, if that is not the field's name.
    """
    metadata = {"help": help, "flag": flag, "low": low, "high": high}
    return dataclasses.field(default=default, metadata=metadata)


def names(group: Any) -> list[str]:
    return [field.name for field in dataclasses.fields(group)]


def build(group: type[T], values: Mapping[str, Any], where: str = "") -> T:
    """Make an option group from loosely typed values, checking names, types and bounds."""
    fields = {field.name: field for field in dataclasses.fields(typing.cast(Any, group))}
    hints = _type_hints(group)
    checked = {}
    for name, value in values.items():
        if name not in fields:
            raise unknown("option", name, fields, where)
        try:
            checked[name] = _check_bounds(_convert(value, hints[name]), fields[name].metadata)
        except ValueError as expected:
            place = f"{where}: " if where else ""
            raise KnowgraftError(f"{place}{name} must be {expected}, not {value!r}.") from None
    return group(**checked)


def split(values: Mapping[str, Any], *groups: type) -> list[Any]:
    """Divide keyword arguments among option groups, and build each group."""
    by_group = list(map(names, groups))
    known = [name for own in by_group for name in own]
    for name in values:
        if name not in known:
            raise unknown("option", name, known)
    return [
        build(group, {name: value for name, value in values.items() if name in own})
        for group, own in zip(groups, by_group, strict=True)
    ]


def _convert(value: Any, hint: Any) -> Any:
    """Return the value as the hinted type, or raise a ValueError that names what was expected.

    pydantic would take as many lines to give these messages, and is slow to import.
    """
    if getattr(value, "shape", None) == () and hasattr(value, "item"):  # a numpy scalar
        value = value.item()
    origin, members = typing.get_origin(hint), typing.get_args(hint)
    if origin in (types.UnionType, typing.Union):
        if isinstance(value, list) and len(value) == 1 and {str, tuple[str, ...]} <= {*members}:
            (value,) = value  # a flag that can repeat, given once, is the same as a string
        if type(value) in members:
            return value
        return _convert(value, members[0])
    if origin is tuple:
        items = value if isinstance(value, list | tuple) else [value]
        return tuple(_convert(item, members[0]) for item in items)
    if origin is Literal:
        if value not in members:
            raise ValueError(f"one of {listing(members)}")
        return value
    if dataclasses.is_dataclass(hint) and isinstance(value, Mapping):
        return build(typing.cast(type, hint), value)
    if hint is str and hasattr(value, "__fspath__"):
        return str(value)
    if hint is float and type(value) is int:
        return float(value)
    if not isinstance(value, origin or hint) or (hint is int and isinstance(value, bool)):
        words = {int: "a whole number", float: "a number", bool: "true or false", str: "text"}
        raise ValueError(words.get(hint, "a table"))
    return value


def _check_bounds(value: Any, metadata: Mapping[str, Any]) -> Any:
    low, high = metadata.get("low"), metadata.get("high")
    if value is not None and low is not None and not value >= low:
        raise ValueError(f"at least {low}")
    if value is not None and high is not None and not value <= high:
        raise ValueError(f"at most {high}")
    return value
