"""Precision, recall and F1, for anything that can be counted as sets."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from knowgraft.data.examples import Span
from knowgraft.tasks.base import Scores


def f_scores(right: int, predicted: int, gold: int) -> dict[str, float]:
    return {
        "precision": 100 * right / max(predicted, 1),
        "recall": 100 * right / max(gold, 1),
        "f1": 200 * right / max(predicted + gold, 1),
    }


def set_scores(gold: Sequence[Iterable[Any]], predicted: Sequence[Iterable[Any]]) -> Scores:
    """Return micro, macro and per-class scores.

    An item is a class, or a tuple that ends in its class.
    """
    right_counts: Counter[str] = Counter()
    predicted_counts: Counter[str] = Counter()
    gold_counts: Counter[str] = Counter()
    for wanted, found in zip(map(set, gold), map(set, predicted), strict=True):
        right_counts.update(map(_class_of, wanted & found))
        predicted_counts.update(map(_class_of, found))
        gold_counts.update(map(_class_of, wanted))
    per_class = {}
    for name in sorted(predicted_counts | gold_counts):
        scores = f_scores(right_counts[name], predicted_counts[name], gold_counts[name])
        per_class[name] = scores | {"support": gold_counts[name]}
    macro = sum(scores["f1"] for scores in per_class.values()) / max(len(per_class), 1)
    micro = f_scores(right_counts.total(), predicted_counts.total(), gold_counts.total())
    return micro | {"macro_f1": macro, "per_class": per_class}


def _class_of(item: Any) -> str:
    return item if isinstance(item, str) else item[-1]


def id_scores(
    gold: Sequence[Sequence[Span]], predictions: Sequence[Sequence[Mapping[str, Any]]]
) -> Scores:
    """Score spans together with their ids, whatever their type.

    If a gold span has no id, the right answer has none either.
    """
    right = predicted = wanted = 0
    for spans, answers in zip(gold, predictions, strict=True):
        ids: dict[tuple[int, int], set[str]] = {}
        for span in spans:
            ids.setdefault((span.start, span.end), set()).update(span.ids)
        found = {(answer["start"], answer["end"]): answer.get("id") for answer in answers}
        shared = found.keys() & ids.keys()
        right += sum(found[at] in ids[at] if ids[at] else found[at] is None for at in shared)
        predicted, wanted = predicted + len(found), wanted + len(ids)
    return {f"id_{name}": score for name, score in f_scores(right, predicted, wanted).items()}
