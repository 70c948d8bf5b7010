"""Fitting and cross-validating the baselines: linear models and the graph's text."""

from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from knowgraft._support.numeric import log_sum_exp
from knowgraft.classification.classifier import (
    FROZEN,
    GRAPH,
    TFIDF,
    BaselineOutputs,
    BlendWeights,
    Classifier,
)
from knowgraft.classification.decoding import batch_slices, to_probabilities
from knowgraft.classification.training import calibration, ridge
from knowgraft.classification.training.calibration import LabelSample
from knowgraft.data import splitting
from knowgraft.data.examples import Example
from knowgraft.network.training.options import Settings
from knowgraft.network.training.splits import Split
from knowgraft.scoring.linear import Prior

LINEAR = "linear"
"""The name of the blend of all the other baselines."""
_FOLDS, _MAX_HELD_OUT = 5, 2000
_NEW_LABELS_SHARE = 0.1
_BLEND_MARGIN = 1.0
_MIN_GRAPH_WEIGHT = 0.1
_ZERO_SHOT_WEIGHTS = {GRAPH: 1.0, "popularity": 0.3}
_ZERO_SHOT_THRESHOLD = 0.2
_PRIORS = {
    GRAPH: Prior(0.7, 0.4, low=0),
    "popularity": Prior(0.3, 0.4, low=0),
    TFIDF: Prior(5, 4, low=0),
    FROZEN: Prior(4, 4, low=0),
    "relatives": Prior(0.5, 1, low=0),  # the ridge scores of parents, children and siblings
    "taught": Prior(0, 2, low=-4),  # whether the label has any example
    "count": Prior(0.2, 0.5),  # the log of its number of examples
    "rivals": Prior(2, 4, low=0),  # minus the highest ridge score of any label
    "constant": Prior(-3, 3),
}


