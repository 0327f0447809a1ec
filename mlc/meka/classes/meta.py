"""The classifiers that are built on other multi-label ones."""

from dataclasses import replace
from typing import Any, ClassVar

import numpy as np

from mlc.core import Problem, Shape, as_method, param, slot
from mlc.core.parameters import Constraint, whole
from mlc.errors import MlcError
from mlc.evaluation.java_random import JavaRandom
from mlc.features import Prepared
from mlc.features.targets import MULTILABEL, MULTITARGET
from mlc.meka.classes.base import MULTI_LABEL, MULTI_TARGET, Columns, MekaClass, generator, meka_scores
from mlc.meka.classes.powersets import in_hash_order
from mlc.meka.java import hash_code
from mlc.meka.options import seed_param
from mlc.methods.meta.committee import MEMBERS_AT_ONCE
from mlc.methods.meta.nearest_labelset import NearestLabelset
from mlc.parallel import blocks, each

PERCENTAGE = Constraint(
    "a whole number from 1 to 100", lambda value: whole(1).accepts(value) and value <= 100
)


class EnsembleML(MekaClass):
    """Members on random rows, drawn without replacement. A score is the mean of theirs."""

    java_name: ClassVar[str] = MULTI_LABEL + "meta.EnsembleML"
    flags: ClassVar[dict[str, str]] = {"-S": "seed", "-I": "n", "-P": "percentage"}
    default_base: ClassVar[str] = MULTI_LABEL + "CC"

    method: Any = slot("method", "the members")
    n: int = param(10, whole(1), "members")
    percentage: int = param(67, PERCENTAGE, "each member's percentage of the rows")
    seed: int = seed_param(1)

    def count_models(self, shape: Shape) -> int:
        return self.n * super().count_models(replace(shape, copies=shape.copies * self.n))

    def _learn(self, problem: Problem) -> None:
        samples = self._samples(problem)

        def train(place: int) -> Any:
            member = as_method(self.method, problem.task)
            if hasattr(member, "seed"):
                member.set_params(seed=self._member_seed(place))
            return member.learn(self._part(place, problem, samples[place]))

        self.members_ = each(train, range(self.n))

    def _member_seed(self, place: int) -> int:
        return place

    def _sample_size(self, problem: Problem) -> int:
        return max(len(problem) * self.percentage // 100, 1)

    def _samples(self, problem: Problem) -> list[np.ndarray]:
        """Each member's rows. Every shuffle starts from the last one's order."""
        order, samples = np.arange(len(problem)), []
        for place in range(self.n):
            order = order[generator(self.seed + place, problem).permutation(len(order))]
            samples.append(order[: self._sample_size(problem)])
        return samples

    def _part(self, place: int, problem: Problem, rows: np.ndarray) -> Problem:
        return problem.rows(rows)

    def _seen_by(self, place: int, X: Prepared) -> Prepared:
        return X

    def _total(self, X: Prepared, ballot: Any) -> np.ndarray:
        """The sum of `ballot(member, its features)`, with only a few of them held at once."""
        total: Any = 0.0
        for block in blocks(self.n, MEMBERS_AT_ONCE):
            ballots = each(lambda at: ballot(self.members_[at], self._seen_by(at, X)), range(self.n)[block])
            total = sum(ballots, total)
        return total

    def scores(self, X: Prepared) -> np.ndarray:
        return self._total(X, lambda member, seen: member.scores(seen)) / self.n

    def meka_scores(self, X: Prepared) -> np.ndarray:
        return self._total(X, meka_scores) / self.n

    def model_text(self, columns: Columns, labels: Columns) -> str:
        texts = []
        for place, member in enumerate(self.members_):
            text = member.model_text(self._columns_of(place, columns), labels) or member.additional_info()
            texts.append(f"{self.java_name}: Model #{place + 1}\n\n{text or member.java_name}\n")
        return "\n".join(texts)

    def _columns_of(self, place: int, columns: Columns) -> Columns:
        return columns


class BaggingMLdup(EnsembleML):
    """Members on rows drawn with replacement. A row that is drawn twice is there twice."""

    java_name: ClassVar[str] = MULTI_LABEL + "meta.BaggingMLdup"

    percentage: int = param(67, whole(1), "each member's draws, as a percentage of the rows")

    def _member_seed(self, place: int) -> int:
        return self.seed + place

    def _samples(self, problem: Problem) -> list[np.ndarray]:
        rows, size = len(problem), self._sample_size(problem)
        generators = (generator(self.seed + place, problem) for place in range(self.n))
        return [np.array([random.next_int(rows) for _ in range(size)]) for random in generators]


class BaggingML(BaggingMLdup):
    """Members on bootstrap samples. A row that is drawn twice has twice the weight."""

    java_name: ClassVar[str] = MULTI_LABEL + "meta.BaggingML"
    meanings: ClassVar[dict[str, str]] = {"-P": "changes nothing, as in MEKA; BaggingMLdup heeds it"}

    def _sample_size(self, problem: Problem) -> int:
        return len(problem)

    def _part(self, place: int, problem: Problem, rows: np.ndarray) -> Problem:
        drawn, counts = np.unique(rows, return_counts=True)
        return replace(problem.rows(drawn), weight=problem.weights[drawn] * counts)


class RandomSubspaceML(EnsembleML):
    """Members on random rows and random features. A score is the sum of theirs."""

    java_name: ClassVar[str] = MULTI_LABEL + "meta.RandomSubspaceML"
    flags: ClassVar[dict[str, str]] = {"-A": "features"} | EnsembleML.flags

    features: int = param(50, PERCENTAGE, "each member's percentage of the features")

    def _member_seed(self, place: int) -> int:
        return self.seed + place

    def _samples(self, problem: Problem) -> list[np.ndarray]:
        random, width = generator(self.seed, problem), len(problem.X.store.columns)
        order, samples, kept = np.arange(len(problem)), [], max(width * self.features // 100, 1)
        self.columns_ = []
        for _ in range(self.n):
            order = order[random.permutation(len(order))]
            samples.append(order[: self._sample_size(problem)])
            self.columns_.append(np.sort(random.permutation(width)[-kept:]))
        return samples

    def _part(self, place: int, problem: Problem, rows: np.ndarray) -> Problem:
        part = problem.rows(rows)
        return replace(part, X=self._seen_by(place, part.X))

    def _seen_by(self, place: int, X: Prepared) -> Prepared:
        return X.select(self.columns_[place])

    def _columns_of(self, place: int, columns: Columns) -> Columns:
        return tuple(columns[column] for column in self.columns_[place])

    def meka_scores(self, X: Prepared) -> np.ndarray:
        return self._total(X, meka_scores)


class EnsembleMT(EnsembleML):
    """EnsembleML over targets with several values. Each member's vote counts by its confidence."""

    java_name: ClassVar[str] = MULTI_TARGET + "meta.EnsembleMT"
    default_base: ClassVar[str] = MULTI_TARGET + "CC"
    tasks: ClassVar[tuple[str, ...]] = (MULTILABEL, MULTITARGET)

    def check(self) -> None:
        super().check()
        if not isinstance(self.method, MekaClass) or MULTITARGET not in self.method.tasks:
            raise MlcError(f"{self.name} needs members that predict values, such as {MULTI_TARGET}CC or CR.")

    def scores(self, X: Prepared) -> np.ndarray:
        sizes = np.diff(self.targets_.starts)

        def ballot(member: MekaClass, seen: Prepared) -> np.ndarray:
            values, confidences = member.verdicts(seen)
            weights = np.repeat(confidences, sizes, axis=1)
            return np.array([self.targets_.certain(values) * weights, weights])

        votes, weights = self._total(X, ballot)
        return votes / weights

    def meka_scores(self, X: Prepared) -> np.ndarray:
        return self.scores(X)


class BaggingMT(EnsembleMT, BaggingML):
    """BaggingML over targets with several values. Each member's vote counts by its confidence."""

    java_name: ClassVar[str] = MULTI_TARGET + "meta.BaggingMT"

    percentage: int = param(67, whole(1), "changes nothing, as in MEKA")


class SubsetMapper(MekaClass, NearestLabelset):
    """A classifier's rounded scores, replaced by the training labelset nearest in Hamming distance."""

    java_name: ClassVar[str] = MULTI_LABEL + "meta.SubsetMapper"
    default_base: ClassVar[str] = MULTI_LABEL + "BR"

    def _candidates(self, problem: Problem) -> np.ndarray:
        sets, _ = in_hash_order(problem.Y, lambda labels: hash_code((labels + ord("0")).tolist(), 0))
        return sets[JavaRandom(1).permutation(len(sets))]

    def _first_prediction(self, X: Prepared) -> np.ndarray:
        return meka_scores(self.method_, X) >= 0.5
