"""Linking a corpus a few texts at a time, into records or into a file."""

import itertools
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any, cast

import pyarrow as pa

from knowgraft._support import options
from knowgraft._support.files.atomic import check_output
from knowgraft._support.report import in_silence, progress
from knowgraft._support.workers import check_count, in_workers
from knowgraft.data.examples import Example
from knowgraft.data.options import DataOptions
from knowgraft.data.reading import open_data
from knowgraft.data.writing import WRITERS, LabelForm, Mark, MarkedText, format_for
from knowgraft.data.writing.kept import beside, other_cells, whole_row
from knowgraft.data.writing.records import check_suffix, write_records
from knowgraft.linking.link import MENTIONS_TYPE, LinkJob, in_one_list
from knowgraft.linking.mentions import (
    LinkedExample,
    LinkOptions,
    MentionOptions,
    MentionRecord,
)

_CHARACTERS_AT_ONCE = 50_000
_EXAMPLES_AT_ONCE = 256


def write(
    path: Path, to: str | None, force: bool, inputs: list[Any], make: Callable[[], "LinkedCorpus"]
) -> None:
    """The output is checked before `make` is called, as that reads all the data."""
    if to := format_for(path, to):
        WRITERS[to].check(path, force, inputs=inputs)
        WRITERS[to].write(make().marked(), path, force)
        return
    check_output(path, force, inputs=inputs)
    check_suffix(path)
    corpus = make()
    write_records(corpus.records(), path, force, corpus.schema())


class LinkedCorpus:
    """A job and its data, which is read twice: first to count it, and to find its faults early."""

    def __init__(
        self, data: Any, graphs: Any, settings: dict[str, Any], keep: bool, workers: int
    ) -> None:
        check_count(workers)
        *_, reading = options.split(settings, MentionOptions, LinkOptions, DataOptions)
        self._data, self._reading = list(data) if isinstance(data, Iterator) else data, reading
        self._keep, self._workers = keep, workers
        with in_silence():
            self._id_types = Counter(type(example.id) for example in self._examples())
        own = {k: v for k, v in settings.items() if k not in options.names(DataOptions)}
        self._job = LinkJob(graphs, own)
        if workers == 1:
            self._job.mentions([])  # a fault in the options shows before any output

    def schema(self) -> pa.Schema:
        ids = pa.int64() if set(self._id_types) == {int} else pa.string()
        return pa.schema({"id": ids, "mentions": MENTIONS_TYPE})

    def records(self) -> Iterator[LinkedExample]:
        for example, found in self._linked():
            record = {"id": example.id, "mentions": in_one_list(found)}
            yield cast(LinkedExample, beside(record, whole_row(example) if self._keep else {}))

    def marked(self) -> Iterator[MarkedText]:
        """Each of an example's texts is a document of its own."""
        form = LabelForm(labels={graph.name: "" for graph in self._job.graphs})
        for example, found in self._linked():
            columns = other_cells(example) if self._keep else None
            for segment, (text, mentions) in enumerate(zip(_texts(example), found, strict=True)):
                id = example.id if len(found) == 1 else f"{example.id}-{segment}"
                marks = [*map(as_mark, mentions)]
                yield MarkedText(id, text, marks).having(form=form, columns=columns)

    def _examples(self) -> Iterable[Example]:
        if isinstance(self._data, list) and not self._data:
            return ()
        return open_data(self._data, self._reading, labelled=False, keep=self._keep).examples

    def _linked(self) -> Iterator[tuple[Example, list[list[MentionRecord]]]]:
        examples, ahead = itertools.tee(self._examples())
        texts = ([*map(_texts, batch)] for batch in _batches(ahead))
        with progress("LinkerProtocol", self._id_types.total()) as advance:
            for found in in_workers(self._job.by_segment, texts, self._workers):
                yield from zip(itertools.islice(examples, len(found)), found, strict=True)
                advance(len(found))


def _batches(examples: Iterable[Example]) -> Iterator[list[Example]]:
    batch, characters = [], 0
    for example in examples:
        batch.append(example)
        characters += sum(map(len, _texts(example)))
        if characters >= _CHARACTERS_AT_ONCE or len(batch) == _EXAMPLES_AT_ONCE:
            yield batch
            batch, characters = [], 0
    if batch:
        yield batch


def _texts(example: Example) -> tuple[str, ...]:
    return example.texts + example.choices


def as_mark(mention: MentionRecord) -> Mark:
    span = mention["start"], mention["end"]
    return Mark(*span, mention["graph"], mention["id"], mention["confidence"], mention["name"])
