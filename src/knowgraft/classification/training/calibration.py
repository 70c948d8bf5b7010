"""Weights and thresholds, fitted to what models said of examples that they had not learnt from."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit

from knowgraft._support.numeric import log_sum_exp
from knowgraft.classification.classifier import Classifier
from knowgraft.classification.decoding import chances, chosen
from knowgraft.data.examples import Example
from knowgraft.tasks.base import Prediction
from knowgraft.tasks.labelling import Labelling

_LIKELY, _SAMPLED = 96, 32
_THRESHOLDS = np.array([0.02, *np.arange(1, 20) / 20])
_ENOUGH_POSITIVES = 10


class Prior(NamedTuple):
    """What a weight is taken to be before any example is seen."""

    usual: float
    spread: float
    least: float | None = 0.0


class Sampled(NamedTuple):
    """Some labels for each row: the right ones, the likely ones, and a few for all the others."""

    places: np.ndarray
    counts: np.ndarray
    """How many labels each stands for."""

    @classmethod
    def of(cls, logits: np.ndarray, gold: np.ndarray) -> "Sampled":
        size, labels = logits.shape
        if labels <= _LIKELY + _SAMPLED:
            return cls(np.tile(np.arange(labels), (size, 1)), np.ones(labels))
        order = np.argsort(np.where(gold, -np.inf, -logits), 1)
        # Ranks are taken ever more sparsely, since the early ones matter most.
        edges = np.unique(np.geomspace(_LIKELY, labels, _SAMPLED + 1).round().astype(int))
        ranks = np.concatenate([np.arange(_LIKELY), (edges[:-1] + edges[1:]) // 2])
        return cls(order[:, ranks], np.concatenate([np.ones(_LIKELY), np.diff(edges)]))

    def take(self, values: np.ndarray) -> np.ndarray:
        return np.take_along_axis(values, self.places, 1)


def gold_table(task: Labelling, examples: Sequence[Example]) -> np.ndarray:
    """(examples, labels), True where a label is right."""
    gold = np.zeros((len(examples), len(task.labels)), bool)
    for row, example in zip(gold, examples, strict=True):
        row[[task.places[name] for name in task.classes(example) if name in task.places]] = True
    return gold


def balance(gold: np.ndarray) -> np.ndarray:
    """The importance of each row that makes the labels count alike."""
    rarity = (gold / gold.sum(0).clip(1)).max(1, initial=1 / len(gold))
    return rarity / rarity.mean()


def fit_logits(
    terms: Mapping[str, np.ndarray],
    priors: Mapping[str, Prior],
    gold: np.ndarray,
    counts: np.ndarray,
    importance: np.ndarray,
    is_exclusive: bool,
) -> dict[str, float]:
    """The weights of the terms whose sum has the least log loss. Few rows leave them as believed.

    `terms` and `gold` are (rows, labels), `counts` is for each label, `importance` for each row.
    """
    table = np.stack([terms[name] for name in priors], -1).astype(float)
    usual, spreads = np.array([prior[:2] for prior in priors.values()]).T
    importance = importance * gold.any(1) if is_exclusive else importance

    def loss(steps: np.ndarray) -> tuple[float, np.ndarray]:
        logits = table @ (usual + spreads * steps)
        if is_exclusive:
            logits = logits + np.log(counts)
            logits -= log_sum_exp(logits)
            losses, slopes = -logits * gold, np.exp(logits) - gold
        else:
            losses = counts * np.logaddexp(0, np.where(gold, -logits, logits))
            slopes = counts * (expit(logits) - gold)
        slope = np.tensordot(importance[:, None] * slopes, table)
        return importance @ losses.sum(1) + steps @ steps / 2, spreads * slope + steps

    bounds = [
        (None if least is None else (least - mean) / spread, None)
        for mean, spread, least in priors.values()
    ]
    steps = minimize(loss, np.zeros(len(usual)), jac=True, method="L-BFGS-B", bounds=bounds).x
    return dict(zip(priors, (usual + spreads * steps).round(6).tolist(), strict=True))


def score_of(
    classifier: Classifier, examples: Sequence[Example], shares: np.ndarray, metric: str
) -> float:
    task, predictions = classifier.task, []
    for example, own in zip(examples, shares, strict=True):
        names = [task.labels[place] for place in chosen(classifier, own)]
        predictions.append(Prediction(example.id, names[0] if task.is_exclusive else names))
    return task.score(examples, predictions)[metric]


def with_thresholds(
    classifier: Classifier, examples: Sequence[Example], logits: np.ndarray, metric: str
) -> Classifier:
    """Those that score best, for several labels or two classes."""
    task, shares = classifier.task, chances(classifier, logits)
    plain = replace(classifier, threshold=0.5, thresholds={}, never_empty=False)
    if task.is_exclusive and len(task.labels) > 2:
        return plain

    def best_of(options: Sequence[Classifier]) -> Classifier:
        scores = [score_of(option, examples, shares, metric) for option in options]
        return options[_steady_best(np.array(scores), len(examples))]

    if task.is_exclusive:
        cuts = [dict(zip(task.labels, (1 - t, t), strict=True)) for t in _THRESHOLDS.tolist()]
        return best_of([replace(plain, thresholds=own) for own in cuts])
    gold = gold_table(task, examples)
    plain = replace(plain, never_empty=all(example.label for example in examples))
    tuned = best_of([replace(plain, threshold=cut) for cut in _THRESHOLDS.tolist()])
    own = {}
    for place in np.flatnonzero(gold.sum(0) >= _ENOUGH_POSITIVES):
        said, support = shares[:, place] > _THRESHOLDS[:, None], gold[:, place].sum()
        f1 = 200 * (said & gold[:, place]).sum(1) / (said.sum(1) + support)
        cut = _THRESHOLDS[_steady_best(f1, support, tuned.threshold)]
        own[task.labels[place]] = float(cut + tuned.threshold) / 2
    options = tuned, replace(tuned, thresholds=own)
    return max(options, key=lambda option: score_of(option, examples, shares, metric))


def _steady_best(scores: np.ndarray, examples: int, usual: float = 0.5) -> int:
    """A threshold counts with its neighbours, and must gain more the fewer the examples."""
    smooth = np.convolve(np.pad(scores, 1, "edge"), [0.25, 0.5, 0.25], "valid")
    return int((smooth - 50 / examples**0.5 * abs(_THRESHOLDS - usual)).argmax())
