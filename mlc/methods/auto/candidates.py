"""The kinds of model that `auto` tries, the settings of each, and how much data each can afford."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from typing import Any, ClassVar

import numpy as np

from mlc.core import Model, Problem
from mlc.features import Prepared
from mlc.features.matrices import is_sparse
from mlc.learners.cholesky import solve_in_place
from mlc.learners.design import Design
from mlc.learners.kernels import Kernel, Support
from mlc.learners.linear import LinearModel
from mlc.learners.logistic import LABELS_AT_ONCE
from mlc.learners.losses import LabelLoss
from mlc.learners.newton import minimise
from mlc.learners.products import dots
from mlc.learners.svm.models import KernelModel
from mlc.limits import KERNEL_SIZE, MB
from mlc.methods.auto.forest import Forest, features_tried
from mlc.methods.auto.views import View, correlations, variances, viewed
from mlc.parallel import blocks, each

Setting = dict[str, Any]
# A parameter's values in order, and the place to start from. Words have no order.
Ladder = tuple[tuple[Any, ...], int]

# What one fit may spend at effort 1: multiply-adds for a kernel, and feature values read for a forest.
KERNEL_WORK = 1.2e12
FOREST_WORK = 6e9
LARGEST_SYSTEM = 14_000
# The logit of a label that is constant in the rows at hand.
CERTAIN = 8.0


@dataclass(eq=False)
class Member:
    """A fitted candidate. Its scores are margins, or estimates of the labels that may leave [0, 1]."""

    view: View
    model: Any

    def scores(self, X: Prepared) -> np.ndarray:
        return getattr(self.model, "margins", self.model.scores)(self.view.apply(X))


@dataclass(frozen=True)
class Candidate:
    name: str
    sparse: bool
    effort: float

    gives_margins: ClassVar[bool] = False

    def ladders(self) -> dict[str, Ladder]:
        raise NotImplementedError

    def train(self, setting: Setting, problem: Problem, final: bool) -> Member:
        view, X = viewed(setting["view"], problem)
        return Member(view, self._train(setting, replace(problem, X=X), final))

    def _train(self, setting: Setting, problem: Problem, final: bool) -> Model:
        raise NotImplementedError


@dataclass(frozen=True)
class KernelRidge(Candidate):
    """Past the largest system, the mean of models of disjoint rows (Zhang, Duchi and Wainwright 2013)."""

    kernel: str = "rbf"

    def ladders(self) -> dict[str, Ladder]:
        views = ("unit", "tfidf", "relevance", "range") if self.sparse else ("rank", "range", "relevance")
        alphas = (0.01, 0.03, 0.1, 0.3, 1, 3, 10)
        gammas = (0.125, 0.25, 0.5, 1, 2, 4, 8, 16)
        start = 3 if self.sparse or self.kernel == "exponential" else 4
        return {
            "view": (views, 0),
            "gamma": (gammas, start),
            "alpha": (alphas, 3 if self.kernel == "rbf" else 2),
        }

    def _train(self, setting: Setting, problem: Problem, final: bool) -> Model:
        X, scale = problem.X, _mean_squared_distance(problem.X)
        kernel = Kernel(self.kernel, setting["gamma"] / (scale if self.kernel == "rbf" else math.sqrt(scale)))
        means, parts = problem.averages(), self._parts(problem)
        pulls = [_ridge(kernel, problem, rows, means, setting["alpha"]) for rows in parts]
        return KernelModel(
            Support.of(kernel, X.take(np.concatenate(parts))), np.vstack(pulls) / len(parts), means
        )

    def _parts(self, problem: Problem) -> list[np.ndarray]:
        largest = max(min(LARGEST_SYSTEM, math.isqrt(KERNEL_SIZE.value * MB // 4)), 100)
        count = math.ceil(len(problem) / largest)
        parts = [np.sort(part) for part in np.array_split(problem.rng().permutation(len(problem)), count)]
        work = len(parts[0]) ** 2 * (len(parts[0]) / 6 + len(problem.targets))
        return parts[: max(int(self.effort * KERNEL_WORK / work), 1)]


@dataclass(frozen=True)
class Logistic(Candidate):
    """With `focus`, a label's features are penalised less the more they correlate with it."""

    focused: bool = False

    gives_margins: ClassVar[bool] = True

    def ladders(self) -> dict[str, Ladder]:
        views = ("unit", "tfidf", "range") if self.sparse else ("rank", "range")
        strengths = (0.06, 0.25, 1, 4, 16, 64, 256, 1024, 4096, 16384)
        if self.focused:
            return {"view": (views[::-1][:2], 0), "C": (strengths, 5), "focus": ((1, 2, 3, 4), 1)}
        return {"view": (views, 0), "C": (strengths, 4 if self.sparse else 3)}

    def _train(self, setting: Setting, problem: Problem, final: bool) -> Model:
        X, live = problem.X.matrix, np.flatnonzero(problem.varying)
        design = problem.X.memo.get("design", lambda: Design(X))
        cost = setting["C"] / _mean_squared_distance(problem.X) * problem.weights[:, None]
        coefficients = np.zeros((design.width, len(problem.targets)))
        coefficients[-1] = CERTAIN * (2 * problem.Y[0] - 1)

        def train(block: slice) -> None:
            truth = np.ascontiguousarray(problem.Y[:, live[block]], np.float32)
            freedom = _freedom(correlations(X, truth), setting["focus"]) if self.focused else None
            coefficients[:, live[block]] = minimise(design, LabelLoss(truth, cost), freedom)

        each(train, blocks(len(live), LABELS_AT_ONCE))
        return LinearModel(coefficients[:-1], coefficients[-1])


