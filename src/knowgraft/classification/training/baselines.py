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
from knowgraft.classification.decoding import chances, portions
from knowgraft.classification.training import calibration, ridge
from knowgraft.classification.training.calibration import Prior, Sampled
from knowgraft.data import splitting
from knowgraft.data.examples import Example
from knowgraft.network.training.options import Settings
from knowgraft.network.training.splits import Split

LINEAR = "linear"
"""The blend of all the others."""
_FOLDS, _MOST_HELD = 5, 2000
_NEW_LABELS_SHARE = 0.1
_BLEND_MARGIN = 1.0
_USEFUL = 0.1
_ZERO_SHOT_WEIGHTS = {GRAPH: 1.0, "popularity": 0.3}
_ZERO_SHOT_THRESHOLD = 0.2
_PRIORS = {
    GRAPH: Prior(0.7, 0.4),
    "popularity": Prior(0.3, 0.4),
    TFIDF: Prior(5, 4),
    FROZEN: Prior(4, 4),
    "relatives": Prior(0.5, 1),
    "taught": Prior(0, 2, -4),
    "count": Prior(0.2, 0.5, None),
    "rivals": Prior(2, 4),
    "constant": Prior(-3, 3, None),
}


class HeldScores(NamedTuple):
    cross_validated: float | None
    dev: float | None


@dataclass
class Baselines:
    best: Classifier
    name: str
    scores: dict[str, HeldScores] = field(default_factory=dict)
    dev_logits: np.ndarray | None = None
    """From models that had not learnt the dev set."""


def zero_shot(classifier: Classifier) -> Classifier:
    """Return a classifier that answers from the graph's text alone."""
    several = not classifier.task.is_exclusive
    return replace(
        classifier,
        weights=dict(_ZERO_SHOT_WEIGHTS),
        blend_weights=BlendWeights(0, 1),
        threshold=_ZERO_SHOT_THRESHOLD if several else 0.5,
        never_empty=several,
    )


def with_popularity(classifier: Classifier, texts: Sequence[Example]) -> Classifier:
    """Labels that unlabelled texts keep coming near are the likelier for any text."""
    assert classifier.reader is not None and classifier.matcher is not None
    totals = np.zeros(len(classifier.task.labels))
    for part in portions(classifier, len(texts)):
        reading = classifier.reader.read([*map(classifier.task.wording, texts[part])], cached=True)
        scores = classifier.matcher.scores(reading)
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
    """`start` may have learnt before. With `keeps_weights`, only its linear models learn on."""
    if not (split.data.examples or split.dev) or only == GRAPH:
        return Baselines(zero_shot(start), GRAPH)
    validation = _CrossValidation(start, split, settings)
    kinds = {name: [name] for name in validation.classifier.linear}
    kinds[LINEAR] = [*kinds, *([GRAPH] if start.matcher else [])]
    if keeps_weights:
        found = {LINEAR: replace(validation.classifier, blend_weights=BlendWeights(0, 1))}
    else:
        found = {name: validation.weighed(own, metric) for name, own in kinds.items()}
    if start.matcher:
        found = {GRAPH: zero_shot(validation.classifier)} | found
    scores = {name: validation.scores(classifier, metric) for name, classifier in found.items()}

    def merit(name: str) -> float:
        return (scores[name].cross_validated or 0) + _BLEND_MARGIN * (name == LINEAR)

    # Only the blend can both learn from examples and answer a node that has none.
    is_open = keeps_weights or (start.scheme is not None and start.scheme.by_id)
    name = only or (LINEAR if is_open else max(kinds, key=merit))
    dev = found[name].rest_logits(validation.dev, found[name].weights) if validation.dev else None
    return Baselines(_pruned(found[name]), name, scores, dev)


def _pruned(classifier: Classifier) -> Classifier:
    """Without the parts that have no say, so that they cost no time."""
    weights, scheme = classifier.weights, classifier.scheme
    linear = {name: model for name, model in classifier.linear.items() if name in weights}
    if not (scheme and scheme.by_id) and weights.get(GRAPH, 0) < _USEFUL:
        classifier = replace(classifier, matcher=None, popularity={})
    needs_encoder = classifier.matcher or FROZEN in linear
    return replace(classifier, linear=linear, reader=classifier.reader if needs_encoder else None)


