"""Shortlist: the spans of a text that could be mentions, with what the graph says of each."""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import logit

from knowgraft.linking.approximate import KINDS, Proposal
from knowgraft.linking.confidence import looks_like_code
from knowgraft.tagging.lexicon.tokens import Prose
from knowgraft.text.tokens import Offsets

Columns = dict[str, np.ndarray]
"""Named measurements, with a value for each span."""

UNPROPOSED = -5.0
"""The log-odds that a span starts from when the linker does not propose it."""
_SUREST = 0.995


@dataclass
class Shortlist:
    prose: Prose
    spans: np.ndarray
    """(spans, 2), by their start, and the longer first."""
    is_usual: np.ndarray
    """False for a span that is listed only because it was asked for."""
    nodes: np.ndarray
    """The linker's node, or else the nearest in the index, or -1."""
    told: Columns
    """What the graph says."""
    seen: Columns
    """What the words alone say."""
    is_hidden: np.ndarray | None = None
    """Where a control keeps the graph from giving an id."""

    @property
    def prior(self) -> np.ndarray:
        """The linker's log-odds."""
        return np.where(self.told["proposed"], self.told["prior"], UNPROPOSED)

    def rows(self, spans: Iterable[Offsets]) -> list[int]:
        places = {(start, end): row for row, (start, end) in enumerate(self.spans.tolist())}
        return [places.get(span, -1) for span in spans]


class Likeness(NamedTuple):
    """What the index finds for a span's words."""

    node: int
    score: float
    similarity: float
    is_broader: bool


def log_odds(chances: np.ndarray) -> np.ndarray:
    return logit(np.clip(chances, 1 - _SUREST, _SUREST))


def shortlist(
    prose: Prose,
    nearest: Mapping[Offsets, Likeness],
    usual: Collection[Offsets],
    proposals: Sequence[Proposal],
) -> Shortlist:
    """Of the spans that `nearest` has."""
    listed = sorted(nearest, key=lambda span: (span[0], -span[1]))
    spans = np.array(listed, np.int64).reshape(-1, 2)
    strongest = {p[:2]: p for p in sorted(proposals, key=lambda p: (p.chosen, p.confidence))}
    own = [strongest.get(span) for span in listed]

    def column(value: Callable[[Proposal], float]) -> np.ndarray:
        return np.array([value(proposal) if proposal else 0 for proposal in own], float)

    found = np.array([nearest[span] for span in listed], float).reshape(-1, 4)
    near, score, similarity, is_broader = found.T
    proposed, linked = column(lambda _: 1), column(lambda p: p.entities[0])
    prior = np.where(proposed, log_odds(column(lambda p: p.outermost)), UNPROPOSED)
    kinds = np.array([proposal.kind if proposal else "" for proposal in own], str)
    told: Columns = {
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
    is_usual = np.array([span in usual for span in listed], bool)
    return Shortlist(prose, spans, is_usual, nodes, told, _shapes(prose, listed))


def _neighbours(spans: np.ndarray, proposals: Sequence[Proposal]) -> Columns:
    """How sure the linker is of a chosen mention that shares one end with each span."""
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


def _shapes(prose: Prose, spans: list[Offsets]) -> Columns:
    first, last = prose.words(np.array(spans, np.int64).reshape(-1, 2))
    is_small = np.array([*prose.is_small, True], bool)  # the last stands for the text's two ends
    small_so_far = np.cumsum(is_small)
    written = [prose.text[start:end] for start, end in spans]
    defined = set(prose.long_forms.values())
    return {
        "one_word": first == last,
        "length": np.log1p(last - first),
        "code": np.array([looks_like_code(name) for name in written], bool),
        "capital": np.array([name[0].isupper() for name in written], bool),
        "short_form": np.array([span in prose.long_forms for span in spans], bool),
        "long_form": np.array([span in defined for span in spans], bool),
        "small_inside": small_so_far[last] > small_so_far[first],
        "small_before": is_small[first - 1],
        "small_after": is_small[last + 1],
        "hyphen_before": np.array(
            [prose.text[start - 1 : start] == "-" for start, _ in spans], bool
        ),
        "hyphen_after": np.array([prose.text[end : end + 1] == "-" for _, end in spans], bool),
    }
