"""Running rows through a network, in batches of similar length."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from functools import cached_property
from pathlib import Path
from typing import Any, Protocol

import numpy as np

from knowgraft.network.features.batch import Batch
from knowgraft.network.processor import Processor
from knowgraft.tasks.encoding.rows import Row

Trace = dict[str, np.ndarray]


class Runner(Protocol):
    @property
    def batch_tokens(self) -> int:
        """How many tokens a batch should have at most."""

    @property
    def threads(self) -> int:
        """How many batches to run at a time."""

    def __call__(self, batch: Mapping[str, Any], trace: Trace | None = None) -> np.ndarray:
        """Return the logits of a batch.

        `trace` receives "weights.CHANNEL", (B, L, 1 + C), where a graft weighs candidates,
        "beliefs.CHANNEL", (B, L), where an arbiter weighs graphs, and
        "attention", (layers, 3, B, L, L), where one changes attention: the mean over heads
        before the change, after it, and from the change alone.
        """

    def write(self, folder: Path) -> None:
        """Save the network into a model folder."""


class LazyRunner:
    """Loads its network at first use, so a process that only feeds workers never loads it."""

    def __init__(self, make: Callable[[], Runner]) -> None:
        self._make = make

    def __reduce__(self) -> tuple[Any, ...]:
        return LazyRunner, (self._make,)

    @cached_property
    def _runner(self) -> Runner:
        return self._make()

    @property
    def batch_tokens(self) -> int:
        return self._runner.batch_tokens

    @property
    def threads(self) -> int:
        return self._runner.threads

    def write(self, folder: Path) -> None:
        self._runner.write(folder)

    def __call__(self, batch: Mapping[str, Any], trace: Trace | None = None) -> np.ndarray:
        return self._runner(batch, trace)


def _batches_by_length(rows: Sequence[Row], tokens: int) -> Iterator[list[int]]:
    """Yield the rows' indices, in batches that need little padding."""
    batch: list[int] = []
    for index in sorted(range(len(rows)), key=lambda index: len(rows[index].ids)):
        if batch and (len(batch) + 1) * len(rows[index].ids) > tokens:
            yield batch
            batch = []
        batch.append(index)
    if batch:
        yield batch


def run_rows(
    runner: Runner, processor: Processor, rows: Sequence[list[Row]]
) -> list[list[np.ndarray]]:
    """Return the logits of each example's rows."""
    flat = [row for example_rows in rows for row in example_rows]
    processor.prefetch(processor.linked(flat))
    batches = list(_batches_by_length(flat, runner.batch_tokens))
    grouped = [[flat[index] for index in batch] for batch in batches]
    if min(runner.threads, len(batches)) > 1:
        results = _run_in_threads(runner, map(processor.arrays, grouped))
    else:
        results = map(runner, _collate_ahead(processor.arrays, grouped))
    logits: dict[int, np.ndarray] = {}
    for batch, result in zip(batches, results, strict=True):
        logits.update(zip(batch, result, strict=True))
    in_order = (logits[index] for index in range(len(flat)))
    return [[next(in_order) for _ in example_rows] for example_rows in rows]


def _collate_ahead(
    arrays: Callable[[list[Row]], Batch], batches: list[list[Row]]
) -> Iterator[Batch]:
    """Yield collated batches. Another thread collates the next while the caller runs this one."""
    if not batches:
        return
    with ThreadPoolExecutor(1) as pool:
        ready = arrays(batches[0])
        for rows in batches[1:]:
            coming = pool.submit(arrays, rows)
            yield ready
            ready = coming.result()
        yield ready


def _run_in_threads(runner: Runner, batches: Iterable[Mapping[str, Any]]) -> Iterator[np.ndarray]:
    """Yield each batch's logits. The calling thread collates the next while the others run."""
    running: deque[Future[np.ndarray]] = deque()
    with ThreadPoolExecutor(runner.threads) as pool:
        for batch in batches:
            running.append(pool.submit(runner, batch))
            if len(running) > runner.threads:
                yield running.popleft().result()
        yield from (future.result() for future in running)
