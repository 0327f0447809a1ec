import numpy as np
import pytest
import scipy.sparse
from scipy.optimize import approx_fprime

import mlc
from mlc.methods.adapt.bpmll import Network
from mlc.methods.adapt.network import _adam
from tests import synthetic


def papers_error(network, X, Y, weights):
    outputs = np.tanh(np.tanh(X @ network.inner + network.inner_bias) @ network.outer + network.outer_bias)
    total = 0
    for c, y, weight in zip(outputs, Y, weights, strict=True):
        terms = [np.exp(low - high) for high in c[y == 1] for low in c[y == 0]]
        total += weight * np.mean(terms or 0)
    return total


@pytest.mark.parametrize("stored", [np.asarray, scipy.sparse.csr_array])
def test_the_gradient_equals_the_numerical_one(stored):
    data, sizes = synthetic.labels(15).with_gaps(), (5, 3, 4)
    values = np.random.default_rng(0).normal(size=Network.count(*sizes))
    slopes, relevant, irrelevant = np.zeros(len(values)), data.Y == 1, data.Y == 0
    costs = data.weights / np.maximum(relevant.sum(axis=1) * irrelevant.sum(axis=1), 1)
    network, gradient = Network.over(values, *sizes), Network.over(slopes, *sizes)
    network.backpropagate(stored(data.X), relevant, irrelevant, costs, gradient)
    expected = approx_fprime(
        values, lambda v: papers_error(Network.over(v, *sizes), data.X, data.Y, data.weights)
    )
    np.testing.assert_allclose(slopes, expected, atol=1e-5)


def test_a_step_is_adams():
    values, slopes, means, squares = state = np.random.default_rng(0).random((4, 9), np.float32)
    slope = slopes + 0.5 * values * (np.arange(9) < 6)
    mean, square = 0.9 * means + 0.1 * slope, 0.999 * squares + 0.001 * slope**2
    expected = [values - 0.1 * mean / np.sqrt(square), slopes, mean, square]
    _adam(*state, 0.1, 0.5, 6)
    np.testing.assert_allclose(state, expected, atol=1e-6)


def test_training_ends_where_the_penalised_error_is_flat():
    data, sizes = synthetic.labels(30).with_gaps(0.1), (5, 3, 4)
    model = mlc.bpmll(hidden=3, epochs=1500, learning_rate=0.05, decay=0.5).fit(data.X, data.Y, data.weights)

    def objective(values):
        network = Network.over(values, *sizes)
        penalty = (network.inner**2).sum() + (network.outer**2).sum()
        return papers_error(network, data.X, data.Y, data.weights) + 0.5 * penalty

    found = np.concatenate([part.ravel() for part in vars(model.network_).values()])
    assert np.abs(approx_fprime(found, objective)).max() < 0.01
    assert objective(found) < 0.7 * objective(0 * found)
