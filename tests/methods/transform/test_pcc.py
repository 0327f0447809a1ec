from itertools import product

import numpy as np
import pytest

import mlc
from mlc.methods.transform import pcc
from tests import synthetic


def joint(data, order):
    """Every labelset, and its probability for each test row, by the chain rule."""
    labelsets = np.array(list(product([0, 1], repeat=len(order))))
    rows, sets = np.repeat(data.test, len(labelsets), axis=0), np.tile(labelsets, (len(data.test), 1))
    chances = np.ones(len(rows))
    for place, label in enumerate(order):
        before = list(order[:place])
        train, test = np.hstack([data.X, data.Y[:, before]]), np.hstack([rows, sets[:, before]])
        chances *= synthetic.logistic_scores(train, data.Y[:, label], test)[
            np.arange(len(rows)), sets[:, label]
        ]
    return labelsets, chances.reshape(len(data.test), -1)


@pytest.mark.parametrize("order", [(0, 1, 2, 3, 4), (3, 0, 4, 2, 1)])
@pytest.mark.parametrize("beam", ["auto", "exact", 32, 10**30])
def test_equals_enumeration(order, beam):
    data = synthetic.labels(count=5, tests=60)
    labelsets, chances = joint(data, order)
    model = mlc.pcc(order=order, beam=beam).fit(data.X, data.Y)
    np.testing.assert_allclose(model.predict_proba(data.test), chances @ labelsets, atol=1e-3)
    np.testing.assert_array_equal(model.predict(data.test), labelsets[chances.argmax(axis=1)])
    assert (model.predict(data.test) != (model.predict_proba(data.test) >= 0.5)).any()


@pytest.mark.parametrize("width", [2, 3])
def test_a_beam_equals_a_plain_search(width):
    data = synthetic.labels(count=6, tests=40)
    labelsets, chances = joint(data, range(6))
    predicted = mlc.pcc(beam=width).fit(data.X, data.Y).predict(data.test)
    for row, found in zip(chances, predicted, strict=True):
        beam = [()]
        for depth in range(1, 7):
            longer = [(*prefix, bit) for prefix in beam for bit in (0, 1)]
            mass = {prefix: row[(labelsets[:, :depth] == prefix).all(axis=1)].sum() for prefix in longer}
            beam = sorted(mass, key=mass.get, reverse=True)[:width]
        assert tuple(found) == beam[0]


@pytest.mark.parametrize("learner", ["logistic", "tree", "nb"])
def test_a_beam_of_one_is_the_greedy_chain(learner):
    data = synthetic.labels().with_gaps()
    narrow, greedy = mlc.pcc(learner, beam=1).fit(data.X, data.Y), mlc.cc(learner).fit(data.X, data.Y)
    np.testing.assert_allclose(narrow.predict_proba(data.test), greedy.predict_proba(data.test), atol=1e-12)
    np.testing.assert_array_equal(narrow.predict(data.test), greedy.predict(data.test))


def test_small_blocks_change_nothing(monkeypatch):
    data = synthetic.labels()
    model = mlc.pcc().fit(data.X, data.Y)
    whole = model.predict_proba(data.test)
    monkeypatch.setattr(pcc, "CELLS_AT_ONCE", 30)
    np.testing.assert_allclose(model.predict_proba(data.test), whole, atol=1e-12)


def test_many_labels_get_a_beam_and_exact_search_is_refused():
    data = synthetic.labels(count=53)
    scores = [mlc.pcc(beam=beam).fit(data.X, data.Y).predict_proba(data.test) for beam in ("auto", 16)]
    np.testing.assert_array_equal(*scores)
    for beam in ("exact", 10**9):
        with pytest.raises(mlc.MlcError, match=r"limit is 20 labels.*pcc\(beam=16\).*MLC_MAX_EXACT_LABELS"):
            mlc.pcc(beam=beam).fit(data.X, data.Y)
