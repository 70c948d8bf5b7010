"""Cutting work into batches, so that memory does not grow with the input."""

import itertools
from collections.abc import Callable, Iterable, Iterator
from typing import TypeVar

T = TypeVar("T")


def batched(items: Iterable[T], size: int) -> Iterator[list[T]]:
    """Yield lists of `size` items, without reading ahead. The last list may be shorter."""
    remaining = iter(items)
    while batch := list(itertools.islice(remaining, size)):
        yield batch


def peek(items: Iterable[T]) -> tuple[T | None, Iterator[T]]:
    """Return the first item, or None if there is none, and an iterator over all the items."""
    remaining = iter(items)
    for first in remaining:
        return first, itertools.chain([first], remaining)
    return None, remaining


def slices(count: int, size: int) -> Iterator[slice]:
    """Yield the slices that cut `count` rows into batches of `size`, for arrays and tables."""
    return (slice(start, min(start + size, count)) for start in range(0, count, size))


def batched_by_weight(
    items: Iterable[T], weight: Callable[[T], int], max_weight: int, max_size: int
) -> Iterator[list[T]]:
    """Yield lists that end once their total weight reaches `max_weight`, or at `max_size` items."""
    batch: list[T] = []
    total = 0
    for item in items:
        batch.append(item)
        total += weight(item)
        if total >= max_weight or len(batch) == max_size:
            yield batch
            batch, total = [], 0
    if batch:
        yield batch
