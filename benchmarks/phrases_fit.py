"""Fit the weights by which `phrases` ranks, on the training files of all corpora."""

import itertools
import json
from collections import Counter
from functools import cache
from pathlib import Path

import linking_corpora
import numpy as np

import knowgraft
from knowgraft.graph.phrase_keys import PhraseKeys
from knowgraft.linking.link import LinkJob
from knowgraft.reviewing.phrases import ranking
from knowgraft.reviewing.phrases.links import link_sample
from knowgraft.reviewing.phrases.nearest import NodeFinder
from knowgraft.reviewing.phrases.ranking import PhraseRanker, Weights
from knowgraft.reviewing.phrases.sample import Sample, passages_of
from knowgraft.reviewing.phrases.words import Words
from knowgraft.scoring import linear
from knowgraft.scoring.linear import LinearModel

from common import parser

TRAINING = {name: f"{name}/train" for name in linking_corpora.CORPORA} | {"gscplus": "gscplus/dev"}
START = LinearModel(
    -3, {"linked": 3, "commoner_in_names": 0.5, "same_word_left": -2, "same_word_right": -2}
)
"""It only chooses the phrases to fit on, so that no fitted weight has a part in that."""
PHRASES_PER_CORPUS = 4000
CONCEPTS_PER_CORPUS = 200
"""Each corpus counts for this many phrases that name a concept."""


class GoldReviewer:
    """Decides a phrase as the annotators marked more than half of its occurrences.

    An occurrence with no mark counts for "no", and one inside a longer mark does not count.
    Where no answer has such a majority, the row stays blank.
    """

    def __init__(self, corpus):
        texts = [document.text for document in corpus.documents]
        self.words = Words("\n\n".join(texts), PhraseKeys(corpus.graph))
        self.marks, self.furthest = {}, np.zeros(len(self.words.text) + 1, int)
        origins = itertools.accumulate((len(text) + 2 for text in texts), initial=0)
        for origin, document in zip(origins, corpus.documents, strict=False):
            for (start, end), ids in document.gold.items():
                known = [id for id in sorted(ids) if id in corpus.graph] or [None]
                # A decision leaves out a phrase's last full stop, as in "U.S."
                end -= document.text[end - 1] == "."
                self.marks[origin + start, origin + end] = known[0]
                covered = self.furthest[origin + start : origin + end]
                np.maximum(covered, origin + end, out=covered)

    def votes(self, phrase):
        """Count a phrase's occurrences by their id, or by "no"."""
        return Counter(
            self.marks.get((start, end), "no")
            for start, end in self.words.find(phrase).tolist()
            if (start, end) in self.marks or self.furthest[start] < end
        )

    def decide(self, phrase):
        votes = self.votes(phrase) or Counter(["no"])
        answer, count = votes.most_common(1)[0]
        return answer if 2 * count > votes.total() else None


def link_job(graph, models=None):
    """Return what links as `link` does. `models` replace the linker's shipped weights."""
    job = LinkJob(graph, {"nested": False, "assertions": False})
    if models:
        job.annotators[0].linker.models = models
    return job


def ranker_of(corpus, job):
    texts = (knowgraft.Example(n, (d.text,)) for n, d in enumerate(corpus.documents))
    sample, decisions = Sample(passages_of(texts, corpus.graph)), job.decisions[0]
    finder = NodeFinder(job, {"decisions": decisions})
    return PhraseRanker(sample, link_sample(sample, job, 1), finder, decisions)


@cache
def training_rows(data, name):
    """Return some phrases' features, marked shares and weights, and the quick features' names."""
    corpus = linking_corpora.read(data, TRAINING[name])
    ranker, reviewer = ranker_of(corpus, link_job(corpus.graph)), GoldReviewer(corpus)
    listed = ranker.shortlist(PHRASES_PER_CORPUS, START)
    votes = list(map(reviewer.votes, listed.spellings))
    shares = np.array([(v.total() - v["no"]) / max(v.total(), 1) for v in votes])
    weights = np.array([v.total() or 1 for v in votes]) ** 0.75
    weights *= CONCEPTS_PER_CORPUS / (weights @ shares)
    return listed.columns, shares, weights, list(ranker.columns)


def fit(data, corpora):
    by_corpus = [training_rows(data, name) for name in corpora]
    parts, shares, weights, (quick_names, *_) = zip(*by_corpus, strict=True)
    shares, weights = np.concatenate(shares), np.concatenate(weights)
    # Each phrase is a right row and a wrong one, weighed by its shares.
    columns = linear.concatenate(parts * 2)
    is_right = np.arange(2 * len(shares)) < len(shares)
    loss = linear.binary_loss(is_right, np.concatenate([weights * shares, weights * (1 - shares)]))

    def model(names):
        priors = dict.fromkeys(names, linear.Prior(0, 1)) | {linear.BIAS: linear.Prior(0, 5)}
        return linear.fit(columns, loss, priors)

    return Weights(quick=model(quick_names), full=model(columns))


def main():
    fitted = fit(parser(__doc__).parse_args().data, TRAINING)
    stored = {
        name: {feature: round(weight, 2) for feature, weight in model.to_dict().items()}
        for name, model in fitted._asdict().items()
    }
    path = Path(ranking.__file__).with_name("weights.json")
    path.write_text(json.dumps(stored, indent=1) + "\n", "utf-8")
    print(f"Wrote {path}.")


if __name__ == "__main__":
    main()
