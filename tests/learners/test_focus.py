import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression

import mlc
from tests import synthetic


def focused(X, y, test, focus=2):
    """A feature's penalty is divided by s² if the feature is multiplied by s."""
    known = ~np.isnan(y)
    strengths = np.abs(np.corrcoef(X.T, np.where(known, y, y[known].mean()))[-1, :-1])
    scale = np.maximum((strengths / strengths.max()) ** (focus / 2), 0.01)
    return (
        LogisticRegression(C=5, tol=1e-10).fit(X[known] * scale, y[known]).predict_proba(test * scale)[:, 1]
    )


@pytest.mark.parametrize("gaps", [0, 0.2])
def test_focus_is_logistic_regression_on_rescaled_features(gaps):
    data = synthetic.labels().with_gaps(gaps)
    scores = mlc.br(mlc.logistic(C=5, focus=2)).fit(data.X, data.Y).predict_proba(data.test)
    expected = np.column_stack([focused(data.X, y, data.test) for y in data.Y.T])
    np.testing.assert_allclose(scores, expected, atol=1e-3)


def test_a_chain_is_focused_too():
    data = synthetic.labels()
    scores = mlc.cc(mlc.logistic(C=5, focus=2)).fit(data.X, data.Y).predict_proba(data.test)
    np.testing.assert_allclose(scores[:, 0], focused(data.X, data.Y[:, 0], data.test), atol=1e-3)


def test_focus_takes_several_classes():
    data = synthetic.classes(200, tests=200)
    plain, slight, strong = (
        mlc.logistic(C=20, focus=focus).fit(data.X, data.Y).predict_proba(data.test) for focus in (0, 1e-6, 2)
    )
    np.testing.assert_allclose(slight, plain, atol=1e-3)
    assert np.abs(strong - plain).max() > 0.01
    assert (strong.argmax(axis=1) == plain.argmax(axis=1)).mean() > 0.8
