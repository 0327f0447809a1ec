"""The classifiers whose classes are labelsets."""

import re
from collections.abc import Callable
from typing import Any, ClassVar

import numpy as np

from mlc.core import Estimator, Problem, Shape, param
from mlc.core.parameters import whole
from mlc.errors import MlcError
from mlc.evaluation.java_random import JavaRandom
from mlc.features import Prepared
from mlc.features.targets import MULTILABEL
from mlc.measures import cardinality
from mlc.meka.classes.base import MULTI_LABEL, MULTI_TARGET, MekaClass, generator, winning_shares
from mlc.meka.java import hash_code, hash_map_order, list_text
from mlc.meka.options import SEED, seed_param
from mlc.methods.labelsets import labelsets
from mlc.methods.transform import rakel
from mlc.methods.transform.lp import Powerset
from mlc.methods.transform.nsr import NearestSetReplacement


class LC(MekaClass, Powerset):
    """Label combination: each labelset of the training rows is a class. Its scores are 0 or 1."""

    java_name: ClassVar[str] = MULTI_LABEL + "LC"

    def _classes(self, problem: Problem) -> tuple[np.ndarray, Problem]:
        sets, codes = in_hash_order(problem.Y, lambda labels: hash_code(np.flatnonzero(labels).tolist(), 1))
        sets, rows, classes = self._pruned(problem, sets, codes)
        self.rows_ = len(classes)
        return sets, (problem if rows is None else problem.rows(rows)).with_classes(classes, len(sets))

    def _pruned(
        self, problem: Problem, sets: np.ndarray, codes: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray | None, np.ndarray]:
        """The labelsets that stay, the rows unless they are all, and each row's class."""
        return sets, None, codes

    def _winners(self, shares: np.ndarray) -> np.ndarray:
        return shares.argmax(axis=1)

    def scores(self, X: Prepared) -> np.ndarray:
        return self._scores(X, soft=False)

    def additional_info(self) -> str:
        return f"K = {len(self.labelsets_)}, N = {self.rows_}"


class Pruning(MekaClass):
    flags: ClassVar[dict[str, str]] = {"-P": "p", "-N": "n", "-S": "seed"}

    p: int = param(0, whole(0), "a labelset seen at most this often is rare; a range a-b is drawn once")
    n: int = param(
        0, SEED, "the most subsets that replace a rare labelset; -n is n, or 0 above 2 labels a row"
    )
    seed: int = seed_param(0, "changes nothing")

    @classmethod
    def read_option(cls, flag: str, text: str) -> Any:
        ends = re.fullmatch(r"([0-9]{1,9})-([0-9]{1,9})", text)
        if flag in ("-P", "-N") and ends and (low := int(ends[1])) <= (high := int(ends[2])):
            return low + JavaRandom(0).next_int(high - low + 1)
        return super().read_option(flag, text)


class PS(Pruning, LC):
    """Pruned sets: LC once each rare labelset is replaced by its frequent subsets."""

    java_name: ClassVar[str] = MULTI_LABEL + "PS"

    def _pruned(
        self, problem: Problem, sets: np.ndarray, codes: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray | None, np.ndarray]:
        counts = np.bincount(codes)
        stays = counts > min(self.p, np.sort(counts)[-2:][0] - 1)
        if stays.all():
            return sets, None, codes
        most = 0 if self.n < 0 and cardinality(problem.Y) > 2 else abs(self.n)
        kept, counts = sets[stays], counts[stays]
        sizes = kept.sum(axis=1).astype(int)
        merit = sizes * (counts.max() + 1) + counts
        heirs = [[place] for place in (np.cumsum(stays) - 1).tolist()]
        for rare in np.flatnonzero(~stays):
            subsets = np.flatnonzero((kept @ (1 - sets[rare]) == 0) & (sizes > 0))
            # MEKA sorts them in a set, which holds only the first of those that rank the same.
            heirs[rare] = subsets[np.unique(-merit[subsets], return_index=True)[1]][:most].tolist()
        firsts = [(row, heir) for row, code in enumerate(codes) for heir in heirs[code][:1]]
        copies = [(row, heir) for row, code in enumerate(codes) for heir in heirs[code][1:]]
        rows, classes = np.array(firsts + copies).T
        return kept, rows, classes


