"""rules.ZeroR."""

from typing import ClassVar

from mlc.core import Model, Problem
from mlc.core.learner import Constant
from mlc.meka.weka.base import CountingLearner, class_shares, class_weights


class ZeroR(CountingLearner):
    """Class frequencies, with 1 added to each count."""

    java_name: ClassVar[str] = "weka.classifiers.rules.ZeroR"

    def train_one(self, problem: Problem) -> Model:
        counts = class_weights(problem).sum(axis=0, keepdims=True) + 1
        return Constant(class_shares(counts, not problem.targets.has_classes)[0])
