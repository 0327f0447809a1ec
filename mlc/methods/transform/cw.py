"""The copy-weight transformation."""

from dataclasses import replace
from typing import Any, ClassVar

import numpy as np

from mlc.core import Estimator, Learner, Model, Problem, as_learner, param, slot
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
        self.model_ = train_on_copies(
            as_learner(self.learner, problem.task), problem, self.weighted, self.name
        )

    def scores(self, X: Prepared) -> np.ndarray:
        return self.model_.scores(X)[:, : len(self.targets_)]

    def copies(self, problem: Problem) -> Problem:
        return copy_per_label(problem, self.weighted)


def train_on_copies(learner: Learner, problem: Problem, weighted: bool, name: str) -> Model:
    """A model whose classes are the labels, and after a lone label its absence."""
    problem = problem.complete(name).with_complement()
    copies, labels = copy_per_label(problem, weighted), len(problem.targets)
    size = len(copies) * labels * 8 * _NUMBERS_A_CELL / MB
    DENSE_SIZE.check(
        size,
        f"{name} needs about {size:,.0f} MB for {len(copies):,} copied rows in {labels:,} classes",
        "br, homer and mlknn copy no rows.",
    )
    return learner.train(copies) if len(copies) else Constant(np.zeros(labels))


def copy_per_label(problem: Problem, weighted: bool) -> Problem:
    """The multiclass problem. A row with no label has no copy."""
    rows, labels = np.nonzero(problem.Y)
    weight = None if problem.weight is None else problem.weight[rows]
    if weighted:
        weight = problem.weights[rows] / np.bincount(rows)[rows]
    return replace(problem, X=problem.X.take(rows), weight=weight).with_classes(labels, len(problem.targets))
