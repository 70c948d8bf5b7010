"""Training the sense scorer on labelled text, and scoring it."""

import random
from collections import Counter
from dataclasses import replace

import numpy as np

from knowgraft._support import ragged
from knowgraft._support.errors import KnowgraftError
from knowgraft._support.report import progress
from knowgraft.graph.vectors.sets import StoredVectors
from knowgraft.linking.mentions import Mention
from knowgraft.linking.senses.scorer import UNTRAINED_WEIGHTS, SenseScorer
from knowgraft.linking.senses.semcor import Labelled
from knowgraft.scoring.linear import Prior, fit, softmax_loss

_WEIGHT_EXAMPLES = 3000
_ENOUGH_DOCUMENTS = 5
_PRIOR_STD = 10.0


def train_scorer(scorer: SenseScorer, labelled: Labelled) -> SenseScorer:
    """Add every label to its entity's examples, and fit the weights on a sample of them.

    A sampled word is scored as if its document were new: that document is taken out of the
    examples, and out of the priors, which in WordNet were counted on SemCor itself.
    """
    by_document = [[m for passage in d for m in passage.mentions] for d in labelled.documents]
    mentions = [mention for in_document in by_document for mention in in_document]
    pairs = zip(mentions, labelled.gold, strict=True)
    answers = np.array([min(gold & set(mention.entities), default=-1) for mention, gold in pairs])
    ambiguous = [i for i, m in enumerate(mentions) if len(m.entities) > 1 and answers[i] >= 0]
    if not ambiguous:
        raise KnowgraftError(
            "No labelled word has more than one candidate, so there is nothing to learn. Label "
            "some ambiguous words."
        )
    sampled = set(random.Random(0).sample(ambiguous, min(len(ambiguous), _WEIGHT_EXAMPLES)))

    entities, rows = np.unique(answers, return_inverse=True)
    counts = Counter(answers.tolist())
    sums = np.zeros((len(entities), scorer.encoder.width), np.float32)
    chosen, contexts, held_out, right = [], [], [], []
    start = 0
    with progress("Reading the labelled text", len(by_document)) as advance:
        for document, in_document in zip(labelled.documents, by_document, strict=True):
            found, part = scorer.contexts(document), slice(start, start + len(in_document))
            words = np.array([context.word for context in found]).reshape(-1, sums.shape[1])
            np.add.at(sums, rows[part], words)
            for index in sampled.intersection(range(part.start, part.stop)):
                mention = mentions[index]
                is_out = answers[part] == np.array(mention.entities)[:, None]
                if len(by_document) < _ENOUGH_DOCUMENTS:  # then only the word itself is held out
                    is_out &= np.arange(part.start, part.stop) == index
                totals = 1 + np.array([counts[entity] for entity in mention.entities])
                share_left = 1 - is_out.sum(1) / totals
                chosen.append(mention._replace(priors=mention.priors * share_left))
                contexts.append(found[index - start])
                held_out.append(is_out @ words)
                right.append(mention.entities.index(answers[index]))
            start = part.stop
            advance(1)
    scorer = replace(scorer, examples=StoredVectors(entities[entities >= 0], sums[entities >= 0]))
    return replace(scorer, weights=_fit(scorer.features(chosen, contexts, held_out), right))


def _fit(features: list[np.ndarray], right: list[int]) -> list[float]:
    """Fit a softmax regression, which stays near the untrained weights where labels are few."""
    groups, positions = ragged.spread(np.array(list(map(len, features))))
    columns = dict(zip(UNTRAINED_WEIGHTS, np.concatenate(features).T, strict=True))
    priors = {name: Prior(mean, _PRIOR_STD) for name, mean in UNTRAINED_WEIGHTS.items()}
    model = fit(columns, softmax_loss(positions == np.array(right)[groups], groups), priors)
    return list(model.weights.values())


def score_senses(scorer: SenseScorer, labelled: Labelled) -> dict[str, float]:
    """Return the F1 of the scorer and of the first sense. A word with no candidate is wrong."""
    first = [m for document in labelled.documents for passage in document for m in passage.mentions]
    chosen = [mention for document in labelled.documents for mention in scorer.rank(document)]
    total = len(first) + labelled.unmatched

    def f1(mentions: list[Mention]) -> float:
        pairs = zip(mentions, labelled.gold, strict=True)
        return 100 * sum(mention.entities[0] in gold for mention, gold in pairs) / total

    return {"words": total, "f1": f1(chosen), "first_sense_f1": f1(first)}
