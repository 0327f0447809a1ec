import numpy as np
import pytest
from sklearn.ensemble import RandomForestRegressor

import mlc
from tests import synthetic


def forest_scores(X, Y, test, **options):
    forest = RandomForestRegressor(10, **{"max_features": "sqrt", "random_state": 3} | options)
    return forest.fit(X, Y).predict(test)


@pytest.mark.parametrize("options", [{}, {"max_depth": 3, "bootstrap": False}, {"min_samples_leaf": 4}])
def test_it_is_scikit_learns_multi_output_forest(options):
    data = synthetic.labels()
    scores = (
        mlc.rfpct(n_estimators=10, random_state=3, **options).fit(data.X, data.Y).predict_proba(data.test)
    )
    np.testing.assert_allclose(scores, forest_scores(data.X, data.Y, data.test, **options), atol=1e-9)


def test_a_class_is_a_column_per_value():
    data = synthetic.targets()
    scores = mlc.rfpct(n_estimators=10, random_state=3).fit(data.X, data.Y).predict_proba(data.test)
    expected = forest_scores(data.X, np.eye(3)[data.Y].reshape(len(data.Y), -1), data.test)
    np.testing.assert_allclose(np.hstack(scores), expected, atol=1e-9)


def test_a_numeric_targets_unit_does_not_matter():
    data, units = synthetic.numbers(), np.array([1, 1024, 1 / 64])
    plain, scaled = (
        mlc.rfpct(n_estimators=10).fit(data.X, Y).predict(data.test) for Y in (data.Y, data.Y * units)
    )
    np.testing.assert_allclose(scaled / units, plain, atol=1e-9)
