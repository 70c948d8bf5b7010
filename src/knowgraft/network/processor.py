"""Processor: turns examples into the network's batches, and its logits into predictions."""

import itertools
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from knowgraft._support import options, ragged
from knowgraft._support.errors import KnowgraftError
from knowgraft.classification.classifier import Classifier
from knowgraft.classification.decoding import Asked, classify
from knowgraft.data.examples import ColumnChoices, Example
from knowgraft.data.options import DataOptions
from knowgraft.data.reading import open_data, read_data
from knowgraft.graph.store import KnowledgeGraph
from knowgraft.graph.vectors.text import TextVectors
from knowgraft.models import folder as model_folder
from knowgraft.models.card import Provenance
from knowgraft.network.features import batch
from knowgraft.network.features.added_facts import add_facts
from knowgraft.network.features.channel import Channel, Edit, linked_entities, no_links
from knowgraft.tagging.controls import Unlinked
from knowgraft.tagging.id_assignment import Namer
from knowgraft.tagging.tagger import Tagger
from knowgraft.tasks import CLASSIFYING
from knowgraft.tasks.base import Prediction, Task
from knowgraft.tasks.encoding.rows import IGNORED, Row, RowEncoder
from knowgraft.tasks.labelling import MOST_TRAINED_WINDOWS, Labelling
from knowgraft.tasks.tagging import Tagging

_LINKED_AT_ONCE = 512


@dataclass(slots=True)
class Feature:
    """The rows that make one term of the loss: all of a question's choices, or else just one."""

    rows: list[Row]

    @property
    def length(self) -> int:
        return max(len(row.ids) for row in self.rows)


