"""mlc's loops grow the very trees of scikit-learn's forests."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor

import mlc

OPTIONS = st.fixed_dictionaries(
    {},
    optional={
        "max_features": st.sampled_from([None, 1, 0.5, "log2", 50]),
        "max_depth": st.integers(1, 6),
        "min_samples_leaf": st.integers(1, 9),
        "bootstrap": st.booleans(),
    },
)


def table(seed, rows):
    """With ties, constant and repeated columns, and rows that no cut can part."""
    rng = np.random.default_rng(seed)
    X = np.column_stack([rng.random((rows, 3)), rng.integers(3, size=(rows, 5)) / 2, np.zeros((rows, 2))])
    X[:2], X[2:5], X[:, 4] = [[0], [1]], X[5], X[:, 3]
    X[:, -1] = 0
    return X, X[:, :4] + rng.random((rows, 4)) > 1


@settings(max_examples=20)
@given(st.integers(0, 999), st.integers(12, 150), OPTIONS, st.integers(2, 7), st.booleans())
def test_forest(seed, rows, options, min_samples_split, many_classes):
    X, Y = table(seed, rows)
    y = Y @ [1, 2, 4, 0] if many_classes else 1 * Y[:, 0]
    options |= {"n_estimators": 6, "min_samples_split": min_samples_split, "random_state": seed}
    y[:2] = 0, 1
    model = mlc.forest(**options).fit(X, y)
    ours = model.model_.estimator
    theirs = RandomForestClassifier(**options).fit(model.prepare(X).matrix, y)
    assert ours.get_params() == theirs.get_params()
    for own, expected in zip(ours.estimators_, theirs.estimators_, strict=True):
        assert (own.get_params(), own.get_depth()) == (expected.get_params(), expected.get_depth())
        for name in ("children_left", "children_right", "feature", "threshold", "n_node_samples", "value"):
            np.testing.assert_array_equal(getattr(own.tree_, name), getattr(expected.tree_, name))
    np.testing.assert_allclose(ours.feature_importances_, theirs.feature_importances_, atol=1e-12)


@settings(max_examples=20)
@given(st.integers(0, 999), st.integers(12, 150), OPTIONS)
def test_rfpct(seed, rows, options):
    (X, Y), new = table(seed, rows), table(seed + 1, 30)[0]
    model = mlc.rfpct(4, **options, random_state=seed).fit(X, Y)
    theirs = RandomForestRegressor(4, **{"max_features": "sqrt"} | options, random_state=seed)
    expected = theirs.fit(model.prepare(X).matrix, Y).predict(model.prepare(new).matrix)
    assert model.predict_proba(new) == pytest.approx(expected, abs=1e-12)


def test_ranks_past_one_group_of_words():
    X, Y = table(0, 9000)
    model = mlc.rfpct(1, max_depth=8, random_state=0).fit(X, Y)
    theirs = RandomForestRegressor(1, max_features="sqrt", max_depth=8, random_state=0).fit(X, Y)
    assert model.predict_proba(X) == pytest.approx(theirs.predict(X), abs=1e-12)
