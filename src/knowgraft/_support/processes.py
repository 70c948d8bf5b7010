"""Running work across the processes that `torchrun` or `accelerate launch` started.

In a process that was started alone, each function just calls its work, and torch is not imported.
"""

import atexit
import ctypes
import logging
import os
import platform
from collections.abc import Callable
from datetime import timedelta
from functools import lru_cache
from typing import Any, TypeVar

from knowgraft._support.errors import KnowgraftError
from knowgraft._support.report import log

T = TypeVar("T")

# The others wait while one process builds a graph or links a large data set.
_TIMEOUT = timedelta(hours=12)
_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3


def count() -> int:
    """Return the number of processes, which is 1 without a launcher."""
    return int(os.environ.get("WORLD_SIZE", 1)) if "RANK" in os.environ else 1


def rank() -> int:
    return int(os.environ["RANK"]) if count() > 1 else 0


def on_each(work: Callable[[], T]) -> list[T]:
    """Run `work` in every process, and return all the results in the order of their ranks."""
    if count() == 1:
        return [work()]
    from torch import distributed

    group = _process_group()
    outcomes: list[Any] = [None] * count()
    distributed.all_gather_object(outcomes, _result_or_error(work), group=group)
    return [_raise_if_error(outcome) for outcome in outcomes]


def on_first(work: Callable[[], T]) -> T:
    """Run `work` in the first process only, and return its result in all of them."""
    if count() == 1:
        return work()
    from torch import distributed

    group = _process_group()
    outcome = [_result_or_error(work) if rank() == 0 else None]
    distributed.broadcast_object_list(outcome, group=group)
    return _raise_if_error(outcome[0])


def local_first(work: Callable[[], T]) -> T:
    """Run `work` first in one process on each machine, to fill the caches, and then in the rest."""
    is_first = count() == 1 or os.environ.get("LOCAL_RANK", "0") == "0"
    results: list[T] = []
    on_each(lambda: results.append(work()) if is_first else None)
    on_each(lambda: None if is_first else results.append(work()))
    return results[0]


def map_across_processes(work: Callable[[list[Any]], list[T]], items: list[Any]) -> list[T]:
    """Return `work(items)`, with the items divided among the processes.

    `work` must return one result for each item.
    """
    shares = on_each(lambda: work(items[rank() :: count()]))
    return [shares[index % len(shares)][index // len(shares)] for index in range(len(items))]


def join() -> None:
    """Join the process group, if there is one."""
    if count() > 1:
        _process_group()


def keep_freed_memory() -> None:
    """Stop glibc from returning large freed blocks, which each training step would fault back in.

    This changes the whole process for good, so only the command line calls it.
    """
    if platform.libc_ver()[0] == "glibc":
        libc = ctypes.CDLL(None)
        libc.mallopt(_M_MMAP_THRESHOLD, 2**25)
        libc.mallopt(_M_TRIM_THRESHOLD, 2**30)


def _process_group() -> Any:
    """Return the group through which results are shared. Start torch.distributed if need be."""
    import torch
    from torch import distributed

    if not distributed.is_initialized():
        # NCCL starts only when a tensor on a GPU is first shared.
        has_gpus = torch.cuda.device_count() > 0 and distributed.is_nccl_available()
        backend = "cpu:gloo,cuda:nccl" if has_gpus else "gloo"
        distributed.init_process_group(backend, timeout=_TIMEOUT)
        atexit.register(
            lambda: distributed.is_initialized() and distributed.destroy_process_group()
        )
    return _private_group(distributed.group.WORLD)


@lru_cache(maxsize=1)
def _private_group(default_group: Any) -> Any:
    """Return a group of all the processes, which is made anew only if the default group changes.

    A gloo thread that frees a tensor while Python exits aborts the process, so the threads must
    end first. They end when the last reference to their group goes. That never happens to the
    default group, because several of torch's functions keep it as a default argument.
    """
    from torch import distributed

    if rank():
        log.setLevel(logging.ERROR)  # the first process writes the notes for all
    atexit.register(_private_group.cache_clear)
    return distributed.new_group(timeout=_TIMEOUT)


def _result_or_error(work: Callable[[], T]) -> T | KnowgraftError:
    """Catch a user's mistake, so that it can stop all processes. The others would wait for ever."""
    try:
        return work()
    except KnowgraftError as error:
        return error


def _raise_if_error(outcome: Any) -> Any:
    if isinstance(outcome, KnowgraftError):
        raise outcome
    return outcome
