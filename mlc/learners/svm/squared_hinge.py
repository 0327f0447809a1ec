"""The linear SVM on the squared hinge loss, by dual coordinate descent (Hsieh et al. 2008).

A panel of labels shares each pass: a stored value meets all their weights in one instruction. The objective
is liblinear's, in which the intercept is the weight of a constant feature and is penalised like the others.
"""

from typing import NamedTuple

import numpy as np

from mlc.learners.sparse_products import collect, scatter
from mlc.native import kernel
from mlc.native.csr import Csr
from mlc.native.lanes import LANES, aligned_zeros, filled, load, multiply_add, store
from mlc.native.stopping import as_array, stop_requested
from mlc.parallel import check_stop, stop_flag

SINGLE = np.dtype(np.float32)


class Stopping(NamedTuple):
    """Descent ends once a pass finds every row's margin within `tolerance` of its optimum."""

    tolerance: float
    max_passes: int


class _Dual(NamedTuple):
    signs: np.ndarray
    ridges: np.ndarray  # what the loss adds to the dual's diagonal: the row's part
    class_ridges: np.ndarray  # and the factor of each label's negative and positive rows
    multipliers: np.ndarray  # with the signs of their rows


def solve_panel(
    X: Csr,
    width: int,
    signs: np.ndarray,
    costs: np.ndarray,
    stopping: Stopping,
    seed: int,
    class_costs: np.ndarray | None = None,
) -> tuple[np.ndarray, bool]:
    """The weights, a column per label and the intercepts last, and whether they converged.

    X holds float32 values. `signs` is int8, of `LANES` columns: 1 or -1, and 0 where a cell is missing or a
    column unused. A cell costs its row's `costs` times, if given, its label's `class_costs[is_positive]`.
    """
    class_ridges = np.ones((2, LANES), SINGLE) if class_costs is None else (1 / class_costs).astype(SINGLE)
    dual = _Dual(signs, (0.5 / costs).astype(SINGLE), class_ridges, aligned_zeros(len(signs), SINGLE))
    weights, lines = aligned_zeros(width + 1, SINGLE), aligned_zeros(2, SINGLE)
    order = np.arange(len(signs), dtype=np.int32)
    converged = _descend(X, dual, stopping, seed % 2**31, order, lines, weights, as_array(stop_flag()))
    check_stop()
    return weights, bool(converged)


@kernel(reorder=True)
def _descend(
    X: Csr,
    dual: _Dual,
    stopping: Stopping,
    seed: int,
    order: np.ndarray,
    lines: np.ndarray,
    weights: np.ndarray,
    stop: np.ndarray,
) -> int:
    starts, columns, values = X
    state, last, one = np.uint64(seed), len(weights) - 1, filled(np.float32(1))
    for _ in range(stopping.max_passes):
        for place in range(len(order) - 1):
            state = state * np.uint64(6364136223846793005) + np.uint64(1442695040888963407)
            other = place + np.int64(
                (state >> np.uint64(32)) * np.uint64(len(order) - place) >> np.uint64(32)
            )
            order[place], order[other] = order[other], order[place]
        unsettled = 0
        for row in order:
            start, end = starts[row], starts[row + 1]
            store(lines, 0, 0, collect(start, end, columns, values, weights, load(weights, last, 0)))
            norm = np.float32(1)
            for entry in range(np.uint64(start), np.uint64(end)):
                norm += values[entry] * values[entry]
            unsettled += _step(dual, np.uint32(row), norm, np.float32(stopping.tolerance), lines)
            changes = load(lines, 1, 0)
            scatter(start, end, columns, values, changes, weights)
            store(weights, last, 0, multiply_add(one, changes, load(weights, last, 0)))
        if unsettled == 0 or stop_requested(stop):
            return 1
    return 0


@kernel(reorder=True)
def _step(dual: _Dual, row: int, norm: float, tolerance: float, lines: np.ndarray) -> int:
    """From the row's margins in `lines[0]` to its multipliers' changes in `lines[1]`. Counts large ones."""
    signs, multipliers, margins, changes = dual.signs[row], dual.multipliers[row], lines[0], lines[1]
    of_row, large, zero = dual.ridges[row], np.int32(0), np.float32(0)
    for lane in range(len(changes)):
        sign, old = np.float32(signs[lane]), multipliers[lane]
        negative, positive = dual.class_ridges[0, lane], dual.class_ridges[1, lane]
        ridge = of_row * (positive if sign > 0 else negative)
        new = old - (margins[lane] - sign + ridge * old) / (norm + ridge)
        new = new if new * sign > 0 else zero
        multipliers[lane], changes[lane] = new, new - old
        large += np.int32(abs(new - old) * (norm + ridge) > tolerance)
    return large
