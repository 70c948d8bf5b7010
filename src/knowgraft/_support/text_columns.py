"""Texts in Arrow's columns, where they take a third of the memory that Python's strings do."""

from collections.abc import Iterator, Sequence

import numpy as np
import pyarrow as pa

from knowgraft._support.batching import slices
from knowgraft._support.errors import KnowgraftError

CHUNK = 1 << 15
"""The number of texts to handle at once. This many fit in the processor's cache."""


def strings(column: pa.Array | pa.ChunkedArray) -> Iterator[str]:
    """Yield an Arrow column's values, without holding them all as Python objects."""
    for chunk in chunks(column):
        yield from chunk.to_pylist()


def chunks(column: pa.Array | pa.ChunkedArray) -> Iterator[pa.Array]:
    """Yield a column in slices of at most `CHUNK` values."""
    for part in column.chunks if isinstance(column, pa.ChunkedArray) else [column]:
        for rows in slices(len(part), CHUNK):
            yield part[rows]


def distinct(parts: list[pa.Array]) -> tuple[pa.Array, np.ndarray]:
    """Return the distinct texts of some arrays, and the index of each text among them."""
    encoded = pa.chunked_array(parts).dictionary_encode().chunks  # which share one dictionary
    return encoded[-1].dictionary, np.concatenate([part.indices.to_numpy() for part in encoded])


def release_memory() -> None:
    """Return Arrow's freed memory to the system, so that numpy and marisa can use it."""
    pa.default_memory_pool().release_unused()


def text_array(texts: Sequence[str], graph: str) -> pa.Array:
    """Convert texts to an Arrow array. `graph` is the name to give in an error."""
    try:
        return pa.array(texts, pa.large_string())
    except UnicodeError as error:
        raise KnowgraftError(f"{graph}: a name is not valid Unicode ({error}).") from None
    except pa.ArrowTypeError as error:
        raise KnowgraftError(f"{graph}: expected names and ids to be text ({error}).") from None


class TextColumn:
    """A growing column of a graph's texts, which are moved into Arrow a chunk at a time."""

    def __init__(self, graph: str) -> None:
        self._graph = graph
        self._arrays: list[pa.Array] = []
        self._pending: list[str] = []

    def __len__(self) -> int:
        return sum(map(len, self._arrays)) + len(self._pending)

    def __iter__(self) -> Iterator[str]:
        for part in self._arrays:
            yield from strings(part)
        yield from self._pending

    def append(self, text: str) -> None:
        self.extend([text])

    def extend(self, texts: Sequence[str]) -> None:
        self._pending += texts
        if len(self._pending) >= CHUNK:
            self._flush()

    def drain(self) -> list[pa.Array]:
        """Return all the texts as Arrow arrays, and empty the column."""
        self._flush()
        arrays, self._arrays = self._arrays, []
        return arrays

    def _flush(self) -> None:
        self._arrays.append(text_array(self._pending, self._graph))
        self._pending = []
