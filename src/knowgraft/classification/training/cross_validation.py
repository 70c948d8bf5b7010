"""Cross-validating the baselines, and fitting the weights of their blend."""

from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.special import softmax

from knowgraft.classification.classifier import (
    FROZEN,
    GRAPH,
    HUBNESS,
    LOGISTIC,
    MEANING,
    NGRAMS,
    TFIDF,
    ZERO_SHOT,
    BaselineOutputs,
    BlendWeights,
    Classifier,
)
from knowgraft.classification.decoding import batch_slices, to_probabilities
from knowgraft.classification.linear_models import LogisticModel
from knowgraft.classification.training import calibration, ridge
from knowgraft.classification.training.calibration import LabelSample
from knowgraft.classification.training.logistic import fit_logistic
from knowgraft.data import splitting
from knowgraft.network.training.options import Settings
from knowgraft.network.training.splits import Split
from knowgraft.scoring.linear import Prior

_FOLDS, _MAX_HELD_OUT = 5, 2000
_NEW_LABELS_SHARE, _SMOOTHING = 0.1, 0.3
_MIN_WEIGHT_BY_ID = 0.3
"""The graph's least weight where a label may have no example."""
_PRIORS = {
    GRAPH: Prior(0.7, 0.4, low=0),
    MEANING: Prior(0, 0.5),
    NGRAMS: Prior(0.3, 0.6),
    HUBNESS: Prior(-0.4, 0.4),
    "popularity": Prior(0.3, 0.4, low=0),
    TFIDF: Prior(7, 3, low=0),
    FROZEN: Prior(2, 3, low=0),
    LOGISTIC: Prior(3, 2, low=0),
    "relatives": Prior(0.5, 1, low=0),  # the ridge scores of parents, children and siblings
    "similar": Prior(4, 5, low=0),  # those of all labels, by their cosine with this one
    "taught": Prior(0, 2, low=-4),  # whether the label has any example
    "count": Prior(0.2, 0.5),  # the log of its number of examples
    "relatives_count": Prior(0.2, 0.4, low=0),
    "rivals": Prior(2, 4, low=0),  # minus the highest ridge score of any label
    "constant": Prior(-3, 3),
}


class HeldOutScores(NamedTuple):
    cross_validated: float | None
    dev: float | None


