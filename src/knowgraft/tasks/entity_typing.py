"""Any number of types for one marked span."""

from collections.abc import Sequence
from dataclasses import replace
from statistics import fmean

from knowgraft.data.examples import Example
from knowgraft.tasks.base import Prediction, Scores
from knowgraft.tasks.marked_spans import MarkedSpanTask
from knowgraft.tasks.multilabel import MultiLabel


class EntityTyping(MarkedSpanTask, MultiLabel):
    spans = 1
    metrics = ("f1", "macro_f1", "mention_f1", "accuracy")

    def wording(self, example: Example) -> tuple[str, ...]:
        return tuple(example.texts[0][start:end] for start, end in example.marked) or example.texts

    def stand_in(self, example: Example) -> Example:
        return replace(example, marked=((0, len(example.texts[0])),))

    def score(self, examples: Sequence[Example], predictions: Sequence[Prediction]) -> Scores:
        """Add `mention_f1`, Ling and Weld's loose macro F1, in which each mention counts once."""
        pairs = [(set(e.label), set(p.answer)) for e, p in zip(examples, predictions, strict=True)]
        precision = fmean(
            [len(gold & answer) / len(answer) for gold, answer in pairs if answer] or [0]
        )
        recall = fmean([len(gold & answer) / len(gold) for gold, answer in pairs if gold] or [0])
        by_mention = 200 * precision * recall / (precision + recall or 1)
        return super().score(examples, predictions) | {"mention_f1": by_mention}
