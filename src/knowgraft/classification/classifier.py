"""The classifier's parts, apart from the network, and how their logits are combined."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from knowgraft._support.numeric import log_sum_exp, unit
from knowgraft.classification.anchors import SCALE, anchor_matrix
from knowgraft.classification.embedding import Embeddings, TextEmbedder
from knowgraft.classification.linear_models import LogisticModel, RidgeModel
from knowgraft.classification.zero_shot import LabelMatcher, sharpened
from knowgraft.tasks.labelling import Labelling, pool_windows
from knowgraft.tasks.labels.scheme import Scheme

TFIDF, FROZEN, GRAPH, NETWORK = "tfidf", "frozen", "graph", "network"
LOGISTIC, MEANING, NGRAMS, HUBNESS = "logistic", "meaning", "ngrams", "hubness"
ZERO_SHOT = "zero_shot"


class BaselineOutputs(NamedTuple):
    """The scores that the linear models and the label matcher give some texts."""

    size: int
    graph: dict[str, np.ndarray]
    """The (texts or 1, labels) terms that come from the label matcher."""
    linear: dict[str, np.ndarray]
    """Each linear model's (texts, trained labels) scores."""
    counts: np.ndarray
    """(texts or 1, trained labels): how many examples of each label those models had."""


class BlendWeights(NamedTuple):
    """The weights of the network and of the baselines, for the labels that have examples."""

    network: float = 1.0
    baseline: float = 0.0
    constant: float = 0.0


