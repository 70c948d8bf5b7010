"""A classifier's scores on ranking and calibration, and its commonest mistakes."""

import heapq
from collections import Counter
from collections.abc import Sequence
from statistics import fmean
from typing import NamedTuple

import numpy as np

from knowgraft._support.report import shorten
from knowgraft.classification.classifier import Classifier
from knowgraft.data import target_spans
from knowgraft.data.examples import Example
from knowgraft.tasks.base import Prediction, Scores
from knowgraft.tasks.labels.scheme import Scheme
from knowgraft.tasks.metrics import f_scores

_RANKS = (1, 5, 10)
_BINS, _CONFUSIONS, _WRONG = 10, 10, 50


class Result(NamedTuple):
    example: Example
    gold: set[str]
    predicted: dict[str, float]
    """The predicted labels, with their probabilities."""
    ranked: list[str]


def label_scores(
    classifier: Classifier, examples: Sequence[Example], predictions: Sequence[Prediction]
) -> Scores:
    task, scheme, results = classifier.task, classifier.scheme, []
    for example, prediction in zip(examples, predictions, strict=True):
        probs = prediction.probabilities
        predicted = [prediction.answer] if task.is_exclusive else prediction.answer
        ranked = heapq.nlargest(max(_RANKS), probs, key=probs.__getitem__)
        gold = set(task.classes(example))
        results.append(
            Result(
                example, gold, {name: probs[name] for name in predicted if name is not None}, ranked
            )
        )
    names = dict(zip(task.labels, scheme.names, strict=True)) if scheme else {}
    scores = ranking_scores(results)
    if scheme and scheme.lineage.nearness.nnz > np.count_nonzero(scheme.nodes >= 0):
        scores["hierarchical_f1"] = hierarchical_f1(scheme, results)
    if scheme and scheme.by_id:
        scores |= _unseen_scores(results, set(classifier.label_counts))
    return scores | _calibration_error(results) | _mistakes(results, names)


def ranking_scores(results: Sequence[Result]) -> Scores:
    """Average recall and R-precision over the labelled examples. The latter at 1 is accuracy."""
    scores, labelled = {}, [one for one in results if one.gold]
    for k in _RANKS if labelled else ():
        hits = [(len(one.gold.intersection(one.ranked[:k])), len(one.gold)) for one in labelled]
        scores[f"recall_at_{k}"] = 100 * fmean(right / wanted for right, wanted in hits)
        scores[f"r_precision_at_{k}"] = 100 * fmean(
            right / min(k, wanted) for right, wanted in hits
        )
    return scores


def hierarchical_f1(scheme: Scheme, results: Sequence[Result]) -> float:
    """Return the micro F1 of the labels with all their ancestors, which rewards near misses."""
    table = scheme.ancestor_matrix
    rows = {label: row for row, label in enumerate(scheme.labels)}

    def with_ancestors(labels: Sequence[str]) -> set[int | str]:
        found: set[int | str] = set()
        for label in labels:
            at = rows.get(label)
            ancestors = [] if at is None else table.indices[table.indptr[at] : table.indptr[at + 1]]
            found.update(ancestors if len(ancestors) else [label])
        return found

    pairs = [(with_ancestors([*one.gold]), with_ancestors([*one.predicted])) for one in results]
    counts = np.sum(
        [(len(gold & predicted), len(predicted), len(gold)) for gold, predicted in pairs], 0
    )
    return f_scores(*counts.tolist())["f1"]


def _unseen_scores(results: Sequence[Result], trained: set[str]) -> Scores:
    """Score the labels that training had no example of."""
    unseen = [one._replace(gold=one.gold - trained) for one in results if one.gold - trained]
    if not unseen:
        return {"unseen_examples": 0}
    right = sum(len(one.gold.intersection(one.predicted)) for one in unseen)
    return {
        "unseen_examples": len(unseen),
        "unseen_recall": 100 * right / sum(len(one.gold) for one in unseen),
        "unseen_recall_at_5": ranking_scores(unseen)["recall_at_5"],
    }


def _calibration_error(results: Sequence[Result]) -> Scores:
    rows = [(p, name in one.gold) for one in results for name, p in one.predicted.items()]
    if not rows:
        return {}
    probs, is_right = map(np.array, zip(*rows, strict=True))
    bins = (probs * _BINS).astype(int).clip(max=_BINS - 1)
    gap = np.abs(np.bincount(bins, probs - is_right)).sum() / len(probs)
    return {"calibration_error": round(100 * float(gap), 1)}


def _as_shown(example: Example) -> str:
    return target_spans.tagged(example) if example.marked else " | ".join(example.texts)


def _mistakes(results: Sequence[Result], names: dict[str, str]) -> Scores:
    """List the commonest confusions, and the most confident wrong answers."""

    def describe(label: str) -> str:
        return label if names.get(label, label) == label else f"{label} ({names[label]})"

    def error_confidence(one: Result) -> float:
        return round(
            max((p for name, p in one.predicted.items() if name not in one.gold), default=0), 2
        )

    wrong = [one for one in results if one.gold != one.predicted.keys()]
    pairs = Counter(
        (missed, added)
        for one in wrong
        for missed in sorted(one.gold.difference(one.predicted))
        for added in one.predicted
        if added not in one.gold
    )
    return {
        "confusions": [
            {"label": describe(missed), "answer": describe(added), "count": count}
            for (missed, added), count in pairs.most_common(_CONFUSIONS)
        ],
        "wrong": [
            {
                "id": one.example.id,
                "text": shorten(_as_shown(one.example)),
                "label": ", ".join(map(describe, sorted(one.gold))),
                "answer": ", ".join(map(describe, one.predicted)),
                "confidence": error_confidence(one),
            }
            for one in heapq.nlargest(_WRONG, wrong, key=error_confidence)
        ],
    }
