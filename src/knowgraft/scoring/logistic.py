"""Logistic regression that starts from an answer, and departs from it as far as labels warrant."""

from collections.abc import Mapping, Sequence

import numpy as np
from scipy.special import expit, log_expit

Columns = dict[str, np.ndarray]
"""Features by name. Each array has one value for each row."""
Weights = dict[str, float]
"""By the name of a column. That of "bias" is added to all."""

_MOST_STEPS = 50


def weighted_sum(columns: Columns, weights: Mapping[str, float]) -> np.ndarray:
    total = np.full(len(next(iter(columns.values()))), weights.get("bias", 0.0), float)
    for name, column in columns.items():
        total += weights.get(name, 0.0) * column
    return total


def stacked(parts: Sequence[Columns]) -> Columns:
    return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}


def fit_weights(
    columns: Columns,
    is_right: np.ndarray,
    start: Mapping[str, float],
    stiffness: float,
    counts: np.ndarray | float = 1.0,
) -> Weights:
    """Newton's method on the log loss, plus `stiffness` / 2 times the squared way from `start`."""
    names = [*columns, "bias"]
    table = np.stack([*columns.values(), np.ones(len(is_right))], axis=1).astype(float)
    origin = np.array([start.get(name, 0.0) for name in names])
    signs = np.where(is_right, 1.0, -1.0)

    def loss(weights: np.ndarray) -> float:
        misfit = -(counts * log_expit(signs * (table @ weights))).sum()
        return misfit + stiffness / 2 * np.square(weights - origin).sum()

    weights, least = origin, loss(origin)
    for _ in range(_MOST_STEPS):
        chances = expit(table @ weights)
        slope = table.T @ (counts * (chances - is_right)) + stiffness * (weights - origin)
        curve = (table.T * (counts * chances * (1 - chances))) @ table
        step = np.linalg.solve(curve + stiffness * np.eye(len(names)), slope)
        while (reached := loss(weights - step)) > least:
            step = step / 2
        weights, gain, least = weights - step, least - reached, reached
        if gain < 1e-3:
            break
    return dict(zip(names, weights.tolist(), strict=True))
