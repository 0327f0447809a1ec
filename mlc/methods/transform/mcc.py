"""Monte Carlo classifier chains."""

from collections.abc import Iterator
from typing import ClassVar

import numpy as np

from mlc.core import Problem, Shape, param
from mlc.core.parameters import one_of, whole
from mlc.features import Prepared
from mlc.features.targets import MULTILABEL, MULTITARGET
from mlc.measures import find_measure, measure_one
from mlc.methods.transform.cc import ClassifierChain

PAYOFFS = ("exact_match", "hamming_loss", "accuracy", "f1_micro", "f1_macro", "f1_example")


class MonteCarloChain(ClassifierChain):
    """A chain that predicts the likeliest of its greedy labelset and some sampled ones.

    Its scores are the winner's bits. It costs `samples` + 1 passes down the chain, where pcc costs 2^L. With
    `swaps`, it also climbs towards a better order, as judged on the training rows. Read, Martino and Luengo
    2014, "Efficient Monte Carlo methods for multi-dimensional learning with classifier chains".
    """

    tasks: ClassVar[tuple[str, ...]] = (MULTILABEL, MULTITARGET)

    samples: int = param(10, whole(0), "labelsets sampled for each row")
    swaps: int = param(0, whole(0), "tries of swapping two links; each fits the chain again")
    measure: str = param("exact_match", one_of(*PAYOFFS), "what a swap must improve")

    def count_models(self, shape: Shape) -> int:
        if self.swaps:
            find_measure(self.measure, shape.targets.task)
        return (self.swaps + 2 if self.swaps else 1) * super().count_models(shape)

    def _order(self, problem: Problem) -> tuple[int, ...]:
        self.seed_ = problem.child("samples").seed
        order, rng = super()._order(problem), problem.child("swaps").rng()
        count = self.swaps if len(order) > 1 else 0
        return self._climb(problem, order, [rng.choice(len(order), 2, False).tolist() for _ in range(count)])

    def _climb(self, problem: Problem, order: tuple[int, ...], swaps: list[list[int]]) -> tuple[int, ...]:
        def payoff(order: tuple[int, ...]) -> float:
            decisions = self._greedy_chain(order).learn(problem).decide(problem.X)[1]
            sign = find_measure(self.measure).sign
            return sign * measure_one(self.measure, problem.targets, problem.Y, decisions)

        best = payoff(order) if swaps else 0.0
        for first, second in swaps:
            tried = list(order)
            tried[first], tried[second] = order[second], order[first]
            if (reached := payoff(tuple(tried))) > best:
                order, best = tuple(tried), reached
        return order

    def _greedy_chain(self, order: tuple[int, ...]) -> ClassifierChain:
        return ClassifierChain(self.learner, order, self.train_on)

    def _uniforms(self, rows: int) -> Iterator[np.ndarray | float]:
        """A number per sample and link. All rows share them, so that none depends on its neighbours."""
        return iter(np.random.default_rng(self.seed_).random(self.samples * len(self.links_)))

    def scores(self, X: Prepared) -> np.ndarray:
        best, highest = self._walk(X, None)
        uniforms = self._uniforms(len(X))
        for _ in range(self.samples):
            values, likelihood = self._walk(X, uniforms)
            better = likelihood > highest
            best[better], highest[better] = values[better], likelihood[better]
        return self.targets_.certain(best)

    def _walk(
        self, X: Prepared, uniforms: Iterator[np.ndarray | float] | None
    ) -> tuple[np.ndarray, np.ndarray]:
        """A labelset per row, sampled or else greedy, and the logarithm of its probability."""
        values, likelihood = np.zeros((len(X), len(self.targets_))), np.zeros(len(X))
        for link, model in zip(self.links_, self.models_, strict=True):
            scores = model.scores(link.features(X, values, self.targets_))
            shares = scores if self.targets_.has_classes else np.hstack([1 - scores, scores])
            if uniforms is None:
                chosen = self._link_decisions(link, scores).astype(int)
            else:
                chosen = (next(uniforms) > shares[:, :-1].cumsum(axis=1).T).sum(axis=0)
            values[:, link.label] = chosen
            with np.errstate(divide="ignore"):
                likelihood += np.log(shares[np.arange(len(X)), chosen])
        return values, likelihood
