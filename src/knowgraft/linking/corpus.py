"""Link many texts, a batch at a time, and describe the results as tables and marked texts."""

import itertools
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar

import pyarrow as pa

from knowgraft._support import options
from knowgraft._support.batching import batched_by_weight
from knowgraft._support.report import progress
from knowgraft._support.workers import check_count, map_in_workers
from knowgraft.data.corpus import Corpus, open_corpus
from knowgraft.data.examples import Example
from knowgraft.data.options import DataOptions
from knowgraft.data.results import Pairs, ResultStream, Row
from knowgraft.data.writing import LabelForm, Mark, MarkedText, format_for
from knowgraft.data.writing.input_columns import other_cells
from knowgraft.linking.approximate.linker import CHARACTERS_PER_BATCH, TEXTS_PER_BATCH
from knowgraft.linking.documents import ConceptResults, ConceptWriter
from knowgraft.linking.link import MENTION_COLUMNS, MENTIONS_TYPE, LinkJob, join_segments, open_job
from knowgraft.linking.mentions import LinkOptions, MentionOptions, MentionRecord, MentionRecords

_FRAME_COLUMNS = {
    "ids": pa.list_(pa.string()),
    "names": pa.list_(pa.string()),
    "mentions": MENTIONS_TYPE,
}


class LinkResults(ConceptResults[MentionRecords]):
    """A list with the mentions of each input, in the input's order."""

    def to_pandas(self, *, explode: bool = False) -> Any:
        """Return a DataFrame that has the input's index, so that it joins back to the input.

        Each input has one row, with the lists `ids`, `names` and `mentions`. They have an item for
        each mention, and are empty for a text with none.

        Args:
            explode: Give each mention a row, with a column for each field. An index label then
                repeats, and a text with no mention has no row.
        """
        if explode:
            return self._frame(self, MENTION_COLUMNS)
        return self._frame([[_frame_row(mentions)] for mentions in self], _FRAME_COLUMNS)


def _frame_row(mentions: MentionRecords) -> Row:
    return {
        "ids": [mention["id"] for mention in mentions],
        "names": [mention["name"] for mention in mentions],
        "mentions": list(mentions),
    }


@dataclass(frozen=True, kw_only=True)
class MentionWriter(ConceptWriter[MentionRecords]):
    columns: ClassVar = {"mentions": MENTIONS_TYPE}
    has_statuses: bool

    @classmethod
    def check(
        cls, path: Path, to: str | None, force: bool, keep: bool, inputs: Iterable[object]
    ) -> str | None:
        return super().check(path, format_for(path, to), force, keep, inputs)

    def mentions(self, result: MentionRecords) -> MentionRecords:
        return result

    def record(self, example: Example, result: MentionRecords) -> Row:
        return {"id": example.id, "mentions": list(result)}

    def marked_texts(self, pairs: Pairs[MentionRecords], keep: bool) -> Iterator[MarkedText]:
        """Yield each of an example's texts as a separate document."""
        form = LabelForm(labels=dict.fromkeys(self.graph_names, ""), has_statuses=self.has_statuses)
        for example, mentions in pairs:
            columns = other_cells(example) if keep else None
            texts = example.segments
            for segment, text in enumerate(texts):
                id = example.id if len(texts) == 1 else f"{example.id}-{segment}"
                marks = [as_mark(m) for m in mentions if m.get("segment", 0) == segment]
                yield MarkedText(id, text, marks).with_fields(form=form, columns=columns)


def link_corpus(
    data: Any,
    graphs: Any,
    settings: Mapping[str, Any],
    keep: bool,
    workers: int,
    roll_up: str | None = None,
) -> ResultStream[MentionRecords]:
    """Check the options and the data, open the graphs, and return a stream of the mentions."""
    check_count(workers)
    settings = dict(settings)
    sample = settings.pop("sample", None)
    *_, reading = options.split(settings, MentionOptions, LinkOptions, DataOptions)
    corpus = open_corpus(data, reading, keep).sample(sample)
    data_options = options.names(DataOptions)
    job = open_job(graphs, {k: v for k, v in settings.items() if k not in data_options})
    names = [graph.name for graph in job.graphs]
    writer = MentionWriter(
        names, corpus.has_integer_ids, graphs=job.graphs, has_statuses=job.has_statuses
    ).rolled_up(roll_up)
    if workers == 1:
        job.mentions([])  # builds the linkers, so that a bad option fails before any output
    return ResultStream(_link_batches(corpus, job, workers), writer)


def _link_batches(corpus: Corpus, job: LinkJob, workers: int) -> Pairs[MentionRecords]:
    examples, ahead = itertools.tee(corpus)
    inputs = (example.segments for example in ahead)
    batches = batched_by_weight(
        inputs, lambda texts: sum(map(len, texts)), CHARACTERS_PER_BATCH, TEXTS_PER_BATCH
    )
    with progress("Linking", corpus.size) as advance:
        for batch in map_in_workers(job.by_segment, batches, workers):
            for segments, example in zip(batch, examples, strict=False):
                yield example, MentionRecords(join_segments(segments), example.segments)
            advance(len(batch))


def as_mark(mention: MentionRecord) -> Mark:
    """Return a mention as a span whose label is the name of its graph."""
    span = mention["start"], mention["end"]
    mark = Mark(*span, mention["graph"], mention["id"], mention["confidence"], mention["name"])
    return mark.with_assertion(mention)
