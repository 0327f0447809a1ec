"""Stacked binary relevance."""

from dataclasses import replace
from typing import Any, ClassVar

import numpy as np

from mlc.core import Estimator, Learner, Problem, Shape, as_learner, param, slot
from mlc.core.folds import out_of_fold
from mlc.core.memory import Memory
from mlc.core.parameters import FLAG, whole
from mlc.features import Attribute, Prepared
from mlc.features.encoding import Encoding
from mlc.features.prepared import FeatureStore
from mlc.features.targets import MULTILABEL, MULTITARGET, REGRESSION


class Stacking(Estimator):
    """A second binary relevance, trained on the first one's out-of-fold scores.

    The second level corrects each label from the evidence for all of them. It costs `folds` + 2 runs of br.
    Godbole and Sarawagi 2004, "Discriminative methods for multi-labeled classification".
    """

    tasks: ClassVar[tuple[str, ...]] = (MULTILABEL, MULTITARGET, REGRESSION)

    learner: Any = slot("learner", "the learner of both levels")
    features: bool = param(False, FLAG, "the second level sees the features too")
    folds: int = param(5, whole(2), "inner folds that give the first level's training scores")

    def count_models(self, shape: Shape) -> int:
        return (self.folds + 2) * shape.labels * super().count_models(shape)

    def memory(self, shape: Shape) -> Memory:
        width = shape.targets.width
        second = (
            replace(shape, added=width)
            if self.features
            else replace(shape, features=width, sparse=False, used_features=width)
        )
        first = super().memory(shape)
        return first + super().memory(second) + Memory(work=first.model + 4 * shape.score_bytes)

    def _learn(self, problem: Problem) -> None:
        learner = as_learner(self.learner, problem.task)
        self.first_ = learner.train(problem)
        scores = self._training_scores(learner, problem)
        self.offset_, self.span_ = np.zeros(scores.shape[1]), np.ones(scores.shape[1])
        if problem.task == REGRESSION:
            span = np.ptp(scores, axis=0)
            self.offset_, self.span_ = scores.min(axis=0), np.where(span > 0, span, np.inf)
        self.second_ = learner.train(replace(problem.child("second"), X=self._inputs(problem.X, scores)))

    def scores(self, X: Prepared) -> np.ndarray:
        return self.second_.scores(self._inputs(X, self.first_.scores(X)))

    def _training_scores(self, learner: Learner, problem: Problem) -> np.ndarray:
        """The first level's scores that the second level learns from."""
        return out_of_fold(learner.train, problem, self.folds)

    def _inputs(self, X: Prepared, scores: np.ndarray) -> Prepared:
        """What the second level sees."""
        values, count = (scores - self.offset_) / self.span_, scores.shape[1]
        columns = tuple(Attribute(f"score {column}") for column in range(count))
        if self.features:
            return X.extend(values, columns)
        zeros = np.zeros(count)
        unchanged = Encoding(zeros, zeros, zeros + 1, zeros.astype(int), first_implicit=False, sparse=False)
        return Prepared(FeatureStore(values, columns, unchanged, X.groups))
