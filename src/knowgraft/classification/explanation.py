"""Explaining a classifier: the graph's texts that matched, and each blend member's answer."""

from collections.abc import Sequence

import numpy as np

from knowgraft.classification.classifier import GRAPH, NETWORK, TFIDF, Classifier
from knowgraft.data.examples import Example
from knowgraft.graph.descriptions import sentences
from knowgraft.network.explaining import records
from knowgraft.tasks.base import Prediction
from knowgraft.text.ngrams import WORD, NgramVocabulary, letter_bags
from knowgraft.text.stop_words import stop_words

_LABELS, _WORDS, _MAX_SENTENCES = 3, 6, 50


def matched_labels(
    classifier: Classifier, example: Example, prediction: Prediction
) -> list[records.MatchedLabel]:
    """Return the likeliest labels that are nodes, each with its text nearest to the input."""
    if (scheme := classifier.scheme) is None:
        return []
    wording = classifier.task.wording(example)
    probs, text = prediction.probabilities, "\n".join(wording)
    found = []
    embeddings = classifier.embedder.read([wording]) if classifier.embedder else None
    matcher = classifier.matcher if classifier.weights else None
    entries = matcher.parts(embeddings).total[0] if matcher and embeddings else None
    for label in sorted(probs, key=probs.__getitem__, reverse=True)[:_LABELS]:
        if (node := scheme.nodes[index := classifier.task.places[label]]) < 0:
            continue
        entity, through = scheme.graph.entity(node), None
        if matcher and entries is not None:
            members = matcher.members[[index]].indices
            if (best := members[entries[members].argmax()]) != index:
                through = scheme.graph.entity(matcher.nodes[best])
        source = through or entity
        parts = sentences(source.definition)[:_MAX_SENTENCES]
        names = [source.label, *source.aliases[:_MAX_SENTENCES]]
        similarity = _ngram_similarity(text, [*parts, *names])
        if classifier.embedder and embeddings:
            vectors = classifier.embedder.vectors([*parts, *names])
            similarity += (embeddings.windows @ vectors.T).max(0)
        part = parts[similarity[: len(parts)].argmax()] if parts else None
        name = names[similarity[len(parts) :].argmax()]
        found.append(
            records.MatchedLabel(
                label=label,
                id=entity.id,
                name=entity.label,
                confidence=probs[label],
                through=through and through.id,
                matched_name=name,
                matched_definition=part,
                shared_words=_shared_words(
                    text, f"{name} {part or ''}", scheme.graph.about.language
                ),
            )
        )
    return found


def member_answers(
    classifier: Classifier, example: Example, outputs: list[np.ndarray]
) -> dict[str, str]:
    """Return the label that each member of a blend prefers."""
    if not classifier.weights:
        return {}
    baseline_outputs = classifier.baseline_outputs([classifier.task.wording(example)])
    logits = {}
    if baseline_outputs.graph:
        logits[GRAPH] = baseline_outputs.graph[GRAPH]
    for name in baseline_outputs.linear:
        logits[name] = classifier.baseline_logits(baseline_outputs, {name: 1, "taught": 10})
    if classifier.needs_network:
        logits[NETWORK] = classifier.network_logits([outputs])
    return {name: classifier.task.labels[row.argmax()] for name, row in logits.items()}


def top_words(classifier: Classifier, example: Example, prediction: Prediction) -> list[str]:
    """Return the input's words that the TF-IDF model most associates with the likeliest label."""
    model, probs = classifier.linear.get(TFIDF), prediction.probabilities
    label = max(probs, key=probs.__getitem__)
    words = list(dict.fromkeys(WORD.findall(" ".join(classifier.task.wording(example)).casefold())))
    if model is None or label not in classifier.label_counts or not words:
        return []
    scores = model.scores(model.tfidf(words))
    margins = scores[:, list(classifier.label_counts).index(label)] - scores.mean(1)
    return [
        words[index] for index in np.argsort(-margins, kind="stable")[:_WORDS] if margins[index] > 0
    ]


def _ngram_similarity(text: str, parts: Sequence[str]) -> np.ndarray:
    bags = letter_bags([text, *parts])
    weights = NgramVocabulary.of(bags, 1.0).weigh(bags)
    return (weights[1:] @ weights[:1].T).toarray()[:, 0]


def _shared_words(text: str, part: str, language: str) -> list[str]:
    """Return the words of `part` that `text` has too, whatever their endings."""
    stems = {word[:6] for word in WORD.findall(text.casefold())}
    words = dict.fromkeys(WORD.findall(part.casefold()))
    return [w for w in words if w[:6] in stems and w not in stop_words(language)][:_WORDS]
