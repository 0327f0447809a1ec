"""MEKA's wrapper of Mulan, on mlc's own methods."""

import re
from typing import Any, ClassVar

import numpy as np

from mlc.core import Estimator, Problem, Shape, param, slot
from mlc.core.parameters import Constraint
from mlc.features import Prepared
from mlc.meka.classes.base import MULTI_LABEL, MekaClass
from mlc.methods.transform.clr import CalibratedLabelRanking
from mlc.registry import class_named

_CLUSTERINGS = {"balancedclustering": "balanced", "clustering": "kmeans", "random": "random"}
_NODES = {"binaryrelevance": "br", "labelpowerset": "lp", "classifierchain": "cc"}
_HOMER = re.compile(rf"homer\.({'|'.join(_CLUSTERINGS)})\.([2-9]|[1-9][0-9]{{1,8}})\.({'|'.join(_NODES)})")
_PLAIN = ("br", "lp", "clr", "rakel1", "rakel2", "mlknn", "bpmll")
_METHOD = Constraint(
    "BR, LP, CLR, RAkEL1, RAkEL2, MLkNN (the nearest to IBLR_ML), BPMLL or HOMER.<BalancedClustering, "
    "Clustering or Random>.<parts, from 2>.<BinaryRelevance, LabelPowerset or ClassifierChain>",
    lambda value: (
        isinstance(value, str) and (value.lower() in _PLAIN or bool(_HOMER.fullmatch(value.lower())))
    ),
)


class MULAN(MekaClass):
    """One of Mulan's methods, with the settings that MEKA gives it."""

    java_name: ClassVar[str] = MULTI_LABEL + "MULAN"
    flags: ClassVar[dict[str, str]] = {"-S": "choice"}
    idle: ClassVar[dict[str, int]] = {"-no-rename": 0}

    learner: Any = slot("learner", "the base learner; MLkNN and BPMLL use none")
    choice: str = param("RAkEL1", _METHOD, _METHOD.text)

    def count_models(self, shape: Shape) -> int:
        return self._method(shape.labels).count_models(shape)

    def _learn(self, problem: Problem) -> None:
        self.method_ = self._method(len(problem.targets)).learn(problem)

    def _method(self, labels: int) -> Estimator:
        choice = self.choice.lower()
        if homer := _HOMER.fullmatch(choice):
            node = class_named(_NODES[homer[3]])(self.learner)
            return class_named("homer")(node, k=int(homer[2]), clustering=_CLUSTERINGS[homer[1]])
        if choice == "rakel1":
            return class_named("rakel")(self.learner, k=max(labels // 2, 1), m=10)
        if choice == "rakel2":
            return class_named("rakel")(self.learner, k=3, m=2 * labels)
        if choice == "mlknn":
            return class_named("mlknn")(k=10, s=1.0)
        if choice == "bpmll":
            return class_named("bpmll")(hidden=30, epochs=100)
        return class_named(choice)(self.learner)

    def scores(self, X: Prepared) -> np.ndarray:
        return self.method_.scores(X)

    def meka_scores(self, X: Prepared) -> np.ndarray:
        if isinstance(self.method_, CalibratedLabelRanking):
            return self.method_.calibrated_votes(X)[0] / len(self.targets_)
        return self.scores(X)
