"""From evidence to ranked nodes. Candidates compete with each other and with "none of them"."""

import json
from dataclasses import dataclass, fields
from importlib import resources
from typing import NamedTuple

import numpy as np
from scipy.special import expit

from knowgraft._support import ragged
from knowgraft.mapping.candidates import best_first
from knowgraft.mapping.features import Evidence

REASONS = ("exact", "variant", "spelling", "meaning")
_EXACT_LEAD = 0.1


@dataclass
class Matches:
    """A row for each term. Where it has fewer candidates than columns, nodes are -1, scores 0."""

    nodes: np.ndarray
    """(terms, k), best first."""
    scores: np.ndarray
    """(terms, k), from 0 to 1: how well each node fits, whatever its rivals."""
    names: np.ndarray
    """(terms, k): the name by which it fits, for `TermIndex.name`."""
    reasons: np.ndarray
    """(terms, k): places in `REASONS`, or -1."""
    broader: np.ndarray
    """(terms, k): whether the term says all that the name does, and more."""
    similarity: np.ndarray
    """(terms,): the cosine of the term and the first candidate's name."""
    confidence: np.ndarray
    """(terms,): the probability that the first candidate is right."""
    fits: np.ndarray
    """(terms,): whether the first candidate is good enough to be the answer."""

    @classmethod
    def empty(cls, terms: int, k: int) -> "Matches":
        nodes, names, reasons = (np.full((terms, k), -1, kind) for kind in ("i8", "i8", "i1"))
        scores, broader = np.zeros((terms, k), np.float32), np.zeros((terms, k), bool)
        similarity, confidence = np.zeros((2, terms), np.float32)
        fits = np.zeros(terms, bool)
        return cls(nodes, scores, names, reasons, broader, similarity, confidence, fits)

    def __len__(self) -> int:
        return len(self.nodes)

    def __getitem__(self, rows: np.ndarray | slice) -> "Matches":
        return Matches(*(getattr(self, field.name)[rows] for field in fields(self)))

    def __setitem__(self, rows: np.ndarray | slice, other: "Matches") -> None:
        for field in fields(self):
            getattr(self, field.name)[rows] = getattr(other, field.name)


class Ranker(NamedTuple):
    """A conditional logit. `benchmarks/lookup_fit.py` fits the one that comes with the package."""

    weights: dict[str, float]
    bias: float
    calibration: list[float]
    """The confidence's log-odds: a slope for the winner's log-odds, and a bias."""
    least_fit: float
    """Below this confidence there is no answer, unless the term has the very words of a name."""

    @classmethod
    def default(cls) -> "Ranker":
        return cls(**json.loads((resources.files(__package__) / "ranker.json").read_text("utf-8")))

    def logits(self, evidence: Evidence) -> np.ndarray:
        logits = np.full(len(evidence["term"]), self.bias, float)
        for name, weight in self.weights.items():
            logits += weight * evidence[name]
        return logits

    def rank(self, evidence: Evidence, terms: int, k: int) -> Matches:
        logits, reasons = self.logits(evidence), _reasons(evidence)
        starts = ragged.run_starts(evidence["term"], evidence["node"])
        candidates, _ = ragged.spread(np.diff(starts, append=len(logits)))
        # A node scores by its best name, and shows the one with the plainest reason.
        by_logit, _ = best_first(candidates, logits)
        by_reason = np.argsort((candidates * len(REASONS) + reasons)[by_logit], kind="stable")
        best, shown = by_logit[starts], by_logit[by_reason][starts]
        owners = evidence["term"][starts]
        logits = _exact_first(logits[best], evidence, starts, terms)
        order, ranks = best_first(owners, logits)

        found, kept, first = Matches.empty(terms, k), order[ranks < k], order[ranks == 0]
        at = owners[kept], ranks[ranks < k]
        found.nodes[at], found.scores[at] = evidence["node"][best[kept]], expit(logits[kept])
        found.names[at], found.reasons[at] = evidence["name"][shown[kept]], reasons[shown[kept]]
        found.broader[at] = evidence["says_more"][best[kept]]

        answered, odds, (slope, bias) = owners[first], np.exp(logits), self.calibration
        against = 1 + np.bincount(owners, odds, terms)[answered] - odds[first]
        found.confidence[answered] = expit(slope * (logits[first] - np.log(against)) + bias)
        found.similarity[answered] = evidence["cosine"][best[first]]
        found.fits[answered] = evidence["same_words"][shown[first]]
        found.fits |= found.confidence >= self.least_fit
        return found


def _reasons(evidence: Evidence) -> np.ndarray:
    tests = {"exact": "exact", "spelling": "misspelt", "variant": "same_words"}
    holds = [evidence[column] for column in tests.values()]
    return np.select(holds, [*map(REASONS.index, tests)], REASONS.index("meaning"))


def _exact_first(
    logits: np.ndarray, evidence: Evidence, starts: np.ndarray, terms: int
) -> np.ndarray:
    """A node that has the very term as a name comes before any other, unless labels differ."""
    owners = evidence["term"][starts]
    is_exact = np.logical_or.reduceat(evidence["exact"] & ~evidence["other_case"], starts)
    is_free = is_exact | np.logical_or.reduceat(evidence["learnt_same"], starts)
    lead = np.full(terms, -np.inf)
    np.maximum.at(lead, owners[is_exact], logits[is_exact])
    is_free |= np.isinf(lead[owners])
    return np.where(is_free, logits, np.minimum(logits, lead[owners] - _EXACT_LEAD))
