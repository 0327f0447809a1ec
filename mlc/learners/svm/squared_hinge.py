"""The linear SVM with the squared hinge loss and a free intercept.

On sparse rows, dual coordinate descent (Hsieh et al. 2008) takes a panel of labels through each row at once,
with the intercept held as in `descent`. It needs few passes where C is small or the features are many.
Newton's method finishes the labels that it leaves, and solves all other problems.
"""

from typing import Any, NamedTuple

import numpy as np

from mlc.core import Problem
from mlc.features.matrices import Matrix, is_sparse, squared_norms
from mlc.learners.costs import label_costs
from mlc.learners.design import design_of
from mlc.learners.linear import LinearModel
from mlc.learners.losses import SquaredHingeLoss
from mlc.learners.newton import minimise
from mlc.learners.sparse_products import LEAST_COLUMNS, collect, scatter, widened
from mlc.native import kernel
from mlc.native.csr import Csr
from mlc.native.lanes import LANES, aligned_zeros, filled, load, store
from mlc.parallel import blocks, each

# On each row's violation of the optimality conditions, in units of the margin.
TOLERANCE = 0.01
MAX_PASSES = 40


class Duals(NamedTuple):
    """A row per example and a lane per label. A sign of 0 marks a cell that takes no part."""

    signs: np.ndarray
    diagonal: np.ndarray  # 1 / (2 cost), which the loss adds to the row's squared norm
    alphas: np.ndarray


class Lanes(NamedTuple):
    """A number per label, and a line of scratch."""

    intercepts: np.ndarray
    imbalance: np.ndarray
    violation: np.ndarray
    line: np.ndarray


def train_squared_hinge(problem: Problem, C: float, class_weight: Any) -> LinearModel:
    """A machine per column of Y, which holds 0, 1 and NaN, with both values in each column."""
    X, Y = problem.X.matrix, problem.Y
    weights, intercepts = np.empty((X.shape[1], Y.shape[1])), np.empty(Y.shape[1])

    def train(block: slice) -> None:
        labels = np.ascontiguousarray(Y[:, block], np.float32)
        loss = SquaredHingeLoss(np.nan_to_num(labels), C * label_costs(problem, class_weight, labels))
        if is_sparse(X) and labels.shape[1] >= LEAST_COLUMNS:
            fitted, left = _dual_descent(X, loss, problem.child("order").rng())
            if left.any():
                start = fitted.compress(left, axis=1)
                fitted[:, left] = minimise(design_of(problem.X), loss.columns(left), start=start)
        else:
            fitted = minimise(design_of(problem.X), loss)
        weights[:, block], intercepts[block] = fitted[:-1], fitted[-1]

    each(train, blocks(Y.shape[1], LANES))
    return LinearModel(weights, intercepts)


def _dual_descent(
    X: Matrix, loss: SquaredHingeLoss, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """The coefficients, and which labels are short of their optimum."""
    count, cost = loss.truth.shape[1], np.broadcast_to(loss.cost, loss.truth.shape)
    signs = widened((2 * loss.truth - 1) * (cost > 0), np.float32)
    duals = Duals(signs, widened(0.5 / np.maximum(cost, 1e-30), np.float32), np.zeros_like(signs))
    lanes = Lanes(np.zeros(LANES), np.zeros(LANES), np.zeros(LANES), np.zeros((1, LANES), np.float32))
    rows, norms = Csr(X.indptr, X.indices, X.data.astype(np.float32)), squared_norms(X)
    panel, rho = aligned_zeros(X.shape[1], np.dtype(np.float32)), max(float(norms.mean()) / 10, 1e-3)
    for _ in range(MAX_PASSES):
        _descend(rows, norms, rng.permutation(X.shape[0]), rho, duals, lanes, panel)
        drift = rho * lanes.imbalance
        if not (left := np.maximum(lanes.violation, np.abs(drift)) >= TOLERANCE).any():
            break
        lanes.intercepts[:] += 0.5 * drift
    return np.vstack([panel[:, :count], lanes.intercepts[:count]]), left[:count]


@kernel()
def _descend(
    rows: Csr, norms: np.ndarray, order: np.ndarray, rho: float, duals: Duals, lanes: Lanes, panel: np.ndarray
) -> None:
    """One pass over the rows. `panel` holds the weights."""
    starts, columns, values = rows
    intercepts, imbalance, violation, line = lanes
    zero = filled(np.float32(0))
    violation[:] = 0
    for row in order:
        store(line, 0, 0, collect(starts[row], starts[row + 1], columns, values, panel, zero))
        moved = False
        for lane in range(LANES):
            sign, diagonal, alpha = duals.signs[row, lane], duals.diagonal[row, lane], duals.alphas[row, lane]
            gradient = sign * (line[0, lane] + intercepts[lane]) - abs(sign) + diagonal * alpha
            curvature = norms[row] + rho + diagonal
            step = max(-gradient / curvature, -alpha)
            duals.alphas[row, lane] = alpha + step
            violation[lane] = max(violation[lane], abs(step) * curvature)
            imbalance[lane] += sign * step
            intercepts[lane] += rho * sign * step
            line[0, lane] = sign * step
            moved |= step != 0
        if moved:
            scatter(starts[row], starts[row + 1], columns, values, load(line, 0, 0), panel)
