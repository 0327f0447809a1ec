"""Conditional dependency networks."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from mlc.core import Estimator, Learner, Problem, Shape, as_learner, param, slot
from mlc.core.learner import Link
from mlc.core.parameters import whole
from mlc.errors import MlcError
from mlc.features import Prepared
from mlc.parallel import blocks, each

CELLS_AT_ONCE = 2**23

# From a label and every row's labels, to each row's probability of that label.
Conditional = Callable[[int, np.ndarray], np.ndarray]


class DependencyNetwork(Estimator):
    """Each label is learnt from the features and all the other labels, and predicted by Gibbs sampling.

    The sampler starts from no label. A label's score is its mean probability over the last sweeps. It needs
    no order of the labels, but predicts slowly. Guo and Gu 2011, "Multi-label classification using
    conditional dependency networks".
    """

    learner: Any = slot("learner", "learns each label")
    sweeps: int = param(200, whole(1), "how often each label is drawn")
    collect: int = param(150, whole(1), "how many of the last sweeps count")

    def check(self) -> None:
        super().check()
        if self.collect > self.sweeps:
            raise MlcError(
                f"{self.name} cannot collect {self.collect} of {self.sweeps} sweeps. Collect fewer."
            )

    def count_models(self, shape: Shape) -> int:
        return shape.labels * super().count_models(shape)

    def _learn(self, problem: Problem) -> None:
        learner = as_learner(self.learner, problem.task, self.name)
        self.seed_ = problem.child("sweeps").seed
        self.links_ = self._links(problem)
        self.models_ = learner.train_links(problem, self.links_, self._training_inputs(problem, learner))

    def _links(self, problem: Problem) -> list[Link]:
        labels = tuple(range(len(problem.targets)))
        return [Link(label, labels[:label] + labels[label + 1 :]) for label in labels]

    def _training_inputs(self, problem: Problem, learner: Learner) -> np.ndarray:
        """The labels, with a prediction from the features for each missing one."""
        values = np.array(problem.Y, float)
        if np.isnan(values).any():
            return np.where(np.isnan(values), learner.train(problem).scores(problem.X) >= 0.5, values)
        return values

    def scores(self, X: Prepared) -> np.ndarray:
        labels = len(self.links_)
        tabled = 2 ** (labels - 1) <= self.sweeps

        def sample(rows: slice) -> np.ndarray:
            part = X.take(rows)
            return self._sample(rows, self._from_table(part) if tabled else self._on_change(part))

        size = CELLS_AT_ONCE // (labels * 2 ** (labels - 1) if tabled else labels**2)
        return np.vstack(each(sample, blocks(len(X), size)))

    def _uniforms(self, rows: slice) -> Iterator[np.ndarray | float]:
        """A number per sweep and label. All rows share them, so that none depends on its neighbours."""
        return iter(np.random.default_rng(self.seed_).random(self.sweeps * len(self.links_)))

    def _tally(self, sweep: int, probability: np.ndarray, drawn: np.ndarray) -> np.ndarray | float:
        """What one of the collected sweeps adds to a label's score."""
        return probability

    def _sample(self, rows: slice, conditional: Conditional) -> np.ndarray:
        state = np.zeros((rows.stop - rows.start, len(self.links_)), bool)
        totals, uniforms = np.zeros(state.shape), self._uniforms(rows)
        for sweep in range(self.sweeps):
            for label in range(state.shape[1]):
                probability = conditional(label, state)
                state[:, label] = next(uniforms) > 1 - probability
                if sweep >= self.sweeps - self.collect:
                    totals[:, label] += self._tally(sweep, probability, state[:, label])
        return np.minimum(totals / self.collect, 1)

    def _ask(self, X: Prepared, label: int, state: np.ndarray) -> np.ndarray:
        return self.models_[label].scores(self.links_[label].features(X, state, self.targets_))[:, 0]

    def _from_table(self, X: Prepared) -> Conditional:
        """Few labels have fewer combinations than there are sweeps, so each is scored once."""
        labels, rows = len(self.links_), np.arange(len(X))
        table = np.empty((labels, 2 ** (labels - 1), len(X)))
        bits = np.array([np.insert(2 ** np.arange(labels - 1), label, 0) for label in range(labels)])
        for label, code in np.ndindex(table.shape[:2]):
            table[label, code] = self._ask(X, label, np.tile(code & bits[label] > 0, (len(X), 1)))
        return lambda label, state: table[label, state @ bits[label], rows]

    def _on_change(self, X: Prepared) -> Conditional:
        """A row is scored again only if its labels have changed."""
        labels = len(self.links_)
        asked, answers = np.full((labels, len(X), labels), -1, np.int8), np.empty((labels, len(X)))

        def conditional(label: int, state: np.ndarray) -> np.ndarray:
            differs = asked[label] != state
            differs[:, label] = asked[label, :, label] < 0
            if len(stale := np.flatnonzero(differs.any(axis=1))):
                answers[label, stale] = self._ask(X.take(stale), label, state[stale])
                asked[label, stale] = state[stale]
            return answers[label]

        return conditional
