import numpy as np
import scipy.sparse
from sklearn.svm import LinearSVC

from mlc.learners.svm.squared_hinge import Stopping, solve_panel
from mlc.native.csr import Csr
from mlc.native.lanes import LANES


def test_each_label_of_a_panel_gets_liblinears_weights():
    rng = np.random.default_rng(0)
    X = scipy.sparse.csr_array((rng.random((80, 12)) < 0.4) * rng.random((80, 12)).astype(np.float32))
    signs = np.zeros((80, LANES), np.int8)
    signs[:, :3] = np.sign(X @ rng.normal(size=(12, 3)) + rng.normal(size=(80, 3)) / 2)
    signs[:10, 1] = 0
    costs, class_costs = rng.uniform(0.5, 2, 80), rng.uniform(0.5, 2, (2, LANES))
    cells = Csr(X.indptr, X.indices, X.data)
    weights, converged = solve_panel(cells, 12, signs, costs, Stopping(1e-4, 1000), 0, class_costs)
    assert converged and not weights[:, 3:].any()
    for label in range(3):
        rows = np.flatnonzero(signs[:, label])
        y = signs[rows, label]
        cost = costs[rows] * class_costs[(y > 0).astype(int), label]
        expected = LinearSVC(tol=1e-9, dual=False).fit(X[rows].toarray(), y, cost)
        np.testing.assert_allclose(weights[:, label], [*expected.coef_[0], *expected.intercept_], atol=1e-3)
