"""Fit the weights of linking's confidence, on the train and dev files of all corpora.

The matches that are proposed depend on the weights, so fitting starts from none and is repeated.
"""

import gc
import json
from collections import Counter
from functools import cache, partial
from pathlib import Path
from typing import NamedTuple

import linking_corpora
import numpy as np

import knowgraft
from knowgraft.linking import confidence
from knowgraft.linking.approximate import keep_or_drop
from knowgraft.linking.confidence import ConfidenceModels, FeatureExtractor
from knowgraft.scoring import linear
from knowgraft.scoring.linear import LinearModel, Prior

from common import parser

# How many documents of each file are read. The long corpora are sampled, to save time.
TRAINING = {
    "uberon": {"train": 24, "dev": None},
    "cantemist": {"train": 150, "dev": 50},
    "toponyms": {"train": None, "dev": None},
    "dysmorphology": {"train": None, "dev": None},
    "ncbi": {"train": 300, "dev": None},
    "gscplus": {"dev": None},
}
MENTIONS_PER_CORPUS = 1000
"""Each corpus counts for this many mentions, or for twice its own if it has fewer than half."""
MISSPELT_CHARACTERS = 60_000
START = ConfidenceModels(
    exact=LinearModel(0, {}),
    alone=LinearModel(0, {}),
    outermost=LinearModel(0, {"alone": 1}),
    nested=LinearModel(0, {"alone": 1}),
    # The corpora have few namesakes that differ in their definitions, as `Mercury` does.
    candidate=LinearModel(0, {"log_prior": 1, "context": 8}),
)
NEVER_NEGATIVE = ("_like_", "_named", "name", "context", "log_degree")
"""The parts of the names of features that can only speak for a match."""
ONLY_EXACT = ("word_is_label", "word_in_dictionary", "word_is_short", "word_begins_names")
"""These tell a disease from a plain word, but drop "heart" from anatomy. They may rank exact
mentions, which are all kept."""


class Row(NamedTuple):
    features: dict
    is_right: bool
    phrase: str


@cache
def training_corpus(data, name):
    """Return a corpus and its linker. Published texts have next to no typos, so some are added."""
    parts = [linking_corpora.read(data, f"{name}/{s}", most) for s, most in TRAINING[name].items()]
    documents = [document for part in parts for document in part.documents]
    count = np.cumsum([len(d.text) for d in documents]).searchsorted(MISSPELT_CHARACTERS)
    documents += linking_corpora.misspelt(parts[0]._replace(documents=documents[:count])).documents
    corpus = parts[0]._replace(documents=documents)
    return corpus, knowgraft.ApproximateLinker(corpus.graph, models=START)


def evidence(corpus, linker, models):
    """List each document's matches, with their surroundings and which candidates are right."""
    linker.models = models
    found = linker.evidence([document.text for document in corpus.documents])
    return [
        (document, [(match, around, document.right_candidates(match)) for match, around in matches])
        for document, matches in zip(corpus.documents, found, strict=True)
    ]


def row(document, match, features, right):
    """Make a row that is right if any candidate is. In a list, the candidates are not rivals."""
    is_right = right[0] if "both_named" in getattr(match, "features", ()) else any(right)
    return Row(features, is_right, document.text[match.start : match.end].lower())


def exact_rows(corpus):
    linker, extractor = knowgraft.Linker(corpus.graph), FeatureExtractor(corpus.graph)
    found = linker.link_many([document.text for document in corpus.documents]).by_text()
    for document, mentions in zip(corpus.documents, found, strict=True):
        for m, features in zip(
            mentions, extractor.of_mentions(document.text, mentions), strict=True
        ):
            yield row(document, m, features, document.right_candidates(m))


def alone_rows(corpus, found):
    """A name inside a gold mention may well be a name, though nobody marked it: it is left out."""
    for document, matches in found:
        for match, _, right in matches:
            if corpus.nests or not document.is_inside_gold(match):
                features = {k: v for k, v in match.features.items() if k not in ONLY_EXACT}
                yield row(document, match, features, right)


