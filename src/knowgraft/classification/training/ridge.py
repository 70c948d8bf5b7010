"""Fitting the linear models. Ridge regression is as good here as an SVM, and far quicker."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy import linalg, sparse
from scipy.sparse.linalg import lsqr

from knowgraft.classification.linear import LinearModel
from knowgraft.text.ngrams import NgramVocabulary, word_bags

FEW = 5000
"""Up to this many examples, their kernel is solved exactly."""
_PENALTY = 0.5
_MOST_WEIGHTS, _FEWEST_NGRAMS = 2**24, 20_000


class RidgeFit:
    """From features to each taught label's 0 or 1, on any part of some examples.

    With an `earlier` model it learns what that one gets wrong. The mean of that model's examples
    stands in for them, so that new examples do not move their scores as a whole.
    """

    def __init__(
        self, features: Any, targets: np.ndarray, earlier: LinearModel | None, earlier_count: int
    ) -> None:
        self.count, self.earlier_count = len(targets), earlier_count if earlier else 0
        self.start = np.zeros((features.shape[1], targets.shape[1]), np.float32)
        self.earlier_mean = np.zeros(features.shape[1], np.float32)
        if earlier:
            self.start[:, : earlier.weights.shape[1]] = earlier.weights
            self.earlier_mean = earlier.mean
        self.before = features @ self.start
        rehearsed = self.earlier_count**0.5 * self.earlier_mean[None]
        is_sparse = sparse.issparse(features)
        stack = (lambda parts: sparse.vstack(parts, "csr")) if is_sparse else np.vstack
        self.features = stack([features, sparse.csr_array(rehearsed) if is_sparse else rehearsed])
        self.misses = np.vstack([targets - self.before, np.zeros_like(targets[:1])])
        self.kernel = None
        if is_sparse and self.count <= FEW + FEW // 4:
            self.kernel = (self.features @ self.features.T).toarray()

    def scores(self, rows: np.ndarray, held: np.ndarray) -> np.ndarray:
        """For the rows `held`, of a model that learns from `rows`."""
        if self.kernel is None:
            return self.before[held] + self.features[held] @ self._change(rows)
        rows = np.append(rows, self.count)
        return self.before[held] + self.kernel[np.ix_(held, rows)] @ self._duals(rows)

    def model(self, rows: np.ndarray, vocabulary: NgramVocabulary | None = None) -> LinearModel:
        total = self.features[rows].sum(0) + self.earlier_count * self.earlier_mean
        mean = (total / (len(rows) + self.earlier_count)).astype(np.float32)
        weights = (self.start + self._change(rows)).astype(np.float32)
        return LinearModel(weights, mean, *(vocabulary or ()))

    def _change(self, rows: np.ndarray) -> np.ndarray:
        rows = np.append(rows, self.count)
        features, misses = self.features[rows], self.misses[rows]
        if self.kernel is not None:
            return features.T @ self._duals(rows)
        if not sparse.issparse(features):
            return _solve(features.T @ features, features.T @ misses)
        return np.transpose([lsqr(features, own, _PENALTY**0.5, 1e-3)[0] for own in misses.T])

    def _duals(self, rows: np.ndarray) -> np.ndarray:
        assert self.kernel is not None
        return _solve(self.kernel[np.ix_(rows, rows)], self.misses[rows])


def _solve(products: np.ndarray, targets: np.ndarray) -> np.ndarray:
    products[np.diag_indices_from(products)] += _PENALTY
    return linalg.cho_solve(linalg.cho_factor(products), targets)


def tfidf(
    texts: Sequence[str], learnt: int, labels: int, earlier: LinearModel | None
) -> tuple[sparse.csr_array, NgramVocabulary, LinearModel | None]:
    """The texts' features, the vocabulary of the first `learnt`, and `earlier` over that one."""
    bags, most = word_bags(texts), max(_FEWEST_NGRAMS, _MOST_WEIGHTS // labels)
    vocabulary = NgramVocabulary.of(bags.first(learnt), 1.0, most)
    if earlier:
        old = earlier.vocabulary
        hashes = np.union1d(old.hashes, vocabulary.hashes)
        was = np.append(old.places(hashes), -1)
        new_idf = vocabulary.idf[np.append(vocabulary.places(hashes), -1)]
        vocabulary = NgramVocabulary(hashes, np.where(was >= 0, old.idf[was], new_idf))
        # An n-gram that is new takes the last row, of zeros.
        weights, mean = np.pad(earlier.weights, [(0, 1), (0, 0)]), np.pad(earlier.mean, (0, 1))
        earlier = LinearModel(weights[was[:-1]], mean[was[:-1]])
    return vocabulary.weigh(bags), vocabulary, earlier
