"""Read one or several sets of labelled examples, and join them into one."""

import hashlib
import heapq
import json
import zlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from knowgraft._support.errors import KnowgraftError
from knowgraft._support.options import names
from knowgraft._support.report import log, without_warnings
from knowgraft.data.examples import ColumnChoices, Data, Example, Span, data_name
from knowgraft.data.options import DataOptions
from knowgraft.data.reading import open_data, read_data
from knowgraft.tasks import TASKS

_SKETCH_SIZE = 32
_COLUMN_OPTIONS = [name for name in names(DataOptions) if "_column" in name]
_OF_ONE_FILE = (*_COLUMN_OPTIONS, "layout", "sheet")


@dataclass
class Round:
    """The examples of one file or table, and how they were read."""

    source: Any
    data: Data
    options: DataOptions

    @property
    def name(self) -> str:
        return Path(data_name(self.source)).name.partition("?")[0]

    @cached_property
    def checksum(self) -> str:
        """A hash of the texts and labels, which is the same however the file is saved."""
        found = hashlib.sha256()
        for example in self.data.examples:
            found.update(json.dumps([_input(example), _label(example)], default=str).encode())
        return found.hexdigest()

    @cached_property
    def hashes(self) -> set[int]:
        return {zlib.crc32(json.dumps(_input(e)).encode()) for e in self.data.examples}

    @property
    def sketch(self) -> list[int]:
        """The hashes of a few texts, which show how many of the texts other data still has."""
        return heapq.nsmallest(_SKETCH_SIZE, self.hashes)

    def to_bytes(self) -> bytes:
        fields = "id texts choices marked group question mentions marked_ids".split()
        rows = [
            {name: getattr(example, name) for name in fields} | {"label": _label(example)}
            for example in self.data.examples
        ]
        return json.dumps(vars(self.data) | {"examples": rows}, default=str).encode()

    @classmethod
    def from_bytes(cls, content: bytes) -> "Round":
        stored = json.loads(content)
        examples = [
            Example(**{name: _restored(value) for name, value in row.items() if name != "mentions"})
            for row in stored["examples"]
        ]
        for example, row in zip(examples, stored["examples"], strict=True):
            example.mentions = row["mentions"]
        return cls(None, Data(**stored | {"examples": examples}), DataOptions())


def _input(example: Example) -> tuple[Any, ...]:
    """Return what an example asks, without regard to white space, which some formats change."""
    return *(" ".join(text.split()) for text in example.segments), *example.marked


def _label(example: Example) -> Any:
    if not isinstance(example.label, tuple | list):
        return example.label
    return [item._asdict() if isinstance(item, Span) else item for item in example.label]


def _restored(value: Any) -> Any:
    if isinstance(value, list):
        return tuple(map(_restored, value))
    return Span(**value) if isinstance(value, dict) else value


def as_rounds(data: Any) -> list[Any]:
    """Return one set of examples or several as a list. A list of rows is one set."""

    def is_source(item: Any) -> bool:
        are_rows = isinstance(item, list) and item and isinstance(item[0], Mapping | Example)
        is_table = hasattr(item, "columns") or hasattr(item, "features")
        return bool(isinstance(item, str | Path) or is_table or are_rows)

    if isinstance(data, list | tuple) and data and all(map(is_source, data)):
        return list(data)
    return [] if data is None else [data]


def read_rounds(
    sources: Sequence[Any],
    options: DataOptions,
    remembered: ColumnChoices | None = None,
    has_ids: bool = False,
) -> list[Round]:
    """Read each source in its own layout, for one task. With `has_ids`, no label is a quantity."""
    if options.task:
        TASKS[options.task]  # an unknown name is refused before a file is read
    chosen = [options] * len(sources)
    if len(sources) > 1:
        chosen = _fitting_options(sources, options, remembered)
    rounds: list[Round] = []
    for source, own in zip(sources, chosen, strict=True):
        data = read_data(source, own, remembered)
        if has_ids and data.task == "regression" and own.task is None:
            data = read_data(source, replace(own, task="classification"), remembered)
        if rounds and data.task != rounds[0].data.task:
            data = read_data(source, replace(own, task=rounds[0].data.task), remembered)
        rounds.append(Round(source, data, replace(own, task=data.task)))
    return rounds


def _fitting_options(
    sources: Sequence[Any], options: DataOptions, remembered: ColumnChoices | None
) -> list[DataOptions]:
    """Leave out the named columns for a file that lacks them, such as a review sheet."""
    plain = replace(options, **{name: getattr(DataOptions, name) for name in _OF_ONE_FILE})

    def task_with(source: Any, tried: DataOptions) -> str | None:
        try:
            with without_warnings():
                return open_data(source, tried, labelled=True, remembered=remembered).task
        except KnowgraftError:
            return None

    paths = [n for n, source in enumerate(sources) if not _is_pipe(source)]
    tasks = {n: task_with(sources[n], options) for n in paths}
    chosen = [options] * len(sources)
    for n in paths if any(tasks.values()) else ():
        if tasks[n] is None and (task := task_with(sources[n], plain)):
            chosen[n], tasks[n] = plain, task
    # A small file may happen to have one label in each row.
    if {*tasks.values()} == {"classification", "multilabel"}:
        return [replace(own, task="multilabel") for own in chosen]
    return chosen


def _is_pipe(source: Any) -> bool:
    return isinstance(source, str | Path) and Path(source).is_fifo()


def join(rounds: Sequence[Round]) -> Data:
    """Join rounds. Where a text is in several, only the last one's labels count."""
    if len(rounds) == 1:
        return rounds[0].data
    last = {_input(e): n for n, one in enumerate(rounds) for e in one.data.examples}
    examples = [
        # Every file may number its questions from 0.
        replace(e, question=e.question and f"{n}:{e.question}")
        for n, one in enumerate(rounds)
        for e in one.data.examples
        if last[_input(e)] == n
    ]
    sizes = [len(list(one.data.examples)) for one in rounds]
    parts = (f"{one.name} ({size:,})" for one, size in zip(rounds, sizes, strict=True))
    log.info(f"Learning from {', '.join(parts)}.")
    if repeated := sum(sizes) - len(examples):
        log.info(f"{repeated:,} examples come again in later data. Their later labels are used.")
    return replace(rounds[0].data, examples=examples)
