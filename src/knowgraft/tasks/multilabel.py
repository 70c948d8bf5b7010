"""Any number of classes for a text or a pair."""

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any, ClassVar

import numpy as np

from knowgraft.data.examples import Example
from knowgraft.tasks.base import Prediction, Scores
from knowgraft.tasks.encoding.rows import Row, RowEncoder
from knowgraft.tasks.labelling import Labelling, pool_windows
from knowgraft.tasks.metrics import set_scores

_MAX_FLOAT_TARGETS = 100


class MultiLabel(Labelling):
    head, is_exclusive = "labels", False
    metrics: ClassVar[tuple[str, ...]] = ("f1", "macro_f1", "accuracy")
    effect_meaning = "the most that a label's probability falls, or rises, without that link"

    def effect(self, before: Prediction, after: Prediction) -> float:
        probabilities = before.probabilities.items()
        return max((p - after.probabilities.get(name, 0) for name, p in probabilities), key=abs)

    @staticmethod
    def classes(example: Example) -> Iterable[str]:
        return example.label

    def class_weights(self, examples: Sequence[Example]) -> list[float]:
        counts = Counter(name for example in examples for name in example.label)
        return [max(len(examples) - counts[name], 1) / max(counts[name], 1) for name in self.labels]

    def baseline(self, examples: Sequence[Example]) -> list[Prediction]:
        commonest = Counter(frozenset(example.label) for example in examples).most_common(1)[0][0]
        return [Prediction(example.id, sorted(commonest)) for example in examples]

    def targets(self, example: Example, rows: list[Row]) -> list[Any]:
        # With many labels, a float for each would take most of a row's memory.
        dtype = bool if len(self.labels) > _MAX_FLOAT_TARGETS else float
        target = np.zeros(len(self.labels), dtype)
        target[[self.places[name] for name in example.label]] = 1
        return [target] * len(rows)

    def decode(
        self, example: Example, rows: list[Row], logits: list[np.ndarray], tokens: RowEncoder
    ) -> Prediction:
        pooled = pool_windows(np.array(logits))
        sigmoid = (1 + np.tanh(pooled / 2)) / 2
        probabilities = dict(zip(self.labels, sigmoid.tolist(), strict=True))
        answer = [name for name, probability in probabilities.items() if probability > 0.5]
        return Prediction(example.id, answer, probabilities)

    def score(self, examples: Sequence[Example], predictions: Sequence[Prediction]) -> Scores:
        gold, predicted = [set(e.label) for e in examples], [set(p.answer) for p in predictions]
        exact = sum(wanted == found for wanted, found in zip(gold, predicted, strict=True))
        return {"accuracy": 100 * exact / len(gold)} | set_scores(gold, predicted)
