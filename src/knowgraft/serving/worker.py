"""One thread that owns the model, and answers waiting predictions in one batch."""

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

_ROWS_AT_ONCE = 128


class Busy(Exception):
    """The queue is full."""


@dataclass
class Batchable:
    """Examples whose prediction can share a pass of the network with other requests'."""

    examples: list[Example]
    rows: list[list[Row]]
    predictor: Predictor
    """The model's predictor, with knowledge off if the request asks for that."""
    options: DecodeOptions


class Worker:
    """The linkers' caches and the network are not made for several threads, so one uses them.

    It starts with a request and ends with its executor, since a mounted application is told of
    neither the server's start nor its end.
    """

    def __init__(self, model: Model | None, max_queue: int) -> None:
        self.model = model
        self._jobs: queue.Queue[tuple[Callable[[], Any], Future[Any]]] = queue.Queue(max_queue)
        self._thread = ThreadPoolExecutor(1, "knowgraft-worker")
        self._round: Future[None] | None = None
        self._began: float | None = None

    @property
    def busy_seconds(self) -> float:
        """How long the job in hand has taken."""
        began = self._began
        return 0 if began is None else time.monotonic() - began

    def start(self) -> None:
        """See that a round of the queue is yet to begin: one that has begun may be ending."""
        if self._round is None or self._round.running() or self._round.done():
            self._round = self._thread.submit(self._empty_queue)

    def stop(self) -> None:
        """Wait until the jobs are done."""
        self._thread.submit(self._empty_queue).result()

    async def run(self, work: Callable[[], Any]) -> Any:
        """What `work` returns or, if that is a `Batchable`, its predictions."""
        result: Future[Any] = Future()
        try:
            self._jobs.put_nowait((work, result))
        except queue.Full:
            raise Busy from None
        self.start()
        return await asyncio.wrap_future(result)

    def _empty_queue(self) -> None:
        # No timer: while one batch runs, the next gathers in the queue.
        waiting: dict[Future[Any], Batchable] = {}
        while not self._jobs.empty():
            work, result = self._jobs.get()
            self._began = time.monotonic()
            if part := _begin(work, result):
                waiting[result] = part
            rows = sum(len(own) for gathered in waiting.values() for own in gathered.rows)
            can_grow = part and not self._jobs.empty() and rows < _ROWS_AT_ONCE
            if waiting and not can_grow:
                self._predict(waiting)
                waiting = {}
            self._began = None

    def _predict(self, waiting: dict[Future[Any], Batchable]) -> None:
        assert self.model and self.model.network, "only a network's work is batched"
        rows = [own for part in waiting.values() for own in part.rows]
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


def _begin(work: Callable[[], Any], result: Future[Any]) -> Batchable | None:
    """Finish a job, unless what is left of it can be batched."""
    if result.set_running_or_notify_cancel():
        try:
            if isinstance(outcome := work(), Batchable):
                return outcome
            result.set_result(outcome)
        except Exception as error:
            result.set_exception(error)
    return None
