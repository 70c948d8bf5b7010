"""Fitting the ridge models. Ridge regression is as good here as an SVM, and far quicker."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy import linalg, sparse
from scipy.sparse.linalg import lsqr

from knowgraft.classification.ridge import RidgeModel
from knowgraft.text.ngrams import NgramVocabulary, word_bags

MAX_KERNEL_EXAMPLES = 5000
"""Up to this many examples, their kernel is solved exactly."""
_PENALTY = 0.5
_MAX_WEIGHTS, _MIN_NGRAMS = 2**24, 20_000


class RidgeFit:
    """Ridge regression from features to each label's 0 or 1, on any subset of some examples.

    With an `earlier` model it fits that model's residuals. The mean of the earlier examples is
    added as one more row, so that the new examples do not shift their scores as a whole.
    """

    def __init__(
        self, features: Any, targets: np.ndarray, earlier: RidgeModel | None, earlier_count: int
    ) -> None:
        self.count, self.earlier_count = len(targets), earlier_count if earlier else 0
        self.start = np.zeros((features.shape[1], targets.shape[1]), np.float32)
        self.earlier_mean = np.zeros(features.shape[1], np.float32)
        if earlier:
            self.start[:, : earlier.weights.shape[1]] = earlier.weights
            self.earlier_mean = earlier.mean
        self.earlier_scores = features @ self.start
        mean_row = self.earlier_count**0.5 * self.earlier_mean[None]
        is_sparse = sparse.issparse(features)
        stack = (lambda parts: sparse.vstack(parts, "csr")) if is_sparse else np.vstack
        self.features = stack([features, sparse.csr_array(mean_row) if is_sparse else mean_row])
        self.residuals = np.vstack([targets - self.earlier_scores, np.zeros_like(targets[:1])])
        self.kernel = None
        if is_sparse and self.count <= MAX_KERNEL_EXAMPLES + MAX_KERNEL_EXAMPLES // 4:
            self.kernel = (self.features @ self.features.T).toarray()

    def scores(self, rows: np.ndarray, held_out: np.ndarray) -> np.ndarray:
        """Fit to `rows`, and return the scores of the rows `held_out`."""
        if self.kernel is None:
            change = self.features[held_out] @ self._weight_update(rows)
        else:
            rows = np.append(rows, self.count)
            change = self.kernel[np.ix_(held_out, rows)] @ self._duals(rows)
        return self.earlier_scores[held_out] + change

    def model(self, rows: np.ndarray, vocabulary: NgramVocabulary | None = None) -> RidgeModel:
        total = self.features[rows].sum(0) + self.earlier_count * self.earlier_mean
        mean = (total / (len(rows) + self.earlier_count)).astype(np.float32)
        weights = (self.start + self._weight_update(rows)).astype(np.float32)
        return RidgeModel(weights, mean, *(vocabulary or ()))

    def _weight_update(self, rows: np.ndarray) -> np.ndarray:
        rows = np.append(rows, self.count)
        features, residuals = self.features[rows], self.residuals[rows]
        if self.kernel is not None:
            return features.T @ self._duals(rows)
        if not sparse.issparse(features):
            return _solve(features.T @ features, features.T @ residuals)
        return np.transpose(
            [lsqr(features, column, _PENALTY**0.5, 1e-3)[0] for column in residuals.T]
        )

    def _duals(self, rows: np.ndarray) -> np.ndarray:
        assert self.kernel is not None
        return _solve(self.kernel[np.ix_(rows, rows)], self.residuals[rows])


def _solve(products: np.ndarray, targets: np.ndarray) -> np.ndarray:
    products[np.diag_indices_from(products)] += _PENALTY
    return linalg.cho_solve(linalg.cho_factor(products), targets)


def tfidf(
    texts: Sequence[str], train_count: int, label_count: int, earlier: RidgeModel | None
) -> tuple[sparse.csr_array, NgramVocabulary, RidgeModel | None]:
    """Return the texts' features, their vocabulary, and `earlier` mapped onto that vocabulary.

    The vocabulary comes from the first `train_count` texts.
    """
    bags, max_ngrams = word_bags(texts), max(_MIN_NGRAMS, _MAX_WEIGHTS // label_count)
    vocabulary = NgramVocabulary.of(bags.first(train_count), 1.0, max_ngrams)
    if earlier:
        old = earlier.vocabulary
        hashes = np.union1d(old.hashes, vocabulary.hashes)
        old_rows = np.append(old.places(hashes), -1)
        new_idf = vocabulary.idf[np.append(vocabulary.places(hashes), -1)]
        vocabulary = NgramVocabulary(hashes, np.where(old_rows >= 0, old.idf[old_rows], new_idf))
        # An n-gram that is new takes the last row, of zeros.
        weights, mean = np.pad(earlier.weights, [(0, 1), (0, 0)]), np.pad(earlier.mean, (0, 1))
        earlier = RidgeModel(weights[old_rows[:-1]], mean[old_rows[:-1]])
    return vocabulary.weigh(bags), vocabulary, earlier