@dataclass
class Processor:
    """Turns data into batches for the network, and its logits into answers. `wrap` makes one."""

    task_name: str
    task: Task
    tokens: RowEncoder
    graphs: list[KnowledgeGraph] = field(default_factory=list)
    channels: list[Channel] = field(default_factory=list)
    metric: str = ""
    texts: int | None = None
    """How many texts an example has, if that is fixed."""
    columns: ColumnChoices = field(default_factory=ColumnChoices)
    """The columns of the training data, which are looked for first in later data."""
    about: Provenance = field(default_factory=Provenance)
    edit: Edit | None = None
    """Applied to all mentions, in a control arm of a comparison."""
    tagger: Tagger | None = None
    """In a tagging model that was trained with a graph."""
    classifier: Classifier | None = None
    """In a classification or multilabel model, since format 2."""
    asked: Asked = Asked()

    @classmethod
    def from_pretrained(cls, folder: str | Path) -> "Processor":
        """Open the processor in a model's folder."""
        return cls(**model_folder.read(Path(folder)))

    def save_pretrained(self, folder: str | Path) -> None:
        model_folder.write(
            Path(folder),
            self.task,
            self.tokens,
            self.graphs,
            self.channels,
            task_name=self.task_name,
            metric=self.metric,
            texts=self.texts,
            columns=self.columns,
            about=self.about,
            tagger=self.tagger,
            classifier=self.classifier,
        )

    @property
    def needs_network(self) -> bool:
        return all(part is None or part.needs_network for part in (self.tagger, self.classifier))

    @property
    def pools_windows(self) -> bool:
        return isinstance(self.task, Labelling) and self.task.windows

    @property
    def outputs(self) -> int:
        """Of the network's head."""
        return len(self.classifier.anchors if self.classifier else ()) or self.task.outputs

    def asking(self, top: int | None = None, min_confidence: float = 0) -> "Processor":
        """One that lists the `top` labels, and gives only what is as sure as `min_confidence`."""
        asked, classifier = Asked(top, min_confidence), self.classifier
        if isinstance(self.task, Labelling) and type(self.task) in CLASSIFYING:
            classifier = classifier or (Classifier(self.task) if asked != Asked() else None)
        elif top is not None:
            raise KnowgraftError("--top is for classification, multilabel, typing and relation.")
        return replace(self, asked=asked, classifier=classifier)

    @property
    def ids(self) -> Namer | None:
        return self.tagger.namer if self.tagger else None

    def decode(
        self,
        examples: Sequence[Example],
        rows: Sequence[list[Row]],
        logits: Sequence[list[np.ndarray]],
    ) -> list[Prediction]:
        """`rows` and `logits` hold each example's."""
        if self.classifier:
            deep = self.edit is not no_links
            predictions = classify(self.classifier, examples, logits, self.asked, deep)
        else:
            predictions = self._by_task(examples, rows, logits)
            if least := self.asked.min_confidence:
                predictions = [self.task.at_least(own, least) for own in predictions]
        for prediction, example, own in zip(predictions, examples, rows, strict=True):
            prediction.truncated = any(row.truncated for row in own)
            if not all(text.strip() for text in example.texts):
                is_single = len(example.texts) == 1
                prediction.warning = "the text is empty" if is_single else "a text is empty"
        return predictions

    def _by_task(
        self,
        examples: Sequence[Example],
        rows: Sequence[list[Row]],
        logits: Sequence[list[np.ndarray]],
    ) -> list[Prediction]:
        each = zip(examples, rows, logits, strict=True)
        if (tagger := self.tagger) is None:
            predictions = [self.task.decode(*own, self.tokens) for own in each]
            if isinstance(self.task, Tagging) and self.channels and self.edit is None:
                for example, prediction in zip(examples, predictions, strict=True):
                    _take_linked_ids(self.channels[0], example, prediction)
            return predictions
        if self.edit is no_links:
            tagger = replace(tagger, control=Unlinked())
        heard = [tagger.task.word_tags(*own, self.tokens) for own in each if self.needs_network]
        return tagger(examples, heard)

    def examples(
        self, data: Any, *, labelled: bool, keep: bool = False, **reading: Any
    ) -> Iterable[Example]:
        """Read data for this task. `reading` takes the fields of `DataOptions`."""
        chosen = options.build(DataOptions, reading)
        if chosen.task not in (None, self.task_name):
            raise KnowgraftError(f"The model's task is {self.task_name}, not {chosen.task}.")
        chosen = replace(chosen, task=self.task_name)
        if not labelled:
            return open_data(
                data, chosen, labelled=False, remembered=self.columns, keep=keep
            ).examples
        examples = list(read_data(data, chosen, self.columns).examples)
        if self.classifier and self.classifier.scheme:
            examples = self.classifier.scheme.with_own_labels(examples)
        self.task.check_test_set(examples)
        return examples

    def use_device(self, device: str) -> None:
        """Say where the sentence encoders run that read nodes and texts for this model."""
        for channel in self.channels:
            if isinstance(channel.vectors, TextVectors):
                channel.vectors.encoder.device = device
        if self.classifier and self.classifier.reader:
            self.classifier.reader.encoder.device = device

    def check_texts(self, example: Example) -> None:
        if self.texts not in (None, len(example.texts)):
            wanted, hint = ("a pair of texts", "both") if self.texts == 2 else ("one text", "one")
            raise KnowgraftError(
                f"{example.where}: the model takes {wanted}, but this has {len(example.texts)}. "
                f"Give {hint}; in a table, use --text-column and --pair-column."
            )

    def linked_ahead(self, examples: Iterable[Example]) -> Iterator[Example]:
        """The same examples. Their texts go to the linkers many at a time."""
        remaining = iter(examples)
        while part := list(itertools.islice(remaining, _LINKED_AT_ONCE)):
            for channel in self.channels:
                channel.link_ahead(part)
            yield from part

    def rows(self, example: Example, edit: Edit | None = None) -> list[Row]:
        self.check_texts(example)
        rows = self.task.rows(example, self.tokens) if self.needs_network else []
        for row in rows:
            self._link(example, row, edit or self.edit)
            if add_facts(row, self.channels):
                self._link(example, row, edit or self.edit)
        return rows

    def rows_of(self, examples: Sequence[Example]) -> list[list[Row]]:
        """Each example's `rows`, with all their texts linked at once."""
        for example in examples:
            self.check_texts(example)
        found = [self.task.rows(e, self.tokens) if self.needs_network else [] for e in examples]
        rows = [(e, row) for e, own in zip(examples, found, strict=True) for row in own]
        self._link_all(rows)
        self._link_all([(example, row) for example, row in rows if add_facts(row, self.channels)])
        return found

    def _link_all(self, rows: Sequence[tuple[Example, Row]]) -> None:
        by_channel = [channel.links_of(rows, self.edit) for channel in self.channels]
        for (_, row), *links in zip(rows, *by_channel, strict=True):
            row.links = links

    def _link(self, example: Example, row: Row, edit: Edit | None) -> None:
        row.links = [channel.links(example, row, edit) for channel in self.channels]

    def features(self, example: Example) -> list[Feature]:
        rows = self.rows(example)
        if example.label is not None:
            if self.pools_windows and len(rows) > MOST_TRAINED_WINDOWS:
                rows = rows[:MOST_TRAINED_WINDOWS]
                rows[-1].truncated = True
            self.task.check(example)
            for row, target in zip(rows, self.task.targets(example, rows), strict=True):
                row.target = target
        return [Feature(rows)] if self.task.has_rival_rows else [Feature([row]) for row in rows]

    def dataset(self, data: Any, *, labelled: bool = True, **reading: Any) -> list[Feature]:
        """A data set for the stock Trainer or a DataLoader, with `collate` as its collator."""
        examples = self.linked_ahead(self.examples(data, labelled=labelled, **reading))
        features = [feature for example in examples for feature in self.features(example)]
        self.prefetch(self.linked([row for feature in features for row in feature.rows]))
        return features

    def linked(self, rows: Sequence[Row]) -> list[np.ndarray]:
        """Each channel's distinct candidates in some rows."""
        return [linked_entities(rows, index) for index in range(len(self.channels))]

    def prefetch(self, linked: Sequence[np.ndarray]) -> None:
        """Text vectors are far cheaper to compute all at once than batch by batch."""
        for channel, entities in zip(self.channels, linked, strict=False):
            if isinstance(channel.vectors, TextVectors):
                channel.vectors.prefetch(channel.subgraph(entities)[0])

    def arrays(self, rows: Sequence[Row]) -> batch.Batch:
        arrays = batch.collate(rows, self.channels, self.tokens.pad_id)
        if (targets := [row.target for row in rows])[0] is not None:
            per_token = self.task.has_token_targets
            labels = batch.pad(targets, IGNORED) if per_token else np.array(targets)
            arrays["labels"] = labels.astype(np.float32 if labels.dtype.kind == "f" else np.int64)
            if self.pools_windows and any(row.first for row in rows):
                starts = np.flatnonzero([row.first == 0 for row in rows])
                arrays["windows"] = ragged.spread(np.diff(starts, append=len(rows)))[1]
        return arrays

    def collate(self, features: Sequence[Feature]) -> dict[str, Any]:
        """A batch of torch tensors."""
        from knowgraft.network.model import as_tensors

        return as_tensors(self.arrays([row for feature in features for row in feature.rows]))


def _take_linked_ids(channel: Channel, example: Example, prediction: Prediction) -> None:
    """For a model with no tagger, as in format 1: a span that is a linked mention has its id."""
    linked = {mention[:2]: mention for mention in channel.mentions(example, example.texts[0])}
    for span in prediction.answer:
        if mention := linked.get((span["start"], span["end"])):
            span["id"] = channel.graph.entity(mention.entities[0]).id
            span["confidence"] = span["score"] * mention.priors[0]
