"""Fitting and cross-validating the baselines: linear models and the graph's text."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np
from scipy.special import softmax

from knowgraft.classification.classifier import (
    FROZEN,
    GRAPH,
    LOGISTIC,
    ZERO_SHOT,
    BlendWeights,
    Classifier,
)
from knowgraft.classification.decoding import batch_slices
from knowgraft.classification.training.cross_validation import CrossValidation, HeldOutScores
from knowgraft.data.examples import Example
from knowgraft.network.training.options import Settings
from knowgraft.network.training.splits import Split

LINEAR = "linear"
"""The name of the blend of all the other baselines."""
_BLEND_MARGIN = 1.0
_MIN_GRAPH_WEIGHT = 0.1
_ZERO_SHOT_WEIGHTS = {ZERO_SHOT: 1.0, "popularity": 0.3}
_ZERO_SHOT_THRESHOLD = 0.2


@dataclass
class Baselines:
    best: Classifier
    name: str
    scores: dict[str, HeldOutScores] = field(default_factory=dict)
    dev_logits: np.ndarray | None = None
    """The logits on the dev set, from models that were not fitted to it."""


def zero_shot(classifier: Classifier) -> Classifier:
    """Return a classifier that answers from the graph's text alone."""
    is_multilabel = not classifier.task.is_exclusive
    return replace(
        classifier,
        weights=dict(_ZERO_SHOT_WEIGHTS),
        blend_weights=BlendWeights(0, 1),
        threshold=_ZERO_SHOT_THRESHOLD if is_multilabel else 0.5,
        never_empty=is_multilabel,
    )


def with_popularity(classifier: Classifier, texts: Sequence[Example]) -> Classifier:
    """Raise the prior of the labels that the unlabelled texts often match."""
    assert classifier.embedder is not None and classifier.matcher is not None
    totals = np.zeros(len(classifier.task.labels))
    for part in batch_slices(classifier, len(texts)):
        inputs = [*map(classifier.task.wording, texts[part])]
        parts = classifier.matcher.parts(classifier.embedder.read(inputs, cached=True))
        totals += softmax(classifier.matcher.label_scores(parts.total), 1).sum(0)
    logs = np.log((totals + 0.5) / (totals.mean() + 0.5)).round(3).tolist()
    return replace(classifier, popularity=dict(zip(classifier.task.labels, logs, strict=True)))


def fit_baselines(
    start: Classifier,
    split: Split,
    settings: Settings,
    metric: str,
    only: str | None = None,
    keeps_weights: bool = False,
) -> Baselines:
    """Fit each baseline and their blend, and choose the best.

    `start` may be trained already. With `keeps_weights`, only its linear models are updated.
    """
    if not (split.data.examples or split.dev) or only == GRAPH:
        return Baselines(zero_shot(start), GRAPH)
    validation = CrossValidation(start, split, settings)
    blends = {name: [name] for name in validation.classifier.linear}
    blends[LINEAR] = [*blends, *([GRAPH] if start.matcher else [])]
    if keeps_weights:
        found = {LINEAR: validation.classifier}
    else:
        found = {name: validation.fit_blend(members, metric) for name, members in blends.items()}
        is_idle = start.matcher and found[LINEAR].weights[GRAPH] < _MIN_GRAPH_WEIGHT
        if is_idle and validation.classifier.linear:
            found[LINEAR] = validation.fit_blend(list(validation.classifier.linear), metric)
    if start.matcher:
        found = {GRAPH: zero_shot(validation.classifier)} | found
    scores = {name: validation.scores(classifier, metric) for name, classifier in found.items()}

    def rank(name: str) -> float:
        return (scores[name].cross_validated or 0) + _BLEND_MARGIN * (name == LINEAR)

    # Only the blend can both learn from examples and answer a node that has none.
    needs_blend = keeps_weights or (start.scheme is not None and start.scheme.by_id)
    name = only or (LINEAR if needs_blend else max(blends, key=rank))
    best = found[name]
    dev = best.baseline_logits(validation.dev, best.weights) if validation.dev else None
    return Baselines(_pruned(best), name, scores, dev)


def _pruned(classifier: Classifier) -> Classifier:
    """Drop the parts that have little or no weight, so that they cost no time."""
    weights, scheme = classifier.weights, classifier.scheme
    linear = {name: model for name, model in classifier.linear.items() if name in weights}
    if LOGISTIC not in weights:
        classifier = replace(classifier, logistic=None)
    if not (scheme and scheme.by_id) and not weights.keys() & {GRAPH, ZERO_SHOT}:
        classifier = replace(classifier, matcher=None, popularity={}, hubness={})
    needs_encoder = classifier.matcher or FROZEN in linear
    return replace(
        classifier, linear=linear, embedder=classifier.embedder if needs_encoder else None
    )
