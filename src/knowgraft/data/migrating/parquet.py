"""Rewrite the ids in a Parquet file. Its types, metadata and row groups stay as they are."""

import json
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from knowgraft._support.errors import KnowgraftError
from knowgraft._support.files.parquet import parquet_table
from knowgraft._support.files.source import Source
from knowgraft.data.migrating.id_fields import Field, IdFields, is_set
from knowgraft.data.migrating.json_text import rewrite_cell

_DATASETS_KEY = b"huggingface"


def rewrite_parquet(source: Source, fields: IdFields) -> bytes:
    classes = parquet_table(source).classes  # this also applies the limits on input
    rewritten = pa.BufferOutputStream()
    try:
        file = pq.ParquetFile(pa.BufferReader(source.read()))
        schema, numbers = _with_new_classes(file.schema_arrow, classes, fields)
        with pq.ParquetWriter(rewritten, schema, compression=_compression(file)) as writer:
            for group in map(file.read_row_group, range(file.num_row_groups)):
                columns = [
                    _renumbered(column, numbers[name])
                    if name in numbers
                    else _rewrite_column(column, (name,), fields)
                    for name, column in zip(group.column_names, group.columns, strict=True)
                ]
                if fields.chosen is not None:
                    writer.write_table(pa.table(columns, schema=schema), max(len(group), 1))
    except (pa.ArrowException, OSError, ValueError, OverflowError) as error:
        raise KnowgraftError(f"{source}: cannot be rewritten as Parquet ({error}).") from None
    return rewritten.getvalue().to_pybytes()


def _compression(file: pq.ParquetFile) -> str:
    has_data = file.num_row_groups and file.metadata.num_columns
    name = file.metadata.row_group(0).column(0).compression if has_data else "SNAPPY"
    return {"UNCOMPRESSED": "NONE", "LZ4_RAW": "LZ4"}.get(name, name)


def _with_new_classes(
    schema: pa.Schema, classes: dict[str, list[str]], fields: IdFields
) -> tuple[pa.Schema, dict[str, list[int]]]:
    """Rewrite the names of a Dataset's numbered classes. Return each class's new number too."""
    if not classes or _DATASETS_KEY not in (schema.metadata or {}):
        return schema, {}
    metadata, numbers = json.loads(schema.metadata[_DATASETS_KEY]), {}
    for column, old in classes.items():
        new = [fields.visit((column,), name) for name in old]
        places = {name: place for place, name in enumerate(dict.fromkeys(new))}
        numbers[column] = [places[name] for name in new]
        feature = metadata["info"]["features"][column]
        feature = feature[0] if isinstance(feature, list) else feature.get("feature", feature)
        feature["names"] = list(places)
    return schema.with_metadata({**schema.metadata, _DATASETS_KEY: json.dumps(metadata)}), numbers


def _renumbered(column: pa.ChunkedArray, numbers: list[int]) -> pa.Array:
    def renumber(value: Any) -> Any:
        if isinstance(value, list):
            return list(dict.fromkeys(map(renumber, value)))
        return numbers[value] if value in range(len(numbers)) else value

    return pa.array(map(renumber, column.to_pylist()), column.type)


def _rewrite_column(column: pa.ChunkedArray, field: Field, fields: IdFields) -> Any:
    is_chosen = fields.chosen is None or any(other[0] == field[0] for other in fields.chosen)
    if not is_chosen or pa.types.is_temporal(column.type):
        return column
    old = column.to_pylist()
    new = [_rewrite_value(value, field, fields) for value in old]
    return column if new == old else pa.array(new, column.type)


def _rewrite_value(value: Any, field: Field, fields: IdFields) -> Any:
    if isinstance(value, str):
        return rewrite_cell(value, fields, field)
    if type(value) is int or (isinstance(value, float) and value.is_integer()):
        return type(value)(fields.visit(field, str(int(value))))
    if isinstance(value, dict):
        return {key: _rewrite_value(item, (*field, key), fields) for key, item in value.items()}
    if isinstance(value, list):
        new = [_rewrite_value(item, field, fields) for item in value]
        is_flat = all(isinstance(item, str | int) for item in new)
        return list(dict.fromkeys(new)) if new != value and is_flat and is_set(field) else new
    return value
