from dataclasses import replace

import numpy as np
import pytest
from sklearn import metrics

import mlc
from mlc.data.arrays import as_features
from mlc.methods.adapt import mlknn
from tests import synthetic


def by_the_paper(data, k, s, weights, groups):
    def counts(row, barred):
        distances = np.where(barred, np.inf, ((data.X - row) ** 2).sum(axis=1).round(10))
        return np.rint(k * np.nanmean(data.Y[np.argsort(distances, kind="stable")[:k]], axis=0))

    seen = np.array([counts(row, groups == group) for row, group in zip(data.X, groups, strict=True)])
    scores = np.empty(data.truth.shape)
    for place, row in enumerate(data.test):
        for label, count in enumerate(counts(row, False)):
            joint = []
            for value in (0, 1):
                rows, known = data.Y[:, label] == value, ~np.isnan(data.Y[:, label])
                prior = (s + weights[rows].sum()) / (2 * s + weights[known].sum())
                alike = weights[rows & (seen[:, label] == count)].sum()
                joint.append(prior * (s + alike) / (s * (k + 1) + weights[rows].sum()))
            scores[place, label] = joint[1] / sum(joint)
    return scores


@pytest.mark.parametrize(("k", "s"), [(10, 1), (7, 0.25)])
@pytest.mark.parametrize("group_size", [1, 4])
@pytest.mark.parametrize(
    "data",
    [synthetic.labels(), synthetic.labels().with_gaps(0.1), synthetic.sparse_labels()],
    ids=["whole", "gaps", "sparse"],
)
def test_equals_the_papers_loops(data, k, s, group_size, monkeypatch):
    monkeypatch.setattr(mlknn, "CELLS_AT_ONCE", 100)
    groups = np.arange(len(data.X)) // group_size
    X = replace(as_features(data.X), groups=groups if group_size > 1 else None)
    scores = mlc.mlknn(k, s).fit(X, data.Y, data.weights).predict_proba(data.test)
    np.testing.assert_allclose(scores, by_the_paper(data, k, s, data.weights, groups), atol=1e-12)


def test_more_neighbours_than_a_byte_counts():
    data = synthetic.labels(400, 1, tests=3)
    data = replace(data, Y=data.Y | (np.arange(400)[:, None] % 5 > 0))
    expected = by_the_paper(data, 350, 1, np.ones(400), np.arange(400))
    np.testing.assert_allclose(mlc.mlknn(350).fit(data.X, data.Y).predict_proba(data.test), expected)


def test_gives_mulans_figures_on_yeast(data_folder):
    data = mlc.load(data_folder / "Yeast.arff")
    test = data.take(np.arange(1500, len(data)))
    scores = mlc.mlknn().fit(data.take(np.arange(1500))).predict_proba(test)
    figures = [
        metrics.hamming_loss(test.Y, scores >= 0.5),
        1 - test.Y[np.arange(len(test)), scores.argmax(axis=1)].mean(),
        metrics.label_ranking_loss(test.Y, scores),
        metrics.label_ranking_average_precision_score(test.Y, scores),
    ]
    assert figures == pytest.approx([0.198, 0.242, 0.171, 0.757], abs=0.005)
