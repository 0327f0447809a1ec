from itertools import combinations

import numpy as np
import pytest

import mlc
from mlc.core import Learner
from mlc.methods.transform import label_pairs
from tests import synthetic

SAMPLES = pytest.mark.parametrize(
    "data",
    [synthetic.labels(count=5), synthetic.labels(120, 5).with_gaps(), synthetic.sparse_labels()],
    ids=["whole", "gaps", "sparse"],
)


def cast(chance, soft):
    return chance if soft else chance > 0.5


def pair_votes(data, soft):
    votes = np.zeros(data.truth.shape)
    for a, b in combinations(range(data.Y.shape[1]), 2):
        rows = data.Y[:, a] + data.Y[:, b] == 1
        chance = synthetic.logistic_scores(data.X[rows], data.Y[rows, a], data.test, data.weights[rows])[:, 1]
        votes[:, a] += cast(chance, soft)
        votes[:, b] += 1 - cast(chance, soft)
    return votes


@SAMPLES
@pytest.mark.parametrize("soft", [False, True])
def test_pw_equals_a_plain_loop(data, soft):
    scores = mlc.pw(soft=soft).fit(data.X, data.Y, data.weights).predict_proba(data.test)
    np.testing.assert_allclose(scores, pair_votes(data, soft) / (data.Y.shape[1] - 1), atol=1e-3)


@SAMPLES
@pytest.mark.parametrize("soft", [False, True])
def test_clr_equals_a_plain_loop(data, soft):
    votes, virtual = pair_votes(data, soft), np.zeros((len(data.test), 1))
    for label, y in enumerate(data.Y.T):
        won = cast(synthetic.logistic_scores(data.X, y, data.test, data.weights)[:, 1], soft)
        votes[:, label] += won
        virtual[:, 0] += 1 - won
    model = mlc.clr(soft=soft).fit(data.X, data.Y, data.weights)
    expected = 0.5 + (votes - virtual) / (2 * data.Y.shape[1])
    np.testing.assert_allclose(model.predict_proba(data.test), expected, atol=1e-3)
    np.testing.assert_array_equal(model.predict(data.test), votes >= virtual)


@SAMPLES
@pytest.mark.parametrize("soft", [False, True])
def test_fw_equals_a_plain_loop(data, soft):
    votes = np.zeros(data.truth.shape)
    for a, b in combinations(range(data.Y.shape[1]), 2):
        codes = 2 * data.Y[:, a] + data.Y[:, b]
        seen = np.unique(codes[~np.isnan(codes)])
        chances = synthetic.logistic_scores(data.X, codes, data.test, data.weights)
        chances = chances if soft else np.eye(len(seen))[chances.argmax(axis=1)]
        votes[:, a] += chances @ (seen // 2)
        votes[:, b] += chances @ (seen % 2)
    scores = mlc.fw(soft=soft).fit(data.X, data.Y, data.weights).predict_proba(data.test)
    np.testing.assert_allclose(scores, votes / (data.Y.shape[1] - 1), atol=1e-3)


def test_a_pair_that_no_row_decides_is_a_draw():
    data = synthetic.labels(count=1)
    Y = np.hstack([data.Y, data.Y, 0 * data.Y])
    np.testing.assert_array_equal(mlc.pw().fit(data.X, Y).predict_proba(data.test[:1]), [[0.75, 0.75, 0]])


@pytest.mark.parametrize("method", [mlc.pw, mlc.clr, mlc.fw])
def test_blocks_of_pairs_and_the_order_of_labels_change_nothing(method, monkeypatch):
    data = synthetic.labels(count=5)
    whole = method(mlc.nb()).fit(data.X, data.Y).predict_proba(data.test)
    monkeypatch.setattr(label_pairs, "PAIRS_AT_ONCE", 3)
    turned = method(mlc.nb()).fit(data.X, data.Y[:, ::-1]).predict_proba(data.test)
    np.testing.assert_allclose(turned[:, ::-1], whole, atol=1e-12)


@pytest.mark.parametrize(
    ("method", "count"), [(mlc.pw, "482,653"), (mlc.fw, "482,653"), (mlc.clr, "483,636")]
)
def test_hundreds_of_labels_are_refused_before_any_training(method, count, monkeypatch):
    monkeypatch.delattr(Learner, "train")
    data = synthetic.labels(count=983)
    with pytest.raises(mlc.MlcError, match=f"{count} models on 983 labels.*homer"):
        method().fit(data.X, data.Y)
