"""Newton's method with conjugate gradients for ½|w|² + loss, over many columns of coefficients at once."""

import numpy as np

from mlc.errors import notify
from mlc.learners.design import Design, Penalty
from mlc.learners.losses import LabelLoss

# A column is done once a full Newton step moves no training margin by more than this.
MARGIN_TOLERANCE = 3e-3
# Each step cuts the (preconditioned) gradient by this factor.
STEP_ACCURACY = 0.1
# A logistic loss is so smooth that a step that moves no margin further than this always lowers it.
SAFE_REACH = 1.5
MAX_STEPS = 200
MAX_INNER_STEPS = 500


def minimise(
    design: Design,
    loss: LabelLoss,
    freedom: np.ndarray | None = None,
    start: np.ndarray | None = None,
) -> np.ndarray:
    """Coefficients, with the intercepts as the last row.

    `freedom`, if given, divides each one's penalty: at 0 the coefficient stays 0. An intercept's must be 1.
    """
    if start is None:
        result = np.zeros((design.width, loss.truth.shape[1]))
        result[-1] = loss.intercepts()
        margins = np.tile(result[-1], (len(loss.truth), 1))
    else:
        result, margins = start.copy(), design.times(start)
    coefficients = result.copy()
    columns = np.arange(result.shape[1])
    for _ in range(MAX_STEPS):
        gradient = design.transposed_times(loss.slopes(margins))
        penalty = _penalty(freedom)
        gradient[:-1] += penalty * coefficients[:-1]
        step = _newton_step(design, loss, gradient, freedom).astype(float)
        change = design.times(step)
        reach = loss.pooled(np.abs(change).max(axis=0), np.maximum)
        if (reach > SAFE_REACH / (1 if loss.separable else 2)).any():
            length = _step_length(loss, penalty, coefficients, margins, step, change, reach)
            step *= length
            change *= length
        coefficients += step
        margins += change
        result[:, columns] = coefficients
        going = reach > MARGIN_TOLERANCE
        if not going.any():
            return result
        if not going.all():
            columns, loss = columns[going], loss.columns(going)
            coefficients, margins = coefficients.compress(going, axis=1), margins.compress(going, axis=1)
            freedom = None if freedom is None else freedom.compress(going, axis=1)
    notify(
        f"logistic stopped after {MAX_STEPS} steps, short of its optimum. "
        "A smaller C, or for Weka's Logistic a larger -R, converges sooner."
    )
    return result


def _penalty(freedom: np.ndarray | None) -> Penalty:
    return 1.0 if freedom is None else 1 / np.where(freedom[:-1] > 0, freedom[:-1], 1)


def _newton_step(
    design: Design, loss: LabelLoss, gradient: np.ndarray, freedom: np.ndarray | None
) -> np.ndarray:
    def inner(left: np.ndarray, right: np.ndarray) -> np.ndarray:
        return loss.pooled(np.einsum("ij,ij->j", left, right))

    def masked(values: np.ndarray) -> np.ndarray:
        return values if allowed is None else values * allowed

    penalty = _penalty(freedom)
    allowed = None if freedom is None or freedom.all() else np.sign(freedom)
    hessian, precondition = loss.hessian(design), design.preconditioner(loss.curvature, penalty)
    residual = masked(-gradient.astype(np.float32))
    step = np.zeros_like(residual)
    direction = masked(precondition(residual))
    size = inner(residual, direction)
    goal = STEP_ACCURACY**2 * size
    going = size > 0
    for _ in range(MAX_INNER_STEPS):
        curved = masked(hessian(direction))
        curved[:-1] += penalty * direction[:-1]
        bend = inner(direction, curved)
        going &= bend > 0
        length = np.divide(size, bend, out=np.zeros_like(size), where=going)
        step += length * direction
        residual -= length * curved
        preconditioned = masked(precondition(residual))
        previous, size = size, inner(residual, preconditioned)
        going &= size > goal
        if not going.any():
            break
        direction *= np.divide(size, previous, out=np.zeros_like(size), where=going)
        direction += preconditioned
    return step


def _step_length(
    loss: LabelLoss,
    penalty: Penalty,
    coefficients: np.ndarray,
    margins: np.ndarray,
    step: np.ndarray,
    change: np.ndarray,
    reach: np.ndarray,
) -> np.ndarray:
    """Halve each column's step until it lowers the objective. Rounding can only make a step safely short."""
    margins, change = margins.astype(np.float32), change.astype(np.float32)

    def objective(length: np.ndarray) -> np.ndarray:
        weights = coefficients[:-1] + length * step[:-1]
        return loss.pooled(
            0.5 * np.einsum("ij,ij->j", penalty * weights, weights)
            + loss.value(margins + np.float32(length) * change)
        )

    start = objective(np.zeros(len(reach)))
    length = np.ones(len(reach))
    while (too_long := (objective(length) >= start) & (length * reach > SAFE_REACH / 2)).any():
        length[too_long] /= 2
    return length
