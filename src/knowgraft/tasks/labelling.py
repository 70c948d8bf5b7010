"""The base class of the tasks whose answers are classes."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import ClassVar

import numpy as np

from knowgraft._support.numeric import log_sum_exp
from knowgraft.data.examples import Example
from knowgraft.tasks.base import Task
from knowgraft.tasks.encoding.rows import Row, RowEncoder

MOST_TRAINED_WINDOWS = 32
"""A text's windows are trained on together, so they must fit in memory together."""


@dataclass
class Labelling(Task):
    windows: bool = field(default=False, kw_only=True)
    """Whether a long text is read whole, in windows, or else cut."""

    is_exclusive: ClassVar[bool]
    """Whether a text has just one label."""

    @cached_property
    def places(self) -> dict[str, int]:
        """The index of each label."""
        return {label: place for place, label in enumerate(self.labels)}

    def knows(self, label: str) -> bool:
        return label in self.places

    @property
    def has_rival_rows(self) -> bool:
        return self.windows or super().has_rival_rows

    def wording(self, example: Example) -> tuple[str, ...]:
        """Return the texts that the linear models and the label matcher read of an example."""
        return example.texts

    def rows(self, example: Example, tokens: RowEncoder) -> list[Row]:
        return tokens.cover(*example.texts) if self.windows else super().rows(example, tokens)


def pool_windows(logits: np.ndarray) -> np.ndarray:
    """Pool (windows, labels) to (labels,) by a soft maximum, so that one window can decide."""
    return log_sum_exp(logits, 0)[0] - np.log(len(logits), dtype=logits.dtype)
