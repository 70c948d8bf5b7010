"""Questions with any number of right answers. Each answer is judged by itself, as in MultiRC."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np

from knowgraft.data.examples import Example
from knowgraft.tasks.base import Prediction, Scores
from knowgraft.tasks.classification import Classification
from knowgraft.tasks.encoding.evidence import evidence_row
from knowgraft.tasks.encoding.rows import Row, RowEncoder

_MIN_EXAMPLES_TO_TUNE = 50
_THRESHOLDS = 100


@dataclass
class MultiResponse(Classification):
    chooses: bool = field(default=True, kw_only=True)
    """Whether a long passage is reduced to its most relevant sentences, or else cut."""
    tunes: bool = field(default=True, kw_only=True)
    """Whether the threshold is chosen on the dev set."""
    threshold: float = field(default=0.5, kw_only=True)
    """An answer is accepted if its probability is above this."""

    head = "labels"
    metrics = ("em_f1a", "f1a", "em", "accuracy", "auc")

    @classmethod
    def fit(cls, examples: Sequence[Example]) -> Self:
        return cls(["0", "1"])

    @property
    def outputs(self) -> int:
        return 1

    @property
    def is_tunable(self) -> bool:
        return self.tunes

    def class_weights(self, examples: Sequence[Example]) -> list[float]:
        wrong, right = super().class_weights(examples)
        return [right / wrong]

    def rows(self, example: Example, tokens: RowEncoder) -> list[Row]:
        if self.chooses and not tokens.options.cut_passages and len(example.texts) == 2:
            return [evidence_row(tokens, *example.texts)]
        return super().rows(example, tokens)

    def targets(self, example: Example, rows: list[Row]) -> list[Any]:
        return [[float(example.label)]]

    def decode(
        self, example: Example, rows: list[Row], logits: list[np.ndarray], tokens: RowEncoder
    ) -> Prediction:
        return self._apply_threshold(
            super().decode(example, rows, [np.append(0.0, logits[0])], tokens)
        )

    def tuned(
        self, examples: Sequence[Example], predictions: Sequence[Prediction], metric: str
    ) -> tuple[Self, Sequence[Prediction]]:
        """Choose the threshold that scores best. Among equals, choose the nearest to 0.5."""
        answers = _GoldAnswers(examples)
        if (
            not self.tunes
            or len(examples) < _MIN_EXAMPLES_TO_TUNE
            or len(set(answers.is_right)) < 2
        ):
            return self, predictions
        probabilities = _probabilities(predictions)
        goal = "f1a" if metric == "auc" else metric
        quantiles = np.linspace(0, 1, _THRESHOLDS)
        levels = np.unique(np.quantile(probabilities, quantiles, method="lower"))
        between = ((levels[1:] + levels[:-1]) / 2).tolist()
        nearest_first = sorted([0.5, *between], key=lambda threshold: abs(threshold - 0.5))
        best = max(nearest_first, key=lambda level: answers.scores(probabilities > level)[goal])
        task = replace(self, threshold=best)
        return task, [*map(task._apply_threshold, predictions)]

    def floor(self, examples: Sequence[Example], metric: str) -> float:
        """Return the better score of accepting and of rejecting every answer.

        Accepting all has a high F1a, though rejecting all is more accurate.
        """
        guesses = ([Prediction(example.id, label) for example in examples] for label in self.labels)
        return max(self.score(examples, guess)[metric] for guess in guesses)

    def score(self, examples: Sequence[Example], predictions: Sequence[Prediction]) -> Scores:
        answers = _GoldAnswers(examples)
        is_accepted = np.array([prediction.answer == "1" for prediction in predictions])
        return answers.scores(is_accepted) | {
            "auc": answers.auc(_probabilities(predictions)),
            "always_yes_f1a": answers.scores(np.ones_like(is_accepted))["f1a"],
        }

    def _apply_threshold(self, prediction: Prediction) -> Prediction:
        return replace(prediction, answer=str(int(prediction.probabilities["1"] > self.threshold)))


class _GoldAnswers:
    """The gold labels of some answers, with the question that each belongs to."""

    def __init__(self, examples: Sequence[Example]) -> None:
        numbers: dict[str | None, int] = {}
        self.question = np.array([numbers.setdefault(e.question, len(numbers)) for e in examples])
        self.is_right = np.array([example.label == "1" for example in examples])

    def scores(self, is_accepted: np.ndarray) -> Scores:
        is_missed = is_accepted != self.is_right
        em = 100 * float(np.mean(np.bincount(self.question, is_missed) == 0))
        found, claimed = is_accepted & self.is_right, is_accepted.sum() + self.is_right.sum()
        f1a = float(200 * found.sum() / max(claimed, 1))
        accuracy = 100 * float(np.mean(~is_missed))
        return {"em": em, "f1a": f1a, "em_f1a": (em + f1a) / 2, "accuracy": accuracy}

    def auc(self, probabilities: np.ndarray) -> float:
        """Return how often a right answer scores above a wrong one. Ties count half."""
        right, wrong = probabilities[self.is_right], np.sort(probabilities[~self.is_right])
        if not (len(right) and len(wrong)):
            return 50.0
        below = np.searchsorted(wrong, right, "left") + np.searchsorted(wrong, right, "right")
        return float(50 * below.mean() / len(wrong))


def _probabilities(predictions: Sequence[Prediction]) -> np.ndarray:
    return np.array([p.probabilities.get("1", float(p.answer == "1")) for p in predictions])
