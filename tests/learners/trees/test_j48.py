import numpy as np
import pytest
import scipy.sparse

import mlc
from mlc.features import Features
from mlc.learners.trees.printing import trees_in
from mlc.targets import Targets
from tests.learners.trees.plain import PlainC45
from tests.learners.trees.samples import sample

OPTIONS = [
    {},
    {"pruned": False},
    {"pruned": False, "collapse": False, "mdl": False, "min_leaf": 1},
    {"confidence": 0.05, "min_leaf": 5},
    {"subtree_raising": False, "laplace": True},
    {"binary_splits": True},
    {"confidence": 0.5, "mdl": False},
]


def levels(X):
    return [len(column.values) for column in X.columns]


def plain_scores(options, X, T, weights, test):
    plain = PlainC45(**options).fit(X.values, levels(X), T, weights)
    return np.array([plain.scores(row) for row in test.values]), plain.root.size()


@pytest.mark.parametrize("seed", range(70))
def test_it_equals_a_plain_c45(seed):
    X, y, weights, targets, test = sample(seed)
    options = OPTIONS[seed % len(OPTIONS)]
    model = mlc.j48(**options).fit(X, y, weights, task=targets)
    expected, size = plain_scores(options, X, np.eye(targets.width)[y][:, None], weights, test)
    np.testing.assert_allclose(model.predict_proba(test), expected[:, 0], atol=1e-9)
    assert [len(tree.nodes) for tree in trees_in(model.model_)] == [size]