@dataclass(frozen=True, eq=False)
class Classifier:
    task: Labelling
    scheme: Scheme | None = None
    embedder: TextEmbedder | None = None
    matcher: LabelMatcher | None = None
    label_counts: dict[str, int] = field(default_factory=dict)
    """How many examples each label had, in the order of the linear models' outputs."""
    linear: dict[str, RidgeModel] = field(default_factory=dict)
    logistic: LogisticModel | None = None
    hubness: dict[str, float] = field(default_factory=dict)
    """The log of how often the matcher gave each label to the examples, rightly or not."""
    popularity: dict[str, float] = field(default_factory=dict)
    """The log of how much more than the average label each label fits the unlabelled texts."""
    weights: dict[str, float] = field(default_factory=dict)
    """The weights of the terms of `baseline_logits`. Empty if the network answers alone."""
    anchors: Sequence[str] = ()
    """Empty unless the network's head takes its labels from the graph."""
    blend_weights: BlendWeights = BlendWeights()
    threshold: float = 0.5
    thresholds: dict[str, float] = field(default_factory=dict)
    """Overrides of `threshold`, by label. A binary classifier may have them too."""
    never_empty: bool = False

    @property
    def needs_network(self) -> bool:
        return self.blend_weights.network > 0

    def logits(
        self,
        inputs: Sequence[tuple[str, ...]],
        outputs: Sequence[list[np.ndarray]],
        use_descendants: bool = True,
    ) -> np.ndarray:
        """Return (inputs, labels) logits. `outputs` are the network's, for each input's windows."""
        base = None
        if self.weights:
            baseline_outputs = self.baseline_outputs(inputs, use_descendants)
            base = self.baseline_logits(baseline_outputs, self.weights)
        return self.blend_logits(base, self.network_logits(outputs) if self.needs_network else None)

    def baseline_outputs(
        self, inputs: Sequence[tuple[str, ...]], use_descendants: bool = True, cached: bool = False
    ) -> BaselineOutputs:
        embeddings = self.embedder.read(inputs, cached) if self.embedder else None
        linear, graph = {}, {}
        if model := self.linear.get(TFIDF):
            linear[TFIDF] = model.scores(model.tfidf([*map("\n".join, inputs)]))
        if embeddings and (model := self.linear.get(FROZEN)):
            linear[FROZEN] = model.scores(embeddings.features)
        if embeddings and self.logistic:
            linear[LOGISTIC] = self.logistic.scores(embeddings.features)
        if embeddings and self.matcher:
            graph = self.graph_terms(embeddings, self.weights, use_descendants)
        counts = np.array([list(self.label_counts.values())], np.float32)
        return BaselineOutputs(len(inputs), graph, linear, counts)

    def graph_terms(
        self, embeddings: Embeddings, wanted: Collection[str], use_descendants: bool = True
    ) -> dict[str, np.ndarray]:
        """Return the label matcher's logits, and the parts of them that examples may weigh anew."""
        assert self.matcher is not None
        parts, count = self.matcher.parts(embeddings), len(self.task.labels)
        scores = self.matcher.label_scores(parts.total, use_descendants)
        terms = {GRAPH: self._as_logits(scores), MEANING: parts.meaning[:, :count]}
        terms[HUBNESS] = self._hubness[None]
        if ZERO_SHOT in wanted:
            terms[ZERO_SHOT] = self._as_logits(sharpened(scores))
        if NGRAMS in wanted:
            terms[NGRAMS] = self.matcher.ngram_scores(parts.bags, self._ngram_idf)[:, :count]
        return terms

    def _as_logits(self, scores: np.ndarray) -> np.ndarray:
        """Return the scores, or for a multilabel task the log odds of their softmax."""
        if self.task.is_exclusive:
            return scores
        scores = scores - log_sum_exp(scores)
        return scores - np.log1p(1e-4 - np.exp(scores))

    def baseline_logits(self, outputs: BaselineOutputs, weights: Mapping[str, float]) -> np.ndarray:
        """Return the weighted sum of all the terms that need no network."""
        shape = outputs.size, len(self.task.labels)
        logits = np.full(shape, weights.get("constant", 0), np.float32)
        for name in (name for name in outputs.graph if name in weights):
            logits += weights[name] * outputs.graph[name]
        if self.popularity and "popularity" in weights:
            logits += weights["popularity"] * self._popularity
        columns, indices = self._trained_indices
        if not len(indices):
            return logits
        of_trained = weights.get("taught", 0) * (outputs.counts > 0)
        of_trained = of_trained + weights.get("count", 0) * np.log1p(outputs.counts)
        for name in (name for name in outputs.linear if name in weights):
            of_trained = of_trained + weights[name] * outputs.linear[name]
        logits[:, indices] += of_trained[:, columns]
        if ridge := [scores for name, scores in outputs.linear.items() if name in self.linear]:
            mean = np.array(ridge, np.float32).mean(0)[:, columns]
            if "rivals" in weights:
                logits -= weights["rivals"] * mean.max(1, keepdims=True)
            if self.scheme and weights.get("relatives"):
                logits += (weights["relatives"] * mean) @ self._relatives
            if self.matcher and weights.get("similar"):
                vectors = self._label_directions
                logits += (weights["similar"] * mean) @ vectors[indices] @ vectors.T
        if self.scheme and weights.get("relatives_count"):
            logits += weights["relatives_count"] * self._relatives_count(outputs.counts[:, columns])
        return logits

    def _relatives_count(self, counts: np.ndarray) -> np.ndarray:
        """Return the log of the mean number of examples among each label's relatives."""
        assert self.scheme is not None
        sizes = self.scheme.parent_matrix @ self.scheme.parent_matrix.sum(0)
        mean = counts.sum(1, keepdims=True).clip(1) / len(sizes)
        return np.log((counts @ self._relatives + 0.5) / (sizes * mean + 0.5))

    def network_logits(self, outputs: Sequence[list[np.ndarray]]) -> np.ndarray:
        logits = np.array([window for windows in outputs for window in windows])
        if self.anchors:
            assert self.matcher is not None
            vectors, anchor_scores = np.split(logits, [-len(self.anchors)], axis=1)
            logits = (SCALE * vectors) @ self.matcher.label_vectors.T
            logits = logits + anchor_scores @ self.anchor_weights.T
        if len(logits) == len(outputs):
            return logits
        ends = np.cumsum([len(windows) for windows in outputs])
        return np.array([*map(pool_windows, np.split(logits, ends[:-1]))])

    def blend_logits(self, base: np.ndarray | None, network: np.ndarray | None) -> np.ndarray:
        """Combine the baselines' logits with the network's, for the labels that have examples.

        A label with no example keeps the probability that the graph's text gives it.
        """
        if network is None:
            assert base is not None
            return base
        weights, indices = self.blend_weights, self.trained_indices
        if base is None:
            return weights.network * network + weights.constant
        logits, trained = base.copy(), base[:, indices]
        blend = weights.baseline * trained + weights.network * network[:, indices]
        blend += weights.constant
        if self.task.is_exclusive:
            blend += log_sum_exp(trained) - log_sum_exp(blend)
        logits[:, indices] = blend
        return logits

    def for_scheme(self, scheme: Scheme) -> "Classifier":
        """Adapt to new labels. What was learnt is kept by label, so their order may change."""
        matcher = self.matcher
        if matcher and self.scheme and self.embedder:
            matcher = matcher.for_scheme(self.scheme, scheme, self.embedder)
        task = replace(self.task, labels=scheme.labels)
        is_stale = task.is_exclusive and task.labels != self.task.labels
        thresholds = {} if is_stale else self.thresholds
        return replace(self, task=task, scheme=scheme, matcher=matcher, thresholds=thresholds)

    @property
    def trained_indices(self) -> np.ndarray:
        return self._trained_indices[1]

    @cached_property
    def anchor_weights(self) -> csr_array:
        assert self.scheme is not None
        return anchor_matrix(self.scheme, self.anchors)

    @cached_property
    def label_thresholds(self) -> np.ndarray:
        """Each label's threshold."""
        return np.array([self.thresholds.get(label, self.threshold) for label in self.task.labels])

    @cached_property
    def _trained_indices(self) -> tuple[np.ndarray, np.ndarray]:
        """For the trained labels that the task still has: their ridge columns and task indices."""
        indices = np.array([self.task.places.get(label, -1) for label in self.label_counts], int)
        return np.flatnonzero(indices >= 0), indices[indices >= 0]

    @cached_property
    def _relatives(self) -> csr_array:
        """(trained labels, labels): 1 between parents, children and siblings."""
        assert self.scheme is not None
        return (
            self.scheme.parent_matrix[self.trained_indices] @ self.scheme.parent_matrix.T
        ).sign()

    @cached_property
    def _label_directions(self) -> np.ndarray:
        assert self.matcher is not None
        return unit(self.matcher.label_vectors - self.matcher.centre)

    @cached_property
    def _ngram_idf(self) -> np.ndarray:
        """The IDF of the matcher's n-grams among the examples, or else in the graph."""
        assert self.matcher is not None
        if TFIDF not in self.linear:
            return self.matcher.idf
        known = self.linear[TFIDF].vocabulary
        return known.idf[np.append(known.places(self.matcher.hashes), -1)] - known.idf.min() + 0.1

    @cached_property
    def _hubness(self) -> np.ndarray:
        return np.array([self.hubness.get(name, 0) for name in self.task.labels], np.float32)

    @cached_property
    def _popularity(self) -> np.ndarray:
        return np.array([self.popularity.get(name, 0) for name in self.task.labels], np.float32)
