from collections import Counter

import pytest
from sklearn.base import clone

import mlc
from tests import synthetic


@pytest.mark.parametrize(
    "data", [synthetic.labels(30, 8, tests=60), synthetic.labels(90, 8, tests=60).with_gaps(0.1)]
)
@pytest.mark.parametrize("method", [mlc.br(), mlc.cc("nb")])
def test_takes_the_nearest_labelset_and_of_those_the_commonest(data, method):
    counts = Counter(tuple(row) for row in data.Y if (row >= 0).all())
    model = mlc.nearest_labelset(method).fit(data.X, data.Y)
    firsts = clone(method).fit(data.X, data.Y).predict(data.test)
    for first, found in zip(firsts, model.predict(data.test), strict=True):
        ranks = {labelset: ((first != labelset).sum(), -count) for labelset, count in counts.items()}
        assert ranks[tuple(found)] == min(ranks.values())
    assert any(tuple(first) not in counts for first in firsts)
