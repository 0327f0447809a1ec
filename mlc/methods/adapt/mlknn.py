"""Multi-label k nearest neighbours."""

import numpy as np

from mlc.core import Estimator, Problem, Shape, param
from mlc.core.folds import units_of
from mlc.core.memory import Memory
from mlc.core.parameters import POSITIVE, whole
from mlc.features import Prepared
from mlc.learners.neighbours import nearest
from mlc.parallel import blocks

CELLS_AT_ONCE = 2**20


class MLkNN(Estimator):
    """Per label, the posterior given how many of the row's k nearest neighbours carry it.

    In training a row's neighbours are never itself, its copies or rows of its group. k shrinks where rows are
    too few. One search serves every label. Zhang and Zhou 2007, "ML-KNN: a lazy learning approach to
    multi-label learning".
    """

    k: int = param(10, whole(1), "how many neighbours count")
    s: float = param(1.0, POSITIVE, "smoothing, added to every count")

    def _learn(self, problem: Problem) -> None:
        Y, weights, units = problem.Y, problem.weights, units_of(problem)
        if len(Y) - np.bincount(units).max() < self.k:
            units = problem.X.positions
        self.k_ = int(min(self.k, len(Y) - np.bincount(units).max()))
        self.rows_, self.carried_ = problem.X.matrix, Y == 1
        self.known_ = ~np.isnan(Y) if np.isnan(Y).any() else None
        self.frequencies_ = problem.averages()
        neighbours = nearest(self.rows_, self.rows_, self.k_, units=units)[0]

        # tally[label, value, count] weighs the rows with that value whose neighbours give that count.
        labels, counts = Y.shape[1], self.k_ + 1
        tally = np.zeros((labels, 2, counts))
        for rows in blocks(len(Y), CELLS_AT_ONCE // labels):
            cells = (2 * np.arange(labels) + self.carried_[rows]) * counts + self._counts(neighbours[rows])
            weight = weights[rows, None] * ~np.isnan(Y[rows])
            tally += np.bincount(cells.ravel(), weight.ravel(), tally.size).reshape(tally.shape)
        totals = tally.sum(axis=2, keepdims=True)
        joint = (self.s + totals) * (self.s + tally) / (self.s * counts + totals)
        self.posteriors_ = joint[:, 1] / joint.sum(axis=1)

    def scores(self, X: Prepared) -> np.ndarray:
        counts = self._counts(nearest(self.rows_, X.matrix, self.k_)[0])
        return self.posteriors_[np.arange(counts.shape[1]), counts]

    def _counts(self, neighbours: np.ndarray) -> np.ndarray:
        """How many neighbours carry each label. Where some lack it, the others' share is scaled up to k."""
        counts = _sums(self.carried_, neighbours)
        if self.known_ is None:
            return counts
        known = _sums(self.known_, neighbours)
        shares = np.where(known > 0, counts / np.maximum(known, 1), self.frequencies_)
        return np.rint(shares * self.k_).astype(np.int32)

    def memory(self, shape: Shape) -> Memory:
        return Memory(
            shape.score_bytes / 4 + shape.matrix_bytes, 2 * shape.score_bytes + 80 * self.k * shape.labels
        )


def _sums(flags: np.ndarray, neighbours: np.ndarray) -> np.ndarray:
    sums = np.zeros((len(neighbours), flags.shape[1]), np.min_scalar_type(neighbours.shape[1]))
    for rows in neighbours.T:
        sums += flags[rows]
    return sums
