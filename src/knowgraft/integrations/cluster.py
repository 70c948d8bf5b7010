"""Run shards on Ray Data, in a pool of actors that each load their graph or model once."""

import os
import pickle
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property
from typing import Any

import ray
from ray.data import ActorPoolStrategy
from ray.exceptions import RayActorError

from knowgraft._support.errors import KnowgraftError
from knowgraft._support.report import without_notes
from knowgraft._support.workers import pack, unpack


def on_ray(
    work: Callable[[Any], Any],
    items: Sequence[Any],
    address: str,
    workers: int | None,
    device: str,
) -> Iterator[Any]:
    """Yield each item's result, in any order. Ray restarts a dead actor and retries its items.

    Each actor gets a GPU of its own if `device` is "cuda", or is "auto" and the cluster has GPUs.
    """
    with _connected(address):
        resources = ray.cluster_resources()
        has_gpus, wants_gpu = resources.get("GPU", 0) >= 1, device.startswith("cuda")
        if wants_gpu and not has_gpus:
            raise KnowgraftError("The Ray cluster has no GPU. Try --device auto.")
        needs_gpu = wants_gpu or (device == "auto" and has_gpus)
        room = int(resources.get("GPU" if needs_gpu else "CPU", 0))
        most = min(workers or max(room, 1), len(items))
        # Each block holds one item, so that the items are spread over all actors.
        rows = [{"item": pickle.dumps(item)} for item in items]
        done = ray.data.from_items(rows, override_num_blocks=len(rows)).map(
            _Actor,
            fn_constructor_args=[pack(work), needs_gpu],
            compute=ActorPoolStrategy(min_size=min(most, max(room, 1)), max_size=most),
            num_cpus=1,
            num_gpus=int(needs_gpu),
        )
        try:
            for row in done.iter_rows():
                if isinstance(outcome := pickle.loads(row["outcome"]), KnowgraftError):
                    raise outcome
                yield outcome
        except RayActorError as error:
            problem = f"A worker could not start. Does every machine have knowgraft? {error}"
            raise KnowgraftError(problem) from error


class _Actor:
    def __init__(self, packed: bytes, has_gpu: bool) -> None:
        self._packed = packed
        if not has_gpu:  # Ray may leave the GPUs of other actors in sight
            os.environ["CUDA_VISIBLE_DEVICES"] = ""

    def __call__(self, row: dict[str, bytes]) -> dict[str, bytes]:
        """Run one item. A user's error is returned, so that Ray does not wrap it in tracebacks."""
        try:
            with without_notes():
                outcome = self._work(pickle.loads(row["item"]))
        except KnowgraftError as error:
            outcome = error
        return {"outcome": pickle.dumps(outcome)}

    @cached_property
    def _work(self) -> Callable[[Any], Any]:
        return unpack(self._packed)


@contextmanager
def _connected(address: str) -> Iterator[None]:
    """Connect to the cluster, or reuse the host program's connection and leave it open."""
    if ray.is_initialized():
        yield
        return
    try:
        ray.init(address, log_to_driver=False)
    except (ConnectionError, ValueError) as error:
        raise KnowgraftError(f"Cannot join a Ray cluster at {address}: {error}") from None
    try:
        yield
    finally:
        ray.shutdown()
