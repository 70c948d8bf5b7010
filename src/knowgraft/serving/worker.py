"""Worker: the one thread that runs the model, and batches the predictions that are waiting."""

import asyncio
import queue
import time
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any

from knowgraft.data.examples import Example
from knowgraft.models.model import Model
from knowgraft.network.protocol import DecodeOptions, Predictor
from knowgraft.tasks.encoding.rows import Row

_MAX_BATCH_ROWS = 128


@dataclass
class Batchable:
    """Examples whose prediction can share a pass of the network with other requests'."""

    examples: list[Example]
    rows: list[list[Row]]
    predictor: Predictor
    """The model's predictor, with knowledge off if the request asks for that."""
    options: DecodeOptions


class Worker:
    """Runs all jobs on one thread, because the linkers' caches and the network are not thread-safe.

    The thread starts with the first request and ends with its executor, because a mounted
    application gets no start-up or shutdown events.
    """

    def __init__(self, model: Model | None, max_queue: int) -> None:
        self.model = model
        self._jobs: queue.Queue[tuple[Callable[[], Any], Future[Any]]] = queue.Queue(max_queue)
        self._thread = ThreadPoolExecutor(1, "knowgraft-worker")
        self._drain: Future[None] | None = None
        self._started_at: float | None = None

    @property
    def busy_seconds(self) -> float:
        """Return how long the current job has been running."""
        began = self._started_at
        return 0 if began is None else time.monotonic() - began

    async def run(self, work: Callable[[], Any]) -> Any:
        """Return the result of `work` or, for a `Batchable`, its predictions.

        Raises `queue.Full` if too many jobs are waiting.
        """
        result: Future[Any] = Future()
        self._jobs.put_nowait((work, result))
        # A drain that has started may be about to end and miss this job, so one must be pending.
        if self._drain is None or self._drain.running() or self._drain.done():
            self._drain = self._thread.submit(self._drain_queue)
        return await asyncio.wrap_future(result)

    def _drain_queue(self) -> None:
        # No timer is needed: while one batch runs, the next gathers in the queue.
        waiting: dict[Future[Any], Batchable] = {}
        while not self._jobs.empty():
            work, result = self._jobs.get()
            self._started_at = time.monotonic()
            if part := _run_job(work, result):
                waiting[result] = part
            row_count = sum(len(rows) for job in waiting.values() for rows in job.rows)
            can_grow = part and not self._jobs.empty() and row_count < _MAX_BATCH_ROWS
            if waiting and not can_grow:
                self._predict(waiting)
                waiting = {}
            self._started_at = None

    def _predict(self, waiting: dict[Future[Any], Batchable]) -> None:
        assert self.model and self.model.network, "only a network's work is batched"
        rows = [example_rows for part in waiting.values() for example_rows in part.rows]
        try:
            found = iter(self.model.network.run_rows(rows))
        except Exception as error:
            for result in waiting:
                result.set_exception(error)
            return
        for result, part in waiting.items():
            outputs = [next(found) for _ in part.rows]
            try:
                predictions = part.predictor.predict(part.examples, part.options, outputs)
                result.set_result([prediction.to_dict() for prediction in predictions])
            except Exception as error:
                result.set_exception(error)


def _run_job(work: Callable[[], Any], result: Future[Any]) -> Batchable | None:
    """Run a job and set its result. If the job gives a `Batchable`, return that instead."""
    if result.set_running_or_notify_cancel():
        try:
            if isinstance(outcome := work(), Batchable):
                return outcome
            result.set_result(outcome)
        except Exception as error:
            result.set_exception(error)
    return None
