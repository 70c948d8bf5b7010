"""A pool of processes on this machine, each of which loads its graph or its model once."""

import gc
import itertools
import multiprocessing
import os
import pickle
import signal
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from contextlib import ExitStack, contextmanager
from functools import cache
from typing import Any, TypeVar

from knowgraft._support import processes, threads
from knowgraft._support.errors import KnowgraftError
from knowgraft._support.registry import load_plugin, loaded_plugins
from knowgraft._support.report import log, without_notes

T = TypeVar("T")
R = TypeVar("R")
_AHEAD = 4
"""The number of items submitted for each worker, so that none idles behind a slow item."""
RETRIES = 2
"""How often an item is tried again after its worker has died."""
_packed = b""


def check_count(workers: int) -> None:
    if type(workers) is not int or workers < 1:
        raise KnowgraftError(f"workers must be a whole number from 1 up, not {workers!r}.")
    if workers > 1 and processes.count() > 1:
        raise KnowgraftError(
            "torchrun or accelerate already shares the work among its own processes. Leave out "
            "--workers."
        )


def pack(work: Callable[[Any], Any]) -> bytes:
    """Pickle a function for another process, with the plugins that must be loaded before it."""
    return pickle.dumps((loaded_plugins(), pickle.dumps(work)))


def unpack(packed: bytes) -> Callable[[Any], Any]:
    plugins, work = pickle.loads(packed)
    for path in plugins:
        load_plugin(path)
    return pickle.loads(work)


def map_in_workers(work: Callable[[T], R], items: Iterable[T], count: int) -> Iterator[R]:
    """Map `work` over the items in `count` processes, in order, reading only a little ahead.

    A worker that dies is replaced.
    """
    if count == 1:
        yield from map(work, items)
        return
    pool, items = _Pool(pack(work), count), iter(items)
    try:
        while True:
            for item in itertools.islice(items, _AHEAD * count - len(pool.pending)):
                pool.submit(item)
            if not pool.pending:
                return
            yield pool.next_result()
    finally:
        pool.close()


class _Pool:
    def __init__(self, packed: bytes, count: int) -> None:
        self.pending: deque[tuple[Any, Future[Any]]] = deque()
        self._packed, self._count = packed, count
        self._executor = self._start()

    def submit(self, item: Any) -> None:
        future: Future[Any] = Future()
        try:
            # A process starts with its first item, and reads its thread count as it starts.
            with threads.shared_among(self._count), _interrupt_deferred():
                future = self._executor.submit(_run, item)
        except BrokenProcessPool as error:
            future.set_exception(error)
        self.pending.append((item, future))

    def next_result(self) -> Any:
        """Wait for the result of the earliest pending item."""
        for retries_left in range(RETRIES, -1, -1):
            if not isinstance(self.pending[0][1].exception(), BrokenProcessPool):
                return self.pending.popleft()[1].result()
            if retries_left:
                log.warning("A worker died. Its unfinished work is being done again.")
                self._restart()
        raise KnowgraftError(
            "The workers keep dying. If memory is short, use fewer --workers. In Python, make "
            'the call under `if __name__ == "__main__":`, since each worker imports the script.'
        )

    def close(self) -> None:
        self._executor.shutdown(cancel_futures=True)

    def _start(self) -> ProcessPoolExecutor:
        # A forked process can hang in torch's threads, and cannot use CUDA.
        context = multiprocessing.get_context("spawn")
        arguments = self._packed, gc.get_threshold()
        return ProcessPoolExecutor(self._count, context, _initialize, arguments)

    def _restart(self) -> None:
        self.close()
        self._executor = self._start()
        lost, self.pending = self.pending, deque()
        for item, _ in lost:
            self.submit(item)


@contextmanager
def _interrupt_deferred() -> Iterator[None]:
    """Put off Ctrl-C until the block ends, so that no process is left half started.

    A process that starts in the block inherits the blocked signal, and so is not interrupted while
    it imports, before it can ignore the signal itself.
    """
    caught: list[int] = []
    is_main = threading.current_thread() is threading.main_thread()
    with ExitStack() as undo:
        if is_main and signal.getsignal(signal.SIGINT):  # no other thread is interrupted
            handler = signal.signal(signal.SIGINT, lambda number, _: caught.append(number))
            undo.callback(signal.signal, signal.SIGINT, handler)
        if hasattr(signal, "pthread_sigmask"):  # Windows has none
            mask = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
            undo.callback(signal.pthread_sigmask, signal.SIG_SETMASK, mask)
        yield
    if caught:
        signal.raise_signal(signal.SIGINT)


def _initialize(packed: bytes, gc_threshold: tuple[int, int, int]) -> None:
    global _packed
    _packed = packed
    gc.set_threshold(*gc_threshold)  # the command line raises it, which saves time
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent handles Ctrl-C
    threading.Thread(target=_end_with_parent, daemon=True).start()


def _end_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)


@cache
def _load_work() -> Callable[[Any], Any]:
    """Unpickle the work with the first item, so that an error in loading reaches the parent."""
    return unpack(_packed)


def _run(item: Any) -> Any:
    with without_notes():
        return _load_work()(item)
