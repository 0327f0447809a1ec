"""Rank-SVM's dual, by coordinate descent over one row's pairs at a time.

There is an alpha for each (row, relevant label, irrelevant label), between 0 and the row's cost.
beta[row, label] sums a label's alphas, negated where it is irrelevant. Its function is K beta + intercept.

Free intercepts demand that each label's betas sum to 0. The method of multipliers enforces that: a constant
is added to the kernel, and after each pass the intercepts take over what that constant contributed. Given
those sums, centring the kernel changes no solution, and it shortens the descent.
"""

import numpy as np

from mlc.errors import notify
from mlc.features.matrices import Matrix, is_sparse, squared_norms
from mlc.native import kernel

MAX_PASSES = 5000
# The constant added to the kernel, as a share of the centred kernel's diagonal or of 1/C if that is more.
_STIFFNESS = 0.1


def solve_ranking(
    rows: Matrix, is_gram: bool, Y: np.ndarray, costs: np.ndarray, tolerance: float, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """The betas and the intercepts. `rows` is the kernel matrix if `is_gram`, else the features.

    A row's pairs share its cost.
    """
    count, labels = Y.shape
    if is_gram:
        diagonal, pulls = rows.diagonal().astype(float), rows.mean(axis=1, dtype=float)
    else:
        diagonal, pulls = squared_norms(rows), rows @ (rows.sum(axis=0) / count)
    spread = np.maximum(diagonal - 2 * pulls + pulls.mean(), 0)
    stiffness = _STIFFNESS * max(spread.mean(), 1 / costs.mean())
    # Under a small C the outputs vary little, and the tolerance must shrink with them.
    tolerance *= np.clip(costs.sum() * spread.mean() / labels, 1e-3, 1)

    # Per row: its relevant labels, then its irrelevant ones, then the missing.
    kinds = np.where(Y == 1, np.int8(0), np.where(Y == 0, np.int8(1), np.int8(2)))
    sorted_labels = np.ascontiguousarray(np.argsort(kinds, axis=1, kind="stable"), np.int32)
    sizes = np.column_stack([np.count_nonzero(kinds == kind, axis=1) for kind in (0, 1)])
    pairs = sizes.prod(axis=1)
    starts = np.concatenate([[0], np.cumsum(pairs)])
    alphas, betas = np.zeros(starts[-1], np.float32), np.zeros((count, labels))

    # Per label: the intercept, the sum of beta, the sum of beta times pull, and two lines of scratch.
    sums = np.zeros((5, labels))
    of_rows = np.stack([costs / np.maximum(pairs, 1), spread + stiffness, pulls, np.zeros(count)])
    state = (*_stored(rows, is_gram, labels), sorted_labels, sizes, starts, alphas, betas, of_rows, sums)
    ranked = np.flatnonzero(pairs)
    for _ in range(MAX_PASSES):
        _descend(rng.permutation(ranked), is_gram, pulls.mean() + stiffness, *state)
        drift = stiffness * sums[1]
        sums[0] += drift
        if max(of_rows[3].max(), np.abs(drift).max()) < tolerance:
            break
    else:
        notify(f"ranksvm stopped after {MAX_PASSES:,} passes, short of its optimum. Try a smaller C.")
    return betas - sums[1] / count, sums[0] - sums[2] + pulls.mean() * sums[1]


def _stored(rows: Matrix, is_gram: bool, labels: int) -> tuple[np.ndarray, ...]:
    """The rows as dense, starts, columns and values, one of the two forms empty; then their sums by beta."""
    if is_sparse(rows):
        arrays = (rows.indptr.astype(np.int64), rows.indices.astype(np.int32), rows.data)
        return np.zeros((0, 0)), *arrays, np.zeros((rows.shape[1], labels))
    dense = np.ascontiguousarray(rows, np.float32 if is_gram else float)
    unused = (np.zeros(0, np.int64), np.zeros(0, np.int32), np.zeros(0))
    return dense, *unused, np.zeros((labels, rows.shape[1]))


@kernel(reorder=True)
def _descend(
    order: np.ndarray,
    is_gram: bool,
    shift: float,
    dense: np.ndarray,
    row_starts: np.ndarray,
    columns: np.ndarray,
    values: np.ndarray,
    weights: np.ndarray,
    sorted_labels: np.ndarray,
    sizes: np.ndarray,
    starts: np.ndarray,
    alphas: np.ndarray,
    betas: np.ndarray,
    of_rows: np.ndarray,
    sums: np.ndarray,
) -> None:
    """One pass. Each row's worst violation of the optimality conditions goes to of_rows[3]."""
    intercepts, totals, pulled, outputs, changes = sums[0], sums[1], sums[2], sums[3], sums[4]
    labels = len(outputs)
    for row in order:
        pull = of_rows[2, row]
        for label in range(labels):
            outputs[label] = intercepts[label] - pulled[label] + (shift - pull) * totals[label]
            changes[label] = 0
        if is_gram:
            for label in range(labels):
                outputs[label] += weights[label, row]
        elif len(dense):
            for label in range(labels):
                total, line, weight = 0.0, dense[row], weights[label]
                for column in range(len(line)):
                    total += line[column] * weight[column]
                outputs[label] += total
        else:
            for entry in range(row_starts[row], row_starts[row + 1]):
                value, weight = values[entry], weights[columns[entry]]
                for label in range(labels):
                    outputs[label] += value * weight[label]

        relevant = sorted_labels[row, : sizes[row, 0]]
        irrelevant = sorted_labels[row, sizes[row, 0] : sizes[row, 0] + sizes[row, 1]]
        own = alphas[starts[row] : starts[row + 1]]
        of_rows[3, row] = _move_pairs(
            relevant, irrelevant, own, of_rows[0, row], of_rows[1, row], outputs, changes
        )
        if of_rows[3, row] <= 0:
            continue

        for label in range(labels):
            change = changes[label]
            betas[row, label] += change
            totals[label] += change
            pulled[label] += pull * change
            if change != 0 and len(dense):
                line, weight = dense[row], weights[label]
                for column in range(len(line)):
                    weight[column] += change * line[column]
        if not len(dense):
            for entry in range(row_starts[row], row_starts[row + 1]):
                value, weight = values[entry], weights[columns[entry]]
                for label in range(labels):
                    weight[label] += value * changes[label]


@kernel()
def _move_pairs(
    relevant: np.ndarray,
    irrelevant: np.ndarray,
    alphas: np.ndarray,
    cost: float,
    curvature: float,
    outputs: np.ndarray,
    changes: np.ndarray,
) -> float:
    worst, place, reach, top = 0.0, 0, 0.5 / curvature, np.float32(cost)
    for above in relevant:
        for below in irrelevant:
            alpha, shortfall = alphas[place], 1 - outputs[above] + outputs[below]
            violation = shortfall if alpha <= 0 else -shortfall if alpha >= top else abs(shortfall)
            worst = max(worst, violation)
            if violation > 0:
                alphas[place] = min(max(alpha + shortfall * reach, 0.0), top)
                step = np.float64(alphas[place]) - alpha
                changes[above] += step
                changes[below] -= step
                outputs[above] += step * curvature
                outputs[below] -= step * curvature
            place += 1
    return worst
