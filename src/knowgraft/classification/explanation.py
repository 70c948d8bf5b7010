"""Why a classifier gave its labels: the words of the graph that matched, and who said what."""

from collections.abc import Sequence

import numpy as np

from knowgraft.classification.classifier import GRAPH, NETWORK, TFIDF, Classifier
from knowgraft.data.examples import Example
from knowgraft.graph.descriptions import sentences
from knowgraft.network.explaining import records
from knowgraft.tasks.base import Prediction
from knowgraft.text.ngrams import WORD, NgramVocabulary, letter_bags
from knowgraft.text.stop_words import stop_words

_LABELS, _WORDS, _MOST_SENTENCES = 3, 6, 50


def matched_labels(
    classifier: Classifier, example: Example, prediction: Prediction
) -> list[records.MatchedLabel]:
    """The likeliest labels that are nodes, each with the part of its text nearest to the input."""
    if (scheme := classifier.scheme) is None:
        return []
    wording = classifier.task.wording(example)
    shares, text, found = prediction.probabilities, "\n".join(wording), []
    reading = classifier.reader.read([wording]) if classifier.reader else None
    matcher = classifier.matcher if classifier.weights else None
    entries = matcher.entry_scores(reading)[0] if matcher and reading else None
    for label in sorted(shares, key=shares.__getitem__, reverse=True)[:_LABELS]:
        if (node := scheme.nodes[place := classifier.task.places[label]]) < 0:
            continue
        entity, through = scheme.graph.entity(node), None
        if matcher and entries is not None:
            members = matcher.members[[place]].indices
            if (best := members[entries[members].argmax()]) != place:
                through = scheme.graph.entity(matcher.nodes[best])
        source = through or entity
        parts = sentences(source.definition)[:_MOST_SENTENCES]
        names = [source.label, *source.aliases[:_MOST_SENTENCES]]
        nearness = _overlaps(text, [*parts, *names])
        if classifier.reader and reading:
            nearness += (reading.windows @ classifier.reader.vectors([*parts, *names]).T).max(0)
        part = parts[nearness[: len(parts)].argmax()] if parts else None
        name = names[nearness[len(parts) :].argmax()]
        found.append(
            records.MatchedLabel(
                label=label,
                id=entity.id,
                name=entity.label,
                confidence=shares[label],
                through=through and through.id,
                matched_name=name,
                matched_definition=part,
                shared_words=_shared(text, f"{name} {part or ''}", scheme.graph.about.language),
            )
        )
    return found


def members(classifier: Classifier, example: Example, outputs: list[np.ndarray]) -> dict[str, str]:
    """In a blend, the label that each member favours."""
    if not classifier.weights:
        return {}
    baseline_outputs, logits = classifier.baseline_outputs([classifier.task.wording(example)]), {}
    if baseline_outputs.graph is not None:
        logits[GRAPH] = baseline_outputs.graph
    for name in baseline_outputs.linear:
        logits[name] = classifier.rest_logits(baseline_outputs, {name: 1, "taught": 10})
    if classifier.needs_network:
        logits[NETWORK] = classifier.network_logits([outputs])
    return {name: classifier.task.labels[own.argmax()] for name, own in logits.items()}


def telling_words(classifier: Classifier, example: Example, prediction: Prediction) -> list[str]:
    """The input's words that TF-IDF most ties to the likeliest label."""
    model, shares = classifier.linear.get(TFIDF), prediction.probabilities
    label = max(shares, key=shares.__getitem__)
    words = list(dict.fromkeys(WORD.findall(" ".join(classifier.task.wording(example)).casefold())))
    if model is None or label not in classifier.taught or not words:
        return []
    scores = model.tfidf(words) @ model.weights
    leads = scores[:, list(classifier.taught).index(label)] - scores.mean(1)
    return [
        words[place] for place in np.argsort(-leads, kind="stable")[:_WORDS] if leads[place] > 0
    ]


def _overlaps(text: str, parts: Sequence[str]) -> np.ndarray:
    bags = letter_bags([text, *parts])
    weights = NgramVocabulary.of(bags, 1.0).weigh(bags)
    return (weights[1:] @ weights[:1].T).toarray()[:, 0]


def _shared(text: str, part: str, language: str) -> list[str]:
    """The part's words that the text has, whatever their endings."""
    stems = {word[:6] for word in WORD.findall(text.casefold())}
    words = dict.fromkeys(WORD.findall(part.casefold()))
    return [w for w in words if w[:6] in stems and w not in stop_words(language)][:_WORDS]
