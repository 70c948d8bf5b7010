"""Reading Parquet files and folders, within the limits on input."""

import json
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import pyarrow as pa
import pyarrow.compute as pc

from knowgraft._support.errors import KnowgraftError, listing
from knowgraft._support.files import limits
from knowgraft._support.files.source import Source
from knowgraft._support.files.table import Table
from knowgraft._support.report import log

_BATCH_ROWS = 2048
_NO_PARTITION = "__HIVE_DEFAULT_PARTITION__"
_WHOLE_NUMBER = re.compile(r"0|-?[1-9][0-9]{0,17}")


def parquet_files(path: Path) -> list[Path]:
    """Return the .parquet files under a folder, or the path itself if it is such a file."""
    if not path.is_dir():
        return [path] if _is_parquet(path) else []
    return [file for file in _visible(path) if _is_parquet(file) and file.is_file()]


def note_other_files(folder: Path) -> None:
    """Warn of the files that `parquet_files` skips."""
    others = [file for file in _visible(folder) if not _is_parquet(file) and file.is_file()]
    if others:
        names = listing(file.relative_to(folder) for file in others)
        log.warning(f"{folder}: only files whose names end in .parquet are read, and not {names}.")


def _is_parquet(path: Path) -> bool:
    return path.suffix.lower() == ".parquet"


def _visible(folder: Path) -> list[Path]:
    """Return every path under a folder, except hidden ones such as Spark's _temporary."""
    inside = (path.relative_to(folder) for path in sorted(folder.rglob("*")))
    return [folder / path for path in inside if not any(part[0] in "._" for part in path.parts)]


def parquet_folder_table(folder: Path, files: list[Path]) -> Table:
    """Concatenate the files into one table, with all their columns and their partition columns."""
    note_other_files(folder)
    parts = dict(zip(map(Source, files), _partitions(folder, files), strict=True))
    columns = {part: [*parquet_table(part).columns, *parts[part]] for part in parts}
    names = list(dict.fromkeys(name for part in parts for name in columns[part]))
    lacking: dict[int, str] = {}
    classes: dict[str, list[str]] = {}
    for part, present in columns.items():
        absent = [n for n, name in enumerate(names) if name not in present and n not in lacking]
        table = parquet_table(part)
        if absent and table.sample:
            lacking |= dict.fromkeys(absent, str(part))
        for name, listed in table.classes.items():
            if classes.setdefault(name, listed) != listed:
                raise KnowgraftError(
                    f"{part}: the numbers in the column {name} stand for other classes than in the "
                    f"other files of {folder}. Read this file separately."
                )

    def rows() -> Iterator[list[Any]]:
        for part, partition in parts.items():
            table = parquet_table(part)
            for _, cells in table:
                named = partition | dict(zip(table.columns, cells, strict=True))
                yield [*map(named.get, names)]

    return Table(
        str(folder), names, lambda: enumerate(rows(), 1), "row", classes=classes, lacking=lacking
    )


def _partitions(folder: Path, files: list[Path]) -> list[dict[str, Any]]:
    """Return, for each file, the column values that subfolders such as year=2024 give its rows."""
    partitions: list[dict[str, Any]] = []
    for file in files:
        pairs = (
            name.split("=", 1) for name in file.parent.relative_to(folder).parts if "=" in name
        )
        values = {unquote(k): None if v == _NO_PARTITION else unquote(v) for k, v in pairs}
        partitions.append(values)
    for key in {key for partition in partitions for key in partition}:
        filled = [partition for partition in partitions if partition.get(key) is not None]
        if all(_WHOLE_NUMBER.fullmatch(partition[key]) for partition in filled):
            for partition in filled:
                partition[key] = int(partition[key])
    return partitions


def parquet_table(source: Source) -> Table:
    import pyarrow.parquet as pq

    with source.path.open("rb") as stream:
        is_compressed = stream.read(4) != b"PAR1"
    content = pa.BufferReader(source.read()) if is_compressed else source.path
    stored = source.path.stat().st_size
    with reading_parquet(source):
        metadata = pq.ParquetFile(content).metadata
        groups = [metadata.row_group(number) for number in range(metadata.num_row_groups)]
        chunks = [group.column(number) for group in groups for number in range(group.num_columns)]
        size = sum(c.total_uncompressed_size + limits.CELL_BYTES * c.num_values for c in chunks)
        limits.check_expansion(size, stored, source, metadata.num_rows)
        # A text that many rows repeat is stored once. It is decoded only after a size check.
        repeated = {chunk.path_in_schema for chunk in chunks if chunk.has_dictionary_page}
        file = pq.ParquetFile(content, read_dictionary=sorted(repeated))
        names = file.schema_arrow.names

    def rows() -> Iterator[tuple[Any, ...]]:
        expanded = 0
        with reading_parquet(source):
            for batch in file.iter_batches(_BATCH_ROWS):
                expanded += sum(map(_expanded_size, batch.columns))
                limits.check_expansion(expanded, stored, source)
                yield from zip(*map(_values, batch.columns), strict=True)

    classes = class_names(file.schema_arrow)
    return Table(str(source), names, lambda: enumerate(rows(), 1), "row", classes=classes)


def class_names(schema: pa.Schema) -> dict[str, list[str]]:
    """Return the names behind integer labels, by column, as Hugging Face's datasets saves them."""
    classes = {}
    with suppress(LookupError, TypeError, AttributeError, ValueError, RecursionError):
        features = json.loads(schema.metadata[b"huggingface"])["info"]["features"]
        for column in schema:
            feature = features.get(column.name, {})
            feature = feature[0] if isinstance(feature, list) else feature.get("feature", feature)
            # The metadata outlives a column whose numbers were replaced by their names.
            is_numbered = pa.types.is_integer(getattr(column.type, "value_type", column.type))
            if is_numbered and feature.get("_type") == "ClassLabel":
                classes[column.name] = [*map(str, feature["names"])]
    return classes


def _expanded_size(array: pa.Array) -> int:
    if isinstance(array, pa.DictionaryArray) and not pa.types.is_primitive(array.type.value_type):
        return pc.sum(pc.binary_length(array.dictionary).take(array.indices)).as_py() or 0
    if isinstance(array, pa.StructArray):
        return sum(map(_expanded_size, array.flatten()))
    return _expanded_size(array.values) if pa.types.is_nested(array.type) else array.nbytes


def _values(array: pa.Array) -> list[Any]:
    is_dictionary = isinstance(array, pa.DictionaryArray)
    return (array.dictionary_decode() if is_dictionary else array).to_pylist()


@contextmanager
def reading_parquet(source: object) -> Iterator[None]:
    try:
        yield
    except (pa.ArrowException, OSError, ValueError, OverflowError) as error:
        raise KnowgraftError(f"{source}: not valid Parquet ({error}).") from None
