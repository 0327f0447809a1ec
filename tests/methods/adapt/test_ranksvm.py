import numpy as np
import pytest
from scipy.optimize import LinearConstraint, minimize
from sklearn.metrics.pairwise import pairwise_kernels

import mlc
from tests import synthetic


def pairs_of(Y, weights):
    """(row, relevant label, irrelevant label) and the cost of each."""
    pairs = [
        (i, a, b) for i, y in enumerate(Y) for a in np.flatnonzero(y == 1) for b in np.flatnonzero(y == 0)
    ]
    rows = np.array(pairs)[:, 0]
    return np.array(pairs).T, weights[rows] / np.bincount(rows)[rows]


def solve_primal(X, Y, weights):
    """The quadratic programme as the paper states it, by SLSQP: its weights and its least value."""
    (rows, above, below), costs = pairs_of(Y, weights)
    labels, size = Y.shape[1], X.shape[1] * Y.shape[1]
    signs = np.eye(labels)[above] - np.eye(labels)[below]
    margins = (X[rows][:, :, None] * signs[:, None, :]).reshape(len(rows), -1)
    solved = minimize(
        lambda v: v[:size] @ v[:size] / 2 + costs @ v[size + labels :],
        np.zeros(size + labels + len(rows)),
        jac=lambda v: np.concatenate([v[:size], np.zeros(labels), costs]),
        bounds=[(None, None)] * (size + labels) + [(0, None)] * len(rows),
        constraints=LinearConstraint(np.hstack([margins, signs, np.eye(len(rows))]), lb=1),
        method="SLSQP",
        options={"ftol": 1e-10, "maxiter": 1000},
    )
    assert solved.success
    return solved.x[:size].reshape(-1, labels), solved.fun


@pytest.mark.parametrize("C", [0.01, 1, 10])
@pytest.mark.parametrize(
    ("kernel", "data"),
    [
        ("linear", synthetic.labels(14, 3)),
        ("linear", synthetic.labels(14, 4).with_gaps()),
        ("linear", synthetic.sparse_labels(14, 3)),
        ("rbf", synthetic.labels(14, 3)),
        ("poly", synthetic.labels(14, 3)),
    ],
    ids=["linear", "gaps", "sparse", "rbf", "poly"],
)
def test_equals_a_general_qp_solver(kernel, data, C):
    shape = {"gamma": 0.7, "degree": 2, "coef0": 1}
    model = mlc.ranksvm(C, kernel, tol=1e-5, **shape).fit(data.X, data.Y, data.weights)
    outputs = model.model_.margins(model.prepare(data.X))

    strengths, axes = np.linalg.eigh(pairwise_kernels(data.X, metric=kernel, filter_params=True, **shape))
    mapped = (axes * np.sqrt(strengths.clip(0)))[:, strengths > 1e-9]
    weights, least = solve_primal(mapped, data.Y, C * data.weights)
    expected = mapped @ weights
    np.testing.assert_allclose(outputs - outputs.mean(axis=0), expected - expected.mean(axis=0), atol=1e-3)
    # The best intercepts need not be unique, so they are judged by the value that they reach.
    (rows, above, below), costs = pairs_of(data.Y, C * data.weights)
    loss = costs @ np.maximum(1 - outputs[rows, above] + outputs[rows, below], 0)
    assert (weights**2).sum() / 2 + loss == pytest.approx(least, rel=1e-3)


@pytest.mark.parametrize("C", [0.001, 1, 100])
def test_the_default_tolerance_is_near_the_optimum(C, caplog):
    data = synthetic.labels(200, 6)
    rough, exact = (mlc.ranksvm(C, tol=tol).fit(data.X, data.Y) for tol in (0.01, 1e-4))
    np.testing.assert_allclose(rough.predict_proba(data.test), exact.predict_proba(data.test), atol=0.03)
    assert not caplog.records


@pytest.mark.parametrize(
    ("variable", "kernel", "cure"),
    [("MLC_KERNEL_MB", "rbf", "kernel='linear'"), ("MLC_MAX_DENSE_MB", "linear", "bpmll")],
)
def test_a_job_too_large_is_refused(variable, kernel, cure, monkeypatch):
    monkeypatch.setenv(variable, "1")
    data = synthetic.labels(600, 60)
    with pytest.raises(mlc.MlcError, match=f"{cure}.*{variable}"):
        mlc.ranksvm(kernel=kernel).fit(data.X, data.Y)


@pytest.mark.parametrize("method", [mlc.ranksvm, mlc.bpmll])
def test_a_notice_says_when_there_is_nothing_to_rank(method, caplog):
    data = synthetic.labels(count=1)
    method().fit(data.X, np.hstack([data.Y, data.Y]))
    assert "found none" in caplog.text
