"""Classes from outside mlc as base learners, however little they can do."""

from dataclasses import fields

import numpy as np
import pytest
from scipy.special import expit
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.linear_model import LinearRegression, SGDClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

import mlc
from mlc.registry import METHODS, class_named
from tests import synthetic

OVER_A_LEARNER = [name for name in METHODS if "learner" in {each.name for each in fields(class_named(name))}]


class Plain(ClassifierMixin, BaseEstimator):
    """The nearest class mean. It takes no weights or sparse rows, gives no scores, and spoils its input."""

    def fit(self, X, y):
        assert type(X) is np.ndarray
        self.classes_ = np.unique(y)
        self.means_ = np.array([X[y == value].mean(axis=0) for value in self.classes_])
        X[:] = np.nan
        return self

    def predict(self, X):
        assert type(X) is np.ndarray
        nearest = ((X[:, None] - self.means_) ** 2).sum(axis=2).argmin(axis=1)
        assert np.isfinite(X).all()
        X[:] = np.nan
        return self.classes_[nearest]


@pytest.mark.parametrize("name", [*OVER_A_LEARNER, "homer", "bagging", "subspace", "ovr", "ovo"])
def test_the_plainest_learner_works_under_every_transformation(name):
    data = synthetic.labels(150, features=12, density=0.15, tests=100).with_gaps(0.05).stored_sparse()
    model = class_named(name)(Plain()).fit(data.X, data.Y, data.weights / 2)
    assert model.preparation_.encoding.sparse
    scores = model.predict_proba(data.test)
    assert scores.min() >= 0 and scores.max() <= 1
    assert scores[data.truth == 1].mean() > scores[data.truth == 0].mean() + 0.1


@pytest.mark.parametrize(
    ("learner", "scores_of"),
    [
        (LinearDiscriminantAnalysis(), lambda model, X: model.predict_proba(X)[:, 1]),
        (make_pipeline(StandardScaler(), SVC()), lambda model, X: expit(model.decision_function(X))),
        (LinearRegression(), lambda model, X: model.predict(X).clip(0, 1)),
        (Plain(), lambda model, X: model.predict(X)),
    ],
    ids=["probabilities", "margins", "numbers", "classes"],
)
def test_scores_are_the_best_that_it_gives(learner, scores_of):
    data = synthetic.labels()
    scores = mlc.br(learner).fit(data.X, data.Y).predict_proba(data.test)
    expected = [scores_of(learner.fit(data.X.copy(), y), data.test.copy()) for y in data.Y.T]
    np.testing.assert_allclose(scores, np.transpose(expected), atol=1e-9)


def test_without_weights_it_gets_rows_in_proportion():
    X, y = np.repeat([0, 1, 0.5], 1000)[:, None], np.repeat([0, 0, 1], 1000)
    for weights in ([1, 3, 1], [0.1, 0.3, 0.1]):
        model = mlc.br(Plain()).fit(X, y, np.repeat(weights, 1000)).model_
        assert model.model.estimator.means_[0, 0] == pytest.approx(0.75, abs=0.03)


@pytest.mark.parametrize("shape", ["ovr", "ovo"])
def test_a_multiclass_svc_decides_as_it_would_alone(shape):
    data = synthetic.classes(count=3, tests=200)
    learner = SVC(decision_function_shape=shape, break_ties=shape == "ovr")
    expected = learner.fit(data.X, data.Y).predict(data.test)
    np.testing.assert_array_equal(mlc.br(learner).fit(data.X, data.Y).predict(data.test), expected)


def test_it_is_seeded_by_the_run():
    data = synthetic.labels()
    scores = [
        mlc.br(SGDClassifier(), random_state=s).fit(data.X, data.Y).predict_proba(data.test)
        for s in (1, 1, 2)
    ]
    np.testing.assert_array_equal(scores[0], scores[1])
    assert not np.allclose(scores[0], scores[2])


def test_by_its_dotted_name():
    data = synthetic.labels()
    named = mlc.parse_method("br(sklearn.svm.SVC(C=2))")
    assert named.describe() == "br(sklearn.svm.SVC(C=2))"
    scores = [model.fit(data.X, data.Y).predict_proba(data.test) for model in (named, mlc.br(SVC(C=2)))]
    np.testing.assert_array_equal(*scores)


@pytest.mark.parametrize(
    ("method", "data", "message"),
    [
        ("br(sklearn.svm.SVC(C=-1))", synthetic.labels(), "SVC failed with InvalidParameterError"),
        ("br(sklearn.svm.SVC)", synthetic.numbers(), "is a classifier, but the targets are numbers"),
        ("br(sklearn.svm.SVR)", synthetic.targets(), "is a regressor, but the targets are classes"),
        ("lp(sklearn.svm.SVR)", synthetic.labels(), "is a regressor, but .* classes"),
        ("br(sklearn.preprocessing.StandardScaler)", synthetic.labels(), "is no estimator"),
    ],
)
def test_what_goes_wrong_is_named(method, data, message):
    with pytest.raises(mlc.MlcError, match=message):
        mlc.parse_method(method).fit(data.X, data.Y)