class CrossValidation:
    """Fits the linear models, and scores each example with models that were not fitted to it."""

    def __init__(self, start: Classifier, split: Split, settings: Settings) -> None:
        task, seed, dev_start = start.task, settings.model.seed, len(list(split.data.examples))
        self.examples = [*split.data.examples, *split.dev]
        self.dev_rows = np.arange(dev_start, len(self.examples))
        train = self.examples if split.is_dev_held_out else self.examples[:dev_start]
        self.train_rows, self.is_weighted = np.arange(len(train)), settings.model.class_weights
        counts = Counter(name for example in train for name in task.classes(example))
        names = dict.fromkeys([*start.label_counts, *counts])
        by_label = {name: start.label_counts.get(name, 0) + counts[name] for name in names}
        # Examples that were drawn evenly from the classes are unlike the texts to come.
        self.is_representative = not counts or np.median([*counts.values()]) < max(counts.values())
        self.earlier_counts = np.array([start.label_counts.get(name, 0) for name in names])
        self.targets = calibration.gold_table(replace(task, labels=list(names)), self.examples)

        inputs = [*map(task.wording, self.examples)]
        self.start = start
        self.embeddings = start.embedder.read(inputs, cached=True) if start.embedder else None
        self.regressions: dict[str, ridge.RidgeFit] = {}
        self.classifier = replace(start, label_counts=by_label, blend_weights=BlendWeights(0, 1))
        if by_label:
            self._fit_linear([*map("\n".join, inputs)])

        folds = [np.array(fold, int) for fold in splitting.folds(train, _FOLDS, task.stratum, seed)]
        folds = [fold for fold in folds if 0 < len(fold) < len(train)]
        folds = [fold[:: len(fold) // _MAX_HELD_OUT + 1] for fold in folds]
        folds = folds[: max(1, _FOLDS * _MAX_HELD_OUT // max(len(train), 1))]
        folds += [self.dev_rows] if split.dev and not split.is_dev_held_out else []
        self.rows = np.concatenate(folds) if folds else self.train_rows[:0]
        # With no network, a dev score is only shown. It is not worth one more fit to large data.
        is_large = settings.model.fast and len(train) > ridge.MAX_KERNEL_EXAMPLES
        has_dev = split.dev and not (is_large and split.is_dev_held_out)
        sample = self.train_rows[:: len(train) // (_MAX_HELD_OUT + 1) + 1]
        self.matched_rows = np.unique(np.concatenate([self.rows, self.dev_rows, sample]))
        self.graph_terms: dict[str, np.ndarray] = {}
        if start.matcher:
            self._match()
        self.dev = self._baseline_outputs([self.dev_rows]) if has_dev else None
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

    def _fit_linear(self, texts: list[str]) -> None:
        earlier, earlier_count = self.start.linear, int(self.earlier_counts.sum())
        words, vocabulary, by_words = ridge.tfidf(texts, len(self.train_rows), earlier.get(TFIDF))
        self.regressions[TFIDF] = ridge.RidgeFit(words, self.targets, by_words, earlier_count)
        linear = {TFIDF: self.regressions[TFIDF].model(self.train_rows, vocabulary)}
        if self.embeddings:
            self.regressions[FROZEN] = ridge.RidgeFit(
                self.embeddings.features, self.targets, earlier.get(FROZEN), earlier_count
            )
            linear[FROZEN] = self.regressions[FROZEN].model(self.train_rows)
        # Begun now, it would know nothing of an earlier model's examples.
        has_logistic = self.embeddings and (self.start.logistic or not earlier_count)
        logistic = self._fit_logistic(self.train_rows) if has_logistic else None
        self.classifier = replace(self.classifier, linear=linear, logistic=logistic)

    def _fit_logistic(self, rows: np.ndarray) -> LogisticModel:
        assert self.embeddings is not None
        features, targets = self.embeddings.features[rows], self.targets[rows]
        return fit_logistic(features, targets, self.start.logistic, self.earlier_counts)

    def _match(self) -> None:
        """Compute the matcher's terms of `matched_rows`, and record which labels it favours."""
        assert self.embeddings is not None
        classifier, rows = self.classifier, self.matched_rows
        parts = [
            classifier.graph_terms(self.embeddings.take(rows[part]), [*_PRIORS, ZERO_SHOT])
            for part in batch_slices(classifier, len(rows))
        ]
        self.graph_terms = {name: np.vstack([part[name] for part in parts]) for name in parts[0]}
        if self.is_representative and len(self.train_rows):
            logs = self._hubness(self.train_rows).astype(float).round(3).tolist()
            hubness = dict(zip(classifier.task.labels, logs, strict=True))
            self.classifier = replace(classifier, hubness=hubness)

    def _hubness(self, rows: np.ndarray) -> np.ndarray:
        """Return the log of how much more than the average label each label matches these rows."""
        logits = self.graph_terms[GRAPH][np.isin(self.matched_rows, rows)]
        if self.start.hubness or not len(logits):
            return self.graph_terms[HUBNESS][0]
        return np.log(softmax(logits, 1).mean(0) * logits.shape[1] + _SMOOTHING)

    def _baseline_outputs(self, folds: Sequence[np.ndarray]) -> BaselineOutputs:
        """Score each fold's rows with linear models that are fitted to all the other rows."""
        train_rows = [np.setdiff1d(self.train_rows, fold) for fold in folds]
        rows = np.concatenate(folds)
        linear = {
            name: np.vstack([*map(regression.scores, train_rows, folds)], dtype=np.float32)
            for name, regression in self.regressions.items()
        }
        if self.embeddings and self.classifier.logistic:
            models, features = map(self._fit_logistic, train_rows), self.embeddings.features
            scores = [one.scores(features[fold]) for one, fold in zip(models, folds, strict=True)]
            linear[LOGISTIC] = np.vstack(scores)
        counts = np.array(
            [self.earlier_counts + self.targets[train].sum(0) for train in train_rows], np.float32
        )
        places, sizes = np.searchsorted(self.matched_rows, rows), [*map(len, folds)]
        graph = {name: term[places] for name, term in self.graph_terms.items() if name != HUBNESS}
        if graph:
            graph[HUBNESS] = np.repeat([*map(self._hubness, train_rows)], sizes, 0)
        return BaselineOutputs(len(rows), graph, linear, counts.repeat(sizes, 0))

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
            self.sample_weight *= 0  # with one example per label, no fold tests the linear models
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
        adapts_graph = has_graph and self.is_representative
        applies = {
            GRAPH: has_graph,
            MEANING: adapts_graph,
            NGRAMS: adapts_graph,
            HUBNESS: adapts_graph and has_linear,
            "popularity": has_graph and classifier.popularity,
            TFIDF: TFIDF in members,
            FROZEN: FROZEN in members,
            LOGISTIC: FROZEN in members and classifier.logistic,
            "relatives": has_graph and has_linear,
            "similar": adapts_graph and has_linear,
            "relatives_count": has_graph and has_linear,
            "taught": by_id and has_linear,
            "count": has_linear,
            "rivals": is_blend and not classifier.task.is_exclusive,
            "constant": not classifier.task.is_exclusive,
        }
        priors = {name: prior for name, prior in _PRIORS.items() if applies[name]}
        if by_id and has_graph:
            priors[GRAPH] = priors[GRAPH]._replace(low=_MIN_WEIGHT_BY_ID)
        return priors
