"""CC, and the classifiers that are built like it."""

import math
from collections.abc import Iterator
from typing import Any, ClassVar

import numpy as np

from mlc.core import Estimator, Learner, Model, Problem, Shape, param
from mlc.core.learner import Link
from mlc.core.parameters import one_of, whole
from mlc.evaluation.java_random import JavaRandom
from mlc.features import Prepared
from mlc.features.targets import MULTILABEL, MULTITARGET
from mlc.limits import EXACT_LABELS
from mlc.meka.classes.base import MULTI_LABEL, MULTI_TARGET, Columns, MekaClass, generator, winning_shares
from mlc.meka.java import doubles_by_row, list_text
from mlc.meka.options import checked_value, java_seed, seed_param
from mlc.methods.label_dependence import mutual_information
from mlc.methods.transform.bcc import tree_links
from mlc.methods.transform.cc import ClassifierChain
from mlc.methods.transform.cdn import DependencyNetwork
from mlc.methods.transform.ct import DENSITY, arranged, grid_links, grid_parents
from mlc.methods.transform.mcc import MonteCarloChain
from mlc.methods.transform.quick import QuickChain, Shuffle
from mlc.parallel import blocks, each

PATHS_AT_ONCE = 2**22
CELLS_AT_ONCE = 2**22
# Labelsets whose probabilities differ by less than this share are equally likely.
TIE = 1e-12
PAYOFFS = {
    "Exact match": "exact_match",
    "Accuracy": "accuracy",
    "Jaccard index": "accuracy",
    "Hamming score": "hamming_loss",
    "F1 (micro averaged)": "f1_micro",
    "F1 (macro averaged by label)": "f1_macro",
    "F1 (macro averaged by example)": "f1_example",
}


class CC(MekaClass, ClassifierChain):
    """A classifier chain: each link also sees the earlier labels. Its scores are 0 or 1."""

    java_name: ClassVar[str] = MULTI_LABEL + "CC"
    flags: ClassVar[dict[str, str]] = {"-S": "seed"}
    tasks: ClassVar[tuple[str, ...]] = (MULTILABEL, MULTITARGET)

    seed: int = seed_param(0, "shuffles the chain; 0 keeps the file's order")

    def _order(self, problem: Problem) -> tuple[int, ...]:
        return self.order if isinstance(self.order, tuple) else self._drawn_order(problem)[0]

    def _drawn_order(self, problem: Problem) -> tuple[tuple[int, ...], JavaRandom]:
        """The order, and the generator as it is after drawing it."""
        random, labels = generator(self.seed, problem), len(problem.targets)
        return tuple(random.permutation(labels) if java_seed(self.seed, problem) else range(labels)), random

    def _links(self, problem: Problem) -> list[Link]:
        return as_in_meka(super()._links(problem))

    def _training_inputs(self, problem: Problem, learner: Learner) -> np.ndarray:
        return np.array(problem.Y, float)  # Weka's learners take a missing label as any missing value

    def _link_decisions(self, link: Link, scores: np.ndarray) -> np.ndarray:
        return scores.argmax(axis=1) if self.targets_.has_classes else scores[:, 0] > 0.5

    def scores(self, X: Prepared) -> np.ndarray:
        scores, targets = ClassifierChain.scores(self, X), self.targets_
        return targets.certain(targets.decide(scores) if targets.has_classes else scores > 0.5)

    def additional_info(self) -> str:
        return list_text(self.order_)

    def model_text(self, columns: Columns, labels: Columns) -> str:
        nodes = []
        for link, model in sorted(
            zip(self.links_, self.models_, strict=True), key=lambda pair: pair[0].label
        ):
            seen = tuple(labels[label] for label in link.inputs) + columns
            nodes.append(
                self._node(link.label + 1, *self.learner.model_texts(model, seen, (labels[link.label],)))
            )
        return "\n\n".join(nodes)


class CCq(CC, QuickChain):
    """CC in which each link drops some of the rows that lack its label."""

    java_name: ClassVar[str] = MULTI_LABEL + "CCq"
    flags: ClassVar[dict[str, str]] = {"-P": "keep", "-S": "seed"}
    tasks: ClassVar[tuple[str, ...]] = (MULTILABEL,)

    seed: int = seed_param(0, "shuffles the chain and the rows")

    def _order(self, problem: Problem) -> tuple[int, ...]:
        return tuple(generator(self.seed, problem).permutation(len(problem.targets)))

    def _shuffle(self, problem: Problem) -> Shuffle:
        return generator(self.seed, problem).permutation


