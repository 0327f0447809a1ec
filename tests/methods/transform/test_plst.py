import numpy as np
import pytest
from scipy.special import logit
from sklearn.decomposition import PCA
from sklearn.linear_model import Ridge
from sklearn.neighbors import KNeighborsRegressor

import mlc
from tests import synthetic

DATA = synthetic.labels(count=8)


@pytest.mark.parametrize("k", [1, 3, 0.5, 0.9])
@pytest.mark.parametrize(("ours", "theirs"), [("ridge", Ridge()), ("knn(3)", KNeighborsRegressor(3))])
def test_it_is_regression_between_pca_and_its_inverse(k, ours, theirs):
    pca = PCA(k).fit(DATA.Y)
    codes = theirs.fit(DATA.X, pca.transform(DATA.Y)).predict(DATA.test).reshape(len(DATA.test), -1)
    expected, model = pca.inverse_transform(codes), mlc.plst(ours, k=k).fit(DATA.X, DATA.Y)
    np.testing.assert_allclose(logit(model.predict_proba(DATA.test)) / 4 + 0.5, expected, atol=1e-6)
    np.testing.assert_array_equal(model.predict(DATA.test), expected >= 0.5)


def test_with_every_component_it_decides_as_br():
    found, expected = (
        each.fit(DATA.X, DATA.Y).predict(DATA.test) for each in (mlc.plst(k=99), mlc.br("ridge"))
    )
    np.testing.assert_array_equal(found, expected)


def test_a_weight_is_a_repeated_row():
    rows = np.repeat(np.arange(len(DATA.Y)), DATA.weights)
    weighted, repeated = (
        mlc.plst(k=3).fit(DATA.X, DATA.Y, DATA.weights),
        mlc.plst(k=3).fit(DATA.X[rows], DATA.Y[rows]),
    )
    np.testing.assert_allclose(
        weighted.predict_proba(DATA.test), repeated.predict_proba(DATA.test), atol=1e-6
    )


@pytest.mark.parametrize("learner", ["logistic", "pipe(scale, nb)", "sklearn.svm.SVC"])
def test_a_classifier_is_refused(learner):
    with pytest.raises(mlc.MlcError, match="a regressor"):
        mlc.plst(learner).fit(DATA.X, DATA.Y)
