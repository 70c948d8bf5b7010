"""Results for many inputs: as a list, as a pandas frame and as a file.

A job yields `(example, result)` pairs, and describes its results in a subclass of `ResultWriter`.
`Results` collects the pairs, and `write_results` streams them into a file.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar, Generic, TypeVar

import pyarrow as pa

from knowgraft._support.errors import KnowgraftError
from knowgraft._support.files.atomic import check_output
from knowgraft.data.examples import Example
from knowgraft.data.writing import WRITERS, MarkedText
from knowgraft.data.writing.input_columns import beside, whole_row
from knowgraft.data.writing.records import check_suffix, write_records

R = TypeVar("R")
Pairs = Iterable[tuple[Example, R]]
Row = Mapping[str, Any]


@dataclass(frozen=True)
class ResultWriter(ABC, Generic[R]):
    """How one job's results become JSON records, rows of a table and marked texts."""

    columns: ClassVar[Mapping[str, pa.DataType]]
    """The columns of a table after `id`, with their types."""

    graph_names: Sequence[str] = ()
    has_integer_ids: bool = False

    @abstractmethod
    def record(self, example: Example, result: R) -> Row:
        """Return a result as JSON holds it. The first key is `id`."""

    def table_row(self, example: Example, result: R) -> Row:
        """Return a result as a row of a table, which always has the same columns."""
        return self.record(example, result)

    def marked_texts(self, pairs: Pairs[R], keep: bool) -> Iterator[MarkedText]:
        """Yield the texts with their spans, for the formats in `WRITERS`."""
        raise NotImplementedError

    @classmethod
    def check(
        cls, path: Path, to: str | None, force: bool, keep: bool, inputs: Iterable[object]
    ) -> str | None:
        """Refuse an output that cannot be written. Return the format to pass to `write`."""
        if to:
            WRITERS[to].check(path, force, inputs=inputs)
        else:
            check_output(path, force, inputs=inputs)
            check_suffix(path)
        return to

    def write(self, pairs: Pairs[R], path: Path, to: str | None, force: bool, keep: bool) -> None:
        """Write results as they come, in the format that `to` names, or else the suffix."""
        if to:
            WRITERS[to].write(self.marked_texts(pairs, keep), path, force)
            return
        as_table = check_suffix(path) not in (".json", ".jsonl")
        id_type = pa.int64() if self.has_integer_ids else pa.string()
        schema = pa.schema({"id": id_type, **self.columns})
        write_records(self.rows(pairs, keep, as_table), path, force, schema)

    def rows(self, pairs: Pairs[R], keep: bool = False, as_table: bool = False) -> Iterator[Row]:
        """Yield a record or a table's row for each result. `keep` adds the input's columns."""
        convert = self.table_row if as_table else self.record
        for example, result in pairs:
            row = convert(example, result)
            yield beside(row, whole_row(example)) if keep else row


@dataclass(frozen=True)
class ResultStream(Generic[R]):
    """A job's results, which are computed as `pairs` is iterated over."""

    pairs: Pairs[R]
    writer: ResultWriter[R]

    def records(self, keep: bool = False) -> Iterator[Any]:
        return self.writer.rows(self.pairs, keep)


def write_results(
    out: str | Path,
    writer: type[ResultWriter[R]],
    start: Callable[[], ResultStream[R]],
    *,
    to: str | None = None,
    force: bool = False,
    keep: bool = False,
    inputs: Iterable[object] = (),
) -> None:
    """Check the output, and only then call `start`, which is slow, and write its results.

    Even with `force`, none of the `inputs` is replaced.
    """
    path = Path(out)
    to = writer.check(path, to, force, keep, inputs)
    stream = start()
    stream.writer.write(stream.pairs, path, to, force, keep)


class Results(list[R]):
    """A list with one result for each input, in the input's order."""

    def __init__(self, stream: ResultStream[R], data: Any, sources: Iterable[object]) -> None:
        self._pairs = list(stream.pairs)
        super().__init__(result for _, result in self._pairs)
        self._writer = stream.writer
        self.frame_index = data.index if hasattr(data, "iloc") else None
        paths = (getattr(source, "path", source) for source in sources)
        self._sources = [path for path in paths if isinstance(path, str | Path)]

    def to_pandas(self) -> Any:
        """Return a DataFrame with one row for each result.

        It has the index of the input, if that was a pandas column or frame with one row for each
        result. Otherwise the index holds the inputs' ids.
        """
        rows = self._writer.rows(self._current_pairs(), as_table=True)
        return self._frame([[row] for row in rows], self._writer.columns)

    def save(
        self, path: str | Path, *, to: str | None = None, force: bool = False, keep: bool = False
    ) -> None:
        """Write the results to a file, as the command's `--out` does.

        Args:
            path: A .jsonl, .json, .csv, .tsv, .xlsx or .parquet file, or what `to` writes.
            to: label-studio, brat, pubtator, mentions or, for `lookup`, sssom.
            force: Replace an existing file, unless the results were made from it.
            keep: Write the input's text and columns too.
        """
        self._save(self._writer, path, to, force, keep)

    def _save(
        self, writer: ResultWriter[R], path: str | Path, to: str | None, force: bool, keep: bool
    ) -> None:
        write_results(
            path,
            type(writer),
            lambda: ResultStream(self._current_pairs(), writer),
            to=to,
            force=force,
            keep=keep,
            inputs=self._sources,
        )

    def _knows_inputs(self) -> bool:
        """Tell whether every item is one of the job's results, and none was added since."""
        return {id(result) for _, result in self._pairs}.issuperset(map(id, self))

    def _positions(self) -> list[int]:
        """Return each item's position in the input. The list may have been sorted or filtered."""
        if not self._knows_inputs():
            raise KnowgraftError(
                "An item was added to these results or replaced, so its input is not known. To "
                "correct an item, change its fields and do not replace it."
            )
        positions = {id(result): position for position, (_, result) in enumerate(self._pairs)}
        return [positions[id(result)] for result in self]

    def _current_pairs(self) -> list[tuple[Example, R]]:
        return [self._pairs[position] for position in self._positions()]

    def _input_index(self) -> Any:
        """Return the index of a pandas input that has one row for each result, or else None."""
        index = self.frame_index
        # A row of annotated data gives a result for each span, and these share an id and a place.
        source_rows = {(example.id, example.where) for example, _ in self._pairs}
        fits = index is not None and len(index) == len(source_rows) == len(self._pairs)
        return index if fits else None

    def _frame(self, groups: Sequence[Sequence[Row]], columns: Mapping[str, pa.DataType]) -> Any:
        """Build a DataFrame from each item's rows, which all take that item's index label."""
        pd = import_pandas()
        if (index := self._input_index()) is None:
            index = pd.Index([example.id for example, _ in self._pairs], name="input_id")
        positions = [p for p, rows in zip(self._positions(), groups, strict=True) for _ in rows]
        records = [row for rows in groups for row in rows]
        frame = pd.DataFrame(records, columns=list(columns), dtype=object)
        for name, kind in columns.items():
            with suppress(UnicodeError):  # pandas' string type cannot hold a lone surrogate
                column = frame[name]
                frame[name] = (
                    column.astype("Int64") if kind == pa.int64() else column.infer_objects()
                )
        return frame.set_axis(index.take(positions))


def import_pandas() -> Any:
    try:
        import pandas as pd
    except ImportError:
        raise KnowgraftError("This needs pandas. Install it with: pip install pandas") from None
    return pd