class PCC(CC):
    """A chain searched for the likeliest labelset. The scores are the links' probabilities along it."""

    java_name: ClassVar[str] = MULTI_LABEL + "PCC"
    tasks: ClassVar[tuple[str, ...]] = (MULTILABEL,)

    def count_models(self, shape: Shape) -> int:
        problem = f"{self.name} would search 2^{shape.labels} labelsets a row for {shape.labels:,} labels"
        EXACT_LABELS.check(shape.labels, problem, "MCC searches by sampling.")
        return super().count_models(shape)

    def scores(self, X: Prepared) -> np.ndarray:
        pieces = blocks(len(X), PATHS_AT_ONCE >> len(self.links_))
        return np.vstack(each(lambda rows: self._along_likeliest(X.take(rows)), pieces))

    def _along_likeliest(self, X: Prepared) -> np.ndarray:
        """A prefix that is less likely than the whole greedy labelset cannot win, and is left."""
        floor = winning_shares(self, ClassifierChain.scores(self, X)).prod(axis=1) * (1 - 2 * TIE)
        rows, mass = np.arange(len(X)), np.ones(len(X))
        paths = np.zeros((len(X), len(self.links_)), np.int8)
        for link, model in zip(self.links_, self.models_, strict=True):
            yes = self._link_scores(X, link, model, rows, paths)
            branches = np.array([mass * (1 - yes), mass * yes])
            values, kept = np.nonzero(branches >= floor[rows])
            rows, mass, paths = rows[kept], branches[values, kept], paths[kept]
            paths[:, link.label] = values
        highest = np.zeros(len(X))
        np.maximum.at(highest, rows, mass)
        # Of equals MEKA keeps the first that it meets, counting upwards with label 0 as the lowest digit.
        ranked = np.lexsort((*paths.T, mass < highest[rows] * (1 - TIE), rows))
        best = paths[ranked[np.searchsorted(rows[ranked], np.arange(len(X)))]]
        scores = np.empty(best.shape)
        for link, model in zip(self.links_, self.models_, strict=True):
            scores[:, link.label] = self._link_scores(X, link, model, np.arange(len(X)), best)
        return scores

    def _link_scores(
        self, X: Prepared, link: Link, model: Model, rows: np.ndarray, paths: np.ndarray
    ) -> np.ndarray:
        pieces = blocks(len(rows), CELLS_AT_ONCE // (len(X.columns) + paths.shape[1]))
        inputs = (link.features(X.take(rows[part]), paths[part], self.targets_) for part in pieces)
        return np.concatenate([model.scores(features)[:, 0] for features in inputs])


class MCC(CC, MonteCarloChain):
    """A chain that predicts the likeliest of its greedy labelset and some sampled ones."""

    java_name: ClassVar[str] = MULTI_LABEL + "MCC"
    flags: ClassVar[dict[str, str]] = {"-Is": "swaps", "-Iy": "samples", "-P": "measure", "-S": "seed"}

    @classmethod
    def read_option(cls, flag: str, text: str) -> Any:
        if flag != "-P":
            return super().read_option(flag, text)
        return PAYOFFS[checked_value(f"-P of {cls.java_name}", text, str, one_of(*PAYOFFS))]

    def option_text(self, flag: str) -> str:
        if flag != "-P":
            return super().option_text(flag)
        return next(name for name, key in PAYOFFS.items() if key == self.measure)

    def _order(self, problem: Problem) -> tuple[int, ...]:
        order, random = self._drawn_order(problem)
        order = self._improved(problem, order, random)
        self.state_ = random.state
        return order

    def _improved(self, problem: Problem, order: tuple[int, ...], random: JavaRandom) -> tuple[int, ...]:
        last, swaps = len(order) - 1, []
        for _ in range(self.swaps if last else 0):
            first, second = random.next_int(last + 1), random.next_int(last)
            swaps.append([first, last if second == first else second])
        return self._climb(problem, order, swaps)

    def _greedy_chain(self, order: tuple[int, ...]) -> ClassifierChain:
        return CC(learner=self.learner, order=order)

    def _uniforms(self, rows: int) -> Iterator[np.ndarray]:
        return doubles_by_row(self.state_, slice(0, rows), self.samples * len(self.links_))

    def scores(self, X: Prepared) -> np.ndarray:
        return MonteCarloChain.scores(self, X)


def dependence_param(doc: str) -> Any:
    return param(
        "Ibf",
        one_of("Ibf", "Ib", "I", "C"),
        f"{doc}: I is mutual information, Ibf and Ib are MEKA's two-term form of it, and C is co-occurrence",
    )


class CT(MCC):
    """A classifier trellis: MCC on a grid, in which a label sees only the labels to its left and above."""

    java_name: ClassVar[str] = MULTI_LABEL + "CT"
    flags: ClassVar[dict[str, str]] = {"-H": "width", "-L": "density", "-X": "dependence"} | MCC.flags
    meanings: ClassVar[dict[str, str]] = {
        "-Is": "above 0, the grid is arranged by -X",
        "-P": "changes nothing",
    }

    width: int = param(-1, whole(-1), "labels in a row of the grid; -1 makes it square, and 0 one row")
    density: int = param(1, DENSITY, "1 is left and above; 2 adds the diagonal, 3 two steps left and up")
    dependence: str = dependence_param("what arranges the grid")

    def count_models(self, shape: Shape) -> int:
        return ClassifierChain.count_models(self, shape)

    def _improved(self, problem: Problem, order: tuple[int, ...], random: JavaRandom) -> tuple[int, ...]:
        if not self.swaps:
            return order
        first = random.next_int(len(order))
        order = (order[first], *order[:first], *order[first + 1 :])
        return arranged(order, self._parents(len(order)), label_dependence(problem, self.dependence))

    def _links(self, problem: Problem) -> list[Link]:
        return as_in_meka(grid_links(self.order_, self._parents(len(self.order_))))

    def _parents(self, labels: int) -> list[list[int]]:
        return grid_parents(
            labels, math.isqrt(labels) if self.width < 0 else self.width or labels, self.density
        )


class BCC(CC):
    """A Bayesian chain: the maximum spanning tree of the labels' dependence. A label sees only its parent."""

    java_name: ClassVar[str] = MULTI_LABEL + "BCC"
    flags: ClassVar[dict[str, str]] = {"-X": "dependence", "-S": "seed"}

    seed: int = seed_param(0, "the label at the root")
    dependence: str = dependence_param("the weight of an edge")

    def _links(self, problem: Problem) -> list[Link]:
        root = java_seed(self.seed, problem) % len(problem.targets)
        links = tree_links(label_dependence(problem, self.dependence), root)
        self.order_ = tuple(link.label for link in links)
        return as_in_meka(links)


class TargetCC(CC):
    """A classifier chain over targets with several values."""

    java_name: ClassVar[str] = MULTI_TARGET + "CC"


class TargetBCC(BCC):
    """A Bayesian chain over targets with several values, whose edges are weighed by mutual information."""

    java_name: ClassVar[str] = MULTI_TARGET + "BCC"


class CCp(TargetCC):
    """A chain over targets whose votes in an ensemble count by their probability."""

    java_name: ClassVar[str] = MULTI_TARGET + "CCp"

    def verdicts(self, X: Prepared) -> tuple[np.ndarray, np.ndarray]:
        scores = ClassifierChain.scores(self, X)
        return self.targets_.decide(scores), winning_shares(self, scores)


class CDN(MekaClass, DependencyNetwork):
    """A dependency network: each label is learnt from all the others, and predicted by Gibbs sampling."""

    java_name: ClassVar[str] = MULTI_LABEL + "CDN"
    flags: ClassVar[dict[str, str]] = {"-I": "sweeps", "-Ic": "collect", "-S": "seed"}

    sweeps: int = param(1000, whole(1), "how often each label is drawn")
    collect: int = param(100, whole(1), "how many of the last sweeps count")
    seed: int = seed_param()

    def check(self) -> None:
        Estimator.check(self)  # MEKA lets -Ic exceed -I, which only scales the scores down

    def _links(self, problem: Problem) -> list[Link]:
        self.state_ = generator(self.seed, problem).state
        return as_in_meka(super()._links(problem))

    def _training_inputs(self, problem: Problem, learner: Learner) -> np.ndarray:
        return np.array(problem.Y, float)

    def _uniforms(self, rows: slice) -> Iterator[np.ndarray]:
        return doubles_by_row(self.state_, rows, self.sweeps * len(self.links_))

    def _tally(self, sweep: int, probability: np.ndarray, drawn: np.ndarray) -> np.ndarray | float:
        return drawn if sweep > self.sweeps - self.collect else 0.0


def as_in_meka(links: list[Link]) -> list[Link]:
    """A link's labels stand before the features, in the file's order. That settles a tree's ties."""
    return [Link(link.label, tuple(sorted(link.inputs)), first=True) for link in links]


def label_dependence(problem: Problem, kind: str) -> np.ndarray:
    """MEKA's forms other than I count rows of yes-or-no labels, so several values always get I."""
    if kind == "I" or problem.targets.has_classes:
        return mutual_information(problem)
    present = (problem.Y == 1).astype(float)
    both = np.clip(present.T @ present / len(present), 1e-4, 1 - 1e-9)
    if kind == "C":
        return both
    yes = both.diagonal()
    together = both * np.log(both / np.outer(yes, yes))
    return together + (1 - both) * np.log((1 - both) / np.outer(1 - yes, 1 - yes))
