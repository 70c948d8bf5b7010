"""Trees in JSON: records that hold their children, or names that map to the names below them."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from knowgraft._support.files import limits
from knowgraft._support.files.cells import as_key
from knowgraft._support.files.table import Table, plain_name
from knowgraft.graph.formats import headings, term_columns, trees

_GROUPS = """
    items nodes categories classes groups divisions sections chapters blocks families concepts terms
    topics types entries codes
""".split()
_LEAVES = ("items", "terms", "entries")
_LANGUAGE_TAG = re.compile(r"(?!id)[a-z]{2}([-_][A-Za-z]{2,4})?")
_NOT_BELOW = frozenset("related see similar same equivalent replaces replaced ancestors".split())
_NAME_KEYS = (*term_columns.NAMES, "title", "text", "term")

Record = Mapping[str, Any]
_Path = Sequence[trees.Step]


def records_in(content: Any, depth: int = 0) -> list[Record]:
    """Return the records that a wrapper such as {"version": 2, "categories": [...]} holds."""
    if not isinstance(content, dict) or depth > 2:
        return []
    lists = [value for value in content.values() if _are_records(value)]
    if _name(content) and ("version" not in content or "children" in content or not lists):
        return [content] if lists or any(_children(content)) else []
    if lists or (any(map(_name, content.values())) and len(content) > 1):
        return [record for records in lists for record in records]
    return [record for value in content.values() for record in records_in(value, depth + 1)]


def of_records(records: Sequence[Record], name: str, unit: str = "record") -> Table | None:
    """Return the tree, or None if no record holds another."""
    if not holds_children(records):
        return None
    branches = (
        trees.Branch(number, steps, fields)
        for number, record in enumerate(_without_shared(records), 1)
        for steps, fields in _walk(record, (), name, is_root=len(records) == 1)
    )
    return trees.term_table(name, unit, branches)


def holds_children(records: Sequence[Any]) -> bool:
    """Return whether any record holds another, and does not merely list the ids of others."""
    named = _without_shared([record for record in records if _name(record)])
    below = [
        child
        for record in named
        for _, children in _children(record, is_root=len(records) == 1)
        for child in children
    ]
    known = {text for record in named for text in (_id(record), _name(record))} if below else set()
    return any(isinstance(child, dict) or as_key(child) not in known for child in below)


def _without_shared(records: Sequence[Record]) -> list[Record]:
    """Flatten the lists whose items recur, as products' categories do. They hold no children."""
    items: dict[str, list[str]] = defaultdict(list)
    for record in records:
        for key, children in _children(record):
            if headings.role(key) != "child" and not headings.is_subdivision(key):
                items[key] += map(repr, children)
    shared = {key for key, found in items.items() if len(set(found)) < 0.8 * len(found)}
    # As a tuple, a list is not searched for children again.
    return [
        {
            key: tuple(_flat(v)) if key in shared and isinstance(v, list) else v
            for key, v in record.items()
        }
        for record in records
    ]


def flattened(table: Table) -> Table:
    """Replace objects with their ids or names, and a text by language with a column for each."""
    columns: dict[str, int | Callable[[Sequence[Any]], Any]] = {}
    for column, heading in enumerate(table.columns):
        cells = [cell for cell in table.values(column) if isinstance(cell, dict | list)]
        tags = dict.fromkeys(key for cell in cells if isinstance(cell, dict) for key in cell)
        if tags and all(_LANGUAGE_TAG.fullmatch(str(tag)) for tag in tags):
            columns |= {f"{heading}_{tag}": partial(_in_language, column, tag) for tag in tags}
        elif tags or any(isinstance(item, dict) for cell in cells for item in cell):
            columns[heading] = partial(_flat_cell, column, headings.role(heading) == "parent")
        else:
            columns[heading] = column
    is_changed = any(map(callable, columns.values()))
    return replace(table.view(columns), named=table.named) if is_changed else table


def _in_language(column: int, tag: str, cells: Sequence[Any]) -> Any:
    return cells[column].get(tag) if isinstance(cells[column], dict) else cells[column]


def _flat_cell(column: int, by_id: bool, cells: Sequence[Any]) -> Any:
    return _flat(cells[column], by_id)


def of_names(content: Any, name: str) -> Table | None:
    """Return the tree of an object such as {"Hardware": {"Printers": ["Paper jam"]}}."""
    values = list(content.values()) if isinstance(content, dict) else []
    if not any(isinstance(value, dict) and value for value in values) or not _is_outline(content):
        return None

    def walk(node: Any, above: _Path) -> Iterator[trees.Branch]:
        limits.NESTING.check(len(above), name)
        for item in node if isinstance(node, list) else [node]:
            for key, below in item.items() if isinstance(item, dict) else [(item, None)]:
                if as_key(key):
                    steps = [*above, trees.Step(as_key(key))]
                    yield trees.Branch(1, steps)
                    yield from walk(below, steps)

    return trees.term_table(name, "record", walk(content, ()))


