"""Exact and approximate linking against annotated corpora, with no labels given to either.

Each corpus is scored with the shipped weights, and with weights that were fitted without it and
without its ontology. Where a corpus marks no nested mentions, only the outermost ones are scored.
"""

import time
from functools import cache, partial

import linking_corpora
import linking_fit
import numpy as np
from sklearn.metrics import roc_auc_score

import knowgraft
from knowgraft.linking.confidence import FeatureExtractor

from common import parser, remembered

PARTS = [*linking_corpora.CORPORA, "ncbi-misspelt"]


def calibration_error(confidence, right):
    """The mean gap between confidence and accuracy, over ten bins of equal width."""
    bins = np.minimum(confidence * 10, 9).astype(int)
    return float(np.abs(np.bincount(bins, confidence - right)).sum() / len(right))


def scores(corpus, found):
    """`found` has, for each document, pairs of a mention and its confidence."""
    rows = [
        (document.has_span(mention), document.is_right(mention), confidence)
        for document, pairs in zip(corpus.documents, found, strict=True)
        for mention, confidence in pairs
    ]
    has_span, right, confidence = np.array(rows, float).T
    gold = sum(len(document.gold) for document in corpus.documents)
    return {
        "span_f1": 200 * has_span.sum() / (len(rows) + gold),
        "id_precision": 100 * right.mean(),
        "id_recall": 100 * right.sum() / gold,
        "id_f1": 200 * right.sum() / (len(rows) + gold),
        "auroc": roc_auc_score(right, confidence),
        "calibration_error": calibration_error(confidence, right),
    }


def exact(corpus):
    texts, extractor = [d.text for d in corpus.documents], FeatureExtractor(corpus.graph)
    mentions = knowgraft.Linker(corpus.graph).link_many(texts).by_text()
    confidences = map(extractor.confidences, texts, mentions)
    return scores(corpus, list(map(zip, mentions, confidences)))


def approximate(corpus, **options):
    linker = knowgraft.ApproximateLinker(corpus.graph, **options)
    texts, started = [document.text for document in corpus.documents], time.process_time()
    chosen = linker.propose_many(texts, only_chosen=True)
    speed = sum(len(text.split()) for text in texts) / (time.process_time() - started)
    found = [[(p, p.confidence) for p in ps if corpus.nests or not p.nested] for ps in chosen]
    return scores(corpus, found) | {"words_a_second": speed}


@cache
def fitted_without(data, source):
    others = [name for name, (_, graph, _) in linking_corpora.CORPORA.items() if graph != source]
    return linking_fit.fit(data, others)


def measure(data, part, split):
    name = part.removesuffix("-misspelt")
    corpus = linking_corpora.read(data, f"{name}/{split}")
    if part != name:
        corpus = linking_corpora.misspelt(corpus)
    systems = {
        "exact": exact(corpus),
        "shipped": approximate(corpus),
        "left_out": approximate(
            corpus, models=fitted_without(data, linking_corpora.CORPORA[name][1])
        ),
        "no_encoder": approximate(corpus, encoder=None),
    }
    return {f"{system}_{k}": v for system, found in systems.items() for k, v in found.items()}


def main():
    arguments = parser(__doc__, parts=PARTS)
    arguments.add_argument("--split", choices=["dev", "test"], default="test")
    args = arguments.parse_args()
    for part in args.only:
        name = f"linking/{part}-{args.split}"
        remembered(args.out, name, partial(measure, args.data, part, args.split))


if __name__ == "__main__":
    main()
