"""From features to ranked nodes. Candidates compete with each other and with "none of them"."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, fields
from importlib import resources
from typing import Any, NamedTuple

import numpy as np
from scipy.special import expit

from knowgraft.mapping.candidates import best_first
from knowgraft.mapping.features import candidate_rows
from knowgraft.scoring.linear import Columns, LinearModel

REASONS = ("exact", "variant", "spelling", "meaning")
_EXACT_LEAD, _CASE_LEAD = 0.1, 3.0
_OPPOSITE_MAX_LOGIT, _OPPOSITE_MAX_CONFIDENCE = -1.0, 0.05
_REAL_WORD_MAX_CONFIDENCE = 0.8
_MIN_CONFIDENCE = 0.1
"""Below this there is no answer, unless the term has the very words of a name."""


@dataclass
class Matches:
    """A row for each term. Where it has fewer than k candidates, nodes are -1 and scores are 0."""

    nodes: np.ndarray
    """(terms, k), best first."""
    scores: np.ndarray
    """(terms, k), from 0 to 1: how well each node fits, whatever the other candidates are."""
    names: np.ndarray
    """(terms, k): the name by which each node fits, for `TermIndex.names`."""
    reasons: np.ndarray
    """(terms, k): positions in `REASONS`, or -1."""
    broader: np.ndarray
    """(terms, k): whether the term says all that the name says, and more."""
    similarity: np.ndarray
    """(terms,): the cosine of the word embeddings of the term and the first candidate's name."""
    confidence: np.ndarray
    """(terms,): the probability that the first candidate is right."""
    fits: np.ndarray
    """(terms,): whether the first candidate is good enough to be the answer."""
    is_sure: np.ndarray
    """(terms,): whether the term has the words of the first candidate's name, beyond doubt."""

    @classmethod
    def empty(cls, terms: int, k: int) -> "Matches":
        nodes, names, reasons = (np.full((terms, k), -1, kind) for kind in ("i8", "i8", "i1"))
        scores, broader = np.zeros((terms, k), np.float32), np.zeros((terms, k), bool)
        similarity, confidence = np.zeros((2, terms), np.float32)
        fits, is_sure = np.zeros((2, terms), bool)
        return cls(nodes, scores, names, reasons, broader, similarity, confidence, fits, is_sure)

    def __len__(self) -> int:
        return len(self.nodes)

    def __getitem__(self, rows: np.ndarray | slice) -> "Matches":
        return Matches(*(getattr(self, field.name)[rows] for field in fields(self)))

    def __setitem__(self, rows: np.ndarray | slice, other: "Matches") -> None:
        for field in fields(self):
            getattr(self, field.name)[rows] = getattr(other, field.name)

    def best(self) -> list["BestMatch"]:
        columns = self.nodes[:, 0], self.scores[:, 0], self.similarity, self.broader[:, 0]
        return list(map(BestMatch, *(column.tolist() for column in (*columns, self.confidence))))


class BestMatch(NamedTuple):
    """A term's first candidate, with the fields that `Matches` describes."""

    node: int
    score: float
    similarity: float
    is_broader: bool
    confidence: float


class Ranker(NamedTuple):
    """A conditional logit that orders candidates, and a logistic model that judges the first."""

    order: LinearModel
    confidence: LinearModel

    @classmethod
    def default(cls, name: str) -> "Ranker":
        """Return the "quick" or the "full" ranker, as `benchmarks/lookup_fit.py` fitted it."""
        content = (resources.files(__package__) / "ranker.json").read_text("utf-8")
        return cls.from_dict(json.loads(content)[name])

    @classmethod
    def from_dict(cls, content: Mapping[str, Any]) -> "Ranker":
        return cls(*(LinearModel.from_dict(content[name]) for name in cls._fields))

    def to_dict(self) -> dict[str, dict[str, float]]:
        return {name: model.to_dict() for name, model in self._asdict().items()}

    def rank(self, columns: Columns, terms: int, k: int) -> Matches:
        return self.rank_and_describe(columns, terms, k)[0]

    def rank_and_describe(self, columns: Columns, terms: int, k: int) -> tuple[Matches, Columns]:
        """Return the matches, and the features of the first candidate of each term that has one."""
        logits, reasons = self.order.logits(columns), _reasons(columns)
        starts, candidates = candidate_rows(columns)
        # A node scores by its best name, and shows the name that has the plainest reason.
        by_logit, _ = best_first(candidates, logits)
        by_reason = np.argsort((candidates * len(REASONS) + reasons)[by_logit], kind="stable")
        best, shown = by_logit[starts], by_logit[by_reason][starts]
        owners = columns["term"][starts]
        logits = _apply_rules(logits[best], columns, starts, terms)
        order, ranks = best_first(owners, logits)

        found, kept, first = Matches.empty(terms, k), order[ranks < k], order[ranks == 0]
        at = owners[kept], ranks[ranks < k]
        found.nodes[at], found.scores[at] = columns["node"][best[kept]], expit(logits[kept])
        found.names[at], found.reasons[at] = columns["name"][shown[kept]], reasons[shown[kept]]
        found.broader[at] = columns["says_more"][best[kept]]

        answered, odds = owners[first], np.exp(logits)
        odds[first] = 0
        against = np.bincount(owners, odds, terms)[answered]
        winners = {name: values[best[first]] for name, values in columns.items()}
        winners |= {
            "log_odds": logits[first] - np.log1p(against),
            "margin": (logits[first] - np.log(against + 1e-9)).clip(max=6),
        }
        is_doubted = columns["may_be_meant"][shown[first]]
        ceiling = np.where(is_doubted, _REAL_WORD_MAX_CONFIDENCE, 1)
        ceiling[winners["contradicts"]] = _OPPOSITE_MAX_CONFIDENCE
        found.confidence[answered] = np.minimum(expit(self.confidence.logits(winners)), ceiling)
        found.similarity[answered] = winners["cosine"]
        found.fits[answered] = columns["same_words"][shown[first]]
        found.is_sure[answered] = found.fits[answered] & ~columns["shortened"][shown[first]]
        found.fits |= found.confidence >= _MIN_CONFIDENCE
        return found, winners


def _reasons(columns: Columns) -> np.ndarray:
    tests = {"exact": "exact", "spelling": "misspelt", "variant": "same_words"}
    holds = [columns[feature] for feature in tests.values()]
    return np.select(holds, [*map(REASONS.index, tests)], REASONS.index("meaning"))


def _apply_rules(
    logits: np.ndarray, columns: Columns, starts: np.ndarray, terms: int
) -> np.ndarray:
    """Lower the candidates' logits where a rule must hold, whatever the weights are.

    An opposite is less likely than no answer. A node that has the very term as a name comes first,
    and for a single word the name with the same case does. Only labels can overrule these two.
    """
    owners = columns["term"][starts]
    is_labelled = np.logical_or.reduceat(columns["learnt_same"], starts)
    lowered = np.minimum(logits, _OPPOSITE_MAX_LOGIT + logits.clip(max=0))
    logits = np.where(columns["contradicts"][starts], lowered, logits)
    for has_priority, lead in [
        (columns["exact"] & ~columns["other_case"], _EXACT_LEAD),
        (columns["exact"] & columns["same_case"] & columns["one_word"], _CASE_LEAD),
    ]:
        is_first = np.logical_or.reduceat(has_priority, starts)
        best = np.full(terms, -np.inf)
        np.maximum.at(best, owners[is_first], logits[is_first])
        is_free = is_first | is_labelled | np.isinf(best[owners])
        logits = np.where(is_free, logits, np.minimum(logits, best[owners] - lead))
    return logits
