"""The classifiers that learn each label or pair by itself, and the baselines."""

from dataclasses import replace
from typing import Any, ClassVar

import numpy as np

from mlc.core import Problem, Shape, as_method, param, slot
from mlc.core.parameters import FLAG
from mlc.errors import MlcError
from mlc.features import Attribute, Prepared
from mlc.features.targets import MULTICLASS, MULTILABEL, MULTITARGET
from mlc.meka.classes.base import MULTI_LABEL, MULTI_TARGET, Columns, MekaClass, generator, winning_shares
from mlc.meka.options import seed_param
from mlc.methods.labelsets import labelsets
from mlc.methods.transform import majority_labelset
from mlc.methods.transform.br import BinaryRelevance
from mlc.methods.transform.cw import CopyWeight
from mlc.methods.transform.dumb import Dumb
from mlc.methods.transform.fw import FourClassPairwise
from mlc.methods.transform.quick import QuickRelevance, Shuffle


class BR(MekaClass, BinaryRelevance):
    """Binary relevance: one model per label."""

    java_name: ClassVar[str] = MULTI_LABEL + "BR"
    tasks: ClassVar[tuple[str, ...]] = (MULTILABEL,)

    def model_text(self, columns: Columns, labels: Columns) -> str:
        texts = self.learner.model_texts(self.model_, columns, labels)
        return "".join(self._node(number, text) + "\n" for number, text in enumerate(texts, 1))


class BRq(BR, QuickRelevance):
    """BR in which each label drops some of the rows that lack it. Its scores are 0 or 1."""

    java_name: ClassVar[str] = MULTI_LABEL + "BRq"
    flags: ClassVar[dict[str, str]] = {"-P": "keep", "-S": "seed"}

    seed: int = seed_param()

    def _shuffle(self, problem: Problem) -> Shuffle:
        return generator(self.seed, problem).permutation

    def scores(self, X: Prepared) -> np.ndarray:
        return (super().scores(X) > 0.5).astype(float)


class CR(BR):
    """Class relevance: one multiclass model per target."""

    java_name: ClassVar[str] = MULTI_TARGET + "CR"
    tasks: ClassVar[tuple[str, ...]] = (MULTILABEL, MULTICLASS, MULTITARGET)

    def verdicts(self, X: Prepared) -> tuple[np.ndarray, np.ndarray]:
        scores, decisions = self.decide(X)
        return decisions, winning_shares(self, scores)


class MBR(MekaClass):
    """A second BR, on the features and on the first one's scores for its own training rows."""

    java_name: ClassVar[str] = MULTI_LABEL + "meta.MBR"
    default_base: ClassVar[str] = BR.java_name

    method: Any = slot("method", "both levels")

    def check(self) -> None:
        super().check()
        if type(self.method) is not BR:
            raise MlcError(f"{self.name} stacks {BR.java_name} only. Give that as its -W.")

    def count_models(self, shape: Shape) -> int:
        return 2 * super().count_models(shape)

    def _learn(self, problem: Problem) -> None:
        self.first_ = as_method(self.method, problem.task).learn(problem)
        self.second_ = as_method(self.method, problem.task).learn(replace(problem, X=self._inputs(problem.X)))

    def scores(self, X: Prepared) -> np.ndarray:
        return self.second_.scores(self._inputs(X))

    def _inputs(self, X: Prepared) -> Prepared:
        """MEKA puts the scores in nominal attributes, where most learners read anything below 1 as 0."""
        scores = self.first_.scores(X)
        columns = [Attribute(f"metaclass{label}", "nominal", ("0", "1")) for label in range(scores.shape[1])]
        values = scores if self.method.learner.reads_fractions else np.floor(scores)
        return X.extend(values, columns[::-1], first=True)


class RT(MekaClass, CopyWeight):
    """One multiclass model, on a copy of each row per label. A row's scores sum to 1."""

    java_name: ClassVar[str] = MULTI_LABEL + "RT"

    weighted: bool = param(False, FLAG, "a row's copies share its weight")


class FW(MekaClass, FourClassPairwise):
    """One four-class model per pair of labels. A label's score is its count of votes, from 0 to L-1."""

    java_name: ClassVar[str] = MULTI_LABEL + "FW"

    def meka_scores(self, X: Prepared) -> np.ndarray:
        return self.votes(X) if self.lone_ is None else self.scores(X)


class MajorityLabelset(MekaClass, majority_labelset.MajorityLabelset):
    """Always the most frequent labelset; of equals, the first to reach its count."""

    java_name: ClassVar[str] = MULTI_LABEL + "MajorityLabelset"
    default_base: ClassVar[None] = None

    def _learn(self, problem: Problem) -> None:
        problem = problem.complete(self.name)
        sets, codes = labelsets(problem.Y)
        last_row = np.zeros(len(sets), int)
        np.maximum.at(last_row, codes, np.arange(len(codes)))
        self.labelset_ = sets[np.lexsort((last_row, -np.bincount(codes, problem.weights)))[0]].astype(float)


class DumbClassifier(MekaClass, Dumb):
    """The example of the 2013 tutorial: it predicts no label."""

    java_name: ClassVar[str] = "weka.classifiers.multilabel.DumbClassifier"
    default_base: ClassVar[None] = None
