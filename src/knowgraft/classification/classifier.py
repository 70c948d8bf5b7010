"""Classifier: all that a classifying model knows of its labels, apart from the network."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from knowgraft._support.numeric import log_sum_exp
from knowgraft.classification.anchors import SCALE, anchor_shares
from knowgraft.classification.embedding import FrozenReader, FrozenReading
from knowgraft.classification.linear import LinearModel
from knowgraft.classification.zero_shot import LabelMatcher
from knowgraft.graph.store import KnowledgeGraph
from knowgraft.tasks.labelling import Labelling, pool_windows
from knowgraft.tasks.labels.scheme import Scheme

TFIDF, FROZEN, GRAPH, NETWORK = "tfidf", "frozen", "graph", "network"


class BaselineOutputs(NamedTuple):
    """The scores that the linear models and the label matcher give some texts."""

    size: int
    graph: np.ndarray | None
    """(texts, labels)"""
    linear: dict[str, np.ndarray]
    """Each linear model's (texts, taught labels)."""
    counts: np.ndarray
    """(texts or 1, taught labels): the examples that those models had of each."""


class BlendWeights(NamedTuple):
    """The weights of the network and of the rest, on the labels that have examples."""

    network: float = 1.0
    rest: float = 0.0
    constant: float = 0.0


