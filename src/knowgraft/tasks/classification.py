"""One class for a text or a pair."""

import math
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any, ClassVar, Self
from unicodedata import normalize

import numpy as np

from knowgraft._support.errors import KnowgraftError, listing
from knowgraft._support.numeric import log_softmax
from knowgraft._support.report import log
from knowgraft.data.examples import Example
from knowgraft.tasks.base import Prediction, Scores
from knowgraft.tasks.encoding.rows import Row, RowEncoder
from knowgraft.tasks.labelling import Labelling, pool_windows
from knowgraft.tasks.metrics import set_scores

_POSITIVE = ("1", "true", "yes", "positive", "pos")


def warn_of_lookalikes(labels: Sequence[str]) -> None:
    normalized = {label: normalize("NFKC", label).casefold().rstrip(".") for label in labels}
    spellings = Counter(normalized.values())
    if lookalikes := [label for label in labels if spellings[normalized[label]] > 1]:
        log.warning(f"These labels look alike, but are kept apart: {listing(lookalikes)}.")


class Classification(Labelling):
    head, is_exclusive = "class", True
    metrics: ClassVar[tuple[str, ...]] = ("accuracy", "macro_f1", "f1", "mcc", "accuracy_f1")

    @classmethod
    def fit(cls, examples: Sequence[Example]) -> Self:
        task = super().fit(examples)
        if len(task.labels) < 2:
            raise KnowgraftError(
                f"Every example has the label {task.labels[0]!r}, so there is nothing to learn. "
                "Check --label-column, or add examples of another label."
            )
        if len(task.labels) > max(20, 0.8 * len(examples)):
            raise KnowgraftError(
                f"Nearly every example has a label of its own ({listing(task.labels, 3)}). "
                "Check --label-column, or try --task regression."
            )
        warn_of_lookalikes(task.labels)
        return task

    @staticmethod
    def classes(example: Example) -> Iterable[str]:
        return [example.label]

    def class_weights(self, examples: Sequence[Example]) -> list[float]:
        counts = Counter(example.label for example in examples)
        return [len(examples) / len(counts) / max(counts[label], 1) for label in self.labels]

    def baseline(self, examples: Sequence[Example]) -> list[Prediction]:
        commonest = Counter(example.label for example in examples).most_common(1)[0][0]
        return [Prediction(example.id, commonest) for example in examples]

    def targets(self, example: Example, rows: list[Row]) -> list[Any]:
        return [self.places[example.label]] * len(rows)

    def decode(
        self, example: Example, rows: list[Row], logits: list[np.ndarray], tokens: RowEncoder
    ) -> Prediction:
        pooled = pool_windows(np.array(logits))
        probabilities = dict(zip(self.labels, np.exp(log_softmax(pooled)).tolist(), strict=True))
        return Prediction(
            example.id, max(probabilities, key=probabilities.__getitem__), probabilities
        )

    def score(self, examples: Sequence[Example], predictions: Sequence[Prediction]) -> Scores:
        gold, predicted = [e.label for e in examples], [p.answer for p in predictions]
        answers = [[] if label is None else [label] for label in predicted]
        scores = set_scores([[label] for label in gold], answers)
        accuracy = scores["recall"]
        # With two classes, one of them positive, F1 is that class's. Else it is the macro average.
        positive = [name for name in self.labels if name.lower() in _POSITIVE]
        f1 = scores["macro_f1"]
        if len(self.labels) == 2 and len(positive) == 1:
            f1 = scores["per_class"].get(positive[0], {"f1": 0.0})["f1"]
        return {
            "accuracy": accuracy,
            "macro_f1": scores["macro_f1"],
            "f1": f1,
            "mcc": 100 * _matthews(Counter(gold), Counter(predicted), accuracy / 100),
            "accuracy_f1": (accuracy + f1) / 2,
            "majority": 100 * max(Counter(gold).values()) / len(gold),
            "per_class": scores["per_class"],
        }


def _matthews(gold: Counter[str], predicted: Counter[str], accuracy: float) -> float:
    total = gold.total()
    chance = sum(gold[name] * predicted[name] for name in gold)
    spreads = [total**2 - sum(n**2 for n in counts.values()) for counts in (gold, predicted)]
    return (accuracy * total**2 - chance) / math.sqrt(math.prod(spreads)) if all(spreads) else 0.0
