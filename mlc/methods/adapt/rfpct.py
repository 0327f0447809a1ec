"""Random forests of predictive clustering trees."""

import math
from numbers import Integral
from typing import Any, ClassVar

import numpy as np

from mlc.core import Estimator, Problem, Shape, param
from mlc.core.memory import Memory
from mlc.core.parameters import FLAG, NONE, SHARE, one_of, whole
from mlc.features import Prepared
from mlc.features.matrices import Matrix, is_sparse, to_sparse
from mlc.features.targets import MULTILABEL, MULTITARGET, REGRESSION
from mlc.learners.trees.extra_growing import Limits
from mlc.learners.trees.extra_trees import ExtraTreesModel, usable_columns
from mlc.learners.trees.nodes import BRANCHES, CUT, FEATURE, FIRST_CHILD, KIND, START, STOP, THRESHOLD
from mlc.learners.trees.nodes import SHARE as BRANCH_SHARE
from mlc.learners.trees.tree import NODE_WIDTH, REAL_WIDTH, DecisionTree, cells_of, mean_scores
from mlc.parallel import each


class RFPCT(Estimator):
    """A random forest whose splits lower the summed variance of all targets (Kocev et al. 2007).

    It is scikit-learn's multi-output regression forest, under its parameter names. A class counts as one 0/1
    column per value, and numeric targets are standardised so that each counts alike.

    `splitter='random'` gives extremely randomised trees (Geurts, Ernst and Wehenkel 2006), usually with
    `bootstrap=False`. For labels and classes, a split then costs only what its rows' true labels number,
    which is much quicker where labels are many. Those trees read each feature in 256 steps, and leave out
    a sparse feature that only one row has.
    """

    tasks: ClassVar[tuple[str, ...]] = (MULTILABEL, MULTITARGET, REGRESSION)

    n_estimators: int = param(100, whole(1), "how many trees")
    max_features: float | str | None = param(
        "sqrt", one_of("sqrt", "log2") | whole(1) | SHARE | NONE, "columns tried per node; None is all"
    )
    max_depth: int | None = param(None, whole(1) | NONE, "None is no limit")
    min_samples_leaf: int = param(1, whole(1), "the fewest rows in a leaf")
    bootstrap: bool = param(True, FLAG, "grow each tree on a bootstrap sample")
    splitter: str = param("best", one_of("best", "random"), "try each column's best cut, or one at random")

    def _learn(self, problem: Problem) -> None:
        problem = problem.complete(self.name)
        uses_label_lists = self.splitter == "random" and problem.task != REGRESSION
        self.trees_ = self.extra_trees(problem) if uses_label_lists else self._regression_trees(problem)

    def extra_trees(self, problem: Problem) -> ExtraTreesModel:
        """The forest of `splitter='random'`, for labels or classes."""
        tries = _features_per_node(self.max_features, len(usable_columns(problem.X.matrix)))
        limits = Limits(tries, self.min_samples_leaf, self.max_depth or -1)
        return ExtraTreesModel.fit(problem, self.n_estimators, limits, self.bootstrap)

    def _regression_trees(self, problem: Problem) -> list[DecisionTree]:
        from sklearn.tree import DecisionTreeRegressor

        X, Y = _single_precision(problem.X.matrix), np.ascontiguousarray(problem.targets.certain(problem.Y))
        X = X.tocsc() if is_sparse(X) else np.asfortranarray(X)
        centre, scale = np.zeros(Y.shape[1]), np.ones(Y.shape[1])
        if problem.task == REGRESSION:
            centre, scale = Y.mean(axis=0), np.where(np.ptp(Y, axis=0) > 0, Y.std(axis=0), 1.0)
            Y = (Y - centre) / scale
        names = ("max_features", "max_depth", "min_samples_leaf", "splitter")
        settings = {name: getattr(self, name) for name in names}

        def grow(seed: int) -> DecisionTree:
            tree = DecisionTreeRegressor(**settings, random_state=seed)
            weights = _bootstrap(problem, seed) if self.bootstrap else problem.weight
            return _as_arrays(tree.fit(X, Y, weights).tree_, centre, scale)

        # The seeds that RandomForestRegressor gives its trees.
        seeds = np.random.RandomState(problem.seed % 2**32).randint(2**31 - 1, size=self.n_estimators)
        return each(grow, seeds.tolist())

    def scores(self, X: Prepared) -> np.ndarray:
        if isinstance(self.trees_, ExtraTreesModel):
            return np.minimum(self.trees_.scores(X), 1.0)
        cells = cells_of(_single_precision(X.matrix))
        return mean_scores(self.trees_, cells, len(X), bounded=self.targets_.task != REGRESSION)

    def memory(self, shape: Shape) -> Memory:
        """A kept tree has only its leaves' non-zero scores. scikit-learn grows it with all, at every node."""
        nodes = min(1.3 * shape.rows / self.min_samples_leaf, 2 ** min(self.max_depth or 40, 40) * 2)
        scores = shape.labels * (shape.label_density if shape.targets.task == MULTILABEL else 1)
        is_dense = self.splitter == "best" or shape.targets.task == REGRESSION
        tree = Memory(nodes * (60 + 6 * scores), 20 * nodes * shape.targets.width * is_dense)
        return tree * self.n_estimators + Memory(work=shape.matrix_bytes + shape.score_bytes)


def _features_per_node(max_features: Any, columns: int) -> int:
    """As scikit-learn reads `max_features`."""
    if isinstance(max_features, Integral):
        return int(max_features)
    named = {None: columns, "sqrt": math.sqrt(columns), "log2": math.log2(max(columns, 1))}
    return max(int(named[max_features] if max_features in named else max_features * columns), 1)


def _single_precision(matrix: Matrix) -> Matrix:
    """scikit-learn's trees cut between such values."""
    with np.errstate(over="ignore"):
        return (to_sparse(matrix) if is_sparse(matrix) else matrix).astype(np.float32)


def _bootstrap(problem: Problem, seed: int) -> np.ndarray:
    probabilities = None if problem.weight is None else problem.weight / problem.weight.sum()
    drawn = np.random.RandomState(seed).choice(len(problem), len(problem), p=probabilities)
    return np.bincount(drawn, minlength=len(problem)).astype(float)


def _as_arrays(grown: Any, centre: np.ndarray, scale: np.ndarray) -> DecisionTree:
    """Only the leaves' non-zero scores are kept: scikit-learn holds every label at every node."""
    splits = np.flatnonzero(grown.children_left >= 0)
    order = np.append(0, np.column_stack([grown.children_left, grown.children_right])[splits])
    is_split = grown.children_left[order] >= 0
    nodes, reals = np.zeros((len(order), NODE_WIDTH), np.int32), np.zeros((len(order), REAL_WIDTH))
    nodes[is_split, KIND], nodes[is_split, BRANCHES] = CUT, 2
    nodes[is_split, FEATURE] = grown.feature[order[is_split]]
    nodes[is_split, FIRST_CHILD] = 1 + 2 * np.searchsorted(splits, order[is_split])
    reals[:, THRESHOLD], reals[:, BRANCH_SHARE] = grown.threshold[order], 0.5
    scores = grown.value[order[~is_split], :, 0] * scale + centre
    leaves, columns = np.nonzero(scores)
    bounds = np.searchsorted(leaves, np.arange(len(scores) + 1))
    nodes[~is_split, START], nodes[~is_split, STOP] = bounds[:-1], bounds[1:]
    return DecisionTree(
        nodes, reals, columns.astype(np.int32), scores[leaves, columns], len(centre), grown.n_features
    )
