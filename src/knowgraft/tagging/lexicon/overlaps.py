"""A document is read as a whole: spans back up their repeats, and compete with their overlaps."""

import numpy as np
from scipy.special import expit

from knowgraft._support import ragged
from knowgraft.tagging.lexicon.span_features import Columns, Shortlist

_FLOOR = -7.0


def in_company(
    listed: Shortlist, names: np.ndarray, rows: np.ndarray, log_odds: np.ndarray
) -> Columns:
    """One opinion of some listed spans, and the same opinion of the spans that bear on them."""
    spans, own = listed.spans[rows], log_odds.clip(_FLOOR, -_FLOOR)
    chances = expit(own)
    _, groups = np.unique(names[rows], return_inverse=True)
    one, other = _overlapping(spans)
    holds = spans[one, 1] >= spans[other, 1]

    def strongest(at: np.ndarray, rivals: np.ndarray) -> np.ndarray:
        found = np.zeros(len(spans))
        np.maximum.at(found, at, chances[rivals])
        return found

    repeats = np.bincount(groups, own)[groups] / np.bincount(groups)[groups]
    best_repeat = strongest(groups, np.arange(len(spans)))[groups]
    return {
        "own": own,
        "repeats": repeats - own,
        "best_repeat": best_repeat - chances,
        "long_form": _of_long_forms(listed, spans, chances),
        "around": strongest(other[holds], one[holds]),
        "within": strongest(one[holds], other[holds]),
        "across": strongest(np.r_[one[~holds], other[~holds]], np.r_[other[~holds], one[~holds]]),
    }


def with_one_meaning(listed: Shortlist, rows: np.ndarray, log_odds: np.ndarray) -> np.ndarray:
    """The uses of a short form that the text defines stand or fall together."""
    spans = listed.spans[rows].tolist()
    ends = np.array(
        [listed.prose.long_forms.get((start, end), (0, 0))[1] for start, end in spans], int
    )
    _, groups = np.unique(ends, return_inverse=True)
    means = np.bincount(groups, log_odds)[groups] / np.bincount(groups)[groups]
    return np.where(ends > 0, means, log_odds)


def choose(spans: np.ndarray, chances: np.ndarray, least: float, nested: bool) -> np.ndarray:
    """The likeliest spans that do not overlap or, with `nested`, that do not cross."""
    likely = np.flatnonzero(chances >= least)
    one, other = _overlapping(spans[likely])
    clashes = spans[likely[one], 1] < spans[likely[other], 1] if nested else slice(None)
    rivals: list[list[int]] = [[] for _ in likely]
    for left, right in zip(one[clashes].tolist(), other[clashes].tolist(), strict=True):
        rivals[left].append(right)
        rivals[right].append(left)
    kept = np.zeros(len(likely), bool)
    for place in np.argsort(-chances[likely], kind="stable").tolist():
        kept[place] = not kept[rivals[place]].any()
    return likely[kept]


def _overlapping(spans: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """All pairs that overlap, the earlier first. Spans are sorted by start, the longer first."""
    places = np.arange(len(spans))
    one, step = ragged.spread(np.searchsorted(spans[:, 0], spans[:, 1]) - places - 1)
    return one, one + 1 + step


def _of_long_forms(listed: Shortlist, spans: np.ndarray, chances: np.ndarray) -> np.ndarray:
    """From -1 to 1, whether a short form's long form ends in a mention. 0 for any other span."""
    ending_at: dict[int, float] = {}
    for end, chance in zip(spans[:, 1].tolist(), chances.tolist(), strict=True):
        ending_at[end] = max(chance, ending_at.get(end, 0))
    long_forms = [listed.prose.long_forms.get((start, end)) for start, end in spans.tolist()]
    return np.array(
        [2 * ending_at.get(long[1], 0) - 1 if long else 0 for long in long_forms], float
    )
