"""From a classifier's logits to answers that people can act on."""

from collections.abc import Iterator, Sequence

import numpy as np
from scipy.special import expit, softmax

from knowgraft._support.batching import slices
from knowgraft.classification.classifier import Classifier
from knowgraft.data.examples import Example
from knowgraft.network.protocol import DecodeOptions
from knowgraft.tasks.base import LabelCandidate, Prediction

_CANDIDATES, _PROBABILITIES, _FEW_LABELS = 5, 10, 50
_SCORES_AT_ONCE = 2**21


def classify(
    classifier: Classifier,
    examples: Sequence[Example],
    outputs: Sequence[list[np.ndarray]],
    options: DecodeOptions,
    deep: bool = True,
) -> list[Prediction]:
    predictions: list[Prediction] = []
    for part in portions(classifier, len(examples)):
        inputs = [*map(classifier.task.wording, examples[part])]
        logits = classifier.logits(inputs, outputs[part], deep)
        predictions += answers(classifier, examples[part], logits, options)
    return predictions


def portions(classifier: Classifier, count: int) -> Iterator[slice]:
    """So few texts at a time that their scores for a large scheme fit the processor's cache."""
    matcher = classifier.matcher
    size = max(32, _SCORES_AT_ONCE // len(matcher.nodes if matcher else classifier.task.labels))
    return slices(count, size)


def chances(classifier: Classifier, logits: np.ndarray) -> np.ndarray:
    logits = logits.astype(np.float64) if logits.shape[1] <= _FEW_LABELS else logits
    return softmax(logits, 1) if classifier.task.is_exclusive else expit(logits)


def answers(
    classifier: Classifier, examples: Sequence[Example], logits: np.ndarray, options: DecodeOptions
) -> list[Prediction]:
    rows = zip(examples, chances(classifier, logits), strict=True)
    return [_answer(classifier, example, shares, options) for example, shares in rows]


def chosen(classifier: Classifier, shares: np.ndarray) -> list[int]:
    """The labels of an answer, before any confidence is asked of it."""
    if classifier.task.is_exclusive:
        return [int((shares - classifier.cuts if classifier.thresholds else shares).argmax())]
    places = np.flatnonzero(shares > classifier.cuts).tolist()
    return places or ([int(shares.argmax())] if classifier.never_empty else [])


def _answer(
    classifier: Classifier, example: Example, shares: np.ndarray, options: DecodeOptions
) -> Prediction:
    labels, scheme = classifier.task.labels, classifier.scheme
    by_id, places = bool(scheme and scheme.by_id), chosen(classifier, shares)
    prediction, listed = Prediction(example.id, None), (options.top or _CANDIDATES * by_id)
    best = _likeliest(shares, max(listed, _PROBABILITIES)) if listed else []
    if by_id and len(labels) > _FEW_LABELS and options.top != 0:
        shown = sorted({*best, *places}, key=lambda place: -shares[place])
        prediction.probabilities = {labels[place]: float(shares[place]) for place in shown}
        prediction.is_partial = True
    else:
        prediction.probabilities = dict(zip(labels, shares.tolist(), strict=True))
    if listed:
        prediction.candidates = [candidate(classifier, at, shares[at]) for at in best[:listed]]
    if not classifier.task.is_exclusive:
        prediction.answer = [labels[at] for at in places if shares[at] >= options.min_confidence]
        return prediction
    (place,) = places
    answer: str | None = labels[place]
    name, confidence = scheme.names[place] if scheme and listed else None, float(shares[place])
    if confidence < options.min_confidence:
        answer, name, confidence = _backed_off(classifier, shares, place, options.min_confidence)
    prediction.answer, prediction.name = answer, name
    prediction.confidence = confidence if listed or options.min_confidence else None
    return prediction


def candidate(classifier: Classifier, place: int, confidence: float) -> LabelCandidate:
    label, scheme = classifier.task.labels[place], classifier.scheme
    id, name = (scheme.ids[place], scheme.names[place]) if scheme else (None, label)
    return {"label": label, "id": id, "name": name, "confidence": float(confidence)}


def _likeliest(shares: np.ndarray, count: int) -> list[int]:
    places = np.sort(np.argpartition(-shares, min(count, len(shares)) - 1)[:count])
    return places[np.argsort(-shares[places], kind="stable")].tolist()


def _backed_off(
    classifier: Classifier, shares: np.ndarray, place: int, least: float
) -> tuple[str | None, str | None, float]:
    """The narrowest ancestor whose labels together are sure enough, its name, and how sure.

    Where answers are as the data spells them, only an ancestor that is a label will do.
    """
    abstention = None, None, float(shares[place])
    if (scheme := classifier.scheme) is None:
        return abstention
    columns = scheme.ancestor_matrix[[place]].indices
    masses, nodes = (shares @ scheme.ancestor_matrix)[columns], scheme.lineage.nodes[columns]
    nearness = scheme.lineage.nearness[[place]].toarray()[0, columns]
    is_fit = (masses >= least) & (nodes != scheme.nodes[place])
    is_fit &= scheme.by_id | np.isin(nodes, scheme.nodes)
    if not is_fit.any():
        return abstention
    best = min(np.flatnonzero(is_fit), key=lambda at: (-nearness[at], masses[at]))
    entity = scheme.graph.entity(nodes[best])
    answer = entity.id if scheme.by_id else scheme.labels[np.argmax(scheme.nodes == nodes[best])]
    return answer, entity.label, min(float(masses[best]), 1.0)
