"""Exact and approximate linking against annotated corpora, with no labels given to either.

Where a corpus marks no nested mentions, only the outermost ones are scored.
"""

import time

import linking_corpora
import linking_fit
import numpy as np
from sklearn.metrics import roc_auc_score

import knowgraft
from knowgraft.linking.approximate.linker import LIKELY
from knowgraft.linking.confidence import FeatureExtractor

from common import arguments, remembered

# The corpus, and how it is changed or what the weights are fitted on instead.
PARTS = {
    "ncbi-train": ("ncbi/train", None),
    "ncbi": ("ncbi/test", None),
    "ncbi-misspelt": ("ncbi/test", "misspelt"),
    "ncbi-fitted-on-gscplus": ("ncbi/test", "gscplus/dev"),
    "gscplus": ("gscplus/test", None),
    "gscplus-fitted-on-ncbi": ("gscplus/test", "ncbi/dev"),
}


def calibration_error(confidence, right):
    """The mean gap between confidence and accuracy, over ten bins of equal width."""
    bins = np.minimum(confidence * 10, 9).astype(int)
    return float(np.abs(np.bincount(bins, confidence - right)).sum() / len(right))


def scores(corpus, found):
    """`found` has, for each document, pairs of a mention and its confidence."""
    rows = [
        (document.has_span(mention), document.is_right(mention), confidence)
        for document, own in zip(corpus.documents, found, strict=True)
        for mention, confidence in own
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
    linker, examiner, found = knowgraft.Linker(corpus.graph), FeatureExtractor(corpus.graph), []
    for document in corpus.documents:
        mentions = linker(document.text)
        found.append(zip(mentions, examiner.confidences(document.text, mentions), strict=True))
    return scores(corpus, found)


def approximate(corpus, judges):
    linker, speeds = knowgraft.ApproximateLinker(corpus.graph, judges=judges), []
    words = sum(len(document.text.split()) for document in corpus.documents)
    for _ in range(2):
        started = time.process_time()
        proposals = [linker.proposals(document.text) for document in corpus.documents]
        speeds.append(words / (time.process_time() - started))

    def scored(is_wanted, confidence):
        return scores(
            corpus, [[(p, confidence(p)) for p in ps if is_wanted(p)] for ps in proposals]
        )

    def is_scored(proposal):
        return proposal.chosen and (corpus.nests or not proposal.nested)

    chosen = scored(is_scored, lambda p: p.confidence)
    # As `--min-confidence 0.35`, which holds names spelled out in full to the same bar as others.
    sure = scored(lambda p: is_scored(p) and p.confidence >= LIKELY, lambda p: p.confidence)
    chosen |= {f"sure_{key}": sure[key] for key in ("span_f1", "id_f1")}
    every = scored(lambda _: True, lambda p: p.confidence if corpus.nests else p.outermost)
    of_proposals = {f"proposals_{k}": every[k] for k in ("id_recall", "auroc", "calibration_error")}
    return chosen | of_proposals | {"words_a_second": speeds[0], "words_a_second_again": speeds[1]}


def measure(data, name, change):
    corpus, judges = linking_corpora.read(data, name), None
    if change == "misspelt":
        corpus = linking_corpora.misspelt(corpus)
    elif change:
        judges = linking_fit.fit(linking_fit.training_corpora(data, [change]))
    plain = {} if judges else {f"exact_{key}": value for key, value in exact(corpus).items()}
    return plain | approximate(corpus, judges)


def main():
    args = arguments(__doc__, parts=PARTS)
    for part in args.only:
        remembered(args.out, f"linking/{part}", lambda part=part: measure(args.data, *PARTS[part]))


if __name__ == "__main__":
    main()
