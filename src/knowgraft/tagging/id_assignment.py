"""Giving each predicted span a node of the graph, and a confidence."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.special import expit

from knowgraft.mapping.index import TermIndex
from knowgraft.mapping.ranking import REASONS
from knowgraft.scoring.linear import Columns, LinearModel
from knowgraft.tagging.lexicon.span_features import Candidates, log_odds
from knowgraft.text.tokens import Offsets

UNCALIBRATED = LinearModel(0.0, {"both": 1.0})


class SelectedSpans(NamedTuple):
    """The candidate spans of one text that the tagger keeps."""

    candidates: Candidates
    rows: np.ndarray
    labels: list[str]
    scores: np.ndarray

    @property
    def offsets(self) -> list[Offsets]:
        return [(start, end) for start, end in self.candidates.spans[self.rows].tolist()]


class AssignedIds(NamedTuple):
    """The nodes of the kept spans of several texts, concatenated."""

    nodes: np.ndarray
    """-1 where nothing fits."""
    confidence: np.ndarray
    """The probability that both the span and its likeliest node are right."""
    features: Columns


@dataclass(frozen=True)
class IdAssigner:
    index: TermIndex
    """Includes the names of the labelled mentions."""
    calibration: LinearModel = UNCALIBRATED

    def __call__(
        self, selected: Sequence[SelectedSpans], linker_weight: float, keeps_links: bool = False
    ) -> AssignedIds:
        """Give each span the linker's node or the index's, whichever is more confident.

        The linker's confidence is scaled by `linker_weight`. With `keeps_links`, it always wins.
        """

        def joined(column: Callable[[Candidates], np.ndarray]) -> np.ndarray:
            return np.concatenate([column(one.candidates)[one.rows] for one in selected])

        spans = [(one.candidates.doc.text, one.offsets) for one in selected]
        found = self.index.search_spans(spans, 1)
        linked = joined(lambda candidates: candidates.nodes)
        proposed = joined(lambda candidates: candidates.graph_features["proposed"]) > 0
        linker_confidence = linker_weight * proposed * expit(joined(lambda one: one.prior))
        follows_linker = proposed if keeps_links else linker_confidence > found.confidence
        nodes = np.where(follows_linker, linked, found.nodes[:, 0])
        nodes = np.where(proposed | found.fits, nodes, -1)
        agreed = proposed & (linked == found.nodes[:, 0])
        id_confidence = np.maximum(linker_confidence, found.confidence)
        id_confidence = np.where(follows_linker & ~agreed, linker_confidence, id_confidence)
        if selected[0].candidates.is_hidden is not None:
            hidden = joined(lambda candidates: np.asarray(candidates.is_hidden))
            written = [text[start:end] for text, offsets in spans for start, end in offsets]
            learnt = np.array(
                [self._node_by_name.get(name.casefold(), -1) for name in written], int
            )
            nodes = np.where(hidden, np.where(learnt < 0, linked, learnt), nodes)
            id_confidence = np.where(hidden, learnt >= 0, id_confidence)
        scores = np.concatenate([one.scores for one in selected])
        features = {
            "both": log_odds(scores * id_confidence),
            "span": log_odds(scores),
            "agreed": agreed,
            "exact": found.reasons[:, 0] == REASONS.index("exact"),
            "broader": found.broader[:, 0],
        }
        return AssignedIds(nodes, expit(self.calibration.logits(features)), features)

    @cached_property
    def _node_by_name(self) -> dict[str, int]:
        """Map each labelled name to its commonest node. This gives ids when the graph is hidden."""
        rarest_first = reversed(self.index.learnt_names.most_common())
        return {name.casefold(): node for (name, node), _ in rarest_first}
