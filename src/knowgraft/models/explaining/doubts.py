"""The reasons not to trust an answer, whatever its probability."""

import math
from typing import Any

from knowgraft.network.explaining.records import ExplanationRecord

_UNSURE, _LOWEST_PROBABILITY = 0.5, 1e-9
_REAL_CHANGE = math.log(1.5)
"""The graph made a real difference if it changed some label's probability by this log factor."""

_CUT = "This text is too long for the model, which read only part of it. The answer may be wrong."
_UNFAMILIAR = "This text is unlike those that the model was trained on, so the answer may be wrong."
_UNLINKED = "No concept was found in this text, so the answer rests on its wording alone."
_NO_DIFFERENCE = "The graph made no real difference, so the answer rests on the wording alone."


def doubts(
    prediction: dict[str, Any],
    without_links: dict[str, Any] | None,
    is_linked: bool,
    is_unfamiliar: bool,
) -> list[str]:
    """List the reasons. `without_links` is the answer with no graph, if the model reads links."""
    if warning := prediction.get("warning"):
        return [f"{warning.capitalize()}, so the answer means nothing."]
    answer, reasons = prediction["answer"], [_CUT] if prediction.get("truncated") else []
    change = _largest_change(prediction, without_links) if without_links else None
    # A new product's name is an unknown word, and is just what a graph is for.
    if is_unfamiliar and (change or 0) < _REAL_CHANGE:
        reasons.append(_UNFAMILIAR)
    if not is_linked:
        reasons.append(_UNLINKED)
    elif change is not None and change < _REAL_CHANGE:
        reasons.append(_NO_DIFFERENCE)
    if isinstance(answer, str) and prediction["probabilities"].get(answer, 1) < _UNSURE:
        reasons.append("The model is unsure of this answer.")
    return reasons


def doubts_about(record: ExplanationRecord) -> list[str]:
    without_links = record["without_knowledge"] if record["mentions"] else None
    is_linked = bool(record["mentions"] or record["labels"])
    return doubts(record["prediction"], without_links, is_linked, record["is_unfamiliar"])


def _largest_change(one: dict[str, Any], other: dict[str, Any]) -> float | None:
    """Return the largest change in a label's log probability, or None if there are no labels.

    The answer's own probability would not do: near 1, it cannot show that the graph agrees.
    """
    first, second = one["probabilities"], other["probabilities"]
    if len(first) < 2:
        return None
    shared = first.keys() & second.keys()
    return max((abs(_log(first[name]) - _log(second[name])) for name in shared), default=math.inf)


def _log(probability: float) -> float:
    return math.log(max(probability, _LOWEST_PROBABILITY))
