"""Paired intervals over examples and seeds, and the verdict that follows from them."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from knowgraft.data import splitting
from knowgraft.data.examples import Example

_BLOCKS = 100
_TAIL = 0.025
_FALSE_WINS = 0.05
"""The highest chance of a false win, among all the methods of a comparison together."""
# A gain of 2.8 standard errors is found four times in five by a margin of 1.96.
_DETECTABLE_MARGINS = 2.8 / 1.96
LUCK = "it could be luck"


@dataclass(frozen=True)
class Gain:
    gain: float
    low: float
    high: float
    """`low` and `high` bound the 95% interval."""
    detectable: float
    """The smallest gain that this data and these seeds would probably have shown."""


def blocks(examples: Sequence[Example]) -> np.ndarray:
    """Assign each example to a block, the unit of the jackknife. Related examples share one."""
    groups = splitting.groups(examples)
    block = np.zeros(len(examples), int)
    for place, group in enumerate(np.random.default_rng(0).permutation(len(groups))):
        block[groups[group]] = place % _BLOCKS
    return block


def pseudo_values(score: Callable[[np.ndarray], float], block: np.ndarray) -> np.ndarray:
    """Return the jackknife's pseudo-values: one for each block, with the score as their mean.

    Their spread gives the score's standard error: exactly for a mean such as accuracy, and to
    first order for any other metric.
    """
    count, whole = block.max() + 1, score(np.arange(len(block)))
    if count == 1:
        return np.array([whole])
    without = np.array([score(np.flatnonzero(block != number)) for number in range(count)])
    return whole + (count - 1) * (without.mean() - without)


def paired_gain(arm: np.ndarray, other: np.ndarray, tail: float = _TAIL) -> Gain:
    """Compare two arms' (seeds, blocks) pseudo-values. `tail` is the error rate on each side.

    The margins of the seeds and of the examples add as squares, each with its own t (Banerjee's
    interval). So many examples cannot make up for a few seeds that disagree.
    """
    difference = arm - other
    gain = float(difference.mean())
    margin = math.hypot(_margin(difference.mean(1), tail), _margin(difference.mean(0), tail))
    return Gain(gain, gain - margin, gain + margin, _DETECTABLE_MARGINS * margin)


def _margin(values: np.ndarray, tail: float) -> float:
    """Return half the t interval of the mean. A single value shows no variation."""
    from scipy.special import stdtrit

    count = len(values)
    return stdtrit(count - 1, 1 - tail) * values.std(ddof=1) / count**0.5 if count > 1 else 0.0


def could_be_luck(gains: np.ndarray) -> bool:
    """Return whether the 95% t interval of the seeds' gains reaches zero."""
    return bool(gains.mean() <= _margin(gains, _TAIL))


def judge(
    arm: np.ndarray, plain: np.ndarray, controls: Sequence[np.ndarray] = (), methods: int = 1
) -> tuple[str, str]:
    """Judge one of several `methods` by its pseudo-values. `controls` has both controls or none."""
    over_plain, by_seed = paired_gain(arm, plain), (arm - plain).mean(1)
    is_clear, main = over_plain.low > 0 or over_plain.high < 0, _describe(over_plain, "plain")
    if is_clear and len(by_seed) == 1:
        return LUCK, f"{main}, but one seed cannot show how much training varies. Add --seeds."
    if over_plain.low > 0 >= paired_gain(arm, plain, min(_TAIL, _FALSE_WINS / methods)).low:
        return LUCK, (
            f"{main}, but among {methods} methods, one may gain that much by chance. "
            "Confirm it with more --seeds."
        )
    shuffled, unlinked = (paired_gain(arm, c) for c in controls) if controls else (None, None)
    words, why = verdict(over_plain, shuffled, unlinked)
    if not is_clear and over_plain.gain > 0 and could_be_luck(by_seed):
        listed = ", ".join(f"{gain:+z.1f}" for gain in by_seed)
        why += f" By seed the gain is {listed}, so more --seeds would narrow the interval."
    return words, why


def _describe(gain: Gain, than: str) -> str:
    return f"{gain.gain:+z.1f} against {than} ({gain.low:+z.1f} to {gain.high:+z.1f})"


def verdict(
    over_plain: Gain, over_shuffled: Gain | None, over_unlinked: Gain | None
) -> tuple[str, str]:
    """Return the verdict in a few words, and a sentence that says why."""
    main = _describe(over_plain, "plain")
    if over_plain.high < 0:
        return "it does worse than plain", f"{main}."
    if over_plain.low <= 0:
        least = (
            f"The smallest gain that this data could detect is about {over_plain.detectable:.1f}."
        )
        return "no evidence", f"{main}. {least}"
    if over_shuffled is None or over_unlinked is None:
        return "it beats plain", f"{main}. No controls were run, so the cause is unknown."
    shuffled, unlinked = (
        _describe(over_shuffled, "random entities"),
        _describe(over_unlinked, "no links"),
    )
    if over_shuffled.low > 0:
        return "the facts help", f"{main}, and {shuffled}."
    # A control that keeps less than half of the gain does not explain it.
    rival = over_shuffled if over_unlinked.low > 0 else over_unlinked
    if rival.gain > over_plain.gain / 2:
        unclear = "The controls vary too much to show the cause. Add --seeds."
        return "it beats plain", f"{main}, {shuffled}, and {unlinked}. {unclear}"
    hidden = f"A gain of under {over_shuffled.detectable:.1f} from the facts would go undetected."
    if over_unlinked.low > 0:
        return "only the mention spans help", f"{main} and {unlinked}, but {shuffled}. {hidden}"
    return "only the extra weights help", f"{main}, but {unlinked}. {hidden}"
