"""The base class of `typing` and `relation`, whose label is about marked spans of a text."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from knowgraft.data import target_spans
from knowgraft.data.examples import Example
from knowgraft.tasks.encoding.markers import marked_row
from knowgraft.tasks.encoding.rows import Row, RowEncoder
from knowgraft.tasks.labelling import Labelling


@dataclass
class MarkedSpanTask(Labelling):
    markers: Sequence[str] = field(default=("@", "#"), kw_only=True)
    """The marker of each span. The encoder knows this punctuation, so it needs no new weights."""

    def check(self, example: Example) -> None:
        target_spans.check(example, self.spans)
        super().check(example)

    def rows(self, example: Example, tokens: RowEncoder) -> list[Row]:
        if example.marked:
            return [marked_row(tokens, example.texts[0], example.marked, self.markers)]
        row = tokens.row(*example.texts)  # unmarked text, from a method's extra training stage
        row.spans = np.zeros((self.spans, 2), np.int64)
        return [row]
