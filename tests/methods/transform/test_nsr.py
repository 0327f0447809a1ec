from collections import Counter

import numpy as np
import pytest

import mlc
from tests import synthetic


@pytest.mark.parametrize("data", [synthetic.targets(), synthetic.sparse_labels(count=5)])
@pytest.mark.parametrize(("p", "n"), [(0, 2), (1, 0), (2, 9), (3, 9), (100, 9)])
def test_equals_a_plain_replacement(data, p, n):
    counts = Counter(map(tuple, data.Y))
    kept = next(
        kept for least in range(p, -1, -1) if len(kept := [own for own in counts if counts[own] > least]) > 1
    )
    copies = []
    for row, own in enumerate(data.Y):
        heirs = [other for other in kept if (own != other).sum() == 1][:n]
        heirs = [tuple(own)] if tuple(own) in kept else heirs
        copies += [(row, kept.index(heir), 1 / len(heirs)) for heir in heirs]
    rows, classes, weights = map(np.array, zip(*copies, strict=True))
    shares = synthetic.logistic_scores(data.X[rows], classes, data.test, weights)
    predicted = mlc.nsr(p=p, n=n).fit(data.X, data.Y).predict(data.test)
    np.testing.assert_array_equal(predicted, np.array(kept)[shares.argmax(axis=1)])
    marks = np.eye(3)[np.array(kept).T] if data.Y.max() > 1 else np.array(kept)
    soft = mlc.nsr(p=p, n=n, soft=True).fit(data.X, data.Y).predict_proba(data.test)
    np.testing.assert_allclose(soft, shares @ marks, atol=1e-3)


def test_the_more_frequent_neighbour_takes_a_rare_row():
    Y = np.array([[0, 1]] * 3 + [[2, 2]] * 4 + [[0, 2], [1, 0]])
    X = np.arange(9.0)[:, None]
    scores = mlc.nsr("majority", n=1, soft=True).fit(X, Y).predict_proba(X[:1])
    np.testing.assert_allclose(scores, [[[3 / 8, 0, 5 / 8]], [[0, 3 / 8, 5 / 8]]])
