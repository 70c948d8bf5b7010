"""Fit the weights of linking's confidence, from dev files only.

The matches that are proposed depend on the weights, so fitting starts from none and is repeated.
"""

import json
from pathlib import Path

import linking_corpora
from sklearn.feature_extraction import DictVectorizer
from sklearn.linear_model import LogisticRegression

import knowgraft
from knowgraft.linking import confidence
from knowgraft.linking.approximate import ApproximateLinker, selection
from knowgraft.linking.confidence import ConfidenceModels, FeatureExtractor, Logistic

from common import parser

ROUNDS = ("alone", "alone", "alone", "outermost", "nested")
# GSC+ has 22 dev abstracts to NCBI-disease's 100, and would otherwise have little say.
WEIGHTS = {"ncbi/dev": 1, "gscplus/dev": 4}


def exact_rows(corpus, _):
    linker, examiner = knowgraft.Linker(corpus.graph), FeatureExtractor(corpus.graph)
    for document in corpus.documents:
        mentions = linker(document.text)
        clues = examiner.of_mentions(document.text, mentions)
        yield from zip(clues, map(document.is_right, mentions), strict=True)


def alone_rows(corpus, linker):
    """A name inside a gold mention may well be a name, though nobody marked it: it is left out."""
    for document in corpus.documents:
        for match in linker.evidence(document.text)[0]:
            if corpus.nests or match.kind != "exact" or not document.is_inside_gold(match):
                yield match.clues, document.is_right(match)


def outermost_rows(corpus, linker):
    for document in corpus.documents:
        for match, clues in zip(*linker.evidence(document.text), strict=True):
            yield clues, document.is_right(match)


def nested_rows(corpus, linker):
    for document in corpus.documents if corpus.nests else ():
        matches, settings = linker.evidence(document.text)
        chances = [linker.judges.outermost.probability(clues) for clues in settings]
        covering = selection.outermost(matches, chances, linker.min_confidence)
        for match in matches:
            if outer := selection.around(match, covering):
                yield selection.nesting(match, outer), document.is_right(match)


ROWS = {
    "exact": exact_rows,
    "alone": alone_rows,
    "outermost": outermost_rows,
    "nested": nested_rows,
}


def regression(rows):
    clues, labels, weights = zip(*rows, strict=True)
    columns = DictVectorizer()
    table = columns.fit_transform([{k: float(v) for k, v in own.items()} for own in clues])
    mean = sum(weights) / len(weights)
    model = LogisticRegression(max_iter=1000).fit(table, labels, [w / mean for w in weights])
    named = zip(columns.feature_names_, model.coef_[0].round(2).tolist(), strict=True)
    return Logistic(round(float(model.intercept_[0]), 2), dict(named))


def fit(corpora):
    """Judges from pairs of a corpus and its weight."""
    judges = ConfidenceModels(*[Logistic(0, {})] * len(ConfidenceModels._fields))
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
    stored = {name: judge._asdict() for name, judge in judges._asdict().items()}
    path = Path(confidence.__file__).with_suffix(".json")
    path.write_text(json.dumps(stored, indent=1) + "\n", "utf-8")
    print(f"Wrote {path}.")


if __name__ == "__main__":
    main()
