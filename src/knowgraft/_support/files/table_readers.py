"""Opening any table: delimited text, JSON, Parquet, a workbook or an object in memory."""

import itertools
import math
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any

import pyarrow as pa

from knowgraft._support.errors import KnowgraftError
from knowgraft._support.files import limits
from knowgraft._support.files.delimited import delimited_grid
from knowgraft._support.files.grid import HeaderTest, from_grid
from knowgraft._support.files.json_files import is_json, json_values
from knowgraft._support.files.parquet import class_names, parquet_table
from knowgraft._support.files.source import Source
from knowgraft._support.files.table import (
    SAMPLE_ROWS,
    NumberedCells,
    Table,
    TableOptions,
    plain_name,
)
from knowgraft._support.files.workbooks import workbook_table


def open_table(source: Source, options: TableOptions, is_header: HeaderTest) -> Table:
    test: HeaderTest = is_header if options.header is None else lambda *_: bool(options.header)
    if source.magic.startswith(b"PAR1"):
        return parquet_table(source)
    if source.magic.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        return workbook_table(source, options.sheet, test)
    if is_json(source):
        return _json_table(source)
    return from_grid(str(source), delimited_grid(source, options.separator, is_header), test)


def memory_table(data: Any, name: str) -> Table:
    """Read a list of dicts or tuples, a dict of columns, a pandas or Arrow table, or a Dataset."""
    if hasattr(data, "features") and hasattr(data, "with_format"):
        dataset = data.with_format(None)
        table = _from_records(name, lambda: enumerate(dataset, 1), "row")
        for column, feature in (data.features or {}).items():
            if classes := getattr(getattr(feature, "feature", feature), "names", None):
                table.classes[column] = list(classes)
        return table
    if isinstance(data, pa.Table | pa.RecordBatch):
        table = memory_table(data.to_pylist(), name)
        table.classes = class_names(data.schema)
        return table
    if hasattr(data, "notna") and hasattr(data, "columns"):
        records = data.astype(object).where(data.notna(), None).to_dict("records")
    elif isinstance(data, Mapping):
        records = _transpose(data) or [dict(data)]
    elif isinstance(data, Iterable):
        records = list(data)
    else:
        raise KnowgraftError(f"Expected a path or a table as {name}, not {type(data).__name__}.")
    return _from_records(name, lambda: enumerate(records, 1), "row")


def _transpose(columns: Mapping[str, Any]) -> list[Mapping[str, Any]] | None:
    """Return the records of a dict of equally long columns (lists, or keyed by row), or None."""
    lists = [list(c.values()) if isinstance(c, Mapping) else c for c in columns.values()]
    if not all(isinstance(c, list | tuple) for c in lists) or len(set(map(len, lists))) != 1:
        return None
    return [dict(zip(columns, cells, strict=True)) for cells in zip(*lists, strict=True)]


def _json_table(source: Source) -> Table:
    first = list(itertools.islice(json_values(source), 2))
    if len(first) != 1:
        return _from_records(str(source), lambda: json_values(source), "line")
    records = _records_in(value) if isinstance(value := first[0][1], dict) else value
    if not isinstance(records, list):
        raise KnowgraftError(f"{source}: expected a list of records.")
    return _from_records(str(source), lambda: enumerate(records, 1), "record")


def _records_in(content: Mapping[str, Any]) -> list[Any]:
    """Find the records in a JSON object.

    They may be under a usual key or the only key, keyed by id, or stored as columns. Otherwise the
    object itself is the one record.
    """
    keys = ["data", "rows", "records", "items", "examples", *(content if len(content) == 1 else ())]
    inner = next(filter(None, map(content.get, keys)), None)
    if isinstance(inner, list) and isinstance(inner[0], dict):
        return inner
    listed = inner or content.get("annotations")
    if isinstance(listed, list) and any(map(_is_text_with_object, listed[:SAMPLE_ROWS])):
        return [*filter(None, listed)]  # a text that was skipped is null
    if content and all(isinstance(value, dict) for value in content.values()):
        by_row = all(key.isdigit() for value in content.values() for key in value)
        return (by_row and _transpose(content)) or [{"id": id, **v} for id, v in content.items()]
    return ("tokens" not in content and _transpose(content)) or [content]


def _is_text_with_object(item: Any) -> bool:
    return isinstance(item, list) and [*map(type, item)] == [str, dict]


def _from_records(name: str, records: Callable[[], Iterable[tuple[int, Any]]], unit: str) -> Table:
    def fields() -> Iterator[tuple[int, Mapping[str, Any]]]:
        for number, record in records():
            if record is None or (isinstance(record, float) and math.isnan(record)):
                record = {}
            elif isinstance(record, str):
                record = {"1": record}
            elif isinstance(record, list | tuple):
                record = {str(index): cell for index, cell in enumerate(record, 1)}
            elif not isinstance(record, Mapping):
                raise KnowgraftError(f"{name}, {unit} {number}: expected an object with fields.")
            yield number, record

    keys: dict[Any, int] = {}
    shapes, rows, filled = set(), 0, 0
    for _, record in fields():  # any record may bring a new field
        shape = frozenset(record)
        if shape not in shapes:
            shapes.add(shape)
            for key in record:
                keys.setdefault(key, len(keys))
        rows, filled = rows + 1, filled + len(record)
    if not keys and any(not isinstance(record, Mapping) for _, record in records()):
        keys = {"1": 0} if unit == "row" else {}  # missing texts, and not empty objects
    if not keys:
        raise KnowgraftError(f"{name}: there are no records.")
    columns, indices = _columns(keys, shapes)
    limits.check_sparseness(rows * len(columns), filled, name)

    def read() -> Iterator[NumberedCells]:
        for number, record in fields():
            cells = [None] * len(columns)
            for key, value in record.items():
                cells[indices[key]] = value.tolist() if hasattr(value, "tolist") else value
            yield number, cells

    return Table(name, columns, read, unit, named=not all(map(str.isdigit, columns)))


def _columns(
    keys: Mapping[Any, int], shapes: Iterable[frozenset[Any]]
) -> tuple[list[str], dict[Any, int]]:
    """Return the columns' names, and each key's column.

    `keys` gives each key's order of appearance, and `shapes` the sets of keys that records have.
    "Label" in one record is "label" in the others. But C and C++, which share a record, stay apart.
    """
    clashing = set()
    for shape in shapes:
        seen = set()
        for key in sorted(shape, key=keys.__getitem__):
            if plain_name(str(key)) in seen:
                clashing.add(key)
            seen.add(plain_name(str(key)))
    names: list[str] = []
    by_spelling: dict[object, int] = {}
    indices = {}
    for key in keys:
        spelling = (key,) if key in clashing else plain_name(str(key))
        indices[key] = by_spelling.setdefault(spelling, len(names))
        if indices[key] == len(names):
            names.append(str(key).strip())
    return names, indices
