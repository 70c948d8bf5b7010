"""The base class of tasks, and the prediction that a task decodes."""

from abc import ABC, abstractmethod
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass, field, fields
from typing import Any, ClassVar, Self, TypedDict

import numpy as np

from knowgraft._support.errors import KnowgraftError, listing, unknown
from knowgraft._support.report import log
from knowgraft.data.examples import Example
from knowgraft.tasks.encoding.rows import Row, RowEncoder

_MAX_UNKNOWN_SHARE = 0.1

Scores = dict[str, Any]
"""Metrics by name: numbers from 0 to 100, and tables of them such as `per_class`."""


class LabelCandidate(TypedDict):
    """One of the likeliest labels of a prediction."""

    label: str
    """The label, spelt as in an answer."""
    id: str | None
    name: str
    """The name of the label's node. An ordinary class has no id, and its name is the label."""
    confidence: float


@dataclass
class Prediction:
    """A model's answer for one input, under that input's `id`."""

    id: str | int
    answer: Any
    """A class, a number, a list of classes, a choice, a passage's words or a list of spans.

    It is None where the model is less sure than was asked.
    """
    probabilities: dict[str, float] = field(default_factory=dict)
    start: int | None = None
    end: int | None = None
    """For an answer from a passage, `start` and `end` are its character offsets."""
    index: int | None = None
    """For a choice, its index among the choices."""
    name: str | None = None
    """For an answer that is a node, the node's name."""
    confidence: float | None = None
    candidates: list[LabelCandidate] | None = None
    """The likeliest labels, if the labels are nodes or the user asked for them."""
    truncated: bool = False
    """Whether some of the input was not read."""
    is_partial: bool = field(default=False, repr=False, compare=False)
    """Whether `probabilities` holds only the likeliest of many labels."""
    warning: str | None = None
    """Why the answer should not be trusted, whatever its probability."""

    def to_dict(self) -> dict[str, Any]:
        values = {item.name: getattr(self, item.name) for item in fields(self)}
        values |= {"truncated": self.truncated or None, "is_partial": None}
        return {k: value for k, value in values.items() if value is not None or k == "answer"}


@dataclass
class Task(ABC):
    """How a kind of example is encoded, decoded and scored.

    Its fields are what it learns from the training set, and are saved with the model.
    """

    labels: list[str] = field(default_factory=list)

    head: ClassVar[str]
    """The kind of head that gives the task's logits: a name in `knowgraft.HEADS`."""
    metrics: ClassVar[tuple[str, ...]]
    """The metrics that can be the main one. The first is the default."""
    max_length: ClassVar[int] = 256
    spans: ClassVar[int] = 0
    """How many marked spans of its text an example is about."""
    effect_meaning: ClassVar[str] = "how far the answer's probability falls without that link"

    @classmethod
    def fit(cls, examples: Sequence[Example]) -> Self:
        return cls(sorted({name for example in examples for name in cls.classes(example)}))

    @staticmethod
    def classes(example: Example) -> Iterable[str]:
        """Return the class names in an example's label."""
        return ()

    @property
    def outputs(self) -> int:
        return len(self.labels)

    @property
    def usual_length(self) -> int:
        """The number of tokens in a row, unless the user or the encoder sets another limit."""
        return self.max_length

    @property
    def has_rival_rows(self) -> bool:
        """Whether an example's rows compete in one term of the loss."""
        return self.head == "choice"

    @property
    def is_tunable(self) -> bool:
        """Whether `tuned` has anything to fit."""
        return False

    @property
    def has_token_targets(self) -> bool:
        return self.head == "tags"

    def knows(self, label: str) -> bool:
        return label in self.labels

    def check(self, example: Example) -> None:
        """Refuse a label that the task cannot learn or score."""
        for name in self.classes(example):
            if not self.knows(name):
                raise unknown("label", name, self.labels, example.where or f"example {example.id}")

    def check_test_set(self, examples: Sequence[Example]) -> None:
        """Warn of a few unknown labels, and refuse many.

        A small training set lacks some rare classes, but many unknown labels are a mistake.
        """
        known = set(self.labels)
        unseen = []
        for example in examples:
            if known.issuperset(self.classes(example)):
                self.check(example)
            else:
                unseen.append(example)
        if len(unseen) > _MAX_UNKNOWN_SHARE * len(examples):
            self.check(unseen[0])
        elif unseen:
            names = sorted({name for e in unseen for name in self.classes(e)} - known)
            log.warning(
                f"{len(unseen):,} of {len(examples):,} examples have a label that was not in the "
                f"training data ({listing(names, 4)}), the first at {unseen[0].where}. They count "
                "as errors."
            )

    def stratum(self, example: Example) -> Hashable:
        """Return the example's stratum. A split keeps the share of each stratum."""
        return min(self.classes(example), default=None)

    def class_weights(self, examples: Sequence[Example]) -> list[float] | None:
        """Return weights that balance the classes in the loss, or None if there are none."""
        return None

    def baseline(self, examples: Sequence[Example]) -> list[Prediction] | None:
        """Return the best predictions that can be made without reading the texts."""
        return None

    def floor(self, examples: Sequence[Example], metric: str) -> float | None:
        """Return the baseline score: the best that is possible without reading the texts."""
        guesses = self.baseline(examples)
        return self.score(examples, guesses)[metric] if guesses else None

    def tuned(
        self, examples: Sequence[Example], predictions: Sequence[Prediction], metric: str
    ) -> tuple[Self, Sequence[Prediction]]:
        """Fit the decoding to held-out examples. Return the new task and its predictions."""
        return self, predictions

    def effect(self, before: Prediction, after: Prediction) -> float:
        """Measure how a prediction changed when a link was removed. See `effect_meaning`."""
        return before.probabilities[before.answer] - after.probabilities.get(before.answer, 0)

    def at_least(self, prediction: Prediction, confidence: float) -> Prediction:
        """Return the part of a prediction that has at least this confidence."""
        raise KnowgraftError(
            "This task's answers have no confidence, so --min-confidence does not apply."
        )

    def stand_in(self, example: Example) -> Example:
        """Turn a synthetic example, which has only a text, into a valid input of this task."""
        return example

    def rows(self, example: Example, tokens: RowEncoder) -> list[Row]:
        return [tokens.row(*example.texts)]

    @abstractmethod
    def targets(self, example: Example, rows: list[Row]) -> list[Any]:
        """Return the head's target for each row."""

    @abstractmethod
    def decode(
        self, example: Example, rows: list[Row], logits: list[np.ndarray], tokens: RowEncoder
    ) -> Prediction:
        """Return the prediction, given each row's logits."""

    @abstractmethod
    def score(self, examples: Sequence[Example], predictions: Sequence[Prediction]) -> Scores:
        """Return the metrics, from 0 to 100. Correlations can fall to -100."""
