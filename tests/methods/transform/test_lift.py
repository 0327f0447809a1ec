import math

import numpy as np
import pytest
import scipy.sparse
from scipy.spatial.distance import cdist
from scipy.special import expit
from sklearn.cluster import KMeans
from sklearn.svm import SVC

import mlc
from mlc.methods.k_means import k_means
from tests import synthetic


@pytest.mark.parametrize("stored", [np.asarray, scipy.sparse.csr_array])
@pytest.mark.parametrize("seed", range(3))
def test_k_means_is_scikit_learns_from_the_same_start(stored, seed):
    data = synthetic.labels(90, seed=seed)
    start = data.X[np.random.default_rng(seed).choice(90, 6, replace=False)]
    expected = KMeans(6, init=start, n_init=1, tol=0).fit(data.X, sample_weight=data.weights / 9)
    clusters, centres = k_means(stored(data.X), 6, 100, np.random.default_rng(seed), data.weights / 9)
    np.testing.assert_array_equal(clusters, expected.labels_)
    np.testing.assert_allclose(centres.T, expected.cluster_centers_)


def test_it_is_an_svm_on_distances_to_the_clusters_of_each_side():
    data = synthetic.labels(120).with_gaps(0.1)
    model = mlc.lift().fit(data.X, data.Y)
    for y, label, scores in zip(data.Y.T, model.model_.models, model.predict_proba(data.test).T, strict=True):
        sides, centres, known = [data.X[y == 1], data.X[y == 0]], label.centres.T, ~np.isnan(y)
        assert len(centres) == 2 * math.ceil(min(map(len, sides)) / 10)
        for rows, own in zip(sides, np.split(centres, 2), strict=True):
            np.testing.assert_allclose(KMeans(len(own), init=own, n_init=1).fit(rows).cluster_centers_, own)
        svm = SVC(kernel="linear", tol=1e-6).fit(cdist(data.X[known], centres), y[known])
        np.testing.assert_allclose(
            scores, expit(svm.decision_function(cdist(data.test, centres))), atol=0.002
        )
