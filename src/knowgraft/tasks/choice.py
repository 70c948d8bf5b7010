"""Multiple choice. Each choice is scored in a separate row, followed by the prompt."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np

from knowgraft._support.errors import KnowgraftError
from knowgraft._support.numeric import log_softmax
from knowgraft.data.examples import Example
from knowgraft.tasks.base import Prediction, Scores, Task
from knowgraft.tasks.encoding.rows import Row, RowEncoder


class Choice(Task):
    head = "choice"
    metrics = ("accuracy",)

    @property
    def outputs(self) -> int:
        return 1

    def check(self, example: Example) -> None:
        if example.label not in range(len(example.choices)):
            raise KnowgraftError(
                f"{example.where}: expected a label from 0 to {len(example.choices) - 1}, "
                f"not {example.label!r}."
            )

    def baseline(self, examples: Sequence[Example]) -> list[Prediction]:
        commonest = Counter(example.label for example in examples).most_common(1)[0][0]
        return [Prediction(example.id, "", index=commonest) for example in examples]

    def rows(self, example: Example, tokens: RowEncoder) -> list[Row]:
        if len(example.choices) < 2 or not all(isinstance(c, str) for c in example.choices):
            raise KnowgraftError(f"{example.where}: expected a prompt and two or more choices.")
        return [tokens.row(choice, example.texts[0]) for choice in example.choices]

    def targets(self, example: Example, rows: list[Row]) -> list[Any]:
        return [[index, example.label] for index in range(len(rows))]

    def decode(
        self, example: Example, rows: list[Row], logits: list[np.ndarray], tokens: RowEncoder
    ) -> Prediction:
        probabilities = np.exp(log_softmax(np.concatenate(logits)))
        by_text: dict[str, float] = {}
        for choice, probability in zip(example.choices, probabilities.tolist(), strict=True):
            by_text[choice] = by_text.get(choice, 0) + probability
        best = int(probabilities.argmax())
        return Prediction(example.id, example.choices[best], by_text, index=best)

    def score(self, examples: Sequence[Example], predictions: Sequence[Prediction]) -> Scores:
        right = sum(e.label == p.index for e, p in zip(examples, predictions, strict=True))
        return {"accuracy": 100 * right / len(examples)}
