"""The copy-weight transformation."""

from dataclasses import replace
from typing import Any, ClassVar

import numpy as np

from mlc.core import Estimator, Model, Problem, as_learner, param, slot
from mlc.core.learner import Constant
from mlc.core.parameters import FLAG
from mlc.features import Prepared
from mlc.limits import DENSE_SIZE, MB

# A multiclass learner holds about this many numbers per row and class.
_NUMBERS_A_CELL = 6


class CopyWeight(Estimator):
    """One multiclass problem, with a copy of each row per label, weighted 1/|Y|. It only ranks.

    A row's scores are the class probabilities, so they sum to 1. `weighted=False` is MEKA's RT. Tsoumakas,
    Katakis and Vlahavas 2010, "Mining multi-label data".
    """

    ranks_only: ClassVar[bool] = True

    learner: Any = slot("learner", "the multiclass learner")
    weighted: bool = param(True, FLAG, "a row's copies share its weight")

    def _learn(self, problem: Problem) -> None:
        problem = problem.complete(self.name).with_complement()
        copies = self.copies(problem)
        labels = len(problem.targets)
        size = len(copies) * labels * 8 * _NUMBERS_A_CELL / MB
        DENSE_SIZE.check(
            size,
            f"{self.name} needs about {size:,.0f} MB for {len(copies):,} copied rows in {labels:,} classes",
            "br, homer and mlknn copy no rows.",
        )
        learner = as_learner(self.learner, problem.task)
        self.model_: Model = learner.train(copies) if len(copies) else Constant(np.zeros(labels))

    def scores(self, X: Prepared) -> np.ndarray:
        return self.model_.scores(X)[:, : len(self.targets_)]

    def copies(self, problem: Problem) -> Problem:
        """The multiclass problem. A row with no label has no copy."""
        rows, labels = np.nonzero(problem.Y)
        weight = None if problem.weight is None else problem.weight[rows]
        if self.weighted:
            weight = problem.weights[rows] / np.bincount(rows)[rows]
        return replace(problem, X=problem.X.take(rows), weight=weight).with_classes(
            labels, len(problem.targets)
        )
