"""brq, ccq, mcc, ct, bcc and cdn against plain versions on scikit-learn's logistic regression."""

from itertools import product

import numpy as np
import pytest
from scipy.sparse.csgraph import minimum_spanning_tree
from sklearn.metrics import mutual_info_score

import mlc
from mlc.methods import gibbs
from mlc.methods.transform import quick
from tests import synthetic

SAMPLES = {
    "dense": lambda count: synthetic.labels(count=count, seed=3),
    "sparse": lambda count: synthetic.sparse_labels(count=count, seed=4),
    "targets": lambda count: synthetic.targets(count=count, seed=5),
}


def inputs(data, X, values, parents):
    """A label is one column, and a target one column per value."""
    coded = np.eye(3)[values[:, parents]] if data.Y.max() > 1 else values[:, parents]
    return np.hstack([X, coded.reshape(len(X), -1)])


def shares(data, label, parents, X, values, known=None):
    y = (data.Y if known is None else known)[:, label]
    return synthetic.logistic_scores(
        inputs(data, data.X, data.Y, parents), y, inputs(data, X, values, parents)
    )


def greedy(data, parents_of, known=None, X=None):
    """The scores and the values, for a dict from each label to its parents."""
    X = data.test if X is None else X
    scores, values = {}, np.zeros((len(X), len(parents_of)), int)
    for label, parents in parents_of.items():
        own = shares(data, label, parents, X, values, known)
        scores[label], values[:, label] = own[:, own.shape[1] == 2 :], own.argmax(axis=1)
    by_label = [scores[label] for label in sorted(scores)]
    return by_label if data.Y.max() > 1 else np.hstack(by_label), values


def chain(order):
    return {label: list(order[:place]) for place, label in enumerate(order)}


def every_labelset(data):
    """All combinations of values, and each test row once with each of them."""
    sets = np.array(list(product(range(data.Y.max() + 1), repeat=data.Y.shape[1])))
    return sets, np.repeat(data.test, len(sets), axis=0), np.tile(sets, (len(data.test), 1))


def information(Y):
    """Of each pair, over the rows that have both."""
    return np.array(
        [[mutual_info_score(*np.ma.compress_cols(np.ma.masked_invalid([a, b]))) for b in Y.T] for a in Y.T]
    )


@pytest.mark.parametrize("keep", [0.1, 0.75, 1])
@pytest.mark.parametrize("kind", ["dense", "sparse"])
@pytest.mark.parametrize("name", ["brq", "ccq"])
def test_quick_methods_drop_negative_rows_only(monkeypatch, name, kind, keep):
    data, thinned, seen = SAMPLES[kind](4), quick.thinned, []
    monkeypatch.setattr(quick, "thinned", lambda *given: seen.append(thinned(*given)) or seen[0])
    scores = getattr(mlc, name)(keep=keep).fit(data.X, data.Y).predict_proba(data.test)
    dropped = np.isnan(seen[0].Y)
    assert not data.Y[dropped].any()
    np.testing.assert_array_equal(
        dropped.sum(axis=0), np.minimum(60 - round(60 * keep), (data.Y == 0).sum(axis=0))
    )
    if keep > 0.1:
        parents = chain(range(4)) if name == "ccq" else {label: [] for label in range(4)}
        np.testing.assert_allclose(scores, greedy(data, parents, seen[0].Y)[0], atol=1e-3)
    else:
        assert (scores == 1).all()


@pytest.mark.parametrize("kind", SAMPLES)
def test_mcc_goes_from_the_greedy_labelset_to_the_likeliest(kind):
    data, order = SAMPLES[kind](3), (2, 0, 1)
    sets, X, values = every_labelset(data)
    links = [
        shares(data, *link, X, values)[range(len(X)), values[:, link[0]]] for link in chain(order).items()
    ]
    likeliest = sets[np.prod(links, axis=0).reshape(-1, len(sets)).argmax(axis=1)]
    for samples, expected in ((0, greedy(data, chain(order))[1]), (150, likeliest)):
        model = mlc.mcc(order=order, samples=samples).fit(data.X, data.Y)
        np.testing.assert_array_equal(model.predict(data.test), expected)


