"""A number for a text or a pair. The head works in standard deviations from the mean."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from knowgraft.data.examples import Example
from knowgraft.tasks.base import Prediction, Scores, Task
from knowgraft.tasks.encoding.rows import Row, RowEncoder


@dataclass
class Regression(Task):
    mean: float = 0.0
    deviation: float = 1.0

    head = "number"
    metrics = ("pearson_spearman", "pearson", "spearman")
    effect_meaning = "how much that link adds to the predicted number"

    def effect(self, before: Prediction, after: Prediction) -> float:
        return before.answer - after.answer

    @classmethod
    def fit(cls, examples: Sequence[Example]) -> Self:
        values = np.array([example.label for example in examples], float)
        return cls(mean=float(values.mean()), deviation=float(values.std()) or 1.0)

    @property
    def outputs(self) -> int:
        return 1

    def stratum(self, example: Example) -> int:
        return int(np.clip(round((example.label - self.mean) / self.deviation), -1, 1))

    def baseline(self, examples: Sequence[Example]) -> list[Prediction]:
        return [Prediction(example.id, self.mean) for example in examples]

    def targets(self, example: Example, rows: list[Row]) -> list[Any]:
        return [[(example.label - self.mean) / self.deviation]]

    def decode(
        self, example: Example, rows: list[Row], logits: list[np.ndarray], tokens: RowEncoder
    ) -> Prediction:
        return Prediction(example.id, float(logits[0][0]) * self.deviation + self.mean)

    def score(self, examples: Sequence[Example], predictions: Sequence[Prediction]) -> Scores:
        gold = np.array([example.label for example in examples], float)
        predicted = np.array([prediction.answer for prediction in predictions], float)
        pearson = _correlation(gold, predicted)
        spearman = _correlation(_ranks(gold), _ranks(predicted))
        return {
            "pearson": pearson,
            "spearman": spearman,
            "pearson_spearman": (pearson + spearman) / 2,
            "rmse": float(np.sqrt(np.mean((gold - predicted) ** 2))),
        }


def _correlation(left: np.ndarray, right: np.ndarray) -> float:
    return 100 * float(np.corrcoef(left, right)[0, 1]) if np.ptp(left) and np.ptp(right) else 0.0


def _ranks(values: np.ndarray) -> np.ndarray:
    """Return the values' ranks, up to scale and offset. Ties share their mean rank."""
    ordered = np.sort(values)
    return np.searchsorted(ordered, values, "left") + np.searchsorted(ordered, values, "right")