@dataclass(frozen=True)
class RandomTrees(Candidate):
    def ladders(self) -> dict[str, Ladder]:
        view = "range" if self.sparse else "rank"
        return {"view": ((view,), 0), "leaf": ((1, 2, 4, 8, 16), 1), "features": ((0.1, 0.3), 1)}

    def _train(self, setting: Setting, problem: Problem, final: bool) -> Model:
        # Splits on rare features are lopsided, which makes trees deep.
        depth = math.log2(len(problem) + 1) * (3 if self.sparse else 1)
        work = len(problem) * depth * features_tried(problem.X.matrix.shape[1], setting["features"])
        trees = int(np.clip(FOREST_WORK / work, 30, 300) * self.effort / (1 if final else 3))
        return Forest.grown(problem, max(trees, 10), setting["features"], setting["leaf"])


def candidates_for(problem: Problem, effort: float) -> list[Candidate]:
    """The surest first, since a time limit cuts the list from its end."""
    shape = is_sparse(problem.X.matrix), effort
    return [
        KernelRidge("rbf_ridge", *shape),
        Logistic("focused_logistic", *shape, focused=True),
        RandomTrees("extra_trees", *shape),
        KernelRidge("exponential_ridge", *shape, kernel="exponential"),
        Logistic("logistic", *shape),
    ]


def _mean_squared_distance(X: Prepared) -> float:
    return X.memo.get("spread", lambda: 2 * float(variances(X.matrix).sum())) or 1.0


def _ridge(kernel: Kernel, problem: Problem, rows: np.ndarray, means: np.ndarray, alpha: float) -> np.ndarray:
    part = problem.X.matrix[rows]
    system = kernel.square(dots(part, part, np.float32))
    system[np.diag_indices(len(rows))] += alpha / problem.weights[rows] * problem.weights.mean()
    try:
        return solve_in_place(system, problem.Y[rows] - means).astype(float)
    except np.linalg.LinAlgError:
        del system
        return _ridge(kernel, problem, rows, means, 10 * alpha)


def _freedom(correlation: np.ndarray, focus: float) -> np.ndarray:
    relative = np.abs(correlation) / np.maximum(np.abs(correlation).max(axis=0), 1e-12)
    return np.vstack([np.maximum(relative**focus, 1e-4), np.ones(correlation.shape[1])]).astype(np.float32)
