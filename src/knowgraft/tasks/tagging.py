"""Labelled spans in a text of any length. The first piece of each word carries BIO tags.

A long text is read in windows, and each token is tagged in the window that gives it the most
context.
"""

from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from knowgraft._support.errors import KnowgraftError
from knowgraft._support.numeric import log_softmax
from knowgraft._support.report import log
from knowgraft.data.examples import Example, Span
from knowgraft.data.notes import format_counts
from knowgraft.data.spans import as_span, flatten
from knowgraft.data.statuses import MaybeAssertion
from knowgraft.tasks import bio_tags
from knowgraft.tasks.base import Prediction, Scores, Task
from knowgraft.tasks.encoding.rows import IGNORED, Row, RowEncoder
from knowgraft.tasks.metrics import id_scores, set_scores
from knowgraft.text.assertions import Assertion
from knowgraft.text.tokens import Offsets, inside_word

_MAX_LAYERS = 4
_PASSAGE_TOKENS = 128


class FoundSpan(MaybeAssertion):
    start: int
    end: int
    label: str
    text: str
    score: float
    """How likely the span is."""
    id: str | None
    confidence: float
    """How likely both the span and its id are. In a model with no graph, its score."""


def found_span(text: str, start: int, end: int, label: str, score: float) -> FoundSpan:
    return FoundSpan(
        start=start,
        end=end,
        label=label,
        text=text[start:end],
        score=score,
        id=None,
        confidence=score,
    )


def add_statuses(
    detect: Callable[[str, Sequence[Offsets]], list[Assertion]],
    examples: Sequence[Example],
    predictions: Sequence[Prediction],
) -> None:
    """Add to each predicted span what its text asserts of it."""
    for example, prediction in zip(examples, predictions, strict=True):
        found = detect(example.texts[0], [(s["start"], s["end"]) for s in prediction.answer])
        for span, assertion in zip(prediction.answer, found, strict=True):
            span.update(assertion)


