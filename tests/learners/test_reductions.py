import numpy as np
import pytest
from sklearn.dummy import DummyClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.multiclass import OneVsOneClassifier, OneVsRestClassifier

import mlc
from tests import synthetic

EXACT = LogisticRegression(solver="newton-cholesky", tol=1e-10)


@pytest.mark.parametrize("count", [2, 5])
def test_ovr_equals_scikit_learns(count):
    data = synthetic.classes(count=count)
    expected = OneVsRestClassifier(EXACT).fit(data.X, data.Y).predict_proba(data.test)
    np.testing.assert_allclose(mlc.ovr().fit(data.X, data.Y).predict_proba(data.test), expected, atol=1e-3)


def test_ovo_gives_the_class_with_the_most_wins():
    data = synthetic.classes(count=5, tests=200)
    wins = OneVsOneClassifier(EXACT).fit(data.X, data.Y).decision_function(data.test).round()
    scores = mlc.ovo().fit(data.X, data.Y).predict_proba(data.test)
    np.testing.assert_allclose(scores.sum(axis=1), 1)
    assert ((wins[:, :, None] > wins[:, None]) <= (scores[:, :, None] > scores[:, None])).all()


@pytest.mark.parametrize("reduction", [mlc.ovr, mlc.ovo])
def test_on_labels_a_reduction_is_its_learner(reduction):
    data = synthetic.labels()
    scores = [model.fit(data.X, data.Y).predict_proba(data.test) for model in (reduction(mlc.nb()), mlc.nb())]
    np.testing.assert_array_equal(*scores)


def test_too_many_pairs_of_classes_are_refused(monkeypatch):
    monkeypatch.setenv("MLC_MAX_MODELS", "5")
    data = synthetic.classes()
    with pytest.raises(mlc.MlcError, match=r"All pairs of 4 classes.*ovr"):
        mlc.ovo().fit(data.X, data.Y)


def test_majority_gives_weighted_frequencies_and_means():
    data = synthetic.classes()
    expected = DummyClassifier().fit(data.X, data.Y, data.weights).predict_proba(data.test)
    np.testing.assert_allclose(
        mlc.majority().fit(data.X, data.Y, data.weights).predict_proba(data.test), expected
    )
    data = synthetic.numbers().with_gaps()
    np.testing.assert_allclose(
        mlc.majority().fit(data.X, data.Y).predict(data.test)[0], np.nanmean(data.Y, axis=0)
    )
