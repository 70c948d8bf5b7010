"""Choosing between the linker, the lexicon, the network and their blend, on held-out texts.

Cross-validation scores the model before self-training. With no labels, nothing can score the blend,
so it has fixed weights.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from knowgraft.data.examples import Example
from knowgraft.scoring.linear import LinearModel
from knowgraft.tagging import evaluation
from knowgraft.tagging.id_assignment import UNCALIBRATED, SelectedSpans
from knowgraft.tagging.lexicon.label_counts import are_mentions
from knowgraft.tagging.lexicon.span_model import fit_logistic
from knowgraft.tagging.tagger import UNFITTED_BLEND, Source, Tagger
from knowgraft.tasks.base import Prediction
from knowgraft.tasks.bio_tags import WordTags

_BLEND_FOLDS = 5
_PRIOR_STD = 10**-0.5


@dataclass
class HeldOutSet:
    """Labelled texts, with a tagger and a network that have not learnt from them."""

    examples: Sequence[Example]
    tagger: Tagger
    network_tags: Sequence[WordTags] = ()


class Validation(NamedTuple):
    source: Source
    blend: LinearModel
    calibration: LinearModel
    scores: dict[str, dict[str, float]]
    """The scores of each source that was tried."""

    def score(self, metric: str) -> float:
        return _score(self.scores[self.source], metric)

    def applied_to(self, tagger: Tagger) -> Tagger:
        id_assigner = replace(tagger.id_assigner, calibration=self.calibration)
        return replace(tagger, source=self.source, blend=self.blend, id_assigner=id_assigner)


def validate(
    held_out_sets: Sequence[HeldOutSet], metric: str, requested: Source | None
) -> Validation:
    """Choose the best source, or the simplest of equals, unless one is `requested`.

    A requested lexicon still gives way to the linker that it started from, if that scores higher.
    """
    first = held_out_sets[0]
    examples = [example for held_out in held_out_sets for example in held_out.examples]

    def select(source: Source) -> list[list[SelectedSpans]]:
        return [
            replace(one.tagger, source=source).find_spans(one.examples, one.network_tags)
            for one in held_out_sets
        ]

    def predict(source: Source) -> list[Prediction]:
        predictions = []
        for one, selected in zip(held_out_sets, selections[source], strict=True):
            predictions += replace(one.tagger, source=source).to_predictions(one.examples, selected)
        return predictions

    selections = {source: select(source) for source in first.tagger.baselines()}
    blend, calibration = UNFITTED_BLEND, UNCALIBRATED
    if first.network_tags:
        if requested is None:
            blend, selections["blend"] = _fit_blend(held_out_sets, examples)
        selections["network"] = select("network")  # last, so that it loses a tie
    predictions = {source: predict(source) for source in selections}
    scores = {
        source: evaluation.main_scores(first.tagger.task.score(examples, predictions[source]))
        for source in selections
    }
    best = _best(scores, metric) if requested is None or requested == "lexicon" else requested
    if evaluation.has_ids(examples):
        features = [
            replace(one.tagger, source=best).assign_ids(selected).features
            for one, selected in zip(held_out_sets, selections[best], strict=True)
        ]
        targets = [*map(_are_right, examples, predictions[best])]
        calibration = fit_logistic(features, targets, UNCALIBRATED, _PRIOR_STD)
    return Validation(best, blend, calibration, {str(name): row for name, row in scores.items()})


def _score(scores: dict[str, float], metric: str) -> float:
    return scores.get(metric, scores["f1"])


def _best(scores: dict[Source, dict[str, float]], metric: str) -> Source:
    best = max(scores, key=lambda source: _score(scores[source], metric))
    # In a tie with the linker, the lexicon knows names that the held-out texts happen to lack.
    return "lexicon" if best == "linker" and scores.get("lexicon") == scores[best] else best


def _fit_blend(
    held_out_sets: Sequence[HeldOutSet], examples: Sequence[Example]
) -> tuple[LinearModel, list[list[SelectedSpans]]]:
    """Return the blend, and each text's spans under a blend that was fitted without that text."""
    by_set = [
        replace(one.tagger, source="blend").score_spans(one.examples, one.network_tags)
        for one in held_out_sets
    ]
    scored = [spans for texts in by_set for spans in texts]
    targets = [
        are_mentions(spans.candidates, example.label)[spans.rows]
        for spans, example in zip(scored, examples, strict=True)
    ]

    def fit(left_out: int | None) -> LinearModel:
        kept = [n for n in range(len(scored)) if n % _BLEND_FOLDS != left_out]
        if not kept:
            return UNFITTED_BLEND
        features = [scored[n].features for n in kept]
        return fit_logistic(features, [targets[n] for n in kept], UNFITTED_BLEND, _PRIOR_STD)

    tagger = replace(held_out_sets[0].tagger, source="blend")
    by_fold = [replace(tagger, blend=fit(fold)) for fold in range(_BLEND_FOLDS)]
    selections = (by_fold[n % _BLEND_FOLDS].select(spans) for n, spans in enumerate(scored))
    return fit(None), [[next(selections) for _ in texts] for texts in by_set]


def _are_right(example: Example, prediction: Prediction) -> np.ndarray:
    gold = {(s.start, s.end, id) for s in evaluation.spans_of(example) for id in s.ids}
    return np.array([(s["start"], s["end"], s["id"]) in gold for s in prediction.answer], bool)
