"""Fitting logistic regression to the frozen encoder's vectors.

Ridge regression cannot tell apart many classes that lie close together, and this can. It starts
from the classes' centroids, as linear discriminant analysis would, and needs few steps from there.
"""

import numpy as np
from scipy import linalg, optimize, sparse

from knowgraft.classification.linear_models import LogisticModel
from knowgraft.mapping.node_vectors import Whitening

_SCALE = 12
"""A logit is this many times a score."""
_PENALTY, _STEPS = 0.05, 6


def fit_logistic(
    features: np.ndarray,
    targets: np.ndarray,
    earlier: LogisticModel | None = None,
    earlier_counts: np.ndarray | int = 0,
) -> LogisticModel:
    """Fit to (examples, labels) `targets`. A label with no example gets the score 0.

    An `earlier` model's weights are kept the more firmly, the more examples each label had.
    """
    shares = sparse.csr_array(targets / targets.sum(1, keepdims=True).clip(1), dtype=np.float32)
    totals = shares.sum(0)
    centroids = shares.T @ features / totals.clip(1e-6)[:, None]
    if earlier:
        whitening = Whitening(earlier.centre, earlier.whitening)
    else:
        freedom = max(len(features) - int(np.count_nonzero(totals)), 1)
        whitening = Whitening(
            features.mean(0), _inverse_root(features - shares @ centroids, freedom)
        )
    weights = whitening(centroids).T * (totals > 0)
    if earlier:
        weights[:, : earlier.weights.shape[1]] = earlier.weights
    if len(used := np.flatnonzero(totals + earlier_counts)):
        penalties = np.broadcast_to(_PENALTY * (1 + earlier_counts), totals.shape)[used]
        start = _SCALE * weights[:, used]
        weights[:, used] = _descend(whitening(features), shares[:, used], start, penalties) / _SCALE
    return LogisticModel(weights, *whitening)


def _inverse_root(residuals: np.ndarray, freedom: int) -> np.ndarray:
    """Return the matrix that whitens the residuals. The fewer they are, the less it does so."""
    covariance, width = residuals.T @ residuals / freedom, residuals.shape[1]
    shrinkage = max(covariance.trace() / width, 1e-6) * (1 + width / freedom)
    covariance[np.diag_indices(width)] += shrinkage
    return linalg.inv(linalg.cholesky(covariance))


def _descend(
    features: np.ndarray, shares: sparse.csr_array, start: np.ndarray, penalties: np.ndarray
) -> np.ndarray:
    """Lower the cross-entropy with `shares`, plus the penalty on moving away from `start`."""
    wanted, has_label = (shares.T @ features).T, shares.sum(1)[:, None]

    def objective(flat: np.ndarray) -> tuple[float, np.ndarray]:
        weights = flat.reshape(start.shape).astype(np.float32)
        logits, change = features @ weights, weights - start
        logits -= (peaks := logits.max(1, keepdims=True))
        totals = np.exp(logits, out=logits).sum(1, keepdims=True)
        loss = np.sum(has_label * (peaks + np.log(totals))) - np.sum(weights * wanted)
        gradient = (features * (has_label / totals)).T @ logits - wanted + penalties * change
        return loss + np.sum(penalties * change**2) / 2, gradient.ravel()

    options = {"maxiter": _STEPS, "maxcor": _STEPS}
    found = optimize.minimize(
        objective, start.ravel(), jac=True, method="L-BFGS-B", options=options
    )
    return found.x.reshape(start.shape)
