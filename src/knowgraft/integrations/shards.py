"""Split Parquet files into shards: ranges of rows that any worker can process and write alone."""

import uuid
from bisect import bisect_left, bisect_right
from dataclasses import dataclass
from itertools import accumulate
from pathlib import Path
from typing import NamedTuple

import pyarrow as pa
import pyarrow.parquet as pq

from knowgraft._support.batching import slices
from knowgraft._support.errors import KnowgraftError
from knowgraft._support.files.parquet import (
    note_other_files,
    parquet_files,
    parquet_table,
    reading_parquet,
)
from knowgraft._support.files.source import Source
from knowgraft._support.workers import RETRIES
from knowgraft.integrations.batch_mapper import ERROR, BatchMapper

UNFINISHED = ".unfinished-"
_BATCH_ROWS = 512
_SHARDS, _MAX_SHARD_ROWS = 256, 65_536
"""A shard is a whole number of batches, and does not depend on how many workers there are."""
MAX_REPORTED_ERRORS = 5


class Shard(NamedTuple):
    path: Path
    start: int
    end: int
    """The range of rows in that file."""
    before: int
    """How many rows the earlier files have."""
    name: str
    """The relative path of the output file. It keeps the input's subfolders, such as year=2024."""


class ShardReport(NamedTuple):
    rows: int
    failed: int
    messages: list[str]
    """The first few error messages."""


def plan_shards(data: Path, mapper: BatchMapper) -> list[Shard]:
    """Split the files into shards. Every footer is read here, so a bad file stops the run early."""
    if data.is_dir():
        note_other_files(data)
    sizes = {}
    for path in parquet_files(data):
        parquet_table(Source(path))
        with reading_parquet(path), pq.ParquetFile(path) as file:
            schema, sizes[path] = file.schema_arrow, file.metadata.num_rows
        try:
            mapper.check(schema)
        except KnowgraftError as error:
            raise KnowgraftError(str(error).replace("the data", str(path), 1)) from None
    if not (total := sum(sizes.values())):
        raise KnowgraftError(f"{data}: expected Parquet files with rows in them.")
    step = min(-(-total // (_SHARDS * _BATCH_ROWS)) * _BATCH_ROWS, _MAX_SHARD_ROWS)
    shards: list[Shard] = []
    before = 0
    for path, size in sizes.items():
        inside = path.parent.relative_to(data) if data.is_dir() else Path()
        for rows in slices(size, step):
            name = (inside / f"part-{len(shards):07}.parquet").as_posix()
            shards.append(Shard(path.absolute(), rows.start, rows.stop, before, name))
        before += size
    return shards


@dataclass(frozen=True)
class ShardWorker:
    mapper: BatchMapper
    out: Path

    def __call__(self, shard: Shard) -> ShardReport:
        """Process a shard. A repeat, as after a worker's death, writes the same file again."""
        draft, table = self._create_draft(shard), _read(shard)
        if self.mapper.id_column(table.schema) is None:
            numbers = range(shard.before + shard.start, shard.before + shard.end)
            table = table.add_column(0, "id", pa.array(numbers, pa.int64()))
        batches = (table[rows] for rows in slices(table.num_rows, _BATCH_ROWS))
        results = pa.concat_tables(map(self.mapper, batches))
        pq.write_table(results, draft)
        (path := self.out / shard.name).parent.mkdir(parents=True, exist_ok=True)
        draft.replace(path)
        errors = enumerate(results[ERROR].to_pylist(), shard.start + 1)
        messages = [f"{shard.path}, row {row:,}: {error}" for row, error in errors if error]
        return ShardReport(results.num_rows, len(messages), messages[:MAX_REPORTED_ERRORS])

    def _create_draft(self, shard: Shard) -> Path:
        """Create the draft file. Leftover drafts count the attempts, as Ray retries for ever."""
        for path in (shard.path, self.out):
            if not path.exists():
                problem = "Every machine needs the same files at the same paths."
                raise KnowgraftError(f"A worker cannot see {path}. {problem}")
        stem = f"{UNFINISHED}{Path(shard.name).stem}-"
        if len([*self.out.glob(f"{stem}*")]) > RETRIES:
            raise KnowgraftError(
                f"{shard.path}, rows {shard.start + 1:,} to {shard.end:,}: the workers keep dying. "
                "If memory is short, use fewer --workers."
            )
        (draft := self.out / f"{stem}{uuid.uuid4().hex}").touch()
        return draft


def _read(shard: Shard) -> pa.Table:
    with reading_parquet(shard.path), pq.ParquetFile(shard.path) as file:
        sizes = [file.metadata.row_group(n).num_rows for n in range(file.num_row_groups)]
        starts = [0, *accumulate(sizes)]
        groups = range(bisect_right(starts, shard.start) - 1, bisect_left(starts, shard.end))
        first, wanted = starts[groups.start], []
        for batch in file.iter_batches(8 * _BATCH_ROWS, groups, use_threads=False):
            if first >= shard.end:
                break
            if first + len(batch) > shard.start:
                wanted.append(batch[max(shard.start - first, 0) : shard.end - first])
            first += len(batch)
    return pa.Table.from_batches(wanted)