@dataclass(frozen=True, eq=False)
class Classifier:
    task: Labelling
    scheme: Scheme | None = None
    reader: FrozenReader | None = None
    matcher: LabelMatcher | None = None
    taught: dict[str, int] = field(default_factory=dict)
    """How many examples each label had, in the order of the linear models' outputs."""
    linear: dict[str, LinearModel] = field(default_factory=dict)
    popularity: dict[str, float] = field(default_factory=dict)
    """How far unlabelled texts favour a label, as a logarithm."""
    weights: dict[str, float] = field(default_factory=dict)
    """Of the terms of `rest_logits`. It is empty where the network answers alone."""
    anchors: Sequence[str] = ()
    """Empty unless the network's head takes its labels from the graph."""
    blend_weights: BlendWeights = BlendWeights()
    threshold: float = 0.5
    thresholds: dict[str, float] = field(default_factory=dict)
    """Of the labels that have their own. Of two classes, one may."""
    never_empty: bool = False

    @property
    def needs_network(self) -> bool:
        return self.blend_weights.network > 0

    def logits(
        self,
        inputs: Sequence[tuple[str, ...]],
        outputs: Sequence[list[np.ndarray]],
        deep: bool = True,
    ) -> np.ndarray:
        """(inputs, labels). `outputs` are the network's, for each input's windows."""
        rest = (
            self.rest_logits(self.baseline_outputs(inputs, deep), self.weights)
            if self.weights
            else None
        )
        return self.blended(rest, self.network_logits(outputs) if self.needs_network else None)

    def baseline_outputs(
        self, inputs: Sequence[tuple[str, ...]], deep: bool = True, cached: bool = False
    ) -> BaselineOutputs:
        reading = self.reader.read(inputs, cached) if self.reader else None
        linear = {}
        if model := self.linear.get(TFIDF):
            linear[TFIDF] = model.tfidf([*map("\n".join, inputs)]) @ model.weights
        if reading and (model := self.linear.get(FROZEN)):
            linear[FROZEN] = reading.features @ model.weights
        graph = self.graph_logits(reading, deep) if reading and self.matcher else None
        return BaselineOutputs(len(inputs), graph, linear, np.array([list(self.taught.values())]))

    def graph_logits(self, reading: FrozenReading, deep: bool = True) -> np.ndarray:
        """Where labels do not exclude each other, the log odds of each one's share."""
        assert self.matcher is not None
        scores = self.matcher.scores(reading, deep)
        if self.task.is_exclusive:
            return scores
        scores = scores - log_sum_exp(scores)
        return scores - np.log1p(1e-4 - np.exp(scores))

    def rest_logits(
        self, baseline_outputs: BaselineOutputs, weights: Mapping[str, float]
    ) -> np.ndarray:
        """A weighted sum of all that is known without the network."""
        shape = baseline_outputs.size, len(self.task.labels)
        logits = np.full(shape, weights.get("constant", 0), np.float32)
        if baseline_outputs.graph is not None and GRAPH in weights:
            logits += weights[GRAPH] * baseline_outputs.graph
        if self.popularity and "popularity" in weights:
            logits += weights["popularity"] * self._popularity
        columns, places = self._taught_places
        if not len(places):
            return logits
        own = weights.get("taught", 0) * (baseline_outputs.counts > 0)
        own = own + weights.get("count", 0) * np.log1p(baseline_outputs.counts)
        for name, scores in baseline_outputs.linear.items():
            own = own + weights.get(name, 0) * scores
        logits[:, places] += own[:, columns]
        if baseline_outputs.linear:
            mean = np.array(list(baseline_outputs.linear.values()), np.float32).mean(0)[:, columns]
            if "rivals" in weights:
                logits -= weights["rivals"] * mean.max(1, keepdims=True)
            if self.scheme and weights.get("relatives"):
                logits += (weights["relatives"] * mean) @ self._relatives
        return logits

    def network_logits(self, outputs: Sequence[list[np.ndarray]]) -> np.ndarray:
        logits = np.array([window for own in outputs for window in own])
        if self.anchors:
            assert self.matcher is not None
            vectors, numbers = np.split(logits, [-len(self.anchors)], axis=1)
            logits = (SCALE * vectors) @ self.matcher.label_vectors.T + numbers @ self.shares.T
        if len(logits) == len(outputs):
            return logits
        ends = np.cumsum([len(own) for own in outputs])
        return np.array([*map(pool_windows, np.split(logits, ends[:-1]))])

    def blended(self, rest: np.ndarray | None, network: np.ndarray | None) -> np.ndarray:
        """The network has a say only among the labels that it has had examples of.

        So a label with none keeps the chance that the graph's text gives it.
        """
        blend_weights, places = self.blend_weights, self.taught_places
        if rest is None or network is None:
            alone = (
                rest
                if network is None
                else blend_weights.network * network + blend_weights.constant
            )
            assert alone is not None
            return alone
        logits, taught = rest.copy(), rest[:, places]
        blend = (
            blend_weights.rest * taught
            + blend_weights.network * network[:, places]
            + blend_weights.constant
        )
        if self.task.is_exclusive:
            blend += log_sum_exp(taught) - log_sum_exp(blend)
        logits[:, places] = blend
        return logits

    def for_graph(self, graph: KnowledgeGraph) -> "Classifier":
        assert self.scheme is not None
        return self.for_scheme(self.scheme.for_graph(graph))

    def for_scheme(self, scheme: Scheme) -> "Classifier":
        """What was learnt is kept by label, so it outlasts a change of the labels' order."""
        matcher = self.matcher
        if matcher and self.scheme and self.reader:
            matcher = matcher.for_scheme(self.scheme, scheme, self.reader)
        task = replace(self.task, labels=scheme.labels)
        is_stale = task.is_exclusive and task.labels != self.task.labels
        thresholds = {} if is_stale else self.thresholds
        return replace(self, task=task, scheme=scheme, matcher=matcher, thresholds=thresholds)

    @property
    def taught_places(self) -> np.ndarray:
        return self._taught_places[1]

    @cached_property
    def shares(self) -> csr_array:
        assert self.scheme is not None
        return anchor_shares(self.scheme, self.anchors)

    @cached_property
    def cuts(self) -> np.ndarray:
        """Each label's threshold."""
        return np.array([self.thresholds.get(label, self.threshold) for label in self.task.labels])

    @cached_property
    def _taught_places(self) -> tuple[np.ndarray, np.ndarray]:
        """Of the taught labels that the scheme still has: their places there, and in it."""
        places = np.array([self.task.places.get(label, -1) for label in self.taught], int)
        return np.flatnonzero(places >= 0), places[places >= 0]

    @cached_property
    def _relatives(self) -> csr_array:
        """(taught labels, labels): 1 between parents, children and siblings."""
        assert self.scheme is not None
        return (self.scheme.parent_matrix[self.taught_places] @ self.scheme.parent_matrix.T).sign()

    @cached_property
    def _popularity(self) -> np.ndarray:
        return np.array([self.popularity.get(name, 0) for name in self.task.labels], np.float32)
