"""What a user's subclass rewrites counts on every path, also where its base has a shortcut."""

import numpy as np
import pytest

import mlc
from mlc.core.learner import Constant, Learner
from mlc.core.online import learns_online
from tests import synthetic

SAMPLE = synthetic.labels()


class Reversing:
    def scores(self, X):
        return 1 - super().scores(X)


@pytest.mark.parametrize("name", ["br", "ebr", "ensemble", "plt", "rocchio", "pipe", "Thresholded"])
def test_rewritten_scores_give_the_ranking(name):
    model = type("Mine", (Reversing, getattr(mlc, name)), {})().fit(SAMPLE.X, SAMPLE.Y)
    best = [max(row.values()) for row in model.predict_ranking(SAMPLE.test, k=1)]
    assert best == pytest.approx(model.predict_proba(SAMPLE.test).max(axis=1))


def test_rewritten_training_serves_sparse_labels():
    class Mine(mlc.knn):
        def train_many(self, problem):
            return Constant(np.zeros(len(problem.targets)))

    class Plain(mlc.knn):
        pass

    assert Mine.train_sparse is Learner.train_sparse
    assert Plain.train_sparse is mlc.knn.train_sparse


def test_a_variant_does_not_stream_as_its_base():
    def subclass(*bases, **members):
        return type("Mine", bases, {"__module__": __name__, **members})

    assert learns_online(subclass(mlc.br))
    assert learns_online(subclass(Reversing, mlc.br, online=mlc.br.online))
    assert not learns_online(subclass(Reversing, mlc.br))
    assert not learns_online(subclass(mlc.pcc))
