"""Fit the weights of linking's confidence, from dev files only.

The matches that are proposed depend on the weights, so fitting starts from none and is repeated.
"""

import json
from pathlib import Path

import linking_corpora
import numpy as np

import knowgraft
from knowgraft.linking import confidence
from knowgraft.linking.approximate import ApproximateLinker, keep_or_drop
from knowgraft.linking.confidence import ConfidenceModels, FeatureExtractor
from knowgraft.scoring import linear
from knowgraft.scoring.linear import LinearModel

from common import parser

ROUNDS = ("alone", "alone", "alone", "outermost", "nested")
# GSC+ has 22 dev abstracts to NCBI-disease's 100, and would otherwise have little say.
WEIGHTS = {"ncbi/dev": 1, "gscplus/dev": 4}


def exact_rows(corpus, _):
    linker, extractor = knowgraft.Linker(corpus.graph), FeatureExtractor(corpus.graph)
    for document in corpus.documents:
        mentions = linker(document.text)
        features = extractor.of_mentions(document.text, mentions)
        yield from zip(features, map(document.is_right, mentions), strict=True)


def alone_rows(corpus, linker):
    """A name inside a gold mention may well be a name, though nobody marked it: it is left out."""
    for document in corpus.documents:
        for match in linker.evidence(document.text)[0]:
            if corpus.nests or match.kind != "exact" or not document.is_inside_gold(match):
                yield match.features, document.is_right(match)


def outermost_rows(corpus, linker):
    for document in corpus.documents:
        for match, features in zip(*linker.evidence(document.text), strict=True):
            yield features, document.is_right(match)


def nested_rows(corpus, linker):
    for document in corpus.documents if corpus.nests else ():
        matches, settings = linker.evidence(document.text)
        chances = [linker.judges.outermost.probability(features) for features in settings]
        covering = keep_or_drop.outermost(matches, chances, linker.min_confidence)
        for match in matches:
            if outer := keep_or_drop.around(match, covering):
                yield keep_or_drop.nested_features(match, outer), document.is_right(match)


ROWS = {
    "exact": exact_rows,
    "alone": alone_rows,
    "outermost": outermost_rows,
    "nested": nested_rows,
}


def regression(rows):
    features, labels, weights = zip(*rows, strict=True)
    columns, weights = linear.to_columns(features), np.array(weights)
    loss = linear.binary_loss(np.array(labels), weights / weights.mean())
    return linear.fit(columns, loss, linear.priors_around(LinearModel(0, {}), columns, 1))


def fit(corpora):
    """Judges from pairs of a corpus and its weight."""
    judges = ConfidenceModels(*[LinearModel(0, {})] * len(ConfidenceModels._fields))
    linkers = {
        corpus.graph.name: ApproximateLinker(corpus.graph, judges=judges) for corpus, _ in corpora
    }
    for question in ("exact", *ROUNDS):
        rows = []
        for corpus, weight in corpora:
            linker = linkers[corpus.graph.name]
            linker.judges = judges
            rows += [(*row, weight) for row in ROWS[question](corpus, linker)]
        if rows:
            judges = judges._replace(**{question: regression(rows)})
    return judges


def training_corpora(data, names):
    corpora = [(linking_corpora.read(data, name), WEIGHTS[name]) for name in names]
    # Published abstracts have next to no misspellings, from which to learn how far to trust one.
    return corpora + [(linking_corpora.misspelt(corpus), weight) for corpus, weight in corpora]


def main():
    args = parser(__doc__).parse_args()
    judges = fit(training_corpora(args.data, list(WEIGHTS)))
    stored = {name: model._asdict() for name, model in judges._asdict().items()}
    path = Path(confidence.__file__).with_suffix(".json")
    path.write_text(json.dumps(stored, indent=1) + "\n", "utf-8")
    print(f"Wrote {path}.")


if __name__ == "__main__":
    main()
