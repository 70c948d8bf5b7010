"""A linear model over named features, and the one way in which it is fitted.

Each weight has a Gaussian prior, so a model that is given few labels stays near its defaults.
"""

import itertools
import math
import operator
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

import numpy as np

BIAS = "bias"
"""The name of the constant term, among priors and in `LinearModel.to_dict`."""

Features = dict[str, float]
"""The features of one row, by name. A feature that is absent is 0."""
Columns = dict[str, np.ndarray]
"""The features of many rows, by name. All the arrays have the same shape."""
Loss = Callable[[np.ndarray], tuple[float, np.ndarray]]
"""Maps the rows' logits to the total loss and its gradient with respect to each logit."""

_ZEROS = itertools.repeat(0.0)


class LinearModel(NamedTuple):
    """A weighted sum of named features. A feature that has no weight is ignored."""

    bias: float
    weights: Mapping[str, float]

    @classmethod
    def from_dict(cls, weights: Mapping[str, float]) -> "LinearModel":
        """Make a model from weights among which the bias has the name "bias"."""
        return cls(weights.get(BIAS, 0.0), {k: v for k, v in weights.items() if k != BIAS})

    def to_dict(self) -> dict[str, float]:
        return {**self.weights, BIAS: self.bias}

    def logits(self, columns: Mapping[str, np.ndarray]) -> np.ndarray:
        """Return the log odds of many rows."""
        total = np.full(next(iter(columns.values())).shape, self.bias, float)
        for name, column in columns.items():
            if weight := self.weights.get(name):
                total += weight * column
        return total

    def logit(self, features: Features) -> float:
        """Return the log odds of one row."""
        weights = map(self.weights.get, features, _ZEROS)
        return self.bias + sum(map(operator.mul, weights, features.values()))

    def probability(self, features: Features) -> float:
        return sigmoid(self.logit(features))


class Prior(NamedTuple):
    """The Gaussian prior of one weight, and the bounds that the weight must stay within."""

    mean: float = 0.0
    std: float = 1.0
    low: float = -math.inf
    high: float = math.inf


def sigmoid(logit: float) -> float:
    return 1 / (1 + math.exp(-max(logit, -30)))


def to_columns(rows: Sequence[Features]) -> Columns:
    """Turn rows of features into columns, in the order of their names."""
    names = sorted({name for row in rows for name in row})
    return {name: np.array([row.get(name, 0.0) for row in rows], float) for name in names}


def concatenate(parts: Sequence[Columns]) -> Columns:
    return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}


def priors_around(
    model: LinearModel, columns: Mapping[str, np.ndarray], std: float
) -> dict[str, Prior]:
    """Return a prior for each column and for the bias, centred on the weights of `model`."""
    means = model.to_dict()
    return {name: Prior(means.get(name, 0.0), std) for name in [*columns, BIAS]}


def fit(columns: Mapping[str, np.ndarray], loss: Loss, priors: Mapping[str, Prior]) -> LinearModel:
    """Fit a weight for each feature that has a prior, by maximum a posteriori.

    The bias is fitted only if it has a prior too.
    """
    from scipy.optimize import Bounds, minimize  # slow to import, and prediction never needs it

    columns = {BIAS: np.ones(next(iter(columns.values())).shape), **columns}
    table = np.stack([columns[name] for name in priors], -1).astype(float)
    means, stds, lows, highs = np.array(list(priors.values()), float).T

    # The optimiser converges fastest in a basis where the curvature is about the same in every
    # direction. A bound applies to one weight, so with bounds the weights are only rescaled.
    rows = table.reshape(-1, len(means))
    curvature = rows.T @ rows / 16 + np.diag(stds**-2)
    units = curvature.diagonal() ** -0.5
    is_bounded = np.isfinite([lows, highs]).any()
    basis = np.diag(units) if is_bounded else np.linalg.inv(np.linalg.cholesky(curvature)).T

    def objective(steps: np.ndarray) -> tuple[float, np.ndarray]:
        change = basis @ steps
        value, gradient = loss(table @ (means + change))
        deviations = change / stds
        by_weight = gradient.ravel() @ rows + deviations / stds
        return value + deviations @ deviations / 2, by_weight @ basis

    bounds = Bounds((lows - means) / units, (highs - means) / units)
    steps = minimize(objective, np.zeros(len(means)), jac=True, method="L-BFGS-B", bounds=bounds).x
    weights = (means + basis @ steps).round(6).tolist()
    return LinearModel.from_dict(dict(zip(priors, weights, strict=True)))


def binary_loss(is_right: np.ndarray, sample_weight: np.ndarray | float = 1.0) -> Loss:
    """Return the log loss of logistic regression, where each row is right or wrong by itself."""
    signs = np.where(is_right, -1.0, 1.0)

    def loss(logits: np.ndarray) -> tuple[float, np.ndarray]:
        losses = np.logaddexp(0, signs * logits)
        return float(np.sum(sample_weight * losses)), sample_weight * signs * -np.expm1(-losses)

    return loss


def softmax_loss(
    is_right: np.ndarray,
    groups: np.ndarray,
    group_weight: np.ndarray | float = 1.0,
    *,
    offsets: np.ndarray | float = 0.0,
    with_none: bool = False,
) -> Loss:
    """Return the log loss of a conditional logit, where the rows of each group compete.

    `groups` gives each row's group, counted from 0, and several rows of a group may be right.
    `offsets` are added to the logits. With `with_none`, each group also has the answer "none of
    them", whose logit is 0 and which is right where no row is. Otherwise such a group is ignored.
    """
    shape, is_right, groups = is_right.shape, is_right.ravel(), groups.ravel()
    has_answer = np.bincount(groups, is_right) > 0
    weight = group_weight * (has_answer | with_none)
    none_logits = np.full(len(has_answer), 0.0 if with_none else -np.inf)

    def log_total(logits: np.ndarray, extra: np.ndarray) -> np.ndarray:
        """Return each group's log-sum-exp, with one `extra` logit for each group."""
        peaks = extra.clip(min=-1e30)
        np.maximum.at(peaks, groups, logits)
        totals = np.bincount(groups, np.exp(logits - peaks[groups])) + np.exp(extra - peaks)
        return peaks + np.log(totals.clip(min=1e-300))

    def loss(logits: np.ndarray) -> tuple[float, np.ndarray]:
        logits = (logits + offsets).ravel()
        right_logits = np.where(is_right, logits, -np.inf)
        of_all = log_total(logits, none_logits)
        of_right = log_total(right_logits, np.where(has_answer, -np.inf, 0.0))
        gradient = np.exp(logits - of_all[groups]) - np.exp(right_logits - of_right[groups])
        return float(weight @ (of_all - of_right)), (weight[groups] * gradient).reshape(shape)

    return loss
