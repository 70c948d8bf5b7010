"""What answers' confidences are worth: precision against coverage, and a threshold to rely on."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from numbers import Real

from knowgraft._support.errors import KnowgraftError
from knowgraft.scoring.thresholds import Answer, growth_needed, safe_threshold
from knowgraft.tasks.base import Scores

_CONFIDENCES = (0, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95, 0.99)


def check_precision(precision: object) -> None:
    """Refuse a precision that no sample could show."""
    if precision is not None and not (isinstance(precision, Real) and 0 < float(precision) < 1):
        raise KnowgraftError(
            f"--precision must be a number above 0 and below 1, such as 0.95, not {precision!r}."
        )


@dataclass(frozen=True)
class CheckedAnswers:
    """The answers to a sample, each marked right or wrong."""

    answers: Sequence[Answer]
    rows: int
    """How many texts or terms the sample has."""
    owners: Sequence[int] | None = None
    """Each answer's row, if coverage is a share of the rows. Otherwise it is one of the answers."""
    lowest: float = 0
    """Below this, `min_confidence` does more than leave answers out."""

    def at(self, threshold: float) -> dict[str, float]:
        """Return the coverage and the precision, from 0 to 100, or nothing if no answer is left."""
        kept = [n for n, answer in enumerate(self.answers) if answer.confidence >= threshold]
        if not kept:
            return {}
        coverage = len(kept) / len(self.answers)
        if self.owners is not None:
            coverage = len({self.owners[n] for n in kept}) / self.rows
        right = sum(self.answers[n].is_right for n in kept)
        return {"coverage": 100 * coverage, "precision": 100 * right / len(kept)}

    def scores(self, precision: float | None) -> Scores:
        """Return the table `coverage` and, for a wanted precision, `at_precision`."""
        thresholds = (one for one in _CONFIDENCES if one == 0 or one >= self.lowest)
        table = {f"{one:g}": row for one in thresholds if (row := self.at(one))}
        scores: Scores = {"coverage": table} if table else {}
        return scores if precision is None else scores | self._at_precision(float(precision))

    def _at_precision(self, precision: float) -> Scores:
        if not any(answer.is_right for answer in self.answers):
            raise KnowgraftError(
                f"No answer to these {self.rows:,} rows is right, so no threshold can be chosen. "
                "Check that the data's labels are the right ids, and see --label-column."
            )
        threshold = safe_threshold(self.answers, precision, self.lowest)
        if threshold is not None:
            coverage = round(self.at(threshold)["coverage"] / 100, 4)
            return {"at_precision": {"min_confidence": threshold, "coverage": coverage}}
        growth = growth_needed(self.answers, precision, self.lowest)
        more = growth and math.ceil((growth - 1) * self.rows)
        return {"at_precision": None, "rows_needed": more}


def verdict(scores: Scores, precision: float) -> str:
    """Say in words what `at_precision` means."""
    wanted = f"a precision of {100 * precision:g}%"
    if found := scores["at_precision"]:
        return (
            f"--min-confidence {found['min_confidence']} keeps {wanted} on new data, nine times in "
            f"ten. Its coverage is {found['coverage']:.0%}."
        )
    if more := scores["rows_needed"]:
        return (
            f"This sample cannot show {wanted}. Check about {more:,} more rows: that is enough if "
            "their answers are right as often as these."
        )
    return (
        f"No threshold gives {wanted} here, as even the surest answers are wrong too often. "
        "More rows are unlikely to change that."
    )
