"""The linear SVM by dual coordinate descent (Hsieh et al. 2008), for rows too many for a kernel matrix.

The free intercept is the multiplier of the constraint sum(beta) = 0, which is updated after each pass.
"""

import numpy as np

from mlc.errors import notify
from mlc.features.matrices import Matrix, is_sparse, squared_norms
from mlc.native import kernel
from mlc.parallel import each

TOLERANCE = 0.05
MAX_PASSES = 1000


def descend(X: Matrix, Y: np.ndarray, cost: np.ndarray, seed: int) -> tuple[np.ndarray, np.ndarray]:
    """Weights (a column per label) and intercepts."""
    rows, width = X.shape
    if is_sparse(X):
        arrays = X.indptr.astype(np.int64), X.indices, X.data
    else:
        arrays = np.arange(rows + 1) * width, np.empty(0, np.int32), np.ascontiguousarray(X).ravel()
    norms = squared_norms(X).astype(float)
    stiffness = max(norms.mean() / 10, 1e-3)

    def solve(label: int) -> np.ndarray:
        signs, limits = np.where(Y[:, label] == 1, 1.0, -1.0), np.where(np.isnan(Y[:, label]), 0.0, cost)
        order = np.flatnonzero(limits)
        weights = np.zeros(width + 1)
        if not _descend(
            *arrays, norms, signs, limits, stiffness, seed % 2**31, order, np.zeros(rows), weights
        ):
            notify(f"svm stopped after {MAX_PASSES} passes over the rows, near but short of its optimum.")
        return weights

    solved = np.column_stack(each(solve, range(Y.shape[1])))
    return solved[:-1], solved[-1]


@kernel(reorder=True)
def _descend(
    starts: np.ndarray,
    columns: np.ndarray,
    values: np.ndarray,
    norms: np.ndarray,
    signs: np.ndarray,
    limits: np.ndarray,
    stiffness: float,
    seed: int,
    order: np.ndarray,
    alpha: np.ndarray,
    weights: np.ndarray,
) -> int:
    """`columns` is empty for dense rows. The last weight is the intercept."""
    state = np.uint64(seed)
    active, intercept, imbalance = len(order), 0.0, 0.0
    ceiling, floor = np.inf, -np.inf
    work = 0
    while work < MAX_PASSES * len(order):
        work += active + 1
        for place in range(active - 1):
            state = state * np.uint64(6364136223846793005) + np.uint64(1442695040888963407)
            other = place + np.int64((state >> np.uint64(32)) * np.uint64(active - place) >> np.uint64(32))
            order[place], order[other] = order[other], order[place]
        greatest, least, place = 0.0, 0.0, 0
        while place < active:
            row = order[place]
            line, where = values[starts[row] : starts[row + 1]], columns[starts[row] : starts[row + 1]]
            margin = intercept
            if len(columns):
                for entry in range(len(line)):
                    margin += line[entry] * weights[np.uint32(where[entry])]
            else:
                for entry in range(len(line)):
                    margin += line[entry] * weights[entry]
            slope = signs[row] * margin - 1
            at_zero, at_limit = alpha[row] == 0, alpha[row] == limits[row]
            if (at_zero and slope > ceiling) or (at_limit and slope < floor):
                active -= 1
                order[place], order[active] = order[active], row
                continue
            place += 1
            if (at_zero and slope >= 0) or (at_limit and slope <= 0):
                continue
            greatest, least = max(greatest, slope), min(least, slope)
            updated = min(max(alpha[row] - slope / (norms[row] + stiffness), 0.0), limits[row])
            change = (updated - alpha[row]) * signs[row]
            alpha[row] = updated
            imbalance += change
            intercept += stiffness * change
            if len(columns):
                for entry in range(len(line)):
                    weights[np.uint32(where[entry])] += change * line[entry]
            else:
                for entry in range(len(line)):
                    weights[entry] += change * line[entry]
        weights[-1] = intercept
        settled = greatest - least < TOLERANCE and abs(stiffness * imbalance) < TOLERANCE
        if settled and active == len(order):
            return 1
        intercept += 0.5 * stiffness * imbalance
        ceiling = greatest if greatest > 0 and not settled else np.inf
        floor = least if least < 0 and not settled else -np.inf
        active = len(order) if settled else active
    return 0
