"""Write records as JSON or as a table, in the format that the file's suffix names."""

import csv
import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TextIO

import pyarrow as pa

from knowgraft._support.batching import batched, peek
from knowgraft._support.errors import KnowgraftError, require
from knowgraft._support.files.atomic import new_file
from knowgraft._support.files.cells import as_structure, escape_formula
from knowgraft.data.writing.workbook import write_workbook

_SUFFIXES = (".jsonl", ".json", ".csv", ".tsv", ".parquet", ".xlsx")
_SEPARATORS = {".csv": ",", ".tsv": "\t"}
_ROW_GROUP_SIZE = 4096


def check_suffix(path: Path) -> str:
    suffix = path.suffix.lower()
    if suffix not in _SUFFIXES:
        raise KnowgraftError(f"{path}: expected a name that ends in {', '.join(_SUFFIXES)}.")
    if suffix == ".xlsx":
        require("xlsxwriter", "spreadsheets")
    return suffix


@contextmanager
def new_text_file(path: Path, force: bool, errors: str = "backslashreplace") -> Iterator[TextIO]:
    """Open a new UTF-8 file atomically, with line ends written as given.

    `errors` handles lone surrogates, which JSON allows and UTF-8 does not.
    """
    with (
        new_file(path, force) as draft,
        draft.open("w", encoding="utf-8", errors=errors, newline="") as stream,
    ):
        yield stream


def write_records(
    records: Iterable[Mapping[str, Any]],
    path: Path,
    force: bool = False,
    schema: pa.Schema | None = None,
) -> None:
    """Write records as they come. `schema` gives Parquet its types, and an empty table a header."""
    suffix, columns = check_suffix(path), schema.names if schema else ()
    if suffix == ".parquet":
        with new_file(path, force) as draft:
            _write_parquet(records, draft, schema or pa.schema([]))
    elif suffix == ".xlsx":
        with new_file(path, force) as draft:
            write_workbook(_grid(records, columns), draft, path)
    else:
        with new_text_file(path, force) as stream:
            if suffix in _SEPARATORS:
                write_rows(records, stream, _SEPARATORS[suffix], columns)
            else:
                stream.writelines(json_pieces(records, as_array=suffix == ".json"))


def json_pieces(records: Iterable[Any], as_array: bool, ascii: bool = False) -> Iterator[str]:
    """Yield the records as JSON Lines, or as the parts of one JSON array."""
    lines = (_as_json(record, ascii) for record in records)
    if not as_array:
        yield from (line + "\n" for line in lines)
        return
    # The bracket waits for the first record, so that an early error leaves no output.
    yield "[" + next(lines, "")
    yield from (",\n" + line for line in lines)
    yield "]\n"


def _as_json(value: Any, ascii: bool = False) -> str:
    """Serialise a value. JSON has no NaN or infinity, so they become null at any depth."""
    try:
        return json.dumps(value, ensure_ascii=ascii, default=str, allow_nan=False)
    except ValueError:
        finite = json.loads(json.dumps(value, default=str), parse_constant=lambda _: None)
        return json.dumps(finite, ensure_ascii=ascii)


def write_rows(
    records: Iterable[Mapping[str, Any]],
    stream: Any,
    separator: str = ",",
    columns: Sequence[str] = (),
) -> None:
    """Write delimited text. The first record names the columns, or `columns` if there is none."""
    writer = csv.writer(stream, delimiter=separator, lineterminator="\n")
    # Before Python 3.13, a lone carriage return is left unquoted, and so ends its row.
    quoting = csv.writer(stream, delimiter=separator, lineterminator="\n", quoting=csv.QUOTE_ALL)
    for row in _grid(records, columns):
        cells = [*map(escape_formula, row)]
        has_return = any(isinstance(cell, str) and "\r" in cell for cell in cells)
        (quoting if has_return else writer).writerow(cells)


def _grid(records: Iterable[Mapping[str, Any]], columns: Sequence[str]) -> Iterator[Sequence[Any]]:
    """Yield a header, and then each record's cells."""
    first, records = peek(records)
    if header := list(columns if first is None else first):
        yield header
    for record in records:
        yield [_as_cell(value) for value in record.values()]


def _as_cell(value: Any) -> Any:
    if isinstance(value, list) and all(isinstance(item, str) for item in value):
        joined = "|".join(value)
        if not any("|" in item for item in value) and as_structure(joined) == joined:
            return joined  # it reads back as the same list
    return _as_json(value) if isinstance(value, list | dict) else value


def as_table(records: Sequence[Mapping[str, Any]], schema: pa.Schema) -> pa.Table:
    """Return the records as an Arrow table.

    A column that `schema` lacks takes the type of its values, or is text if they have several
    types.
    """
    names = dict.fromkeys(name for record in records for name in record) or schema.names
    types = dict(zip(schema.names, schema.types, strict=True))
    return pa.table({n: _array([row.get(n) for row in records], types.get(n)) for n in names})


def _array(values: list[Any], kind: pa.DataType | None) -> pa.Array:
    try:
        return pa.array(values, kind)
    except (pa.ArrowException, OverflowError, UnicodeError):
        if kind is not None and pa.types.is_nested(kind):
            return pa.array(_replace_surrogates(values), kind)
        texts = [None if value is None else str(_as_cell(value)) for value in values]
        return pa.array(_replace_surrogates(texts), pa.string())


def _replace_surrogates(value: Any) -> Any:
    """Replace lone surrogates, which JSON allows and UTF-8 does not, at any depth."""
    return json.loads(json.dumps(value, ensure_ascii=False).encode(errors="replace"))


def _write_parquet(records: Iterable[Mapping[str, Any]], path: Path, schema: pa.Schema) -> None:
    import pyarrow.parquet as pq

    first, records = peek(records)
    if first is not None and list(first) != schema.names:
        # Other columns' types are known only at the end.
        pq.write_table(as_table(list(records), schema), path)
        return
    with pq.ParquetWriter(path, schema) as writer:
        for group in batched(records, _ROW_GROUP_SIZE):
            writer.write_table(as_table(group, schema))
