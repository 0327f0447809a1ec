import numpy as np
import pytest
import scipy.sparse
from hypothesis import given
from hypothesis import strategies as st
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor

import mlc
from mlc.learners import neighbours
from mlc.learners.knn import METRICS
from tests import synthetic


@pytest.mark.parametrize("weights", ["uniform", "distance"])
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"n_neighbors": 1},
        {"p": 1},
        {"p": 3},
        {"metric": "cosine"},
        {"metric": "chebyshev"},
        {"metric": "l1"},
    ],
    ids=str,
)
def test_classes_equal_scikit_learns(options, weights):
    data = synthetic.classes()
    test = np.vstack([data.test, data.X[:3]])
    expected = KNeighborsClassifier(weights=weights, **options).fit(data.X, data.Y).predict_proba(test)
    found = mlc.knn(weights=weights, **options).fit(data.X, data.Y).predict_proba(test)
    np.testing.assert_allclose(found, expected, atol=1e-6)


def test_numbers_equal_scikit_learns():
    data = synthetic.numbers()
    expected = KNeighborsRegressor(3, weights="distance").fit(data.X, data.Y).predict(data.test)
    np.testing.assert_allclose(mlc.knn(3, "distance").fit(data.X, data.Y).predict(data.test), expected)


@pytest.mark.parametrize("gaps", [0, 0.2])
def test_each_label_is_voted_on_by_the_rows_that_know_it(gaps):
    data = synthetic.labels().with_gaps(gaps)
    scores = mlc.knn().fit(data.X, data.Y).predict_proba(data.test)
    for y, found in zip(data.Y.T, scores.T, strict=True):
        model = KNeighborsClassifier().fit(data.X[~np.isnan(y)], y[~np.isnan(y)])
        np.testing.assert_allclose(found, model.predict_proba(data.test)[:, 1])


def test_whole_weights_are_repeated_rows():
    data = synthetic.labels()
    X, Y = (np.repeat(part, data.weights, axis=0) for part in (data.X, data.Y))
    scores = mlc.knn().fit(data.X, data.Y, data.weights).predict_proba(data.test)
    np.testing.assert_allclose(scores, mlc.knn().fit(X, Y).predict_proba(data.test))


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("metric", METRICS)
def test_sparse_rows_have_the_neighbours_of_dense_ones(metric):
    data = synthetic.sparse_labels()
    dense, sparse = (
        neighbours.nearest(part.X, part.test, 4, metric) for part in (data, data.stored_sparse())
    )
    np.testing.assert_allclose(sparse, dense, atol=1e-9)


@given(st.integers(0, 99), st.integers(1, 8), st.booleans(), st.booleans())
def test_of_equally_near_rows_the_earlier_comes_first(seed, k, sparse, by_units):
    grid = np.random.default_rng(seed).integers(3, size=(70, 3))
    exact = ((grid[:, None] - grid) ** 2).sum(axis=2).astype(float)
    units = np.arange(70) % 9 if by_units else None
    if by_units:
        exact[units[:, None] == units] = np.inf
    rows = scipy.sparse.csr_array(grid * 0.1) if sparse else grid * 0.1 + 0.3
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(neighbours, "CELLS_AT_ONCE", 1)
        found, apart = neighbours.nearest(rows, rows, k, units=units)
    np.testing.assert_array_equal(found, np.argsort(exact, axis=1, kind="stable")[:, :k])
    np.testing.assert_allclose(apart, 0.1 * np.sqrt(np.sort(exact, axis=1)[:, :k]), atol=1e-12)


def test_a_row_too_far_for_a_distance_still_gets_scores():
    data = synthetic.labels()
    scores = mlc.knn(weights="distance").fit(data.X, data.Y).predict_proba(np.full((1, 5), 1e200))
    assert ((scores >= 0) & (scores <= 1)).all()