class HeldOutScores(NamedTuple):
    cross_validated: float | None
    dev: float | None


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
        scores = classifier.matcher.scores(classifier.embedder.read(inputs, cached=True))
        totals += np.exp(scores - log_sum_exp(scores)).sum(0)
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

    `start` may be trained already. With `keeps_weights`, only its ridge models are updated.
    """
    if not (split.data.examples or split.dev) or only == GRAPH:
        return Baselines(zero_shot(start), GRAPH)
    validation = _CrossValidation(start, split, settings)
    blends = {name: [name] for name in validation.classifier.linear}
    blends[LINEAR] = [*blends, *([GRAPH] if start.matcher else [])]
    if keeps_weights:
        found = {LINEAR: validation.classifier}
    else:
        found = {name: validation.fit_blend(members, metric) for name, members in blends.items()}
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
    if not (scheme and scheme.by_id) and weights.get(GRAPH, 0) < _MIN_GRAPH_WEIGHT:
        classifier = replace(classifier, matcher=None, popularity={})
    needs_encoder = classifier.matcher or FROZEN in linear
    return replace(
        classifier, linear=linear, embedder=classifier.embedder if needs_encoder else None
    )


class _CrossValidation:
    """Fits the ridge models, and scores each example with models that were not fitted to it."""

    def __init__(self, start: Classifier, split: Split, settings: Settings) -> None:
        task, seed, dev_start = start.task, settings.model.seed, len(list(split.data.examples))
        self.examples = [*split.data.examples, *split.dev]
        self.dev_rows = np.arange(dev_start, len(self.examples))
        train = self.examples if split.is_dev_held_out else self.examples[:dev_start]
        self.train_rows, self.is_weighted = np.arange(len(train)), settings.model.class_weights
        counts = Counter(name for example in train for name in task.classes(example))
        names = dict.fromkeys([*start.label_counts, *counts])
        by_label = {name: start.label_counts.get(name, 0) + counts[name] for name in names}
        self.earlier_counts = np.array([start.label_counts.get(name, 0) for name in names])
        self.targets = calibration.gold_table(replace(task, labels=list(names)), self.examples)

        assert start.embedder is not None
        self.embeddings = start.embedder.read([*map(task.wording, self.examples)], cached=True)
        self.regressions: dict[str, ridge.RidgeFit] = {}
        self.classifier = replace(start, label_counts=by_label, blend_weights=BlendWeights(0, 1))
        if by_label:
            self._fit_ridge(start)

        self.dev = self._baseline_outputs([self.dev_rows]) if split.dev else None
        folds = [np.array(fold, int) for fold in splitting.folds(train, _FOLDS, task.stratum, seed)]
        folds = [fold for fold in folds if 0 < len(fold) < len(train)]
        folds = [fold[:: len(fold) // _MAX_HELD_OUT + 1] for fold in folds]
        folds = folds[: max(1, _FOLDS * _MAX_HELD_OUT // max(len(train), 1))]
        folds += [self.dev_rows] if split.dev and not split.is_dev_held_out else []
        self.rows = np.concatenate(folds) if folds else self.train_rows[:0]
        self.held_out = self._baseline_outputs(folds) if folds else None
        if folds:
            self._sample(folds, seed)

    def fit_blend(self, members: Collection[str], metric: str) -> Classifier:
        """Fit the weights and thresholds of a blend of these members."""
        classifier, priors = self.classifier, self._priors(members)
        if self.held_out is None:
            return replace(classifier, weights={name: prior.mean for name, prior in priors.items()})
        # The rows from `_label_folds` serve only to fit the weight of the graph.
        sample_weight = self.sample_weight * (self.is_ordinary_fold | (GRAPH in members))
        weights = calibration.fit_weights(
            self.terms, priors, self.gold, self.counts, sample_weight, classifier.task.is_exclusive
        )
        examples = [self.examples[row] for row in self.rows]
        logits = classifier.baseline_logits(self.held_out, weights)
        tuned = calibration.with_thresholds(classifier, examples, logits, metric)
        return replace(tuned, weights=weights)

    def scores(self, classifier: Classifier, metric: str) -> HeldOutScores:
        def score(baseline_outputs: BaselineOutputs | None, rows: np.ndarray) -> float | None:
            if baseline_outputs is None:
                return None
            logits = classifier.baseline_logits(baseline_outputs, classifier.weights)
            examples = [self.examples[row] for row in rows]
            return calibration.metric_score(
                classifier, examples, to_probabilities(classifier, logits), metric
            )

        return HeldOutScores(score(self.held_out, self.rows), score(self.dev, self.dev_rows))

    def _fit_ridge(self, start: Classifier) -> None:
        targets, earlier_count = self.targets.astype(np.float32), int(self.earlier_counts.sum())
        sizes = len(self.train_rows), targets.shape[1]
        words, vocabulary, earlier = ridge.tfidf(
            self.embeddings.texts, *sizes, start.linear.get(TFIDF)
        )
        vectors = self.embeddings.features
        by_words = ridge.RidgeFit(words, targets, earlier, earlier_count)
        by_vectors = ridge.RidgeFit(vectors, targets, start.linear.get(FROZEN), earlier_count)
        self.regressions = {TFIDF: by_words, FROZEN: by_vectors}
        linear = {
            TFIDF: by_words.model(self.train_rows, vocabulary),
            FROZEN: by_vectors.model(self.train_rows),
        }
        self.classifier = replace(self.classifier, linear=linear)

    def _baseline_outputs(self, folds: Sequence[np.ndarray]) -> BaselineOutputs:
        """Score each fold's rows with ridge models that are fitted to all the other rows."""
        train_rows = [np.setdiff1d(self.train_rows, fold) for fold in folds]
        rows = np.concatenate(folds)
        linear = {
            name: np.vstack([*map(regression.scores, train_rows, folds)], dtype=np.float32)
            for name, regression in self.regressions.items()
        }
        counts = np.array(
            [self.earlier_counts + self.targets[train].sum(0) for train in train_rows]
        )
        graph = None
        if self.classifier.matcher:
            parts = (rows[part] for part in batch_slices(self.classifier, len(rows)))
            graph = np.vstack(
                [self.classifier.graph_logits(self.embeddings.take(p)) for p in parts]
            )
        return BaselineOutputs(len(rows), graph, linear, counts.repeat([*map(len, folds)], 0))

    def _sample(self, folds: list[np.ndarray], seed: int) -> None:
        """Compute each term of the blend, at a sample of the labels of each held-out row."""
        assert self.held_out is not None
        classifier, rows, parts = self.classifier, self.rows, [self.held_out]
        is_new = ~(self.targets[rows] & (self.held_out.counts > 0)).any(1)
        is_new &= [bool(self.examples[row].label) for row in rows]
        self.sample_weight = (
            calibration.balanced_weights(self.targets[rows])
            if self.is_weighted
            else np.ones(len(rows))
        )
        if not (classifier.scheme and classifier.scheme.by_id):
            self.sample_weight *= ~is_new  # the finished model has no label without an example
        elif self.regressions and is_new.all():
            self.sample_weight *= 0  # with one example per label, no fold can test the ridge models
        elif is_new.mean() < _NEW_LABELS_SHARE and (by_label := self._label_folds(seed)):
            parts.append(self._baseline_outputs(by_label))
            rows = np.concatenate([rows, *by_label])
            share = (_NEW_LABELS_SHARE - is_new.mean()) * len(self.rows) / parts[1].size
            self.sample_weight = np.append(self.sample_weight, [share] * parts[1].size)
        self.is_ordinary_fold = np.arange(len(rows)) < len(self.rows)

        def logits(weights: dict[str, float]) -> np.ndarray:
            return np.vstack([classifier.baseline_logits(part, weights) for part in parts])

        priors = self._priors([*classifier.linear, GRAPH])
        gold = calibration.gold_table(classifier.task, [self.examples[row] for row in rows])
        sample = LabelSample.of(logits({name: prior.mean for name, prior in priors.items()}), gold)
        self.terms = {name: sample.take(logits({name: 1.0})) for name in priors}
        self.gold, self.counts = sample.take(gold), sample.counts

    def _label_folds(self, seed: int) -> list[np.ndarray]:
        """Return folds that each hold all of some labels' examples, as if those labels were new."""
        if not self.regressions or len(self.train_rows) > _MAX_HELD_OUT:
            return []
        fold_of = np.random.default_rng(seed).permutation(self.targets.shape[1]) % _FOLDS
        row_folds = fold_of[self.targets[self.train_rows].argmax(1)]
        folds = [np.flatnonzero(row_folds == fold) for fold in range(_FOLDS)]
        return [fold for fold in folds if 0 < len(fold) < len(row_folds)]

    def _priors(self, members: Collection[str]) -> dict[str, Prior]:
        classifier = self.classifier
        by_id, is_blend = bool(classifier.scheme and classifier.scheme.by_id), len(members) > 1
        has_graph, has_linear = GRAPH in members and classifier.matcher, bool(classifier.linear)
        applies = {
            GRAPH: has_graph,
            "popularity": has_graph and classifier.popularity,
            TFIDF: TFIDF in members,
            FROZEN: FROZEN in members,
            "relatives": has_graph and has_linear,
            "taught": by_id and has_linear,
            "count": has_linear,
            "rivals": is_blend and not classifier.task.is_exclusive,
            "constant": not classifier.task.is_exclusive,
        }
        priors = {name: prior for name, prior in _PRIORS.items() if applies[name]}
        if by_id and has_graph:
            priors[GRAPH] = priors[GRAPH]._replace(low=3 * _MIN_GRAPH_WEIGHT)
        return priors
