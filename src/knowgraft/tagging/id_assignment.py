"""IdAssigner: gives the spans that were found their nodes, and a confidence."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.special import expit

from knowgraft.mapping.index import TermIndex
from knowgraft.mapping.ranking import REASONS
from knowgraft.scoring.logistic import Weights, weighted_sum
from knowgraft.tagging.lexicon.span_features import Columns, Shortlist, log_odds

UNCALIBRATED: Weights = {"both": 1.0}


class Picked(NamedTuple):
    """The spans of one text that are answers."""

    listed: Shortlist
    rows: np.ndarray
    labels: list[str]
    scores: np.ndarray


class Named(NamedTuple):
    """For the spans of several texts, end to end."""

    nodes: np.ndarray
    """-1 where nothing fits."""
    confidence: np.ndarray
    """The probability that both the span and its likeliest node are right."""
    clues: Columns


@dataclass(frozen=True)
class IdAssigner:
    index: TermIndex
    """With the names of the labelled mentions."""
    calibration: Weights = field(default_factory=UNCALIBRATED.copy)

    def __call__(self, picked: Sequence[Picked]) -> Named:
        def joined(parts: Sequence[np.ndarray]) -> np.ndarray:
            return np.concatenate([part[own.rows] for part, own in zip(parts, picked, strict=True)])

        lists = [own.listed for own in picked]
        spans = [(own.listed.prose.text, own.listed.spans[own.rows].tolist()) for own in picked]
        found = self.index.search_spans(spans, 1)
        linked = joined([listed.nodes for listed in lists])
        proposed = joined([listed.told["proposed"] for listed in lists]) > 0
        # Where the two differ, the index is more often right than the linker.
        linkers = proposed * expit(joined([listed.prior for listed in lists])) / 2
        follows_linker = linkers > found.confidence
        nodes = np.where(follows_linker, linked, found.nodes[:, 0])
        nodes = np.where(proposed | found.fits, nodes, -1)
        agreed = proposed & (linked == found.nodes[:, 0])
        sureness = np.maximum(linkers, found.confidence)
        if lists[0].is_hidden is not None:
            hidden = joined([np.asarray(listed.is_hidden) for listed in lists])
            written = [text[start:end] for text, own in spans for start, end in own]
            learnt = np.array([self._learnt.get(name.casefold(), -1) for name in written], int)
            nodes = np.where(hidden, np.where(learnt < 0, linked, learnt), nodes)
            sureness = np.where(hidden, learnt >= 0, sureness)
        scores = np.concatenate([own.scores for own in picked])
        clues = {
            "both": log_odds(scores * sureness),
            "span": log_odds(scores),
            "agreed": agreed,
            "exact": found.reasons[:, 0] == REASONS.index("exact"),
            "broader": found.broader[:, 0],
        }
        return Named(nodes, expit(weighted_sum(clues, self.calibration)), clues)

    @cached_property
    def _learnt(self) -> dict[str, int]:
        """Each labelled name's commonest node: all that is known of ids without the graph."""
        rarest_first = reversed(self.index.learnt_names.most_common())
        return {name.casefold(): node for (name, node), _ in rarest_first}
