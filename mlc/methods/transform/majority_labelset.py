"""The best guess that ignores the features."""

import numpy as np

from mlc.core import Estimator, Problem
from mlc.core.online import Setup
from mlc.features import Prepared
from mlc.methods.labelsets import labelsets
from mlc.methods.online import Commonest


class MajorityLabelset(Estimator):
    """Always the training rows' most frequent labelset; of equals, the one seen first."""

    def _learn(self, problem: Problem) -> None:
        problem = problem.complete(self.name)
        _, codes = labelsets(problem.Y)
        self.labelset_ = problem.Y[np.bincount(codes, problem.weights)[codes].argmax()].astype(float)

    def online(self, setup: Setup) -> Commonest:
        return Commonest()

    def scores(self, X: Prepared) -> np.ndarray:
        return np.tile(self.labelset_, (len(X), 1))
