import numpy as np
import pytest
from scipy.spatial.distance import cdist
from sklearn.kernel_ridge import KernelRidge
from sklearn.preprocessing import minmax_scale

import mlc
from tests import synthetic


def plain(X, Y, test, weights=None, alpha=1.0, power=2, gamma=None, means=None):
    gamma = gamma or (1 / (X.shape[1] * X.var())) ** (power / 2)
    means = np.average(Y, axis=0, weights=weights) if means is None else means
    fitted = KernelRidge(alpha=alpha, kernel="precomputed").fit(
        np.exp(-gamma * cdist(X, X) ** power), Y - means, weights
    )
    return fitted.predict(np.exp(-gamma * cdist(test, X) ** power)) + means


@pytest.mark.parametrize(("kernel", "power"), [("rbf", 2), ("exponential", 1)])
def test_it_is_scikit_learns_on_centred_labels_under_weights(kernel, power):
    data = synthetic.labels()
    X = minmax_scale(data.X)
    scores = mlc.kernel_ridge(0.3, kernel).fit(X, data.Y, data.weights).predict_proba(data.test)
    expected = plain(X, data.Y, data.test, data.weights, 0.3, power)
    np.testing.assert_allclose(scores, expected.clip(0, 1), atol=1e-4)


@pytest.mark.parametrize("unit", [1, 1e25])
def test_numbers_are_not_clipped_whatever_their_unit(unit):
    data = synthetic.numbers()
    X = minmax_scale(data.X)
    found = mlc.br(mlc.kernel_ridge()).fit(X, data.Y * unit, task="regression").predict(data.test) / unit
    np.testing.assert_allclose(found, plain(X, data.Y, data.test), atol=1e-4)


def test_a_label_learns_from_its_known_rows():
    data = synthetic.labels().with_gaps(0.2)
    X = minmax_scale(data.X)
    scores = mlc.kernel_ridge(gamma=2).fit(X, data.Y).predict_proba(data.test)
    for y, own in zip(data.Y.T, scores.T, strict=True):
        known = ~np.isnan(y)
        np.testing.assert_allclose(own, plain(X[known], y[known], data.test, gamma=2).clip(0, 1), atol=1e-4)


@pytest.mark.parametrize("max_parts", [None, 2])
def test_many_rows_give_the_mean_of_their_parts(max_parts):
    data = synthetic.labels(60)
    X = minmax_scale(data.X)
    model = mlc.kernel_ridge(gamma=2, part_rows=25, max_parts=max_parts).fit(X, data.Y)
    parts = model.model_.support.rows.reshape(max_parts or 3, 20)
    assert len(np.unique(parts)) == parts.size
    expected = [plain(X[rows], data.Y[rows], data.test, gamma=2, means=data.Y.mean(axis=0)) for rows in parts]
    np.testing.assert_allclose(
        model.predict_proba(data.test), np.mean(expected, axis=0).clip(0, 1), atol=1e-4
    )
