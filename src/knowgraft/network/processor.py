"""Processor: turns examples into the network's batches."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, fields, replace
from functools import lru_cache
from pathlib import Path
from typing import Any, Self

import numpy as np

from knowgraft._support import ragged
from knowgraft._support.batching import batched
from knowgraft.data.examples import Example
from knowgraft.graph.vectors.text import TextVectors
from knowgraft.network import files
from knowgraft.network.features import batch
from knowgraft.network.features.added_facts import add_facts
from knowgraft.network.features.channel import Channel, Edit, linked_entities, no_links
from knowgraft.network.model_info import ModelInfo
from knowgraft.tasks.encoding.rows import IGNORED, Row, RowEncoder
from knowgraft.tasks.labelling import MOST_TRAINED_WINDOWS, Labelling

_LINKED_AT_ONCE = 512


@dataclass(slots=True)
class Feature:
    """The rows that make one term of the loss: all of a question's choices, or else just one."""

    rows: list[Row]


@dataclass
class Processor(ModelInfo):
    """Turns data into batches for the network. `wrap` makes one."""

    channels: list[Channel] = field(default_factory=list)
    edit: Edit | None = None
    """Applied to all mentions, to switch knowledge off or in a control arm of a comparison."""

    @classmethod
    def from_info(cls, info: ModelInfo, channels: list[Channel]) -> Self:
        return cls(**vars(info), channels=channels)

    @classmethod
    def from_pretrained(cls, folder: str | Path) -> Self:
        """Open the processor in a model's folder."""
        info, channels, _ = files.read(Path(folder))
        return cls.from_info(info, channels)

    def save_pretrained(self, folder: str | Path) -> None:
        """Write all that `knowgraft.load` needs in a folder, apart from the network's weights."""
        files.write(Path(folder), self.info, self.channels)

    @property
    def info(self) -> ModelInfo:
        """The fields that describe the model, without the channels."""
        return ModelInfo(**{item.name: getattr(self, item.name) for item in fields(ModelInfo)})

    def with_info(self, info: ModelInfo) -> Self:
        return replace(self, **vars(info))

    @property
    def pools_windows(self) -> bool:
        return isinstance(self.task, Labelling) and self.task.windows

    @property
    def window(self) -> int:
        """The length of a long text's windows if they are weighed by their links, or else 0."""
        return max((channel.spec.request.window for channel in self.channels), default=0)

    def use_device(self, device: str) -> None:
        """Set the device of the sentence encoders that compute the nodes' vectors."""
        for channel in self.channels:
            if isinstance(channel.vectors, TextVectors):
                channel.vectors.encoder.device = device

    def prelinked(self, examples: Iterable[Example]) -> Iterator[Example]:
        """Yield the examples, whose texts go to the linkers many at a time."""
        for part in batched(examples, _LINKED_AT_ONCE):
            for channel in self.channels:
                channel.prelink(part)
            yield from part

    def rows(
        self, example: Example, edit: Edit | None = None, only: Sequence[int] | None = None
    ) -> list[Row]:
        """Tokenise and link one example, or `only` some rows. `edit` replaces the processor's."""
        self.check_texts(example)
        rows = self.task.rows(example, self._row_encoder())
        rows = rows if only is None else [rows[index] for index in only]
        for row in rows:
            self._link(example, row, edit or self.edit)
            if add_facts(row, self.channels):
                self._link(example, row, edit or self.edit)
        return rows

    def rows_of(self, examples: Sequence[Example]) -> list[list[Row]]:
        """Return each example's `rows`, with all their texts linked at once."""
        for example in examples:
            self.check_texts(example)
        tokens = self._row_encoder()
        found = [self.task.rows(e, tokens) for e in examples]
        rows = [(e, row) for e, part in zip(examples, found, strict=True) for row in part]
        self._link_all(rows)
        self._link_all([(example, row) for example, row in rows if add_facts(row, self.channels)])
        return found

    def unlinked(self, row: Row) -> Row:
        """Return a copy of a row that has no links."""
        example = Example(0, row.texts)
        links = [channel.links(example, row, no_links) for channel in self.channels]
        return replace(row, links=links)

    def _row_encoder(self) -> RowEncoder:
        return _shortened(self.tokens, self.window) if self.window else self.tokens

    def _link_all(self, rows: Sequence[tuple[Example, Row]]) -> None:
        by_channel = [channel.links_many(rows, self.edit) for channel in self.channels]
        for (_, row), *links in zip(rows, *by_channel, strict=True):
            row.links = links

    def _link(self, example: Example, row: Row, edit: Edit | None) -> None:
        row.links = [channel.links(example, row, edit) for channel in self.channels]

    def features(self, example: Example) -> list[Feature]:
        """Return an example's features, with their targets if it has a label."""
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
        """Return a data set for the stock Trainer or a DataLoader. `collate` batches it."""
        examples = self.prelinked(self.examples(data, labelled=labelled, **reading))
        features = [feature for example in examples for feature in self.features(example)]
        self.prefetch(self.linked([row for feature in features for row in feature.rows]))
        return features

    def linked(self, rows: Sequence[Row]) -> list[np.ndarray]:
        """Return each channel's distinct candidates in some rows."""
        return [linked_entities(rows, index) for index in range(len(self.channels))]

    def prefetch(self, linked: Sequence[np.ndarray]) -> None:
        """Prepare each channel for batches with the candidates that `linked` returned."""
        for channel, entities in zip(self.channels, linked, strict=False):
            channel.prefetch(entities)

    def arrays(self, rows: Sequence[Row]) -> batch.Batch:
        """Return a batch of numpy arrays."""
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
        """Return a batch of torch tensors."""
        from knowgraft.network.model import as_tensors

        return as_tensors(self.arrays([row for feature in features for row in feature.rows]))


@lru_cache(4)  # copying a tokenizer is slow
def _shortened(tokens: RowEncoder, max_length: int) -> RowEncoder:
    options = replace(tokens.options, max_length=max_length)
    return RowEncoder(tokens.tokenizer, options, tokens.pad_id)
