"""ML-ROS."""

from collections import deque

import numpy as np

from mlc.core import Problem, param
from mlc.core.parameters import NON_NEGATIVE
from mlc.core.step import Stage, Step
from mlc.steps.imbalance import Imbalance


class Oversample(Step):
    """ML-ROS: adds copies of rows that carry rare labels (Charte et al. 2015).

    The labels that are rarer than the mean imbalance ratio take turns to have a random row copied. Each drops
    out on reaching that ratio, so there may be fewer copies than `share` allows.
    """

    share: float = param(0.1, NON_NEGATIVE, "the most copies, as a share of the training rows")

    def train(self, problem: Problem) -> tuple[Stage | None, Problem]:
        self.refuse_numbers(problem)
        imbalance, rng, weights = Imbalance.of(problem), self.rng(problem), problem.weights
        carried, counts = imbalance.carried, imbalance.counts.copy()
        waiting, largest = deque(imbalance.minority_bags().items()), counts.max()
        copies: list[int] = []
        while waiting and len(copies) < int(len(problem) * self.share + 1e-9):
            label, bag = waiting.popleft()
            copies.append(row := bag[rng.integers(len(bag))])
            labels = carried.indices[carried.indptr[row] : carried.indptr[row + 1]]
            counts[labels] += weights[row]
            largest = max(largest, counts[labels].max())
            if imbalance.is_minority(counts[label], largest):
                waiting.append((label, bag))
        return None, problem.rows(np.append(np.arange(len(problem)), copies)) if copies else problem