class PSt(PS):
    """PS that scores a label by the summed probability of the labelsets that hold it."""

    java_name: ClassVar[str] = MULTI_LABEL + "PSt"

    def scores(self, X: Prepared) -> np.ndarray:
        return self._scores(X, soft=True)


class RAkELd(Pruning, rakel.RAkEL):
    """PS on each part of a random partition of the labels."""

    java_name: ClassVar[str] = MULTI_LABEL + "RAkELd"
    flags: ClassVar[dict[str, str]] = {"-k": "k"} | Pruning.flags
    tasks: ClassVar[tuple[str, ...]] = (MULTILABEL,)

    seed: int = seed_param(0, "the seed of the subsets")

    def count_models(self, shape: Shape) -> int:
        if self.k > shape.labels:
            raise MlcError(
                f"The option -k of {self.name} must be at most {shape.labels}, the number of labels."
            )
        return super().count_models(shape)

    def _subset_count(self, labels: int) -> int:
        return labels // self.k

    def _subsets(self, problem: Problem) -> list[tuple[int, ...]]:
        shuffled = generator(self.seed, problem).permutation(len(problem.targets))
        parts = np.array_split(shuffled, self._subset_count(len(shuffled)))
        return [tuple(sorted(part.tolist())) for part in parts]

    def _member(self) -> Estimator:
        return PS(learner=self.learner, p=self.p, n=max(self.n, 0))

    def scores(self, X: Prepared) -> np.ndarray:
        votes, voters = self.votes(X)
        return votes / np.maximum(voters, 1)

    def meka_scores(self, X: Prepared) -> np.ndarray:
        return self.votes(X)[0]

    def additional_info(self) -> str:
        return "{" + "".join(map(list_text, self.subsets_)) + "}"


class RAkEL(RAkELd):
    """PS on random subsets of the labels. A label's score is its count of votes, so 0.5 means any vote."""

    java_name: ClassVar[str] = MULTI_LABEL + "RAkEL"
    flags: ClassVar[dict[str, str]] = {"-M": "m"} | RAkELd.flags

    m: int = param(10, whole(1), "subsets; they may repeat, and may miss a label")

    def _subset_count(self, labels: int) -> int:
        return self.m

    def _subsets(self, problem: Problem) -> list[tuple[int, ...]]:
        random = generator(self.seed, problem)
        return [tuple(sorted(random.permutation(len(problem.targets))[: self.k])) for _ in range(self.m)]


class NSR(Pruning, NearestSetReplacement):
    """Nearest set replacement: each combination of values is a class, and rare ones give way to near ones."""

    java_name: ClassVar[str] = MULTI_TARGET + "NSR"

    n: int = param(0, whole(0), "the most combinations that replace a rare one")

    def _combinations(self, Y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return in_hash_order(Y, lambda values: hash_code("+".join(map(str, map(int, values))).encode(), 0))

    def verdicts(self, X: Prepared) -> tuple[np.ndarray, np.ndarray]:
        return self.decide(X)[1], winning_shares(self, self._scores(X, soft=True))


def in_hash_order(Y: np.ndarray, hash_of: Callable[[np.ndarray], int]) -> tuple[np.ndarray, np.ndarray]:
    """As `labelsets`, in the order of a Java HashMap that is filled row by row."""
    sets, codes = labelsets(Y)
    as_seen = np.argsort(np.unique(codes, return_index=True)[1])
    order = as_seen[hash_map_order([hash_of(sets[code]) for code in as_seen])]
    return sets[order], np.argsort(order)[codes]
