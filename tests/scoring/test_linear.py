"""The linear model is fitted as scikit-learn fits it, and its losses have the right gradients."""

import numpy as np
import pytest
from scipy.optimize import check_grad
from scipy.special import log_softmax
from sklearn.linear_model import LogisticRegression

from knowgraft.scoring import linear
from knowgraft.scoring.linear import LinearModel, Prior

RANDOM = np.random.default_rng(0)
TABLE = RANDOM.normal(size=(300, 3))
COLUMNS = dict(zip("abc", TABLE.T, strict=True))
IS_RIGHT = TABLE @ [2, -1, 0] + 0.5 + RANDOM.logistic(size=300) > 0
WEIGHTS = RANDOM.uniform(0.5, 2, 300)


def test_logistic_regression_agrees_with_scikit_learn():
    priors = dict.fromkeys(COLUMNS, Prior(std=0.5)) | {"bias": Prior(std=1000)}
    model = linear.fit(COLUMNS, linear.binary_loss(IS_RIGHT, WEIGHTS), priors)
    reference = LogisticRegression(C=0.25, tol=1e-8).fit(TABLE, IS_RIGHT, WEIGHTS)
    assert list(model.weights.values()) == pytest.approx(reference.coef_[0], abs=2e-3)
    assert model.logits(COLUMNS) == pytest.approx(reference.decision_function(TABLE), abs=0.01)


def test_weights_keep_to_their_bounds_and_to_a_narrow_prior():
    priors = {"a": Prior(7, 1e-4), "b": Prior(1, 10, low=0)}
    model = linear.fit(COLUMNS, linear.binary_loss(TABLE[:, 1] < 0), priors)
    assert model.to_dict() == pytest.approx({"a": 7, "b": 0, "bias": 0}, abs=1e-3)


def test_one_row_scores_as_it_does_among_many():
    model, rows = LinearModel(0.5, {"a": 2, "b": -1}), [{"a": 1, "unknown": 9}, {"b": 3}, {}]
    assert [*map(model.logit, rows)] == [2.5, -2.5, 0.5]
    assert model.logits(linear.to_columns(rows)).tolist() == [2.5, -2.5, 0.5]


@pytest.mark.parametrize("with_none", [False, True])
def test_the_softmax_loss_and_its_gradient(with_none):
    logits, groups = np.array([1.0, 2, 0, -1, 3, 0.5]), np.array([0, 0, 0, 1, 1, 2])
    is_right = np.array([True, True, False, False, False, True])
    loss = linear.softmax_loss(is_right, groups, np.array([1.0, 2, 3]), with_none=with_none)
    first, second, third = (
        log_softmax([*logits[groups == group], *[0] * with_none]) for group in range(3)
    )
    expected = -np.logaddexp(*first[:2]) - 2 * second[-1] * with_none - 3 * third[0]
    assert loss(logits)[0] == pytest.approx(expected)
    assert check_grad(lambda x: loss(x)[0], lambda x: loss(x)[1], logits) < 1e-5
