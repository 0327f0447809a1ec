"""Weka's DecisionStump."""

from typing import ClassVar

from mlc.core import Learner, Model, Problem
from mlc.learners.trees.induction import Growth, Induction
from mlc.learners.trees.splitting import STUMP


class DecisionStump(Learner):
    """The one two-way split of least entropy, with a third branch for missing values."""

    keeps_absent_classes: ClassVar[bool] = True

    def train_one(self, problem: Problem) -> Model:
        induction = Induction(problem)
        rules = Growth(STUMP, min_leaf=0, binary=True, max_depth=1)
        return induction.finish(induction.grow(rules, problem.weights))
