"""Backpropagation for multi-label learning."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from mlc.core import Estimator, Problem, Shape, param
from mlc.core.memory import Memory
from mlc.core.parameters import NON_NEGATIVE, NONE, POSITIVE, whole
from mlc.features import Prepared
from mlc.features.matrices import Matrix, is_sparse
from mlc.methods.adapt.row_cut import RowCut, cut_memory, pair_counts
from mlc.native import kernel
from mlc.parallel import blocks

# Adam's rates for the mean and the square of the gradient (Kingma and Ba 2015).
_BETA_1, _BETA_2 = 0.9, 0.999


class BPMLL(Estimator):
    """A network with one hidden layer and an output per label, trained on a pairwise ranking error.

    A row's error is the mean of exp(irrelevant output - relevant output) over its pairs. Both layers are
    tanh, the steps are Adam's, and a cut learnt per row puts 0.5 between the two kinds. Zhang and Zhou 2006,
    "Multilabel neural networks with applications to functional genomics and text categorization".
    """

    hidden: int | None = param(
        None, whole(1) | NONE, "hidden units; None is a fifth of the features, 8 to 128"
    )
    epochs: int = param(100, whole(1), "passes over the rows")
    learning_rate: float = param(0.01, POSITIVE, "the first step size; it falls evenly to 0")
    decay: float = param(0.1, NON_NEGATIVE, "weight of the squared weights against the summed error")
    batch_size: int = param(64, whole(1), "rows a step")

    def _learn(self, problem: Problem) -> None:
        problem = problem.with_complement()
        X, rng = problem.X.matrix.astype(np.float32), problem.rng()
        rows, features = X.shape
        # Centred inputs learn faster. Sparse ones are nearly centred as they are.
        centre = np.zeros(features, np.float32) if is_sparse(X) else X.mean(axis=0)
        X = X if is_sparse(X) else X - centre
        sizes = (features, self._hidden(features), len(problem.targets))
        pairs = pair_counts(problem, self.name)
        costs = (problem.weights / np.maximum(pairs, 1)).astype(np.float32)
        relevant, irrelevant = problem.Y == 1, problem.Y == 0

        values, gradients, means, squares = np.zeros((4, Network.count(*sizes)), np.float32)
        network, gradient = Network.over(values, *sizes), Network.over(gradients, *sizes)
        for layer in (network.inner, network.outer):
            layer[:] = rng.uniform(-1, 1, layer.shape) * math.sqrt(6 / sum(layer.shape))
        batches = blocks(rows, self.batch_size)
        penalised, step = network.inner.size + network.outer.size, 0
        for _ in range(self.epochs):
            order = rng.permutation(rows)
            for batch in batches:
                taken = order[batch]
                network.backpropagate(X[taken], relevant[taken], irrelevant[taken], costs[taken], gradient)
                rate = self.learning_rate * (1 - step / (self.epochs * len(batches)))
                step += 1
                rate *= math.sqrt(1 - _BETA_2**step) / (1 - _BETA_1**step)
                _adam(values, gradients, means, squares, rate, 2 * self.decay * len(taken) / rows, penalised)

        if not pairs.any():
            values[:] = 0  # what is left of the random start would decide the order
        self.network_ = Network(**{name: part.astype(float) for name, part in vars(network).items()})
        self.network_.inner_bias -= centre @ self.network_.inner
        self.cut_ = RowCut.fit(self.network_.outputs(problem.X), problem)

    def scores(self, X: Prepared) -> np.ndarray:
        return self.cut_.scores(self.network_.outputs(X))[:, : len(self.targets_)]

    def _hidden(self, features: int) -> int:
        return self.hidden or min(max(features // 5, 8), 128)

    def memory(self, shape: Shape) -> Memory:
        hidden = self._hidden(shape.features)
        weights = Network.count(shape.features, hidden, shape.labels)
        return Memory(8 * weights, 20 * weights + shape.matrix_bytes + 16 * shape.rows * hidden) + cut_memory(
            shape
        )


@dataclass(eq=False)
class Network:
    inner: np.ndarray
    outer: np.ndarray
    inner_bias: np.ndarray
    outer_bias: np.ndarray

    @staticmethod
    def count(features: int, hidden: int, labels: int) -> int:
        return (features + 1) * hidden + (hidden + 1) * labels

    @classmethod
    def over(cls, values: np.ndarray, features: int, hidden: int, labels: int) -> Network:
        """Views of one vector, the weights before the biases."""
        inner, outer, *biases = np.split(values, np.cumsum([features * hidden, hidden * labels, hidden]))
        return cls(inner.reshape(features, hidden), outer.reshape(hidden, labels), *biases)

    def outputs(self, X: Prepared) -> np.ndarray:
        return np.tanh(np.tanh(X.dot(self.inner) + self.inner_bias) @ self.outer + self.outer_bias)

    def backpropagate(
        self, X: Matrix, relevant: np.ndarray, irrelevant: np.ndarray, costs: np.ndarray, gradient: Network
    ) -> None:
        """Fill `gradient` for these rows' error. The sum over a row's pairs is a product of two sums."""
        hidden = np.tanh(X @ self.inner + self.inner_bias)
        outputs = np.tanh(hidden @ self.outer + self.outer_bias)
        powers = np.exp(outputs)
        low, high = relevant / powers, irrelevant * powers
        gradients = high * low.sum(axis=1, keepdims=True) - low * high.sum(axis=1, keepdims=True)
        gradients *= costs[:, None] * (1 - outputs * outputs)
        hidden_gradients = gradients @ self.outer.T * (1 - hidden * hidden)
        gradient.outer[:], gradient.outer_bias[:] = hidden.T @ gradients, gradients.sum(axis=0)
        gradient.inner[:], gradient.inner_bias[:] = X.T @ hidden_gradients, hidden_gradients.sum(axis=0)


@kernel(reorder=True)
def _adam(
    values: np.ndarray,
    gradients: np.ndarray,
    means: np.ndarray,
    squares: np.ndarray,
    rate: float,
    decay: float,
    penalised: int,
) -> None:
    """One step. Only the first `penalised` values decay. `tiny` keeps clear of slow subnormal numbers."""
    length, weight_decay, tiny = np.float32(rate), np.float32(decay), np.float32(1e-16)
    mean_gain, square_gain = np.float32(1 - _BETA_1), np.float32(1 - _BETA_2)
    for place in range(len(values)):
        gradient = (
            gradients[place] + (weight_decay * values[place] if place < penalised else np.float32(0)) + tiny
        )
        means[place] += mean_gain * (gradient - means[place])
        squares[place] += square_gain * (gradient * gradient + tiny - squares[place])
        values[place] -= length * means[place] / np.sqrt(squares[place])
