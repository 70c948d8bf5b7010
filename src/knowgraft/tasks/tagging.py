"""Labelled spans in a text of any length. The first piece of each word carries BIO tags."""

from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self, TypedDict

import numpy as np

from knowgraft._support.errors import KnowgraftError, listing
from knowgraft._support.numeric import log_softmax
from knowgraft._support.report import log
from knowgraft.data.examples import Example, Span
from knowgraft.data.spans import flatten
from knowgraft.tasks import tags
from knowgraft.tasks.base import Prediction, Scores, Task
from knowgraft.tasks.encoding.rows import IGNORED, Row, RowEncoder
from knowgraft.tasks.metrics import id_scores, set_scores
from knowgraft.text.tokens import inside_word

_MOST_LAYERS = 4
_PASSAGE_TOKENS = 128


class FoundSpan(TypedDict):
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


@dataclass
class Tagging(Task):
    """The defaults are the rules of format 1."""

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
        return max(
            (old.get(span, 0) - new.get(span, 0) for span in old | new), key=abs, default=0.0
        )

    @classmethod
    def fit(cls, examples: Sequence[Example]) -> Self:
        task = super().fit(examples)
        if not task.labels:
            raise KnowgraftError("No text has an annotated span: nothing to learn.")
        return task

    def layered(self, examples: Sequence[Example]) -> Self:
        """The task whose spans nest as deep as these do."""
        labels = sorted({span[2] for e in examples for span in e.label}.union(self.labels))
        deepest = max(len(tags.layers(example.label)) for example in examples)
        return replace(self, labels=labels, layers=min(max(deepest, 1), _MOST_LAYERS))

    def warn_of_lost_spans(self, examples: Sequence[Example]) -> None:
        notes: Counter[str] = Counter()
        for example in examples:
            if self.layers:
                too_deep = tags.layers(example.label)[self.layers :]
                notes["spans nest too deep for the network to learn"] += sum(map(len, too_deep))
            else:
                flatten(example.label, notes)
        if +notes:
            log.warning(listing(f"{count:,} {what}" for what, count in (+notes).items()) + ".")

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
        """The labelled spans, as the model is held to them."""
        spans = example.label if self.layers else flatten(example.label)
        spans = [span if isinstance(span, Span) else Span(*span) for span in spans]
        return spans if self.typed else [span._replace(label=self.labels[0]) for span in spans]

    def baseline(self, examples: Sequence[Example]) -> list[Prediction]:
        return [Prediction(example.id, []) for example in examples]

    def at_least(self, prediction: Prediction, confidence: float) -> Prediction:
        return replace(
            prediction, answer=[s for s in prediction.answer if s["confidence"] >= confidence]
        )

    def rows(self, example: Example, tokens: RowEncoder) -> list[Row]:
        return (tokens.passages if self.passages else tokens.windows)(example.texts[0])

    def targets(self, example: Example, rows: list[Row]) -> list[Any]:
        """(length,) for each row, or (length, layers) where spans nest."""
        depth = max(self.layers, 1)
        layers, found = tags.layers(self.gold(example))[:depth], []
        for row in rows:
            wanted = np.full((len(row.ids), depth), IGNORED)
            heads = row.words(1)[_begins_word(row.texts[0], row.offsets[row.words(1)])]
            wanted[heads] = tags.OUTSIDE
            starts, ends = row.offsets[heads].T
            for layer, spans in enumerate(layers):
                for start, end, name in _touching(spans, starts, ends):
                    within, label = (ends > start) & (starts < end), self.labels.index(name)
                    goes_on = starts[within] > start
                    own = np.where(goes_on, tags.inside(label), tags.begin(label))
                    wanted[heads[within], layer] = own
            found.append(wanted if depth > 1 else wanted[:, 0])
        return found

    def word_tags(
        self, example: Example, rows: list[Row], logits: list[np.ndarray], tokens: RowEncoder
    ) -> tags.WordTags:
        text = example.texts[0]
        offsets = tokens.pieces(text).offsets
        # Each token is read in the window that gives it the most context on its poorer side.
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
        heads = np.flatnonzero(_begins_word(text, offsets))
        lasts = np.append(heads[1:], len(offsets))[: len(heads)] - 1
        words = np.stack([offsets[heads, 0], offsets[lasts, 1]], axis=1)
        by_layer = scores[heads].reshape(len(heads), max(self.layers, 1), 1 + 2 * len(self.labels))
        return tags.WordTags(words, log_softmax(by_layer).swapaxes(0, 1))

    def decode(
        self, example: Example, rows: list[Row], logits: list[np.ndarray], tokens: RowEncoder
    ) -> Prediction:
        text, runs = example.texts[0], self.word_tags(example, rows, logits, tokens).runs()
        spans = [found_span(text, r.start, r.end, self.labels[r.label], r.score) for r in runs]
        return Prediction(example.id, spans)

    def score(self, examples: Sequence[Example], predictions: Sequence[Prediction]) -> Scores:
        gold = [self.gold(example) for example in examples]
        said = [[(s["start"], s["end"], s["label"]) for s in p.answer] for p in predictions]
        scores = set_scores([map(tuple, spans) for spans in gold], said)
        if any(span.ids for spans in gold for span in spans):
            scores |= id_scores(gold, [prediction.answer for prediction in predictions])
        return scores


def _touching(layer: list[Span], starts: np.ndarray, ends: np.ndarray) -> list[Span]:
    """The spans of a layer that reach into these words."""
    if not len(starts):
        return []
    first = bisect_right(layer, starts[0], key=lambda span: span.end)
    return layer[first : bisect_left(layer, ends[-1], key=lambda span: span.start)]


def _begins_word(text: str, offsets: np.ndarray) -> np.ndarray:
    """Byte-level pieces can share one character. The first of them stands for it."""
    starts = offsets[:, 0]
    fresh = np.diff(starts, prepend=-1) > 0
    return fresh & np.array([not inside_word(text, start) for start in starts.tolist()], bool)
