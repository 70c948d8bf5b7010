"""Fitting the weights of logits, and thresholds, to predictions on held-out examples."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from knowgraft.classification.classifier import Classifier
from knowgraft.classification.decoding import predicted_indices, to_probabilities
from knowgraft.data.examples import Example
from knowgraft.scoring.linear import Prior, binary_loss, fit, softmax_loss
from knowgraft.tasks.base import Prediction
from knowgraft.tasks.labelling import Labelling

_LIKELY, _SAMPLED = 96, 32
_THRESHOLDS = np.array([0.02, *np.arange(1, 20) / 20])
_ENOUGH_POSITIVES = 10


class LabelSample(NamedTuple):
    """A sample of each row's labels: the right ones, the likely ones, and a few of the others."""

    indices: np.ndarray
    counts: np.ndarray
    """How many labels each column of the sample represents."""

    @classmethod
    def of(cls, logits: np.ndarray, gold: np.ndarray) -> "LabelSample":
        size, labels = logits.shape
        if labels <= _LIKELY + _SAMPLED:
            return cls(np.tile(np.arange(labels), (size, 1)), np.ones(labels))
        order = np.argsort(np.where(gold, -np.inf, -logits), 1)
        # Ranks are taken ever more sparsely, since the early ones matter most.
        edges = np.unique(np.geomspace(_LIKELY, labels, _SAMPLED + 1).round().astype(int))
        ranks = np.concatenate([np.arange(_LIKELY), (edges[:-1] + edges[1:]) // 2])
        return cls(order[:, ranks], np.concatenate([np.ones(_LIKELY), np.diff(edges)]))

    def take(self, values: np.ndarray) -> np.ndarray:
        return np.take_along_axis(values, self.indices, 1)


def gold_table(task: Labelling, examples: Sequence[Example]) -> np.ndarray:
    """Return an (examples, labels) table that is True where a label is right."""
    gold = np.zeros((len(examples), len(task.labels)), bool)
    for row, example in zip(gold, examples, strict=True):
        row[[task.places[name] for name in task.classes(example) if name in task.places]] = True
    return gold


def balanced_weights(gold: np.ndarray) -> np.ndarray:
    """Return the sample weights that make all labels count equally."""
    rarity = (gold / gold.sum(0).clip(1)).max(1, initial=1 / len(gold))
    return rarity / rarity.mean()


def fit_weights(
    terms: Mapping[str, np.ndarray],
    priors: Mapping[str, Prior],
    gold: np.ndarray,
    counts: np.ndarray,
    sample_weight: np.ndarray,
    is_exclusive: bool,
) -> dict[str, float]:
    """Fit the weights of the terms whose sum is the logit.

    `terms` and `gold` are (rows, sampled labels), and `counts` is `LabelSample.counts`.
    """
    if is_exclusive:
        loss = softmax_loss(gold, np.indices(gold.shape)[0], sample_weight, offsets=np.log(counts))
    else:
        loss = binary_loss(gold, sample_weight[:, None] * counts)
    return dict(fit(terms, loss, priors).weights)


def metric_score(
    classifier: Classifier, examples: Sequence[Example], probs: np.ndarray, metric: str
) -> float:
    task, predictions = classifier.task, []
    for example, row in zip(examples, probs, strict=True):
        names = [task.labels[index] for index in predicted_indices(classifier, row)]
        predictions.append(Prediction(example.id, names[0] if task.is_exclusive else names))
    return task.score(examples, predictions)[metric]


def with_thresholds(
    classifier: Classifier, examples: Sequence[Example], logits: np.ndarray, metric: str
) -> Classifier:
    """Set the thresholds that score best. Only multilabel and binary tasks have any."""
    task, probs = classifier.task, to_probabilities(classifier, logits)
    untuned = replace(classifier, threshold=0.5, thresholds={}, never_empty=False)
    if task.is_exclusive and len(task.labels) > 2:
        return untuned

    def best_of(options: Sequence[Classifier]) -> Classifier:
        scores = [metric_score(option, examples, probs, metric) for option in options]
        return options[_best_threshold(np.array(scores), len(examples))]

    if task.is_exclusive:
        pairs = [dict(zip(task.labels, (1 - t, t), strict=True)) for t in _THRESHOLDS.tolist()]
        return best_of([replace(untuned, thresholds=pair) for pair in pairs])
    gold = gold_table(task, examples)
    untuned = replace(untuned, never_empty=all(example.label for example in examples))
    tuned = best_of([replace(untuned, threshold=threshold) for threshold in _THRESHOLDS.tolist()])
    by_label = {}
    for index in np.flatnonzero(gold.sum(0) >= _ENOUGH_POSITIVES):
        predicted, support = probs[:, index] > _THRESHOLDS[:, None], gold[:, index].sum()
        f1 = 200 * (predicted & gold[:, index]).sum(1) / (predicted.sum(1) + support)
        threshold = _THRESHOLDS[_best_threshold(f1, support, tuned.threshold)]
        by_label[task.labels[index]] = float(threshold + tuned.threshold) / 2
    options = tuned, replace(tuned, thresholds=by_label)
    return max(options, key=lambda option: metric_score(option, examples, probs, metric))


def _best_threshold(scores: np.ndarray, examples: int, default: float = 0.5) -> int:
    """Return the index of the best threshold, after smoothing the scores.

    The fewer the examples, the more a threshold must gain to move away from `default`.
    """
    smooth = np.convolve(np.pad(scores, 1, "edge"), [0.25, 0.5, 0.25], "valid")
    return int((smooth - 50 / examples**0.5 * abs(_THRESHOLDS - default)).argmax())
