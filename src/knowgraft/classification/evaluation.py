"""A classifier's scores beyond right and wrong: its ranking, its confidence and its mistakes."""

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
_CONFIDENCES = (0, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95, 0.99)
_BINS, _CONFUSIONS, _WRONG = 10, 10, 50


class Judged(NamedTuple):
    example: Example
    gold: set[str]
    said: dict[str, float]
    """The answer's labels, with their probabilities."""
    ranked: list[str]


def label_scores(
    classifier: Classifier, examples: Sequence[Example], predictions: Sequence[Prediction]
) -> Scores:
    task, scheme, judged = classifier.task, classifier.scheme, []
    for example, prediction in zip(examples, predictions, strict=True):
        shares = prediction.probabilities
        said = [prediction.answer] if task.is_exclusive else prediction.answer
        ranked = heapq.nlargest(max(_RANKS), shares, key=shares.__getitem__)
        gold = set(task.classes(example))
        judged.append(Judged(example, gold, {name: shares[name] for name in said}, ranked))
    names = dict(zip(task.labels, scheme.names, strict=True)) if scheme else {}
    scores = ranking_scores(judged)
    if scheme and scheme.lineage.nearness.nnz > np.count_nonzero(scheme.nodes >= 0):
        scores["hierarchical_f1"] = hierarchical_f1(scheme, judged)
    if scheme and scheme.by_id:
        scores |= _unseen_scores(judged, set(classifier.taught))
    return scores | _confidence_scores(judged) | _mistakes(judged, names)


def ranking_scores(judged: Sequence[Judged]) -> Scores:
    """Means over the examples with a label. R-precision at 1 is the first answer's accuracy."""
    scores, labelled = {}, [one for one in judged if one.gold]
    for k in _RANKS if labelled else ():
        hits = [(len(one.gold.intersection(one.ranked[:k])), len(one.gold)) for one in labelled]
        scores[f"recall_at_{k}"] = 100 * fmean(right / wanted for right, wanted in hits)
        scores[f"r_precision_at_{k}"] = 100 * fmean(
            right / min(k, wanted) for right, wanted in hits
        )
    return scores


def hierarchical_f1(scheme: Scheme, judged: Sequence[Judged]) -> float:
    """Micro F1 of the labels with all their ancestors, so that a near miss earns something."""
    table, places = (
        scheme.ancestor_matrix,
        {label: place for place, label in enumerate(scheme.labels)},
    )

    def with_ancestors(labels: Sequence[str]) -> set[int | str]:
        found: set[int | str] = set()
        for label in labels:
            at = places.get(label)
            own = [] if at is None else table.indices[table.indptr[at] : table.indptr[at + 1]]
            found.update(own if len(own) else [label])
        return found

    pairs = [(with_ancestors([*one.gold]), with_ancestors([*one.said])) for one in judged]
    counts = np.sum([(len(gold & said), len(said), len(gold)) for gold, said in pairs], 0)
    return f_scores(*counts.tolist())["f1"]


def _unseen_scores(judged: Sequence[Judged], taught: set[str]) -> Scores:
    """On the labels that training had no example of."""
    unseen = [one._replace(gold=one.gold - taught) for one in judged if one.gold - taught]
    if not unseen:
        return {"unseen_examples": 0}
    right = sum(len(one.gold.intersection(one.said)) for one in unseen)
    return {
        "unseen_examples": len(unseen),
        "unseen_recall": 100 * right / sum(len(one.gold) for one in unseen),
        "unseen_recall_at_5": ranking_scores(unseen)["recall_at_5"],
    }


def _confidence_scores(judged: Sequence[Judged]) -> Scores:
    """Of the labels that were answered. Coverage is the share of the examples that keep one."""
    answers = [
        (number, share, name in one.gold)
        for number, one in enumerate(judged)
        for name, share in one.said.items()
    ]
    if not answers:
        return {}
    owners, shares, is_right = map(np.array, zip(*answers, strict=True))
    bins = (shares * _BINS).astype(int).clip(max=_BINS - 1)
    gap = np.abs(np.bincount(bins, shares - is_right)).sum() / len(shares)
    coverage = {
        f"{least:g}": {
            "coverage": 100 * len(set(owners[kept])) / len(judged),
            "precision": 100 * float(is_right[kept].mean()),
        }
        for least in _CONFIDENCES
        if (kept := shares >= least).any()
    }
    return {"calibration_error": round(100 * float(gap), 1), "coverage": coverage}


def _as_shown(example: Example) -> str:
    return target_spans.tagged(example) if example.marked else " | ".join(example.texts)


def _mistakes(judged: Sequence[Judged], names: dict[str, str]) -> Scores:
    """The commonest confusions, and the wrong answers that the model was surest of."""

    def in_words(label: str) -> str:
        return label if names.get(label, label) == label else f"{label} ({names[label]})"

    def surest_error(one: Judged) -> float:
        return round(max((p for name, p in one.said.items() if name not in one.gold), default=0), 2)

    wrong = [one for one in judged if one.gold != one.said.keys()]
    pairs = Counter(
        (missed, added)
        for one in wrong
        for missed in sorted(one.gold.difference(one.said))
        for added in one.said
        if added not in one.gold
    )
    return {
        "confusions": [
            {"label": in_words(missed), "answer": in_words(added), "count": count}
            for (missed, added), count in pairs.most_common(_CONFUSIONS)
        ],
        "wrong": [
            {
                "id": one.example.id,
                "text": shorten(_as_shown(one.example)),
                "label": ", ".join(map(in_words, sorted(one.gold))),
                "answer": ", ".join(map(in_words, one.said)),
                "confidence": surest_error(one),
            }
            for one in heapq.nlargest(_WRONG, wrong, key=surest_error)
        ],
    }
