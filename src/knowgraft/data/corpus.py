"""The unlabelled input of `link`, `lookup` and `facts`: a list, a column, a table or a file."""

import heapq
import random
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from numbers import Integral, Real
from pathlib import Path
from typing import Any

from knowgraft._support.errors import KnowgraftError
from knowgraft._support.files.cells import as_text
from knowgraft._support.report import without_warnings
from knowgraft.data.examples import Data, Example
from knowgraft.data.options import DataOptions
from knowgraft.data.reading import open_data

_PANDAS_MISSING = ("NAType", "NaTType")
"""The types of `pandas.NA` and `pandas.NaT`, by name, because pandas is optional."""


class Corpus:
    """Examples that are streamed, and never held in memory all at once.

    They are read once at the start, to count them and to report faults before any slow work.
    """

    def __init__(self, read: Callable[[], Iterable[Example]]) -> None:
        self._read = read
        with without_warnings():
            id_types = Counter(type(example.id) for example in read())
        self.size = id_types.total()
        self.has_integer_ids = set(id_types) <= {int}

    def __iter__(self) -> Iterator[Example]:
        return iter(self._read())

    def sample(self, size: int | None) -> "Corpus":
        """Return `size` of the examples that are not blank, drawn at random. None keeps all."""
        if size is None:
            return self
        drawn = draw(self, size)
        return Corpus(lambda: drawn)


def draw(examples: Iterable[Example], size: int) -> list[Example]:
    """Draw examples at random, and always the same ones. A larger draw begins with a smaller one.

    Blank texts are left out. Repeated ones are not, as they weigh as much in any new data.
    """
    if isinstance(size, bool) or not isinstance(size, Integral) or size < 1:
        raise KnowgraftError(f"A sample's size must be a whole number from 1 up, not {size!r}.")
    lots = random.Random(0)
    filled = (example for example in examples if any(map(str.strip, example.texts)))
    return heapq.nsmallest(size, filled, key=lambda _: lots.random())


def open_corpus(data: Any, options: DataOptions, keep: bool = False) -> Corpus:
    """Open a file, a table or a column of texts. With `keep`, each example has its whole row."""
    data = rereadable(data)
    if (texts := column_texts(data)) is not None:
        return Corpus(lambda: (Example(row, (text,)) for row, text in enumerate(texts)))
    return Corpus(lambda: open_data(data, options, labelled=False, keep=keep).examples)


def rereadable(data: Any) -> Any:
    """Return a path or a table unchanged, and a column, a generator or a tuple as a list."""
    is_table = hasattr(data, "columns") or hasattr(data, "features")
    if hasattr(data, "iloc") and len(data) == 0:
        return []  # a frame whose rows were all filtered out is no mistake
    if is_table or isinstance(data, str | Path | Mapping | Data):
        return data
    if isinstance(data, bytes) or not isinstance(data, Iterable):
        raise KnowgraftError(
            f"Expected a text, a list or column of texts, a table or a Path, not {_kind(data)}."
        )
    if hasattr(data, "to_pylist"):  # Arrow
        return data.to_pylist()
    return data.tolist() if hasattr(data, "tolist") else list(data)


def column_texts(data: Any) -> list[str] | None:
    """Return a list of single values as texts, or None if `data` is anything else.

    A missing value becomes an empty text, so that results line up with the column.
    """
    if not isinstance(data, list):
        return None
    texts = []
    for cell in data:
        if isinstance(cell, str):
            texts.append(cell)
        elif cell is None or _kind(cell) in _PANDAS_MISSING:
            texts.append("")
        elif isinstance(cell, Real):
            texts.append(as_text(cell))
        else:
            return None
    return texts


def _kind(value: Any) -> str:
    return type(value).__name__
