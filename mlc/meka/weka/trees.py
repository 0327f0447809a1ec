"""trees.J48, DecisionStump, RandomTree and RandomForest: mlc's trees under Weka's options."""

from dataclasses import replace
from typing import Any, ClassVar, Self

from mlc.core import Model, Problem, param
from mlc.core.parameters import POSITIVE, whole
from mlc.errors import MlcError
from mlc.features import Attribute
from mlc.learners.trees import j48, randomised, stump
from mlc.learners.trees.printing import format_tree, trees_in
from mlc.meka.options import SEED, java_seed
from mlc.meka.weka.base import WekaLearner


class J48(WekaLearner, j48.J48):
    """A C4.5 decision tree."""

    java_name: ClassVar[str] = "weka.classifiers.trees.J48"
    flags: ClassVar[dict[str, str]] = {
        "-O": "collapse",
        "-U": "pruned",
        "-S": "subtree_raising",
        "-R": "reduced_error",
        "-B": "binary_splits",
        "-A": "laplace",
        "-J": "mdl",
        "-C": "confidence",
        "-N": "folds",
        "-Q": "seed",
        "-M": "min_leaf",
    }
    meanings: ClassVar[dict[str, str]] = {
        "-O": "keep splits that do not lower the training error",
        "-U": "do not prune",
        "-S": "do not raise subtrees",
        "-J": "do not charge a numeric split for the number of its possible cuts",
        "-C": "the confidence of the error estimates; less prunes more",
        "-N": "-R holds out one part in so many",
    }
    idle: ClassVar[dict[str, int]] = {"-L": 0}
    refused: ClassVar[dict[str, str]] = {"-doNotMakeSplitPointActualValue": "Leave it out."}

    seed: int = param(1, SEED, "with -R, it only reorders the rows, which changes no tree")

    @classmethod
    def from_options(cls, given: dict[str, str], base: Any = None) -> Self:
        for first, second in (("-U", "-C"), ("-U", "-S"), ("-U", "-R"), ("-R", "-C")):
            if first in given and second in given:
                raise MlcError(f"Illegal options: {cls.java_name} takes {first} or {second}, not both.")
        if "-N" in given and "-R" not in given:
            raise MlcError(f"Illegal options: -N of {cls.java_name} counts the folds of -R, so it needs -R.")
        return super().from_options(given, base)

    def shown_flags(self) -> list[str]:
        hidden = ("-C",) if self.reduced_error else ("-N", "-Q") if self.pruned else ("-C", "-N", "-Q")
        return [flag for flag in self.flags if flag not in hidden]

    def model_texts(
        self, model: Model, columns: tuple[Attribute, ...], targets: tuple[Attribute, ...]
    ) -> list[str]:
        trees = trees_in(model)
        if len(trees) != len(targets):  # a label that no row has a value for gets no tree
            return super().model_texts(model, columns, targets)
        pairs = zip(trees, targets, strict=True)
        return [format_tree(tree, columns, target.values, self.pruned) for tree, target in pairs]


class DecisionStump(WekaLearner, stump.DecisionStump):
    """The one two-way split of least entropy, with a third branch for missing values."""

    java_name: ClassVar[str] = "weka.classifiers.trees.DecisionStump"


class RandomTrees(WekaLearner):
    refused: ClassVar[dict[str, str]] = {
        "-N": "Leave it out: the leaves are estimated on the training rows.",
        "-U": "Leave it out: every row is classified.",
        "-B": "Leave it out: of equally good attributes, the choice is random already.",
    }

    variance: float = param(0.001, POSITIVE, "for numeric classes only; changes nothing")
    seed: int = param(1, SEED, "the seed")

    def shown_flags(self) -> list[str]:
        return [flag for flag in self.flags if flag != "-depth" or getattr(self, self.flags[flag])]

    def _reseeded(self, problem: Problem) -> Problem:
        return replace(problem, seed=java_seed(self.seed, problem) % 2**63)


class RandomTree(RandomTrees, randomised.RandomTree):
    """An unpruned tree that splits by information gain on the best of a few random attributes."""

    java_name: ClassVar[str] = "weka.classifiers.trees.RandomTree"
    flags: ClassVar[dict[str, str]] = {
        "-K": "features",
        "-M": "min_leaf",
        "-V": "variance",
        "-S": "seed",
        "-depth": "max_depth",
    }

    min_leaf: float = param(1.0, POSITIVE, "a node under twice this weight is a leaf")

    def train_one(self, problem: Problem) -> Model:
        return super().train_one(self._reseeded(problem))


class RandomForest(RandomTrees, randomised.RandomForest):
    """The mean of random trees, each grown on a bootstrap sample."""

    java_name: ClassVar[str] = "weka.classifiers.trees.RandomForest"
    flags: ClassVar[dict[str, str]] = {
        "-P": "bag_percent",
        "-I": "trees",
        "-num-slots": "slots",
    } | RandomTree.flags
    # These only add to Weka's description of the forest.
    idle: ClassVar[dict[str, int]] = dict.fromkeys(
        [
            "-O",
            "-print",
            "-attribute-importance",
            "-store-out-of-bag-predictions",
            "-output-out-of-bag-complexity-statistics",
        ],
        0,
    )

    min_leaf: float = param(1.0, POSITIVE, "a node under twice this weight is a leaf")
    slots: int = param(1, whole(0), "changes nothing: all cores are used")

    def train_one(self, problem: Problem) -> Model:
        return super().train_one(self._reseeded(problem))
