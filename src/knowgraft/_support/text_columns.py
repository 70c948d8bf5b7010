"""Texts in Arrow's columns, where they take a third of the memory that Python's strings do."""

from collections.abc import Iterator, Sequence

import numpy as np
import pyarrow as pa

from knowgraft._support.errors import KnowgraftError

CHUNK = 1 << 15
"""So many texts stay in the processor's cache."""


def strings(column: pa.Array | pa.ChunkedArray) -> Iterator[str]:
    """An Arrow column's values, without holding them all as Python objects."""
    for chunk in chunks(column):
        yield from chunk.to_pylist()


def chunks(column: pa.Array | pa.ChunkedArray) -> Iterator[pa.Array]:
    for part in column.chunks if isinstance(column, pa.ChunkedArray) else [column]:
        for start in range(0, len(part), CHUNK):
            yield part.slice(start, CHUNK)


def distinct(parts: list[pa.Array]) -> tuple[pa.Array, np.ndarray]:
    """The distinct texts of some arrays, and the place of each text among them."""
    encoded = pa.chunked_array(parts).dictionary_encode().chunks  # which share one dictionary
    return encoded[-1].dictionary, np.concatenate([part.indices.to_numpy() for part in encoded])


def release_memory() -> None:
    """Arrow keeps what it has freed, where neither numpy nor marisa can use it."""
    pa.default_memory_pool().release_unused()


def text_array(texts: Sequence[str], graph: str) -> pa.Array:
    try:
        return pa.array(texts, pa.large_string())
    except UnicodeError as error:
        raise KnowgraftError(f"{graph}: a name is not valid Unicode ({error}).") from None
    except pa.ArrowTypeError as error:
        raise KnowgraftError(f"{graph}: expected names and ids to be text ({error}).") from None


class TextColumn:
    """A graph's texts, which move into Arrow as they come."""

    def __init__(self, graph: str) -> None:
        self._graph = graph
        self._moved: list[pa.Array] = []
        self._recent: list[str] = []

    def __len__(self) -> int:
        return sum(map(len, self._moved)) + len(self._recent)

    def __iter__(self) -> Iterator[str]:
        for part in self._moved:
            yield from strings(part)
        yield from self._recent

    def append(self, text: str) -> None:
        self.extend([text])

    def extend(self, texts: Sequence[str]) -> None:
        self._recent += texts
        if len(self._recent) >= CHUNK:
            self._move()

    def drain(self) -> list[pa.Array]:
        """All the texts, in parts. The column is empty afterwards."""
        self._move()
        moved, self._moved = self._moved, []
        return moved

    def _move(self) -> None:
        self._moved.append(text_array(self._recent, self._graph))
        self._recent = []
