"""Fitting the ridge models. Ridge regression is as good here as an SVM, and far quicker."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy import linalg, sparse

from knowgraft._support.batching import slices
from knowgraft.classification.linear_models import RidgeModel, dense
from knowgraft.text.ngrams import NgramVocabulary, word_bags

MAX_KERNEL_EXAMPLES = 5000
"""Up to this many examples, their kernel is solved exactly."""
_PENALTY = 0.4
_BASE_IDF = 5.0
"""So high a base lets common words count. They tell questions apart, as "who" and "how" do."""
_NGRAM_STIFFNESS, _VECTOR_STIFFNESS = 4, 0.1
_MAX_NGRAMS, _MAX_WEIGHTS = 2**20, 2**23
_BLOCK_SIZE, _PASSES, _LABELS_AT_ONCE = 1024, 3, 128


class RidgeFit:
    """Ridge regression from features to each label's 0 or 1, on any subset of some examples.

    With an `earlier` model it fits that model's residuals. The mean of the earlier examples is
    added as one more row, so that the new examples do not shift their scores as a whole. A weight
    is the harder to move, the more those examples used it.
    """

    def __init__(
        self, features: Any, targets: np.ndarray, earlier: RidgeModel | None, earlier_count: int
    ) -> None:
        self.count, self.earlier_count = len(targets), earlier_count if earlier else 0
        self.features, self.is_sparse = features, sparse.issparse(features)
        self.start = sparse.csr_array((features.shape[1], targets.shape[1]), dtype=np.float32)
        self.earlier_mean = np.zeros(features.shape[1], np.float32)
        if earlier:
            self.start, self.earlier_mean = sparse.csr_array(earlier.weights).copy(), earlier.mean
            self.start.resize((features.shape[1], targets.shape[1]))
        self.residuals = np.zeros((self.count + 1, targets.shape[1]), np.float32)
        self.residuals[:-1] = targets - dense(features @ self.start)

        mean_row = self.earlier_count**0.5 * self.earlier_mean[None]
        if self.is_sparse:
            rows = sparse.vstack([features, sparse.csr_array(mean_row)], "csr")
            uses = _NGRAM_STIFFNESS * self.earlier_mean
        else:
            rows = np.vstack([features, mean_row])
            uses = np.full_like(self.earlier_mean, _VECTOR_STIFFNESS)
        self.scales = sparse.diags_array((1 + self.earlier_count * uses / _PENALTY) ** -0.5)
        self.scaled, self.kernel = rows @ self.scales, None
        if self.is_sparse and self.count <= MAX_KERNEL_EXAMPLES:
            self.kernel = (self.scaled @ self.scaled.T).toarray()

    def scores(self, rows: np.ndarray, held_out: np.ndarray) -> np.ndarray:
        """Fit to `rows`, and return the scores of the rows `held_out`."""
        if self.kernel is None:
            return self.model(rows).scores(self.features[held_out])
        rows = np.append(rows, self.count)
        change = self.kernel[np.ix_(held_out, rows)] @ self._duals(rows)
        return dense(self.features[held_out] @ self.start) + change

    def model(self, rows: np.ndarray, vocabulary: NgramVocabulary | None = None) -> RidgeModel:
        total = self.features[rows].sum(0) + self.earlier_count * self.earlier_mean
        mean = (total / (len(rows) + self.earlier_count)).astype(np.float32)
        rows = np.append(rows, self.count)
        features = self.scaled[rows]
        if self.is_sparse:
            change = _largest_weights(features, self._duals(rows))
        else:
            factor = _factor(features.T @ features, _PENALTY)
            change = linalg.cho_solve(factor, features.T @ self.residuals[rows])
        return RidgeModel(self.start + self.scales @ change, mean, *(vocabulary or ()))

    def _duals(self, rows: np.ndarray) -> np.ndarray:
        if self.kernel is None:
            return _duals_by_blocks(self.scaled[rows], self.residuals[rows])
        factor = _factor(self.kernel[np.ix_(rows, rows)], _PENALTY)
        return linalg.cho_solve(factor, self.residuals[rows])


def _factor(products: np.ndarray, penalty: np.ndarray | float) -> tuple[np.ndarray, bool]:
    products[np.diag_indices_from(products)] += penalty
    return linalg.cho_factor(products)


def _duals_by_blocks(features: sparse.csr_array, targets: np.ndarray) -> np.ndarray:
    """Approach the dual solution by block coordinate descent, in time linear in the examples."""
    # An n-gram of just one example acts as a further penalty on that example's duals.
    is_shared = np.bincount(features.indices, minlength=features.shape[1]) > 1
    penalties = _PENALTY + features[:, ~is_shared].power(2).sum(1)[:, None]
    shared, order = features[:, is_shared], np.random.default_rng(0).permutation(len(targets))
    blocks = []
    for rows in (order[part] for part in slices(len(order), _BLOCK_SIZE)):
        block = shared[rows]
        factor = _factor((block @ block.T).toarray(), penalties[rows, 0])
        columns = np.unique(block.indices)
        blocks.append((rows, columns, block, block[:, columns].T.tocsr(), factor))
    duals = np.zeros_like(targets)
    for labels in slices(targets.shape[1], _LABELS_AT_ONCE):
        weights = np.zeros((shared.shape[1], duals[:, labels].shape[1]), np.float32)
        for rows, columns, block, transposed, factor in blocks * _PASSES:
            errors = targets[rows, labels] - block @ weights - penalties[rows] * duals[rows, labels]
            step = linalg.cho_solve(factor, errors, check_finite=False)
            duals[rows, labels] += step
            weights[columns] += transposed @ step
    return duals


def _largest_weights(features: sparse.csr_array, duals: np.ndarray) -> sparse.csr_array:
    """Return the (n-grams, labels) weights. If they are too many, the smallest are left out."""
    transposed, parts = features.T.tocsr(), []
    dropped = 1 - _MAX_WEIGHTS / max(features.shape[1] * duals.shape[1], _MAX_WEIGHTS)
    for labels in slices(duals.shape[1], _LABELS_AT_ONCE):
        weights = transposed @ duals[:, labels]
        sizes = np.abs(weights)
        least = np.quantile(sizes[:: len(sizes) // 4096 + 1], dropped) if dropped else 0
        rows, columns = np.divmod(np.flatnonzero(sizes > least).astype(np.int32), sizes.shape[1])
        parts.append(sparse.csr_array((weights[rows, columns], (rows, columns)), weights.shape))
    return sparse.hstack(parts, "csr")


def tfidf(
    texts: Sequence[str], train_count: int, earlier: RidgeModel | None
) -> tuple[sparse.csr_array, NgramVocabulary, RidgeModel | None]:
    """Return the texts' features, their vocabulary, and `earlier` mapped onto that vocabulary.

    The vocabulary comes from the first `train_count` texts.
    """
    bags, base = word_bags(texts), earlier.vocabulary.idf.min() if earlier else _BASE_IDF
    vocabulary = NgramVocabulary.of(bags.first(train_count), base, _MAX_NGRAMS)
    if earlier:
        old = earlier.vocabulary
        hashes = np.union1d(old.hashes, vocabulary.hashes)
        old_rows = np.append(old.places(hashes), -1)
        new_idf = vocabulary.idf[np.append(vocabulary.places(hashes), -1)]
        vocabulary = NgramVocabulary(hashes, np.where(old_rows >= 0, old.idf[old_rows], new_idf))
        moves = sparse.eye_array(len(hashes), dtype=np.float32, format="csr")[:, old_rows[:-1] >= 0]
        earlier = RidgeModel(moves @ sparse.csr_array(earlier.weights), moves @ earlier.mean)
    return vocabulary.weigh(bags), vocabulary, earlier