def outermost_rows(found):
    for document, matches in found:
        yield from (row(document, *evidence) for evidence in matches)


def nested_rows(found, models):
    for document, matches in found:
        chances = [models.outermost.probability(around) for _, around, _ in matches]
        covering = keep_or_drop.outermost([m for m, _, _ in matches], chances, lambda _, p: p > 0.2)
        for match, _, right in matches:
            if outer := keep_or_drop.around(match, covering):
                yield row(document, match, keep_or_drop.nested_features(match, outer), right)


def sample_weights(rows):
    """Weigh a corpus's rows, so that neither a large corpus nor a common phrase dominates."""
    counts = Counter(row.phrase for row in rows)
    weights = np.array([counts[row.phrase] ** -0.5 for row in rows])
    return weights * min(2, MENTIONS_PER_CORPUS / (weights @ [row.is_right for row in rows]))


def priors(start, columns, std=1):
    found = linear.priors_around(start, columns, std)
    for name in columns:
        if any(part in name for part in NEVER_NEGATIVE):
            found[name] = found[name]._replace(low=0)
    return found


def regression(start, by_corpus):
    """Fit a logistic regression on the rows of some corpora."""
    by_corpus = [rows for rows in map(list, by_corpus) if rows]
    if not by_corpus:
        return start
    rows = [row for rows in by_corpus for row in rows]
    columns = linear.to_columns([row.features for row in rows])
    weights = np.concatenate([*map(sample_weights, by_corpus)])
    loss = linear.binary_loss(np.array([row.is_right for row in rows]), weights)
    return linear.fit(columns, loss, priors(start, columns) | {linear.BIAS: Prior(0, 3)})


def candidate_model(by_corpus):
    """Fit the choice among namesakes. Each name counts once in a document."""
    groups = {
        (id(document), match.entities): (match, right)
        for found in by_corpus
        for document, matches in found
        for match, _, right in matches
        if any(right) and match.candidate_features
    }
    rows = [
        (match.candidate_features[entity], is_right, number)
        for number, (match, right) in enumerate(groups.values())
        for entity, is_right in zip(match.entities, right, strict=True)
    ]
    features, is_right, numbers = zip(*rows, strict=True)
    columns = linear.to_columns(features)
    weights = priors(START.candidate, columns, std=2)
    del weights[linear.BIAS]
    return linear.fit(columns, linear.softmax_loss(np.array(is_right), np.array(numbers)), weights)


@cache
def before_fitting(data, name):
    """Return a corpus's exact rows and first matches, which no fitted weight affects."""
    corpus, linker = training_corpus(data, name)
    return list(exact_rows(corpus)), evidence(corpus, linker, START)


def fit(data, names):
    """Fit all the models on some corpora."""
    gc.set_threshold(200_000)  # the matches are millions of objects, with no cycles
    corpora, linkers = zip(*(training_corpus(data, name) for name in names), strict=True)
    exact, found = zip(*(before_fitting(data, name) for name in names), strict=True)
    models = START._replace(exact=regression(START.exact, exact))
    for _ in range(2):
        alone = regression(START.alone, map(alone_rows, corpora, found))
        models = models._replace(alone=alone, candidate=candidate_model(found))
        found = list(map(partial(evidence, models=models), corpora, linkers))
    models = models._replace(outermost=regression(START.outermost, map(outermost_rows, found)))
    nesting = [matches for corpus, matches in zip(corpora, found, strict=True) if corpus.nests]
    rows = (nested_rows(matches, models) for matches in nesting)
    return models._replace(nested=regression(START.nested, rows))


def main():
    stored = fit(parser(__doc__).parse_args().data, TRAINING).record()
    for model in stored.values():
        model["bias"] = round(model["bias"], 2)
        model["weights"] = {k: round(v, 2) for k, v in model["weights"].items() if round(v, 2)}
    path = Path(confidence.__file__).with_suffix(".json")
    path.write_text(json.dumps(stored, indent=1) + "\n", "utf-8")
    print(f"Wrote {path}.")


if __name__ == "__main__":
    main()
