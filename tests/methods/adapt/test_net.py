import numpy as np
import pytest
import scipy.sparse
from scipy.optimize import approx_fprime
from scipy.special import expit
from sklearn.neural_network import MLPClassifier

import mlc
from mlc.methods.adapt.net import ReluNetwork
from tests import synthetic


@pytest.mark.parametrize("stored", [np.asarray, scipy.sparse.csr_array])
def test_the_gradient_is_that_of_the_known_cells_cross_entropy(stored):
    data, sizes, rng = synthetic.labels(15).with_gaps(), (5, 6, 4), np.random.default_rng(0)
    values, kept = rng.normal(size=ReluNetwork.count(*sizes)), 2 * rng.integers(2, size=(15, 6))

    def loss(values):
        net = ReluNetwork.over(values, *sizes)
        p = expit(((data.X @ net.inner + net.inner_bias).clip(0) * kept) @ net.outer + net.outer_bias)
        return -data.weights @ np.nansum(data.Y * np.log(p) + (1 - data.Y) * np.log(1 - p), axis=1)

    slopes = np.zeros(len(values))
    network, gradient = ReluNetwork.over(values, *sizes), ReluNetwork.over(slopes, *sizes)
    network.cross_entropy(stored(data.X), data.Y, data.weights, kept, gradient)
    np.testing.assert_allclose(slopes, approx_fprime(values, loss, 1e-6), atol=1e-3)


def test_without_dropout_it_finds_the_optimum_of_scikit_learns_network():
    """With so many units, the penalised problem has practically one optimum."""
    data = synthetic.labels(64, tests=50)
    ours = mlc.net(hidden=40, epochs=1500, learning_rate=0.03, dropout=0, decay=0.5).fit(data.X, data.Y)
    theirs = MLPClassifier(40, solver="lbfgs", alpha=1.0, max_iter=2000, tol=1e-6, random_state=0)
    expected = theirs.fit(data.X, data.Y).predict_proba(data.test)
    assert np.abs(ours.predict_proba(data.test) - expected).mean() < 0.02