@dataclass
class Tagging(Task):
    """The defaults suit `wrap`. `train` sets the layers from the data, with `layered`."""

    layers: int = 0
    """How deep spans nest. With 0, of two labelled spans that overlap only the longer counts."""
    passages: bool = False
    """Whether a long text is cut between sentences, in place of windows that overlap."""
    typed: bool = True
    """False for a model that saw no labels, and whose spans match those of any type."""

    head = "tags"
    metrics = ("f1", "macro_f1", "id_f1")
    effect_meaning = "the most that a span's score falls, or rises, without that link"

    def effect(self, before: Prediction, after: Prediction) -> float:
        old, new = (
            {(s["start"], s["end"], s["label"]): s["score"] for s in p.answer}
            for p in (before, after)
        )
        changes = (old.get(span, 0) - new.get(span, 0) for span in old | new)
        return max(changes, key=abs, default=0.0)

    @classmethod
    def fit(cls, examples: Sequence[Example]) -> Self:
        task = super().fit(examples)
        if not task.labels:
            raise KnowgraftError(
                "No text has an annotated span, so there is nothing to learn. Check "
                "--label-column, or annotate some spans."
            )
        return task

    def layered(self, examples: Sequence[Example]) -> Self:
        """Return the task with as many layers as the spans of these examples need."""
        labels = sorted({span[2] for e in examples for span in e.label}.union(self.labels))
        deepest = max(len(bio_tags.layers(example.label)) for example in examples)
        return replace(self, labels=labels, layers=min(max(deepest, 1), _MAX_LAYERS))

    def warn_of_lost_spans(self, examples: Sequence[Example]) -> None:
        notes: Counter[str] = Counter()
        for example in examples:
            if self.layers:
                too_deep = bio_tags.layers(example.label)[self.layers :]
                notes["spans nest too deep for the network to learn"] += sum(map(len, too_deep))
            else:
                flatten(example.label, notes)
        if counts := format_counts(notes):
            log.warning(f"{counts}.")

    @staticmethod
    def classes(example: Example) -> Iterable[str]:
        return [span.label for span in flatten(example.label)]

    @property
    def outputs(self) -> int:
        return max(self.layers, 1) * (1 + 2 * len(self.labels))

    @property
    def usual_length(self) -> int:
        return _PASSAGE_TOKENS if self.passages else self.max_length

    def check_test_set(self, examples: Sequence[Example]) -> None:
        if self.typed:
            super().check_test_set(examples)

    def gold(self, example: Example) -> list[Span]:
        """Return the labelled spans that the model is trained and scored on."""
        spans = example.label if self.layers else flatten(example.label)
        spans = [as_span(span) for span in spans]
        return spans if self.typed else [span._replace(label=self.labels[0]) for span in spans]

    def baseline(self, examples: Sequence[Example]) -> list[Prediction]:
        return [Prediction(example.id, []) for example in examples]

    def at_least(self, prediction: Prediction, confidence: float) -> Prediction:
        spans = [span for span in prediction.answer if span["confidence"] >= confidence]
        return replace(prediction, answer=spans)

    def rows(self, example: Example, tokens: RowEncoder) -> list[Row]:
        return (tokens.passages if self.passages else tokens.windows)(example.texts[0])

    def targets(self, example: Example, rows: list[Row]) -> list[Any]:
        """Return each row's tags: (length,), or (length, layers) if spans nest."""
        depth = max(self.layers, 1)
        layers = bio_tags.layers(self.gold(example))[:depth]
        targets = []
        for row in rows:
            target = np.full((len(row.ids), depth), IGNORED)
            first_pieces = row.words(1)[_begins_word(row.texts[0], row.offsets[row.words(1)])]
            target[first_pieces] = bio_tags.OUTSIDE
            starts, ends = row.offsets[first_pieces].T
            for layer, spans in enumerate(layers):
                for start, end, name in _overlapping(spans, starts, ends):
                    label = self.labels.index(name)
                    within = (ends > start) & (starts < end)
                    continues = starts[within] > start
                    span_tags = np.where(continues, bio_tags.inside(label), bio_tags.begin(label))
                    target[first_pieces[within], layer] = span_tags
            targets.append(target if depth > 1 else target[:, 0])
        return targets

    def word_tags(
        self, example: Example, rows: list[Row], logits: list[np.ndarray], tokens: RowEncoder
    ) -> bio_tags.WordTags:
        """Merge the windows' logits into log-probabilities for each word of the text."""
        text = example.texts[0]
        offsets = tokens.pieces(text).offsets
        # Each token takes its scores from the window in which it is farthest from an edge.
        scores, margins = np.zeros((len(offsets), self.outputs)), np.full(len(offsets), -1)
        for row, window in zip(rows, logits, strict=True):
            inside = np.flatnonzero(row.segments == 1)
            steps = np.arange(len(inside))
            margin = np.minimum(steps, steps[::-1])
            better = steps[margin > margins[row.first + steps]]
            scores[row.first + better] = window[inside[better]]
            margins[row.first + better] = margin[better]

        real = offsets[:, 1] > offsets[:, 0]
        offsets, scores = offsets[real], scores[real]
        first_pieces = np.flatnonzero(_begins_word(text, offsets))
        last_pieces = np.append(first_pieces[1:], len(offsets))[: len(first_pieces)] - 1
        words = np.stack([offsets[first_pieces, 0], offsets[last_pieces, 1]], axis=1)
        shape = len(words), max(self.layers, 1), 1 + 2 * len(self.labels)
        by_layer = scores[first_pieces].reshape(shape)
        return bio_tags.WordTags(words, log_softmax(by_layer).swapaxes(0, 1))

    def decode(
        self, example: Example, rows: list[Row], logits: list[np.ndarray], tokens: RowEncoder
    ) -> Prediction:
        text = example.texts[0]
        runs = self.word_tags(example, rows, logits, tokens).runs()
        spans = [found_span(text, r.start, r.end, self.labels[r.label], r.score) for r in runs]
        return Prediction(example.id, spans)

    def score(self, examples: Sequence[Example], predictions: Sequence[Prediction]) -> Scores:
        gold = [self.gold(example) for example in examples]
        predicted = [[(s["start"], s["end"], s["label"]) for s in p.answer] for p in predictions]
        scores = set_scores([map(tuple, spans) for spans in gold], predicted)
        if any(span.ids for spans in gold for span in spans):
            scores |= id_scores(gold, [prediction.answer for prediction in predictions])
        return scores


def _overlapping(layer: list[Span], starts: np.ndarray, ends: np.ndarray) -> list[Span]:
    """Return the spans of a layer that overlap these words."""
    if not len(starts):
        return []
    first = bisect_right(layer, starts[0], key=lambda span: span.end)
    return layer[first : bisect_left(layer, ends[-1], key=lambda span: span.start)]


def _begins_word(text: str, offsets: np.ndarray) -> np.ndarray:
    """Return a mask of the pieces that begin a word.

    Byte-level pieces can share one character, and then only the first of them counts.
    """
    starts = offsets[:, 0]
    is_new = np.diff(starts, prepend=-1) > 0
    return is_new & np.array([not inside_word(text, start) for start in starts.tolist()], bool)