def test_mcc_swaps_until_no_swap_is_better():
    data = synthetic.labels(count=3, seed=1)

    def errors(order):
        return (greedy(data, chain(order), X=data.X)[1] != data.Y).sum()

    a, b, c = mlc.mcc(swaps=25, measure="hamming_loss").fit(data.X, data.Y).order_
    assert errors((a, b, c)) <= min(map(errors, [(b, a, c), (a, c, b), (c, b, a)]))
    assert errors((a, b, c)) < errors((0, 1, 2))


@pytest.mark.parametrize("kind", SAMPLES)
@pytest.mark.parametrize(("width", "density"), [(None, 1), (3, 2), (3, 3), (7, 1), (2, 0)])
def test_ct_fills_its_grid_by_mutual_information(kind, width, density):
    data, grid, parents_of = SAMPLES[kind](7), {}, {}
    dependence = information(data.Y)
    for place in range(7):
        row, column = divmod(place, width or 2)
        near = [
            (row, column - 1),
            (row - 1, column),
            (row - 1, column - 1),
            (row, column - 2),
            (row - 2, column),
        ]
        parents = [grid[cell] for cell in near[: (0, 2, 3, 5)[density]] if cell in grid]
        pulls = {
            label: dependence[label, parents].sum().round(10) for label in range(7) if label not in parents_of
        }
        grid[row, column] = max(pulls, key=pulls.get)
        parents_of[grid[row, column]] = parents
    scores = mlc.ct(width=width, density=density).fit(data.X, data.Y).predict_proba(data.test)
    np.testing.assert_allclose(scores, greedy(data, parents_of)[0], atol=1e-3)


@pytest.mark.parametrize("kind", SAMPLES)
@pytest.mark.parametrize("gaps", [0, 0.2])
def test_bcc_follows_a_maximum_spanning_tree(kind, gaps):
    data = SAMPLES[kind](6)
    Y = data.with_gaps(gaps).Y
    model, costs = mlc.bcc(order=(4, 0, 1, 2, 3, 5)).fit(data.X, Y), 2 - information(Y)
    parents_of = {link.label: list(link.inputs) for link in model.links_}
    assert sorted(parents_of) == list(range(6))
    assert parents_of[4] == []
    assert sum(costs[link].sum() for link in parents_of.items()) == pytest.approx(
        minimum_spanning_tree(costs).sum()
    )
    if not gaps:
        np.testing.assert_allclose(model.predict_proba(data.test), greedy(data, parents_of)[0], atol=1e-3)


@pytest.mark.parametrize("kind", ["dense", "sparse"])
def test_cdn_reaches_the_stationary_distribution_of_its_sweeps(kind):
    data = SAMPLES[kind](3)
    sets, X, values = every_labelset(data)
    sweep = np.eye(8)
    for label in range(3):
        others = [other for other in range(3) if other != label]
        chances = shares(data, label, others, X, values).reshape(-1, 8, 2)
        sweep = sweep @ (
            chances[:, :, sets[:, label]] * (sets[:, None, others] == sets[:, others]).all(axis=2)
        )
    model = mlc.cdn(sweeps=5000, collect=4900).fit(data.X, data.Y)
    np.testing.assert_allclose(
        model.predict_proba(data.test), np.linalg.matrix_power(sweep, 256)[:, 0] @ sets, atol=0.02
    )


def test_cdns_shortcuts_equal_asking_every_time(monkeypatch):
    data = synthetic.labels().with_gaps()
    model = mlc.cdn(sweeps=30, collect=20).fit(data.X, data.Y)
    tabled = model.predict_proba(data.test)
    monkeypatch.setattr(gibbs, "CELLS_AT_ONCE", 200)
    for way in (gibbs.GibbsSampler._on_change, lambda self, X: lambda *asked: self._ask(X, *asked)):
        monkeypatch.setattr(gibbs.GibbsSampler, "_from_table", way)
        np.testing.assert_allclose(model.predict_proba(data.test), tabled, atol=1e-9)
