"""Saving nested dataclasses of arrays as one safetensors file."""

import dataclasses
import typing
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
import pyarrow as pa
from safetensors.numpy import load_file, save_file

T = TypeVar("T")


def save_arrays(record: Any, path: Path) -> None:
    save_file({name: np.ascontiguousarray(values) for name, values in _flat(record, "")}, path)


def load_arrays(kind: type[T], path: Path) -> T:
    """Read the arrays into memory, so that the file can then be deleted."""
    return _nested(kind, load_file(path), "")


def _flat(value: Any, name: str) -> Iterator[tuple[str, np.ndarray]]:
    if isinstance(value, np.ndarray):
        yield name, value
    elif isinstance(value, pa.Array):
        _, offsets, text = value.buffers()
        yield f"{name}/offsets", np.frombuffer(offsets, np.int64, len(value) + 1)
        yield f"{name}/text", np.frombuffer(text, np.uint8)
    else:
        for field in dataclasses.fields(value):
            yield from _flat(getattr(value, field.name), f"{name}/{field.name}")


def _nested(kind: Any, arrays: Mapping[str, np.ndarray], name: str) -> Any:
    if kind is np.ndarray:
        return arrays[name]
    if kind is pa.Array:
        offsets, text = arrays[f"{name}/offsets"], arrays[f"{name}/text"]
        buffers = pa.py_buffer(offsets), pa.py_buffer(text)
        strings = pa.LargeStringArray.from_buffers(len(offsets) - 1, *buffers)
        strings.validate(full=True)
        return strings
    hints = typing.get_type_hints(kind)
    return kind(*(_nested(hint, arrays, f"{name}/{field}") for field, hint in hints.items()))
