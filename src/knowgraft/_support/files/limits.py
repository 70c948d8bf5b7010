"""Limits on input. Each sits far above real use, and an environment variable raises it."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass

from knowgraft._support.errors import KnowgraftError, LimitError


@dataclass(frozen=True)
class Limit:
    variable: str
    default: int
    unit: str

    @property
    def value(self) -> int:
        text = os.environ.get(self.variable, str(self.default))
        if not text.isdigit():
            raise KnowgraftError(f"{self.variable} must be a whole number, not {text!r}.")
        return int(text)

    def check(self, amount: float, where: object) -> None:
        if amount > self.value:
            raise LimitError(
                f"{where}: more than {self.value:,} {self.unit}. "
                f"If the file is sound, raise the limit by setting {self.variable}."
            )


FILE_BYTES = Limit("KNOWGRAFT_MAX_FILE_BYTES", 2**42, "bytes in one file")
DOCUMENT_BYTES = Limit("KNOWGRAFT_MAX_DOCUMENT_BYTES", 2**30, "bytes in a file that is read whole")
LINE_BYTES = Limit("KNOWGRAFT_MAX_LINE_BYTES", 2**26, "bytes in one line")
EXPANSION = Limit("KNOWGRAFT_MAX_EXPANSION", 200, "times its stored size when expanded")
SPARSENESS = Limit("KNOWGRAFT_MAX_SPARSENESS", 200, "empty cells for each filled one")
NESTING = Limit("KNOWGRAFT_MAX_NESTING", 200, "levels of nesting")
ENTITY_CHARS = Limit("KNOWGRAFT_MAX_ENTITY_CHARS", 2**16, "characters in one XML entity")
CACHE_BYTES = Limit("KNOWGRAFT_MAX_CACHE_BYTES", 20 * 2**30, "bytes in the cache")
PAIRED_MENTIONS = Limit("KNOWGRAFT_MAX_PAIRED_MENTIONS", 300, "mentions to pair in one sentence")

# Small files may be very repetitive, and cannot do harm.
_HARMLESS_BYTES = 2**26
_HARMLESS_CELLS = 2**21
ROW_BYTES, CELL_BYTES = 32, 8
"""The bytes that each row and cell add to an expanded size: even an empty one takes work."""
_CEILING: ContextVar[tuple[int, str] | None] = ContextVar("ceiling", default=None)


@contextmanager
def expansion_limit(most: int, refusal: str) -> Iterator[None]:
    """Refuse, with this message, a file that this thread expands to more than `most` bytes."""
    token = _CEILING.set((most, refusal))
    try:
        yield
    finally:
        _CEILING.reset(token)


def check_expansion(expanded: int, stored: int, where: object, rows: int = 0) -> None:
    """Refuse a file that is too large when expanded, in bytes or relative to its stored size."""
    if (ceiling := _CEILING.get()) and expanded > ceiling[0]:
        raise LimitError(ceiling[1])
    FILE_BYTES.check(expanded, where)
    if (cost := expanded + ROW_BYTES * rows) > _HARMLESS_BYTES:
        EXPANSION.check(cost / max(stored, 1), where)


def check_sparseness(cells: int, filled: int, where: object) -> None:
    """Refuse a table whose few values are spread over a vast grid."""
    if cells > _HARMLESS_CELLS:
        SPARSENESS.check(cells / max(filled, 1), where)
