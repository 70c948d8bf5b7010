"""Extractive question answering: the answer is a span of the passage."""

import re
import string
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from knowgraft._support.errors import KnowgraftError
from knowgraft._support.numeric import log_softmax
from knowgraft.data.examples import Example
from knowgraft.tasks.base import Prediction, Scores, Task
from knowgraft.tasks.encoding.rows import Row, RowEncoder

_TOP_ANSWERS = 5
_NO_PUNCTUATION = str.maketrans("", "", string.punctuation)

SpanScores = dict[tuple[int, int], float]


@dataclass
class QuestionAnswering(Task):
    abstains: bool = False
    """Whether training had questions with no answer, so that the model may give none."""

    head = "span"
    metrics = ("f1", "em", "em_f1")
    max_length = 384

    @classmethod
    def fit(cls, examples: Sequence[Example]) -> Self:
        return cls(abstains=not all(example.label for example in examples))

    @property
    def outputs(self) -> int:
        return 2

    def rows(self, example: Example, tokens: RowEncoder) -> list[Row]:
        if len(example.texts) != 2:
            raise KnowgraftError(f"{example.where}: expected a question and its passage.")
        return tokens.windows(*example.texts)

    def targets(self, example: Example, rows: list[Row]) -> list[Any]:
        """Target the first answer that lies whole in the window, or else the row's first token."""
        found = ([_token_span(row, *span[:2]) for span in example.label] for row in rows)
        return [next(filter(None, spans), (0, 0)) for spans in found]

    def decode(
        self, example: Example, rows: list[Row], logits: list[np.ndarray], tokens: RowEncoder
    ) -> Prediction:
        """Choose the best span. If the example marks entities, choose among those."""
        scored: SpanScores = {}
        for row, scores in zip(rows, logits, strict=True):
            _keep_best(scored, _marked_spans(row, scores, example.marked))
        if not scored:
            for row, scores in zip(rows, logits, strict=True):
                _keep_best(scored, _best_spans(row, scores, tokens.options.max_answer_length))
        if self.abstains or not scored:
            scored[0, 0] = min(float(scores[0].sum()) for scores in logits)
        best = sorted(scored, key=scored.__getitem__, reverse=True)
        probabilities = np.exp(log_softmax(np.array([scored[span] for span in best]))).tolist()
        by_text: Counter[str] = Counter()
        for (start, end), probability in zip(best, probabilities, strict=True):
            by_text[example.texts[1][start:end]] += probability
        start, end = best[0]
        answer = example.texts[1][start:end]
        return Prediction(example.id, answer, dict(by_text.most_common(_TOP_ANSWERS)), start, end)

    def score(self, examples: Sequence[Example], predictions: Sequence[Prediction]) -> Scores:
        em = f1 = 0.0
        for example, prediction in zip(examples, predictions, strict=True):
            predicted = _normalized_words(prediction.answer)
            answers = [example.texts[1][span[0] : span[1]] for span in example.label] or [""]
            golds = [_normalized_words(answer) for answer in answers]
            em += 100 * (predicted in golds) / len(examples)
            f1 += 100 * max(_token_f1(predicted, gold) for gold in golds) / len(examples)
        return {"em": em, "f1": f1, "em_f1": (em + f1) / 2}


def _token_span(row: Row, start: int, end: int) -> tuple[int, int] | None:
    """Return the first and last token of a span of characters, if the window holds it whole."""
    words = row.words(2)
    starts, ends = row.offsets[words].T
    if not len(words) or start < starts[0] or end > ends[-1]:
        return None
    inside = words[(ends > start) & (starts < end)]
    return (int(inside[0]), int(inside[-1])) if len(inside) else None


def _marked_spans(row: Row, scores: np.ndarray, marked: Sequence[tuple[int, int]]) -> SpanScores:
    return {
        span: float(scores[found[0], 0] + scores[found[1], 1])
        for span in marked
        if (found := _token_span(row, *span))
    }


def _best_spans(row: Row, scores: np.ndarray, longest: int) -> SpanScores:
    words = row.words(2)
    reach = np.arange(len(words))[:, None] + np.arange(longest)
    ends = np.append(scores[words, 1], -np.inf)[np.minimum(reach, len(words))]
    totals = (scores[words, :1] + ends).ravel()
    best = np.argsort(-totals, kind="stable")[: 4 * _TOP_ANSWERS]
    found: SpanScores = {}
    for index in best[np.isfinite(totals[best])][::-1]:
        first, last = words[index // longest], words[reach.flat[index]]
        found[int(row.offsets[first, 0]), int(row.offsets[last, 1])] = float(totals[index])
    return found


def _keep_best(scored: SpanScores, more: SpanScores) -> None:
    scored |= {span: max(score, scored.get(span, score)) for span, score in more.items()}


def _normalized_words(answer: str) -> list[str]:
    """Return an answer's words as SQuAD compares them: without case, punctuation or articles."""
    return re.sub(r"\b(a|an|the)\b", " ", answer.lower().translate(_NO_PUNCTUATION)).split()


def _token_f1(predicted: list[str], gold: list[str]) -> float:
    if not predicted or not gold:
        return float(predicted == gold)
    return 2 * (Counter(predicted) & Counter(gold)).total() / (len(predicted) + len(gold))
