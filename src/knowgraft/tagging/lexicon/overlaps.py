"""Spans in the context of their document: repeats support each other, and overlaps compete."""

import numpy as np
from scipy.special import expit

from knowgraft._support import ragged
from knowgraft.scoring.linear import Columns
from knowgraft.tagging.lexicon.span_features import Candidates

_MIN_LOGIT = -7.0


def context_features(
    candidates: Candidates, names: np.ndarray, rows: np.ndarray, log_odds: np.ndarray
) -> Columns:
    """Return features from the scores of each span, its repeats, its long form and its overlaps."""
    spans, long_form_ends = candidates.apart(rows)
    clipped = log_odds.clip(_MIN_LOGIT, -_MIN_LOGIT)
    probs = expit(clipped)
    _, groups = np.unique(names[rows] ^ candidates.owners[rows], return_inverse=True)
    one, other = _overlapping(spans)
    contains = spans[one, 1] >= spans[other, 1]

    def strongest(at: np.ndarray, sources: np.ndarray) -> np.ndarray:
        found = np.zeros(len(spans))
        np.maximum.at(found, at, probs[sources])
        return found

    repeats = np.bincount(groups, clipped)[groups] / np.bincount(groups)[groups]
    best_repeat = strongest(groups, np.arange(len(spans)))[groups]
    return {
        "own": clipped,
        "repeats": repeats - clipped,
        "best_repeat": best_repeat - probs,
        "long_form": _long_form_support(long_form_ends, spans, probs),
        "around": strongest(other[contains], one[contains]),
        "within": strongest(one[contains], other[contains]),
        "across": strongest(
            np.r_[one[~contains], other[~contains]], np.r_[other[~contains], one[~contains]]
        ),
    }


def tie_short_forms(candidates: Candidates, rows: np.ndarray, log_odds: np.ndarray) -> np.ndarray:
    """Give all the uses of a short form that the text defines their mean log odds."""
    _, ends = candidates.apart(rows)
    _, groups = np.unique(ends, return_inverse=True)
    means = np.bincount(groups, log_odds)[groups] / np.bincount(groups)[groups]
    return np.where(ends > 0, means, log_odds)


def resolve_overlaps(
    spans: np.ndarray, probs: np.ndarray, threshold: float, nested: bool
) -> np.ndarray:
    """Return the likeliest spans that do not overlap or, with `nested`, that do not cross."""
    likely = np.flatnonzero(probs >= threshold)
    one, other = _overlapping(spans[likely])
    clashes = spans[likely[one], 1] < spans[likely[other], 1] if nested else slice(None)
    conflicts: list[list[int]] = [[] for _ in likely]
    for left, right in zip(one[clashes].tolist(), other[clashes].tolist(), strict=True):
        conflicts[left].append(right)
        conflicts[right].append(left)
    kept = np.zeros(len(likely), bool)
    for row in np.argsort(-probs[likely], kind="stable").tolist():
        kept[row] = not any(map(kept.__getitem__, conflicts[row]))
    return likely[kept]


def _overlapping(spans: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the overlapping pairs, the earlier first. Spans are sorted by start, longer first."""
    rows = np.arange(len(spans))
    one, step = ragged.spread(np.searchsorted(spans[:, 0], spans[:, 1]) - rows - 1)
    return one, one + 1 + step


def _long_form_support(ends: np.ndarray, spans: np.ndarray, probs: np.ndarray) -> np.ndarray:
    """Score from -1 to 1 whether each short form's long form ends in a mention. Others get 0."""
    ending_at: dict[int, float] = {}
    for end, probability in zip(spans[:, 1].tolist(), probs.tolist(), strict=True):
        ending_at[end] = max(probability, ending_at.get(end, 0))
    return np.array([2 * ending_at.get(end, 0) - 1 if end else 0 for end in ends.tolist()], float)