def _is_outline(content: Record) -> bool:
    """Return whether all keys are names, and not the fields of records."""
    pending: list[Any] = [content]
    while pending:
        node = pending.pop()
        if isinstance(node, dict):
            are_fields = all(map(term_columns.is_heading, node)) or "name" in node or "id" in node
            if (node and are_fields) or any(map(str.isdigit, node)):
                return False
            if not all(isinstance(value, dict | list | None) for value in node.values()):
                return False
            pending += node.values()
        elif isinstance(node, list):
            if not all(isinstance(item, dict | str) for item in node):
                return False
            pending += node
    return True


def _walk(
    record: Record, above: _Path, where: str, is_root: bool = False
) -> Iterator[tuple[_Path, Record]]:
    limits.NESTING.check(len(above), where)
    step = trees.Step(_name(record), _id(record))
    steps = [*above, step] if any(step) else above
    children = dict(_children(record, is_root))
    if any(step):
        used = (_name_key(record), _id_key(record), *children)
        fields = {key: _flat(value) for key, value in record.items() if key not in used}
        yield steps, fields | _translations(record)
    for child in (child for found in children.values() for child in found):
        if isinstance(child, dict):
            yield from _walk(child, steps, where)
        elif as_key(child):
            yield [*steps, trees.Step(as_key(child))], {}


def _children(record: Record, is_root: bool = False) -> Iterator[tuple[str, list[Any]]]:
    """Yield each field that holds the record's children, with them."""
    for key, value in record.items():
        if not value or not isinstance(value, list | dict):
            continue
        role = headings.role(key)
        is_below = role == "child" or headings.is_subdivision(key)
        if is_below and isinstance(value, dict):  # children by their ids, or an only child
            keyed = ({"id": id} | child for id, child in value.items() if isinstance(child, dict))
            yield key, [value] if _name(value) else list(keyed)
        elif is_below or (key in _LEAVES and isinstance(value, list)):
            yield key, list(value)
        elif _are_records(value) and role not in ("parent", "synonym") and key != "pattern":
            is_alike = _name_key(value[0]) == _name_key(record) and (
                _id_key(value[0]) == _id_key(record)
            )
            is_group = plain_name(key) in _GROUPS or is_root or is_alike or len(record) == 2
            if is_group and _NOT_BELOW.isdisjoint(headings.words(key)):
                yield key, list(value)


def _are_records(value: Any) -> bool:
    return isinstance(value, list) and bool(value) and all(map(_name, value))


def _key(record: Record, usual: Sequence[str], role: headings.Role) -> str | None:
    keys = {
        plain_name(str(key)): key for key, v in record.items() if not isinstance(v, list | tuple)
    }
    fitting = (key for key in keys.values() if headings.role(str(key)) == role)
    return next((keys[name] for name in usual if name in keys), next(fitting, None))


def _id_key(record: Record) -> str | None:
    return _key(record, term_columns.IDS, "id")


def _name_key(record: Record) -> str | None:
    described = _key(record, (), "definition") if _id_key(record) else None
    # In {"sector": "Tools", "trades": [...]}, any key names the record.
    texts = [key for key, value in record.items() if not isinstance(value, list | tuple)]
    only = texts[0] if len(texts) == 1 and texts[0] not in (_id_key(record), "type") else None
    return _key(record, _NAME_KEYS, "name") or described or only


def _id(record: Record) -> str:
    value = record.get(_id_key(record) or "")
    return "" if isinstance(value, dict) else as_key(value)


def _name(record: Any) -> str:
    value = record.get(_name_key(record) or "") if isinstance(record, dict) else None
    if isinstance(value, dict):  # a name for each language
        value = value.get("en") or next(iter(value.values()), None)
    return as_key(value) if isinstance(value, str) else ""


def _translations(record: Record) -> dict[str, Any]:
    names = record.get(_name_key(record) or "")
    return {f"name_{tag}": name for tag, name in names.items()} if isinstance(names, dict) else {}


def _flat(value: Any, by_id: bool = False) -> Any:
    """Replace the objects in a field with their names, or with their ids."""

    def flat(item: Any) -> Any:
        if not isinstance(item, dict):
            return item
        text = as_key(item.get("value") or item.get("val"))
        return (by_id and _id(item)) or _name(item) or text or _id(item)

    return [*map(flat, value)] if isinstance(value, list) else flat(value)
