"""A method together with its threshold."""

from dataclasses import replace
from typing import Any, ClassVar, Self

import numpy as np

from mlc.core import Estimator, Problem, Shape, as_method, slot
from mlc.core.folds import out_of_fold
from mlc.errors import notify
from mlc.features import Prepared
from mlc.features.targets import MULTILABEL, TASKS
from mlc.measures import frequencies
from mlc.thresholds import cuts
from mlc.thresholds.strategy import Strategy, parse_threshold

INNER_FOLDS = 5

Cut = float | np.ndarray | None


class Thresholded(Estimator):
    """A method whose predictions come from a threshold strategy, written as for `--threshold`.

    None is the method's default: pcut1, but `own` for `auto` and for tasks other than multilabel.
    """

    tasks: ClassVar[tuple[str, ...]] = TASKS

    method: Any = slot("method", "gives the scores")
    threshold: Any = None

    def check(self) -> None:
        super().check()
        if self.threshold is not None:
            parse_threshold(self.threshold)

    def strategy(self, task: str) -> Strategy:
        if self.threshold is not None:
            return parse_threshold(self.threshold)
        return parse_threshold(
            as_method(self.method, task).default_threshold if task == MULTILABEL else "own"
        )

    def unwrapped(self) -> Any:
        return self.method

    @classmethod
    def around(cls, fitted: Estimator, threshold: Any) -> Self:
        """A fitted model under another threshold, of those that need no inner folds."""
        method = fitted.method_ if isinstance(fitted, Thresholded) else fitted
        model = cls(replace(method), threshold)
        vars(model).update({name: held for name, held in vars(fitted).items() if name.endswith("_")})
        model.method_, model.strategy_ = method, model.strategy(fitted.targets_.task)
        model.strategy_.check(fitted.targets_)
        model.thresholds_ = np.squeeze(model.strategy_.option) if model.strategy_.name == "fixed" else None
        return model

    def count_models(self, shape: Shape) -> int:
        task = shape.targets.task
        strategy = self.strategy(task)
        strategy.check(shape.targets)
        if strategy.name in ("fixed", "own") and (
            ranker := next((m for m in self.walk(task) if m.ranks_only), None)
        ):
            notify(
                f"{ranker.name} only ranks labels, so 0.5 is no cut for it. Try --threshold pcut1 or top:K."
            )
        return super().count_models(shape)

    def _learn(self, problem: Problem) -> None:
        self.strategy_ = self.strategy(problem.task)
        self.frequencies_ = frequencies(problem.Y)
        self.method_ = self._fit_method(problem)
        self.thresholds_ = self._fix(problem)

    def _fit_method(self, problem: Problem) -> Estimator:
        return as_method(self.method, problem.task).learn(replace(problem, threshold=self.strategy_))

    def _fix(self, problem: Problem) -> Cut:
        """The thresholds, if the training rows settle them."""
        name, option = self.strategy_.name, self.strategy_.option
        if name == "fixed":
            return option[0] if len(option) == 1 else np.array(option)
        if name not in ("oof", "validate", "scut"):
            return None
        scores = out_of_fold(self._fit_method, problem, INNER_FOLDS)
        if name == "oof":
            return cuts.pcut(option, scores, self.frequencies_)
        if name == "validate":
            return cuts.best_of_grid(option, problem.targets, problem.Y, scores)
        return cuts.best_per_label(option, problem.Y, scores)

    def scores(self, X: Prepared) -> np.ndarray:
        return self.method_.scores(X)

    def decide(self, X: Prepared) -> tuple[np.ndarray, np.ndarray]:
        return self.cut(X)[:2]

    def cut(self, X: Prepared) -> tuple[np.ndarray, np.ndarray, Cut]:
        """The scores, the predictions, and the threshold that made them, if one did."""
        if self.strategy_.name == "own":
            return *self.method_.decide(X), None
        scores = self.scores(X)
        if self.strategy_.name == "top":
            return scores, cuts.top(scores, self.strategy_.option, self.frequencies_), None
        at = self._batch_cut(scores) if self.strategy_.looks_at_batch else self.thresholds_
        return scores, (scores >= at).view(np.int8), at

    def _batch_cut(self, scores: np.ndarray) -> Cut:
        return cuts.pcut(self.strategy_.name, scores, self.frequencies_)
