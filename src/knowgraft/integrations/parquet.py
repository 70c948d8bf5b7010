"""`map_parquet`: run `link` or `predict` from one folder of Parquet files to another."""

import os
from pathlib import Path
from typing import Any, TypedDict

from knowgraft._support.errors import KnowgraftError, require
from knowgraft._support.files.atomic import check_output, new_folder
from knowgraft._support.files.ownership import FILE_LIST
from knowgraft._support.report import log, progress
from knowgraft._support.workers import check_count, map_in_workers
from knowgraft.graph.opening import as_graph_list
from knowgraft.integrations.batch_mapper import BatchMapper
from knowgraft.integrations.shards import MAX_REPORTED_ERRORS, UNFINISHED, ShardWorker, plan_shards


class CorpusReport(TypedDict):
    out: str
    rows: int
    failed: int
    """The number of rows that have an `error` in place of results."""


def map_parquet(
    out: str | Path,
    data: str | Path,
    graphs: Any = (),
    *,
    model: str | Path | None = None,
    ray: str | None = None,
    workers: int | None = None,
    keep: bool = False,
    force: bool = False,
    **settings: Any,
) -> CorpusReport:
    """Run a `BatchMapper` over a Parquet file or folder, and write a folder in the same order.

    `ray` is a running cluster's address, or "auto". By default, `workers` is one for each of its
    CPUs or GPUs, and otherwise 1. A row with no id gets its number. `out` appears once it is whole.
    """
    path, source = Path(out), Path(data).expanduser()
    if workers is not None:
        check_count(workers)
    if ray:
        _check_joins(ray)
        require("ray.data", "ray")
    if path.resolve().is_relative_to(source.resolve()):
        raise KnowgraftError(f"{path} would become part of the input {data}. Choose another name.")
    check_output(path, force, FILE_LIST, [source, model, *as_graph_list(graphs)])
    mapper = BatchMapper(graphs, model=model, keep=keep, **settings)
    shards = plan_shards(source, mapper)
    with new_folder(path, FILE_LIST, force) as draft:
        work = ShardWorker(mapper, draft)
        if ray:
            from knowgraft.integrations.cluster import on_ray

            reports = on_ray(work, shards, ray, workers, mapper.device)
        else:
            reports = map_in_workers(work, shards, workers or 1)
        rows, failed, messages = sum(shard.end - shard.start for shard in shards), 0, list[str]()
        with progress("Answering rows", rows) as advance:
            for report in reports:
                failed += report.failed
                messages = (messages + report.messages)[:MAX_REPORTED_ERRORS]
                advance(report.rows)
        if failed == rows:
            raise KnowgraftError(f"No row could be answered. {messages[0]}")
        for leftover in draft.glob(f"{UNFINISHED}*"):  # from workers that died
            leftover.unlink()
        (draft / FILE_LIST).write_text("".join(f"{shard.name}\n" for shard in shards), "utf-8")
    if failed:
        listed = "".join(f"\n  {message}" for message in messages)
        log.warning(f"{failed:,} of {rows:,} rows have an `error` in place of results:{listed}")
    return {"out": str(out), "rows": rows, "failed": failed}


def _check_joins(address: str) -> None:
    """Refuse the address for which Ray starts a cluster: its head asks cloud metadata services."""
    if (os.environ.get("RAY_ADDRESS") if address == "auto" else address) == "local":
        raise KnowgraftError(
            "--ray only joins a running cluster, and the address `local` would start one. Use "
            "--workers on one machine, or run `ray start --head` and give its address."
        )
