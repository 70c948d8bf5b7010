"""The candidate spans of a text, with their graph features and text features."""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import logit

from knowgraft.linking.approximate import KINDS, Proposal
from knowgraft.linking.confidence import looks_like_code
from knowgraft.scoring.linear import Columns
from knowgraft.tagging.lexicon.tokens import TokenizedText
from knowgraft.text.tokens import Offsets

UNPROPOSED = -5.0
"""The log-odds that a span starts from when the linker does not propose it."""
_MAX_PROBABILITY = 0.995


@dataclass
class Candidates:
    doc: TokenizedText
    spans: np.ndarray
    """(spans, 2), by their start, and the longer first."""
    is_default: np.ndarray
    """False for a span that is a candidate only because the caller added it."""
    nodes: np.ndarray
    """The linker's node, or else the nearest in the index, or -1."""
    graph_features: Columns
    text_features: Columns
    is_hidden: np.ndarray | None = None
    """Where a control keeps the graph from giving an id."""

    @property
    def prior(self) -> np.ndarray:
        """The linker's log odds for each span."""
        return np.where(self.graph_features["proposed"], self.graph_features["prior"], UNPROPOSED)

    def rows(self, spans: Iterable[Offsets]) -> list[int]:
        rows = {(start, end): row for row, (start, end) in enumerate(self.spans.tolist())}
        return [rows.get(span, -1) for span in spans]


class NearestName(NamedTuple):
    """The index's best match for a span's text."""

    node: int
    score: float
    similarity: float
    is_broader: bool


def log_odds(probs: np.ndarray) -> np.ndarray:
    return logit(np.clip(probs, 1 - _MAX_PROBABILITY, _MAX_PROBABILITY))


def make_candidates(
    doc: TokenizedText,
    nearest: Mapping[Offsets, NearestName],
    by_default: Collection[Offsets],
    proposals: Sequence[Proposal],
) -> Candidates:
    """Compute the features of the spans that are the keys of `nearest`."""
    offsets = sorted(nearest, key=lambda span: (span[0], -span[1]))
    spans = np.array(offsets, np.int64).reshape(-1, 2)
    strongest = {p[:2]: p for p in sorted(proposals, key=lambda p: (p.chosen, p.confidence))}
    matching = [strongest.get(span) for span in offsets]

    def column(value: Callable[[Proposal], float]) -> np.ndarray:
        return np.array([value(proposal) if proposal else 0 for proposal in matching], float)

    found = np.array([nearest[span] for span in offsets], float).reshape(-1, 4)
    near, score, similarity, is_broader = found.T
    proposed, linked = column(lambda _: 1), column(lambda p: p.entities[0])
    prior = np.where(proposed, log_odds(column(lambda p: p.outermost)), UNPROPOSED)
    kinds = np.array([proposal.kind if proposal else "" for proposal in matching], str)
    graph_features: Columns = {
        "proposed": proposed,
        "prior": proposed * prior,
        "chosen": column(lambda p: p.chosen and not p.nested),
        "chosen_inside": column(lambda p: p.chosen and p.nested),
        "nested": column(lambda p: p.nested),
        "nested_confidence": column(lambda p: p.nested * p.confidence),
        **{str(kind): kinds == kind for kind in KINDS},
        "fit": (log_odds(score) - log_odds(np.zeros(1))) / 3,
        "fit_if_new": (1 - proposed) * score,
        "similarity": similarity,
        "similarity_if_new": (1 - proposed) * similarity**4,
        "broader": is_broader,
        "agreed": proposed * (near == linked),
        **_neighbours(spans, proposals),
    }
    nodes = np.where(proposed, linked, near).astype(np.int64)
    is_default = np.array([span in by_default for span in offsets], bool)
    return Candidates(doc, spans, is_default, nodes, graph_features, _text_features(doc, offsets))


def add_second_opinion(candidates: Candidates, proposals: Sequence[Proposal]) -> None:
    """Add a feature for how far another linker's log odds are above the first one's."""
    likeliest = {p[:2]: p.outermost for p in sorted(proposals, key=lambda p: p.outermost)}
    probs = np.array([likeliest.get((start, end), 0) for start, end in candidates.spans.tolist()])
    second = log_odds(probs).clip(min=UNPROPOSED)
    candidates.graph_features["second_opinion"] = second - candidates.prior


def _neighbours(spans: np.ndarray, proposals: Sequence[Proposal]) -> Columns:
    """Return the linker's confidence in a chosen mention that shares one end with each span."""
    chosen = [p for p in proposals if p.chosen and not p.nested]
    by_start, by_end = {p.start: p for p in chosen}, {p.end: p for p in chosen}
    found = {
        name: np.zeros(len(spans))
        for name in ("adds_left", "drops_left", "adds_right", "drops_right")
    }
    for row, (start, end) in enumerate(spans.tolist()):
        if (other := by_end.get(end)) and other.start != start:
            found["adds_left" if start < other.start else "drops_left"][row] = other.confidence
        if (other := by_start.get(start)) and other.end != end:
            found["adds_right" if end > other.end else "drops_right"][row] = other.confidence
    return found


def _text_features(doc: TokenizedText, spans: list[Offsets]) -> Columns:
    first, last = doc.words(np.array(spans, np.int64).reshape(-1, 2))
    is_stop = np.array([*doc.is_stop, True], bool)  # the last stands for the text's two ends
    stops_so_far = np.cumsum(is_stop)
    written = [doc.text[start:end] for start, end in spans]
    defined = set(doc.long_forms.values())
    return {
        "one_word": first == last,
        "length": np.log1p(last - first),
        "code": np.array([looks_like_code(name) for name in written], bool),
        "capital": np.array([name[0].isupper() for name in written], bool),
        "short_form": np.array([span in doc.long_forms for span in spans], bool),
        "long_form": np.array([span in defined for span in spans], bool),
        "small_inside": stops_so_far[last] > stops_so_far[first],
        "small_before": is_stop[first - 1],
        "small_after": is_stop[last + 1],
        "hyphen_before": np.array([doc.text[start - 1 : start] == "-" for start, _ in spans], bool),
        "hyphen_after": np.array([doc.text[end : end + 1] == "-" for _, end in spans], bool),
    }
