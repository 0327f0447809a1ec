"""Steps, then a method."""

from dataclasses import replace
from typing import Any, ClassVar

import numpy as np

from mlc.core import Estimator, Problem, Shape, as_method, slot
from mlc.core.checks import check_problem
from mlc.core.memory import Memory
from mlc.core.nesting import as_step
from mlc.core.step import Stage
from mlc.errors import MlcError
from mlc.features import Labels, Prepared, Scores
from mlc.features.targets import MULTILABEL, TASKS


class Pipe(Estimator):
    """Steps, then a method, as in `pipe(tfidf(words=(1, 2)), br(svm))`.

    The steps are fitted on training rows alone. What they leave undone gets the default steps: `tfidf()` for
    a text and `scale('range')` for a numeric column.
    """

    tasks: ClassVar[tuple[str, ...]] = TASKS
    takes_sparse_labels: ClassVar[bool] = True
    prepares_features: ClassVar[bool] = True

    parts: Any = slot("pipeline", "the steps in their order, and last the method", default=("br",))

    def __init__(self, parts: Any = ("br",), *more: Any, random_state: int | None = None) -> None:
        self.parts = parts if isinstance(parts, tuple) and not more else (parts, *more)
        self.random_state = random_state

    @property
    def default_threshold(self) -> str:  # type: ignore[override]
        return as_method(self.parts[-1], MULTILABEL).default_threshold

    def check(self) -> None:
        super().check()
        if not isinstance(self.parts, tuple) or not self.parts:
            raise MlcError(f"{self.name} takes steps and then a method, as in pipe(scale('none'), mlknn).")
        for step in self.parts[:-1]:
            as_step(step, self.name).check()

    def count_models(self, shape: Shape) -> int:
        return super().count_models(_before_steps(shape))

    def memory(self, shape: Shape) -> Memory:
        return super().memory(_before_steps(shape))

    def nested(self, task: str) -> list[Estimator]:
        return super().nested(task)[-1:]

    def _learn(self, problem: Problem) -> None:
        self.stages_: list[Stage] = []
        dev, problem = problem.dev, replace(problem, dev_rows=None)
        for place, step in enumerate(self.parts[:-1]):
            stage, changed = as_step(step, self.name).train(problem.child("step", place))
            self.stages_ += [] if stage is None else [stage]
            problem = replace(changed, seed=problem.seed)
        if dev is not None:
            problem = problem.with_dev(self.transformed(dev.X), dev.truth)
        method = as_method(self.parts[-1], problem.task)
        check_problem(method, problem)
        self.method_ = method.learn(problem)

    def transformed(self, X: Prepared) -> Prepared:
        """New rows as the method gets them."""
        for stage in self.stages_:
            X = stage.apply(X)
        return X

    def scores(self, X: Prepared) -> np.ndarray:
        return self.method_.scores(self.transformed(X))

    def best_scores(self, X: Prepared, k: int) -> Scores:
        return self.method_.best_scores(self.transformed(X), k)

    def decide(self, X: Prepared) -> tuple[np.ndarray, np.ndarray]:
        return self.method_.decide(self.transformed(X))

    def decide_kept(self, X: Prepared, top: int | None) -> tuple[Scores, Labels]:
        return self.method_.decide_kept(self.transformed(X), top)


def _before_steps(shape: Shape) -> Shape:
    """How wide the steps leave the rows is known only once they are fitted, and is checked then."""
    return replace(shape, features=1, sparse=False)
