"""Mapping predictions onto the labelsets that occur."""

from typing import Any

import numpy as np

from mlc.core import Estimator, Problem, as_method, slot
from mlc.features import Prepared
from mlc.methods.labelsets import labelsets
from mlc.parallel import blocks

CELLS_AT_ONCE = 2**22


class NearestLabelset(Estimator):
    """A method's prediction, replaced by the training labelset that is nearest in Hamming distance.

    Of equally near labelsets the more frequent wins, and the scores are its bits. Schapire and Singer 1999,
    "Improved boosting algorithms using confidence-rated predictions".
    """

    method: Any = slot("method", "gives the first prediction")

    def _learn(self, problem: Problem) -> None:
        self.labelsets_ = self._candidates(problem.complete(self.name))
        self.method_ = as_method(self.method, problem.task).learn(problem)

    def _candidates(self, problem: Problem) -> np.ndarray:
        """The labelsets, in the order that breaks ties."""
        sets, codes = labelsets(problem.Y)
        return sets[np.argsort(-np.bincount(codes, problem.weights), kind="stable")]

    def _first_prediction(self, X: Prepared) -> np.ndarray:
        return self.method_.decide(X)[1]

    def scores(self, X: Prepared) -> np.ndarray:
        # Up to a constant per row, a label of a candidate costs 1 unless it is predicted, and then gains 1.
        costs = 1 - 2 * self._first_prediction(X).astype(np.float32)
        pieces = blocks(len(costs), CELLS_AT_ONCE // len(self.labelsets_))
        nearest = np.concatenate([(costs[rows] @ self.labelsets_.T).argmin(axis=1) for rows in pieces])
        return self.labelsets_[nearest].astype(float)