class _CrossValidation:
    """The linear models, and what they say of examples when they have not learnt from those."""

    def __init__(self, start: Classifier, split: Split, settings: Settings) -> None:
        task, seed, trained = start.task, settings.model.seed, len(list(split.data.examples))
        self.examples = [*split.data.examples, *split.dev]
        self.dev_rows = np.arange(trained, len(self.examples))
        learnt = self.examples if split.is_dev_ours else self.examples[:trained]
        self.learnt, self.is_weighted = np.arange(len(learnt)), settings.model.class_weights
        counts = Counter(name for example in learnt for name in task.classes(example))
        taught = {
            name: start.taught.get(name, 0) + counts[name] for name in (*start.taught, *counts)
        }
        self.earlier_counts = np.array([start.taught.get(name, 0) for name in taught])
        self.targets = calibration.gold_table(replace(task, labels=list(taught)), self.examples)

        assert start.reader is not None
        self.reading = start.reader.read([*map(task.wording, self.examples)], cached=True)
        self.regressions: dict[str, ridge.RidgeFit] = {}
        self.classifier = replace(start, taught=taught)
        if taught:
            self._fit_linear(start)

        self.classifier = replace(self.classifier, blend_weights=BlendWeights(0, 1))
        self.dev = self._baseline_outputs([self.dev_rows]) if split.dev else None
        folds = [np.array(own, int) for own in splitting.folds(learnt, _FOLDS, task.stratum, seed)]
        folds = [fold for fold in folds if 0 < len(fold) < len(learnt)]
        folds = [fold[:: len(fold) // _MOST_HELD + 1] for fold in folds]
        folds = folds[: max(1, _FOLDS * _MOST_HELD // max(len(learnt), 1))]
        folds += [self.dev_rows] if split.dev and not split.is_dev_ours else []
        self.rows = np.concatenate(folds) if folds else self.learnt[:0]
        self.held = self._baseline_outputs(folds) if folds else None
        if folds:
            self._sample(folds, seed)

    def weighed(self, members: Collection[str], metric: str) -> Classifier:
        """The best sum of some members, with its thresholds."""
        classifier, priors = self.classifier, self._priors(members)
        if self.held is None:
            return replace(classifier, weights={name: own.usual for name, own in priors.items()})
        # Labels that are new to the linear models are there to teach the weight of the graph.
        importance = self.importance * (self.is_real | (GRAPH in members))
        weights = calibration.fit_logits(
            self.terms, priors, self.gold, self.counts, importance, classifier.task.is_exclusive
        )
        examples = [self.examples[row] for row in self.rows]
        logits = classifier.rest_logits(self.held, weights)
        tuned = calibration.with_thresholds(classifier, examples, logits, metric)
        return replace(tuned, weights=weights)

    def scores(self, classifier: Classifier, metric: str) -> HeldScores:
        def score(baseline_outputs: BaselineOutputs | None, rows: np.ndarray) -> float | None:
            if baseline_outputs is None:
                return None
            shares = chances(
                classifier, classifier.rest_logits(baseline_outputs, classifier.weights)
            )
            return calibration.score_of(
                classifier, [self.examples[r] for r in rows], shares, metric
            )

        return HeldScores(score(self.held, self.rows), score(self.dev, self.dev_rows))

    def _fit_linear(self, start: Classifier) -> None:
        targets, before = self.targets.astype(np.float32), int(self.earlier_counts.sum())
        sizes = len(self.learnt), targets.shape[1]
        words, vocabulary, earlier = ridge.tfidf(
            self.reading.texts, *sizes, start.linear.get(TFIDF)
        )
        by_words = ridge.RidgeFit(words, targets, earlier, before)
        by_vectors = ridge.RidgeFit(
            self.reading.features, targets, start.linear.get(FROZEN), before
        )
        self.regressions = {TFIDF: by_words, FROZEN: by_vectors}
        linear = {
            TFIDF: by_words.model(self.learnt, vocabulary),
            FROZEN: by_vectors.model(self.learnt),
        }
        self.classifier = replace(self.classifier, linear=linear)

    def _baseline_outputs(self, folds: Sequence[np.ndarray]) -> BaselineOutputs:
        """Of each fold's rows, by linear models that learn from all the other rows."""
        rest, rows = [np.setdiff1d(self.learnt, fold) for fold in folds], np.concatenate(folds)
        linear = {
            name: np.vstack([*map(regression.scores, rest, folds)], dtype=np.float32)
            for name, regression in self.regressions.items()
        }
        counts = np.array([self.earlier_counts + self.targets[own].sum(0) for own in rest])
        graph = None
        if self.classifier.matcher:
            parts = (rows[part] for part in portions(self.classifier, len(rows)))
            graph = np.vstack([self.classifier.graph_logits(self.reading.take(p)) for p in parts])
        return BaselineOutputs(len(rows), graph, linear, counts.repeat([*map(len, folds)], 0))

    def _sample(self, folds: list[np.ndarray], seed: int) -> None:
        """The terms to weigh, at a sample of the labels of each held row."""
        assert self.held is not None
        classifier, rows, parts = self.classifier, self.rows, [self.held]
        is_new = ~(self.targets[rows] & (self.held.counts > 0)).any(1)
        is_new &= [bool(self.examples[row].label) for row in rows]
        self.importance = (
            calibration.balance(self.targets[rows]) if self.is_weighted else np.ones(len(rows))
        )
        if not (classifier.scheme and classifier.scheme.by_id):
            self.importance *= ~is_new  # the finished model has no label without an example
        elif self.regressions and is_new.all():
            self.importance *= 0  # with one example of each, a held row cannot show their worth
        elif is_new.mean() < _NEW_LABELS_SHARE and (by_label := self._label_folds(seed)):
            parts.append(self._baseline_outputs(by_label))
            rows = np.concatenate([rows, *by_label])
            share = (_NEW_LABELS_SHARE - is_new.mean()) * len(self.rows) / parts[1].size
            self.importance = np.append(self.importance, [share] * parts[1].size)
        self.is_real = np.arange(len(rows)) < len(self.rows)

        def logits(weights: dict[str, float]) -> np.ndarray:
            return np.vstack([classifier.rest_logits(part, weights) for part in parts])

        priors = self._priors([*classifier.linear, GRAPH])
        gold = calibration.gold_table(classifier.task, [self.examples[row] for row in rows])
        sampled = Sampled.of(logits({name: own.usual for name, own in priors.items()}), gold)
        self.terms = {name: sampled.take(logits({name: 1.0})) for name in priors}
        self.gold, self.counts = sampled.take(gold), sampled.counts

    def _label_folds(self, seed: int) -> list[np.ndarray]:
        """Folds that hold all of a label's examples, as if it had just been added to the graph."""
        if not self.regressions or len(self.learnt) > _MOST_HELD:
            return []
        fold_of = np.random.default_rng(seed).permutation(self.targets.shape[1]) % _FOLDS
        own = fold_of[self.targets[self.learnt].argmax(1)]
        folds = [np.flatnonzero(own == fold) for fold in range(_FOLDS)]
        return [fold for fold in folds if 0 < len(fold) < len(own)]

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
            priors[GRAPH] = priors[GRAPH]._replace(least=3 * _USEFUL)
        return priors
