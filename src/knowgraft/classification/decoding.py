"""Turning a classifier's logits into predictions."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
from scipy.special import expit, softmax

from knowgraft._support.batching import slices
from knowgraft.classification.classifier import Classifier
from knowgraft.data.examples import Example
from knowgraft.network.protocol import DecodeOptions
from knowgraft.tasks.base import LabelCandidate, Prediction

_DEFAULT_TOP, _MIN_PROBABILITIES, _FEW_LABELS = 5, 10, 50
_SCORES_AT_ONCE = 2**21


def classify(
    classifier: Classifier,
    examples: Sequence[Example],
    outputs: Sequence[list[np.ndarray]],
    options: DecodeOptions,
    use_descendants: bool = True,
) -> list[Prediction]:
    predictions: list[Prediction] = []
    for part in batch_slices(classifier, len(examples)):
        inputs = [*map(classifier.task.wording, examples[part])]
        logits = classifier.logits(inputs, outputs[part], use_descendants)
        predictions += to_predictions(classifier, examples[part], logits, options)
    for place, example in enumerate(examples):
        if not any(text.strip() for text in example.texts):
            probabilities = predictions[place].probabilities
            predictions[place] = replace(
                _no_answer(classifier, example), probabilities=probabilities
            )
    scheme = classifier.scheme
    if scheme and scheme.graph.has_decisions:
        for place, example in enumerate(examples):
            if len(example.texts) == 1 and (found := scheme.graph.decisions.find(example.texts[0])):
                predictions[place] = (
                    _decided(classifier, example, found.id, options) or predictions[place]
                )
    return predictions


def _no_answer(classifier: Classifier, example: Example) -> Prediction:
    return Prediction(example.id, None if classifier.task.is_exclusive else [])


def _decided(
    classifier: Classifier, example: Example, id: str | None, options: DecodeOptions
) -> Prediction | None:
    """Answer a text that is a decided phrase with its node, or the nearest label above that."""
    scheme, is_exclusive = classifier.scheme, classifier.task.is_exclusive
    assert scheme is not None
    if id is None:
        return _no_answer(classifier, example) if scheme.is_mostly_nodes else None
    for node in scheme.graph.indices([id, *scheme.graph.ancestors(id)]):
        if len(places := np.flatnonzero(scheme.nodes == node)):
            probs = (np.arange(len(scheme.nodes)) == places[0]).astype(float)
            return _answer(classifier, example, probs, options)
    if not scheme.by_id:
        return None
    answer = id if is_exclusive else [id]
    name = scheme.graph[id].label if is_exclusive else None
    return Prediction(example.id, answer, {id: 1.0}, name=name, confidence=1.0 if name else None)


def batch_slices(classifier: Classifier, count: int) -> Iterator[slice]:
    """Yield batches so small that their scores for a large scheme fit the processor's cache."""
    matcher = classifier.matcher
    size = max(32, _SCORES_AT_ONCE // len(matcher.nodes if matcher else classifier.task.labels))
    return slices(count, size)


def to_probabilities(classifier: Classifier, logits: np.ndarray) -> np.ndarray:
    logits = logits.astype(np.float64) if logits.shape[1] <= _FEW_LABELS else logits
    return softmax(logits, 1) if classifier.task.is_exclusive else expit(logits)


def to_predictions(
    classifier: Classifier, examples: Sequence[Example], logits: np.ndarray, options: DecodeOptions
) -> list[Prediction]:
    rows = zip(examples, to_probabilities(classifier, logits), strict=True)
    return [_answer(classifier, example, row, options) for example, row in rows]


def predicted_indices(classifier: Classifier, probs: np.ndarray) -> list[int]:
    """Return the indices of the predicted labels, before `min_confidence` is applied."""
    if classifier.task.is_exclusive:
        margins = probs - classifier.label_thresholds if classifier.thresholds else probs
        return [int(margins.argmax())]
    indices = np.flatnonzero(probs > classifier.label_thresholds).tolist()
    return indices or ([int(probs.argmax())] if classifier.never_empty else [])


def _answer(
    classifier: Classifier, example: Example, probs: np.ndarray, options: DecodeOptions
) -> Prediction:
    labels, scheme = classifier.task.labels, classifier.scheme
    by_id = bool(scheme and scheme.by_id)
    indices = predicted_indices(classifier, probs)
    prediction = Prediction(example.id, None)
    top_count = options.top or _DEFAULT_TOP * by_id
    best = _likeliest(probs, max(top_count, _MIN_PROBABILITIES)) if top_count else []
    if by_id and len(labels) > _FEW_LABELS and options.top != 0:
        shown = sorted({*best, *indices}, key=lambda index: -probs[index])
        prediction.probabilities = {labels[index]: float(probs[index]) for index in shown}
        prediction.is_partial = True
    else:
        prediction.probabilities = dict(zip(labels, probs.tolist(), strict=True))
    if top_count:
        prediction.candidates = [_candidate(classifier, at, probs[at]) for at in best[:top_count]]
    if not classifier.task.is_exclusive:
        prediction.answer = [labels[at] for at in indices if probs[at] >= options.min_confidence]
        return prediction
    (index,) = indices
    answer: str | None = labels[index]
    name = scheme.names[index] if scheme and top_count else None
    confidence = float(probs[index])
    if confidence < options.min_confidence:
        answer, name, confidence = _back_off(classifier, probs, index, options.min_confidence)
    prediction.answer, prediction.name = answer, name
    prediction.confidence = confidence if top_count or options.min_confidence else None
    return prediction


def _candidate(classifier: Classifier, index: int, confidence: float) -> LabelCandidate:
    label, scheme = classifier.task.labels[index], classifier.scheme
    id, name = (scheme.ids[index], scheme.names[index]) if scheme else (None, label)
    return {"label": label, "id": id, "name": name, "confidence": float(confidence)}


def _likeliest(probs: np.ndarray, count: int) -> list[int]:
    indices = np.sort(np.argpartition(-probs, min(count, len(probs)) - 1)[:count])
    return indices[np.argsort(-probs[indices], kind="stable")].tolist()


def _back_off(
    classifier: Classifier, probs: np.ndarray, index: int, min_confidence: float
) -> tuple[str | None, str | None, float]:
    """Return the narrowest ancestor whose labels together reach `min_confidence`.

    The result is the answer, its name and its confidence. If labels are spelt as in the data, and
    not as ids, the ancestor must be a label too.
    """
    abstention = None, None, float(probs[index])
    if (scheme := classifier.scheme) is None:
        return abstention
    columns = scheme.ancestor_matrix[[index]].indices
    masses, nodes = (probs @ scheme.ancestor_matrix)[columns], scheme.lineage.nodes[columns]
    nearness = scheme.lineage.nearness[[index]].toarray()[0, columns]
    is_eligible = (masses >= min_confidence) & (nodes != scheme.nodes[index])
    is_eligible &= scheme.by_id | np.isin(nodes, scheme.nodes)
    if not is_eligible.any():
        return abstention
    best = min(np.flatnonzero(is_eligible), key=lambda at: (-nearness[at], masses[at]))
    entity = scheme.graph.entity(nodes[best])
    answer = entity.id if scheme.by_id else scheme.labels[np.argmax(scheme.nodes == nodes[best])]
    return answer, entity.label, min(float(masses[best]), 1.0)
