"""The lexicon's two logistic regressions, which score candidate spans, and their fitting."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from knowgraft._support.batching import slices
from knowgraft._support.report import progress
from knowgraft.data.examples import Example
from knowgraft.scoring import linear
from knowgraft.scoring.linear import Columns, LinearModel
from knowgraft.tagging.controls import Control
from knowgraft.tagging.lexicon import label_counts
from knowgraft.tagging.lexicon.candidates import CandidateFinder
from knowgraft.tagging.lexicon.label_counts import Keys, LabelCounts
from knowgraft.tagging.lexicon.overlaps import context_features
from knowgraft.tagging.lexicon.span_features import Candidates
from knowgraft.tagging.lexicon.tokens import LONGEST_NAME, TokenizedText
from knowgraft.text.tokens import Offsets

MIN_LOG_ODDS = -5.0
"""A span with lower log odds is dropped before it is scored in context."""
_SAMPLE_ONE_IN = 4
"""The fit uses one in this many of the phrases that are neither proposed nor labelled."""
_SPAN_PRIOR = LinearModel(0, {"linker": 1, "known_if_new": 6})
"""The linker is right, and a name that was labelled once is a mention again."""
_CONTEXT_PRIOR, _CONTEXT_STD = LinearModel(0, {"own": 1}), 3**-0.5
_UNSEEN_WEIGHT = 30
_DOCUMENTS_AT_ONCE = 64


@dataclass(frozen=True)
class Lexicon:
    counts: LabelCounts
    names: frozenset[str]
    """The names of the labelled mentions, as `TokenizedText.name` spells them."""
    span_model: LinearModel
    """Scores a span by itself."""
    context_model: LinearModel
    """Scores it again, in the context of its repeats and overlaps."""

    def find_names(self, doc: TokenizedText) -> Iterator[Offsets]:
        return doc.find_names(self.names, self._first_words)

    def log_odds(self, candidates: Candidates, keys: Keys) -> np.ndarray:
        return self.span_model.logits(_features(candidates, keys, self.counts))

    @cached_property
    def _first_words(self) -> frozenset[str]:
        return _first_words(self.names)


class _Document(NamedTuple):
    candidates: Candidates
    keys: Keys
    counts: LabelCounts
    is_right: np.ndarray
    names: set[str]


class LabelledDocuments:
    """Labelled documents with their candidates and counts, so that any subset can be fitted."""

    def __init__(
        self,
        finder: CandidateFinder,
        examples: Sequence[Example],
        labels: Sequence[str],
        control: Control | None = None,
    ) -> None:
        texts = [finder.doc(example.texts[0]) for example in examples]
        names = [_names(*pair) for pair in zip(texts, examples, strict=True)]
        all_names = frozenset().union(*names)
        first_words, self._documents = _first_words(all_names), list[_Document]()
        with progress("Linking the labelled texts", len(examples)) as advance:
            for part in slices(len(examples), _DOCUMENTS_AT_ONCE):
                more = [doc.find_names(all_names, first_words) for doc in texts[part]]
                by_text = finder.find(examples[part], more, wide=True)
                for candidates, example, labelled in zip(
                    by_text, examples[part], names[part], strict=True
                ):
                    candidates = control(candidates) if control else candidates
                    keys = Keys(candidates, finder.graph)
                    counts = label_counts.count_labels(candidates, keys, example.label, labels)
                    is_right = label_counts.are_mentions(candidates, example.label)
                    self._documents.append(_Document(candidates, keys, counts, is_right, labelled))
                advance(len(by_text))

    def fit(self, numbers: Sequence[int]) -> Lexicon:
        """Fit to these documents. Each one's features use only the counts of the others."""
        documents = [self._documents[number] for number in numbers]
        counts = label_counts.merge([document.counts for document in documents])
        span_model = _fit_span_model(documents, counts)
        contexts, targets = [], []
        for document in documents:
            features, is_candidate = _held_out_features(document, counts)
            log_odds = span_model.logits(features)
            rows = np.flatnonzero(is_candidate & (log_odds > MIN_LOG_ODDS))
            contexts.append(
                context_features(document.candidates, document.keys.names, rows, log_odds[rows])
            )
            targets.append(document.is_right[rows])
        context_model = fit_logistic(contexts, targets, _CONTEXT_PRIOR, _CONTEXT_STD)
        names = frozenset().union(*(document.names for document in documents))
        return Lexicon(label_counts.prune(counts), names, span_model, context_model)


def fit_logistic(
    features: Sequence[Columns],
    targets: Sequence[np.ndarray],
    prior: LinearModel,
    std: float,
    sample_weight: np.ndarray | float = 1.0,
) -> LinearModel:
    """Fit a logistic regression to the spans of several texts, with a prior around `prior`."""
    columns = linear.concatenate(features)
    loss = linear.binary_loss(np.concatenate(targets), sample_weight)
    return linear.fit(columns, loss, linear.priors_around(prior, columns, std))


def _features(
    candidates: Candidates, keys: Keys, counts: LabelCounts, held_out: LabelCounts | None = None
) -> Columns:
    from_counts = label_counts.count_features(candidates, keys, counts, held_out)
    return {
        "linker": candidates.prior,
        **candidates.graph_features,
        **candidates.text_features,
        **from_counts,
    }


def _held_out_features(document: _Document, counts: LabelCounts) -> tuple[Columns, np.ndarray]:
    """Return the features, and which spans are candidates, as if the document had no labels."""
    features = _features(document.candidates, document.keys, counts, document.counts)
    return features, document.candidates.is_default | features["known"]


def _fit_span_model(documents: Sequence[_Document], counts: LabelCounts) -> LinearModel:
    """Fit the model that scores each span by itself.

    Where every labelled name recurs, the data has no example of a new name. So the linker's spans
    are added a second time, with a low weight, as if their words had never been counted.
    """
    proposals = sum(document.candidates.graph_features["proposed"].sum() for document in documents)
    unseen_weight = min(0.5, _UNSEEN_WEIGHT / max(proposals, 1))
    parts, targets, weights = [], [], []
    for document in documents:
        features, is_candidate = _held_out_features(document, counts)
        proposed = features["proposed"] > 0
        is_always_used = document.is_right | features["known"] | proposed
        sampled = is_candidate & (
            is_always_used | (np.arange(len(is_always_used)) % _SAMPLE_ONE_IN == 0)
        )
        for columns, rows, weight in (
            (features, sampled, np.where(is_always_used, 1, _SAMPLE_ONE_IN)),
            (label_counts.as_if_unseen(features), proposed, np.full(len(proposed), unseen_weight)),
        ):
            parts.append({name: column[rows] for name, column in columns.items()})
            targets.append(document.is_right[rows])
            weights.append(weight[rows])
    return fit_logistic(parts, targets, _SPAN_PRIOR, 1, np.concatenate(weights))


def _names(doc: TokenizedText, example: Example) -> set[str]:
    spans = np.array([span[:2] for span in example.label], np.int64).reshape(-1, 2)
    words = zip(*doc.words(spans), strict=True)
    return {doc.name(first, last) for first, last in words if last - first < LONGEST_NAME}


def _first_words(names: frozenset[str]) -> frozenset[str]:
    return frozenset(name.partition(" ")[0] for name in names)
