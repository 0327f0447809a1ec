import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.neighbors import NearestNeighbors

import mlc
from mlc.meka import method_from_words
from tests import synthetic


def evidence(data, k):
    """For the training rows, none of which is its own neighbour, and for the test rows."""
    search, votes = NearestNeighbors(n_neighbors=k).fit(data.X), np.nan_to_num(2 * data.Y - 1)
    return [votes[search.kneighbors(rows)[1]].sum(axis=1) for rows in (None, data.test)]


@pytest.mark.parametrize("features", [False, True])
@pytest.mark.parametrize("gaps", [0, 0.2])
def test_it_is_logistic_regression_on_the_neighbours_labels(features, gaps):
    data = synthetic.labels(100).with_gaps(gaps)
    X, test = evidence(data, 7)
    if features:
        X, test = np.hstack([data.X, X]), np.hstack([data.test, test])
    expected = [synthetic.logistic_scores(X, y, test, data.weights)[:, 1] for y in data.Y.T]
    scores = mlc.iblr(k=7, features=features).fit(data.X, data.Y, data.weights).predict_proba(data.test)
    np.testing.assert_allclose(scores, np.transpose(expected), atol=0.001)


def test_mulans_has_ten_neighbours_and_no_penalty():
    data = synthetic.labels(150)
    X, test = evidence(data, 10)
    plain = LogisticRegression(C=1e10, solver="newton-cholesky", tol=1e-10)
    expected = [plain.fit(X, y).predict_proba(test)[:, 1] for y in data.Y.T]
    scores = method_from_words(["MULAN", "-S", "IBLR_ML"]).fit(data.X, data.Y).predict_proba(data.test)
    np.testing.assert_allclose(scores, np.transpose(expected), atol=0.001)
