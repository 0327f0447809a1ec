"""Fitted kernel machines."""

from dataclasses import dataclass

import numpy as np

from mlc.core.numerics import sigmoid
from mlc.features import Prepared
from mlc.learners.kernels import Support
from mlc.native import kernel
from mlc.parallel import blocks, each


@dataclass(eq=False)
class KernelModel:
    """A margin per label."""

    support: Support
    coefficients: np.ndarray
    intercepts: np.ndarray

    def margins(self, X: Prepared) -> np.ndarray:
        return self.support.times(X, self.coefficients) + self.intercepts

    def scores(self, X: Prepared) -> np.ndarray:
        return sigmoid(self.margins(X))


@dataclass(eq=False)
class PairsModel:
    """A machine per pair of classes; a class's score is its share of the votes.

    The support rows come class by class, from `starts`. `betas[row, other]` is the row's dual coefficient in
    the machine of its own class against `other`; `intercepts[a, b]`, for a < b, favours a.
    """

    support: Support
    starts: np.ndarray
    betas: np.ndarray
    intercepts: np.ndarray

    def margins(self, X: Prepared) -> np.ndarray:
        """(rows, classes, classes): for a < b, the margin of a over b."""
        sums = self._sums_by_class(X)
        return sums - sums.transpose(0, 2, 1) + self.intercepts

    def scores(self, X: Prepared) -> np.ndarray:
        classes = len(self.intercepts)
        votes = np.zeros((len(X), classes))
        size = min(2**22 // classes**2, 2**22 // max(len(self.betas), 1))
        each(
            lambda rows: _vote(self._sums_by_class(X.take(rows)), self.intercepts, votes[rows]),
            blocks(len(X), size),
        )
        return votes / (classes * (classes - 1) // 2)

    def _sums_by_class(self, X: Prepared) -> np.ndarray:
        values, classes = self.support.values(X), len(self.intercepts)
        sums = np.empty((len(X), classes, classes))
        _class_sums(values, self.starts, self.betas, sums)
        return sums


@kernel(reorder=True)
def _class_sums(values: np.ndarray, starts: np.ndarray, betas: np.ndarray, sums: np.ndarray) -> None:
    for own in range(len(starts) - 1):
        for row in range(len(values)):
            line = sums[row, own]
            line[:] = 0
            for vector in range(starts[own], starts[own + 1]):
                value, beta = values[row, vector], betas[vector]
                for other in range(len(line)):
                    line[other] += value * beta[other]


@kernel()
def _vote(sums: np.ndarray, intercepts: np.ndarray, votes: np.ndarray) -> None:
    for row in range(len(votes)):
        for first in range(len(intercepts)):
            wins = 0
            for second in range(first + 1, len(intercepts)):
                won = sums[row, first, second] - sums[row, second, first] + intercepts[first, second] > 0
                wins += won
                votes[row, second] += not won
            votes[row, first] += wins
