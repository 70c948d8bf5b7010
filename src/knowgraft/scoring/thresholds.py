"""Choose the confidence threshold that keeps a precision on new data, from a checked sample.

Each threshold gets an exact binomial test of "its precision is lower than wanted", as in Learn then
Test (Angelopoulos et al. 2021). The tests of neighbouring thresholds share nearly all their
answers, so Bonferroni's correction is far too strict. Their common level is instead the highest at
which any of them passes by luck one time in ten, and it is raised again once some have passed: the
step-down method of Westfall and Young.
"""

import itertools
import math
from bisect import bisect_left
from collections import Counter
from collections.abc import Hashable, Iterable, Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import betainc

RISK = 0.1
"""How often a sample may give a threshold that misses the precision."""
_SPACING = 1.01
"""Each threshold that is tested keeps this many times the answers of the one before, or more."""
_PRIOR_ERRORS = 1
"""How many observed errors weigh as much as the guess that repeated answers fail together."""
_GROWTH, _MAX_GROWTH = 1.1, 1000


class Answer(NamedTuple):
    confidence: float
    is_right: bool
    document: Hashable
    """What was drawn at random. Answers that share this are not independent."""
    label: Hashable = None
    """The id or class. In one document, equal answers are mostly right or wrong together."""


class _Counts(NamedTuple):
    """What each threshold keeps, from the highest threshold down."""

    thresholds: np.ndarray
    answers: np.ndarray
    """The number of independent answers that the kept ones are worth."""
    errors: np.ndarray
    """Likewise for the wrong ones."""


def safe_threshold(answers: Sequence[Answer], precision: float, lowest: float = 0) -> float | None:
    """Return the lowest threshold, from `lowest` up, that is shown to keep `precision`, or None."""
    counts = _count(answers, lowest)
    passed = _passing(counts.answers, counts.errors, precision)
    return float(counts.thresholds[passed][-1]) if passed.any() else None


def growth_needed(answers: Sequence[Answer], precision: float, lowest: float = 0) -> float | None:
    """Estimate how many times larger a sample with the same share of errors would have to be.

    Return None if no sample would do, because even the surest answers are too often wrong.
    """
    _, sizes, errors = _count(answers, lowest)
    factor = _GROWTH
    while factor < _MAX_GROWTH and len(sizes):
        grown = factor * sizes, np.ceil(factor * errors)
        # The first test is the cheaper, and rules out most factors.
        if _p_values(*grown, precision).min() <= RISK and _passing(*grown, precision).any():
            return factor
        factor *= _GROWTH
    return None


def _count(answers: Iterable[Answer], lowest: float) -> _Counts:
    """Count the answers and errors at each threshold. Equal confidences are never parted."""
    ranked = sorted(answers, key=lambda answer: -answer.confidence)
    tally, rows, tested = _Tally(), [], 0
    for answer, following in itertools.zip_longest(ranked, ranked[1:]):
        if answer.confidence < lowest:
            break
        tally.add(answer)
        below = following.confidence if following else -1
        if below < lowest or (below < answer.confidence and tally.answers >= _SPACING * tested):
            threshold = max(_short_decimal(answer.confidence, below), lowest)
            effect, tested = tally.design_effect(), tally.answers
            rows.append((threshold, tally.answers / effect, tally.errors / effect))
    return _Counts(*np.array(rows).reshape(-1, 3).T)


def _short_decimal(kept: float, dropped: float) -> float:
    """Round `kept` down to the fewest decimals, from two, that leave it above `dropped`."""
    rounded = (math.floor(kept * 10**digits + 1e-9) / 10**digits for digits in range(2, 16))
    return next((value for value in rounded if dropped < value <= kept), kept)


class _Tally:
    """Running counts of answers, with the sums of squares that show how they cluster."""

    def __init__(self) -> None:
        self.answers = self.errors = 0
        self._sizes: Counter[Hashable] = Counter()
        self._errors: Counter[Hashable] = Counter()
        self._repeats: Counter[Hashable] = Counter()
        self._size_squares = self._error_squares = self._products = self._repeat_squares = 0

    def add(self, answer: Answer) -> None:
        document, is_wrong = answer.document, not answer.is_right
        size, errors = self._sizes[document], self._errors[document]
        self._size_squares += 2 * size + 1
        self._error_squares += is_wrong * (2 * errors + 1)
        self._products += errors + is_wrong * (size + 1)
        self._repeat_squares += 2 * self._repeats[document, answer.label] + 1
        self._sizes[document] += 1
        self._errors[document] += is_wrong
        self._repeats[document, answer.label] += 1
        self.answers += 1
        self.errors += is_wrong

    def design_effect(self) -> float:
        """Return how many times the precision's variance is that of independent answers.

        It is measured across documents. A few errors cannot show it, so it starts from the value
        that it would have if a document's equal answers were always right or wrong together.
        """
        rate = self.errors / self.answers
        prior = self._repeat_squares / self.answers
        if self._size_squares == self.answers or rate in (0, 1):
            return prior
        squares = self._error_squares - 2 * rate * self._products + rate**2 * self._size_squares
        measured = squares / (self.errors * (1 - rate))
        weight = self.errors / (self.errors + _PRIOR_ERRORS)
        return max(1.0, weight * measured + (1 - weight) * prior)


def _p_values(answers: np.ndarray, errors: np.ndarray, precision: float) -> np.ndarray:
    """Return the chance of so few errors, were the true precision just `precision`."""
    return betainc(np.maximum(answers - errors, 1e-12), errors + 1, precision)


def _passing(answers: np.ndarray, errors: np.ndarray, precision: float) -> np.ndarray:
    """Return a mask of the thresholds that pass. Those that pass no longer count against others."""
    p_values = _p_values(answers, errors, precision)
    sizes = np.maximum.accumulate(np.ceil(answers)).astype(int)
    passed = p_values * len(sizes) <= RISK

    def is_too_lax(level: float) -> bool:
        return _luck(sizes[~passed], level, precision) > RISK

    while True:
        levels = np.sort(p_values[~passed & (p_values <= RISK)])
        if not (count := bisect_left(levels, True, key=is_too_lax)):
            return passed
        passed |= p_values <= levels[count - 1]


def _luck(sizes: np.ndarray, level: float, precision: float) -> float:
    """Return the chance that any test passes at `level`, if every answer has just `precision`.

    The tests are of the first `sizes` answers of one sample.
    """
    from scipy.stats import binom

    allowed = binom.ppf(level * (1 + 1e-9), sizes, 1 - precision).astype(int) - 1
    # Of the tests that allow the same number of errors, the first passes if any does.
    limits, firsts = np.unique(allowed, return_index=True)
    limits, ends = limits[limits >= 0], sizes[firsts][limits >= 0]
    width, steps = limits.max(initial=0) + 1, np.diff(ends, prepend=0)
    new_errors = binom.pmf(np.arange(width), steps[:, None], 1 - precision)
    unpassed, luck = np.ones(1), 0.0  # the chance of each count of errors, with no pass yet
    for limit, step, chances in zip(limits, steps, new_errors, strict=True):
        unpassed = np.convolve(unpassed, chances[: step + 1])[:width]
        luck += unpassed[: limit + 1].sum()
        unpassed[: limit + 1] = 0
    return luck
