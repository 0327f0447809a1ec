"""scikit-learn's trees, forests, boosting and networks, under its parameter names.

A parameter left at its default here is not passed on, so scikit-learn's own default applies. A
`random_state` is passed on as it is; without one, each model gets its own from the run's seed.
"""

import importlib
from dataclasses import fields, replace
from itertools import pairwise
from typing import Any, ClassVar

import numpy as np

from mlc.core import Learner, Model, Problem, Shape
from mlc.core.checks import check_dense
from mlc.core.describing import is_default
from mlc.core.foreign.wrapped import fit_wrapped
from mlc.core.memory import Memory
from mlc.core.recipe import takes_weights
from mlc.errors import MlcError
from mlc.features.targets import MULTILABEL, REGRESSION, TASKS


class ScikitLearner(Learner):
    tasks: ClassVar[tuple[str, ...]] = TASKS
    module: ClassVar[str]
    classifier: ClassVar[str]
    regressor: ClassVar[str]
    needs_dense: ClassVar[bool] = False

    @property
    def changed(self) -> dict[str, Any]:
        """The parameters that are not at their default."""
        held = [(each, getattr(self, each.name)) for each in fields(self)]
        return {each.name: value for each, value in held if not is_default(value, each.default)}

    def build(self, task: str, seed: int = 0) -> Any:
        name = self.regressor if task == REGRESSION else self.classifier
        estimator = getattr(importlib.import_module(self.module), name)()
        try:
            estimator.set_params(**{"random_state": seed % 2**32, **self.changed})._validate_params()
        except ValueError as error:
            raise MlcError(f"{self.name}: {error}") from error
        return estimator

    def check(self) -> None:
        super().check()
        if self.changed:
            try:
                self.build(MULTILABEL)
            except MlcError as as_classifier:
                try:
                    self.build(REGRESSION)
                except MlcError:
                    raise as_classifier from None

    def count_models(self, shape: Shape) -> int:
        if self.changed:
            self.build(shape.targets.task)
        if self.needs_dense:
            check_dense(self.name, shape)
        return 1

    def takes_weights(self, task: str) -> bool:
        return takes_weights(self.build(task))  # networks do from scikit-learn 1.7

    def train_one(self, problem: Problem) -> Model:
        return fit_wrapped(self.build(problem.task, problem.seed), problem)


class _TreeParameters(ScikitLearner):
    criterion: str | None = None
    max_depth: int | None = None
    min_samples_split: float = 2
    min_samples_leaf: float = 1
    min_weight_fraction_leaf: float = 0.0
    max_features: float | str | None = None
    max_leaf_nodes: int | None = None
    min_impurity_decrease: float = 0.0
    class_weight: Any = None
    ccp_alpha: float = 0.0

    def memory(self, shape: Shape) -> Memory:
        """Every node holds a number per class."""
        nodes = min(
            shape.tree_nodes, 2 * (self.max_leaf_nodes or shape.rows), 2 ** min(self.max_depth or 40, 40) * 2
        )
        tree = nodes * (64 + 8 * max(shape.classes, 2))
        trees = getattr(self, "n_estimators", 1) * shape.labels
        return Memory((tree + 2000) * trees, 2 * tree + 2 * shape.matrix_bytes)


class Tree(_TreeParameters):
    """A CART tree: scikit-learn's DecisionTreeClassifier or DecisionTreeRegressor."""

    module, classifier, regressor = "sklearn.tree", "DecisionTreeClassifier", "DecisionTreeRegressor"

    splitter: str = "best"


class Forest(_TreeParameters):
    """A random forest: scikit-learn's RandomForestClassifier or RandomForestRegressor (Breiman 2001).

    `max_features='default'` is the square root for classes, and all for regression.
    """

    module, classifier, regressor = "sklearn.ensemble", "RandomForestClassifier", "RandomForestRegressor"

    n_estimators: int = 100
    max_features: float | str | None = "default"
    bootstrap: bool = True
    max_samples: float | None = None


class ExtraTrees(Forest):
    """Extremely randomised trees: scikit-learn's ExtraTreesClassifier or ExtraTreesRegressor."""

    classifier, regressor = "ExtraTreesClassifier", "ExtraTreesRegressor"

    bootstrap: bool = False


class Boost(ScikitLearner):
    """Gradient boosting: scikit-learn's HistGradientBoostingClassifier or HistGradientBoostingRegressor."""

    module, classifier = "sklearn.ensemble", "HistGradientBoostingClassifier"
    regressor, needs_dense = "HistGradientBoostingRegressor", True

    loss: str | None = None
    learning_rate: float = 0.1
    max_iter: int = 100
    max_leaf_nodes: int | None = 31
    max_depth: int | None = None
    min_samples_leaf: int = 20
    l2_regularization: float = 0.0
    max_features: float = 1.0
    max_bins: int = 255
    early_stopping: bool | str = "auto"
    validation_fraction: float | None = 0.1
    n_iter_no_change: int = 10
    tol: float = 1e-7
    class_weight: Any = None

    def train_one(self, problem: Problem) -> Model:
        # On many rows it holds some out, stratified, which fails if a class has only one.
        lone = problem.task != REGRESSION and np.bincount(problem.codes).min() < 2
        return ScikitLearner.train_one(replace(self, early_stopping=False) if lone else self, problem)

    def memory(self, shape: Shape) -> Memory:
        features, leaves = (
            shape.features + shape.added,
            min(self.max_leaf_nodes or shape.rows, shape.rows // self.min_samples_leaf + 1),
        )
        trees = self.max_iter * shape.classes * (112 * leaves + 500)
        bins = features * (8 * min(self.max_bins, shape.rows) + 100)
        histograms = 20 * 256 * features * leaves
        return (
            Memory(trees + bins, histograms + shape.rows * (9 * features + 32 * shape.classes)) * shape.labels
        )


class MLP(ScikitLearner):
    """A neural network: scikit-learn's MLPClassifier or MLPRegressor."""

    module, classifier, regressor = "sklearn.neural_network", "MLPClassifier", "MLPRegressor"

    hidden_layer_sizes: tuple[int, ...] | int = (100,)
    activation: str = "relu"
    solver: str = "adam"
    alpha: float = 0.0001
    batch_size: int | str = "auto"
    learning_rate: str = "constant"
    learning_rate_init: float = 0.001
    power_t: float = 0.5
    max_iter: int = 200
    shuffle: bool = True
    tol: float = 0.0001
    momentum: float = 0.9
    nesterovs_momentum: bool = True
    early_stopping: bool = False
    validation_fraction: float = 0.1
    beta_1: float = 0.9
    beta_2: float = 0.999
    epsilon: float = 1e-8
    n_iter_no_change: int = 10
    max_fun: int = 15000

    def memory(self, shape: Shape) -> Memory:
        """The optimiser's state and the best weights so far are kept too."""
        sizes = [
            shape.features + shape.added,
            *np.atleast_1d(self.hidden_layer_sizes).tolist(),
            shape.classes,
        ]
        weights = 8 * sum(inputs * outputs for inputs, outputs in pairwise(sizes))
        return Memory(4 * weights, 4 * weights + 16 * shape.rows * sum(sizes[1:])) * shape.labels
