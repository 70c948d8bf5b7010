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
    """Micro, macro and per-class scores. An item is a class, or a tuple that ends in its class."""
    right: Counter[str] = Counter()
    said: Counter[str] = Counter()
    true: Counter[str] = Counter()
    for wanted, found in zip(map(set, gold), map(set, predicted), strict=True):
        for counter, items in ((right, wanted & found), (said, found), (true, wanted)):
            counter.update(item if isinstance(item, str) else item[-1] for item in items)
    per_class = {
        name: f_scores(right[name], said[name], true[name]) | {"support": true[name]}
        for name in sorted(said | true)
    }
    macro = sum(scores["f1"] for scores in per_class.values()) / max(len(per_class), 1)
    micro = f_scores(right.total(), said.total(), true.total())
    return micro | {"macro_f1": macro, "per_class": per_class}


def id_scores(
    gold: Sequence[Sequence[Span]], said: Sequence[Sequence[Mapping[str, Any]]]
) -> Scores:
    """On span and id together, whatever the type. No id is right where the gold span has none."""
    right = predicted = wanted = 0
    for spans, answers in zip(gold, said, strict=True):
        ids: dict[tuple[int, int], set[str]] = {}
        for span in spans:
            ids.setdefault((span.start, span.end), set()).update(span.ids)
        found = {(answer["start"], answer["end"]): answer.get("id") for answer in answers}
        shared = found.keys() & ids.keys()
        right += sum(found[at] in ids[at] if ids[at] else found[at] is None for at in shared)
        predicted, wanted = predicted + len(found), wanted + len(ids)
    return {f"id_{name}": score for name, score in f_scores(right, predicted, wanted).items()}
