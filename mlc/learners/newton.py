"""Newton's method with conjugate gradients for ½|w|² + loss, over many columns of coefficients at once."""

import numpy as np

from mlc.core import Shape
from mlc.core.memory import Memory
from mlc.errors import notify
from mlc.learners.design import Design, Penalty
from mlc.learners.losses import LabelLoss
from mlc.native.lanes import LANES

# A column is done once a full Newton step moves no training margin by more than this.
MARGIN_TOLERANCE = 3e-3
# Each step cuts the (preconditioned) gradient by this factor.
STEP_ACCURACY = 0.1
MAX_STEPS = 200
MAX_INNER_STEPS = 500


def minimise(
    design: Design,
    loss: LabelLoss,
    inverse_penalty: np.ndarray | None = None,
    start: np.ndarray | None = None,
) -> np.ndarray:
    """Coefficients, with the intercepts as the last row.

    `inverse_penalty` divides each one's penalty: at 0 the coefficient stays 0. An intercept's must be 1.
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
        gradient = design.transposed_times(loss.gradient(margins))
        penalty = _penalty(inverse_penalty)
        gradient[:-1] += penalty * coefficients[:-1]
        step = _newton_step(design, loss, gradient, inverse_penalty).astype(float)
        change = design.times(step)
        largest_change = loss.pooled(np.abs(change).max(axis=0), np.maximum)
        if (largest_change > loss.safe_change / (1 if loss.separable else 2)).any():
            length = _step_length(loss, penalty, coefficients, margins, step, change, largest_change)
            step *= length
            change *= length
        coefficients += step
        margins += change
        result[:, columns] = coefficients
        active = largest_change > MARGIN_TOLERANCE
        if not active.any():
            return result
        if not active.all():
            columns, loss = columns[active], loss.columns(active)
            coefficients, margins = coefficients.compress(active, axis=1), margins.compress(active, axis=1)
            inverse_penalty = None if inverse_penalty is None else inverse_penalty.compress(active, axis=1)
    notify(
        f"Newton's method stopped after {MAX_STEPS} steps, short of its optimum. "
        "A smaller C, or for Weka's Logistic a larger -R, converges sooner."
    )
    return result


def _penalty(inverse_penalty: np.ndarray | None) -> Penalty:
    return 1.0 if inverse_penalty is None else 1 / np.where(inverse_penalty[:-1] > 0, inverse_penalty[:-1], 1)


def _newton_step(
    design: Design, loss: LabelLoss, gradient: np.ndarray, inverse_penalty: np.ndarray | None
) -> np.ndarray:
    def inner(left: np.ndarray, right: np.ndarray) -> np.ndarray:
        return loss.pooled(np.einsum("ij,ij->j", left, right))

    def masked(values: np.ndarray) -> np.ndarray:
        return values if allowed is None else values * allowed

    penalty = _penalty(inverse_penalty)
    allowed = None if inverse_penalty is None or inverse_penalty.all() else np.sign(inverse_penalty)
    hessian, precondition = loss.hessian(design), design.preconditioner(loss.curvature, penalty)
    residual = masked(-gradient.astype(np.float32))
    step = np.zeros_like(residual)
    direction = masked(precondition(residual))
    residual_norm = inner(residual, direction)
    tolerance = STEP_ACCURACY**2 * residual_norm
    active = residual_norm > 0
    for _ in range(MAX_INNER_STEPS):
        hessian_direction = masked(hessian(direction))
        hessian_direction[:-1] += penalty * direction[:-1]
        curvature = inner(direction, hessian_direction)
        active &= curvature > 0
        length = np.divide(residual_norm, curvature, out=np.zeros_like(residual_norm), where=active)
        step += length * direction
        residual -= length * hessian_direction
        preconditioned = masked(precondition(residual))
        previous, residual_norm = residual_norm, inner(residual, preconditioned)
        active &= residual_norm > tolerance
        if not active.any():
            break
        direction *= np.divide(residual_norm, previous, out=np.zeros_like(residual_norm), where=active)
        direction += preconditioned
    return step


def _step_length(
    loss: LabelLoss,
    penalty: Penalty,
    coefficients: np.ndarray,
    margins: np.ndarray,
    step: np.ndarray,
    change: np.ndarray,
    largest_change: np.ndarray,
) -> np.ndarray:
    """Halve each column's step until it lowers the objective. Rounding can only make a step safely short."""
    margins, change = margins.astype(np.float32), change.astype(np.float32)

    def objective(length: np.ndarray) -> np.ndarray:
        weights = coefficients[:-1] + length * step[:-1]
        return loss.pooled(
            0.5 * np.einsum("ij,ij->j", penalty * weights, weights)
            + loss.value(margins + np.float32(length) * change)
        )

    start = objective(np.zeros(len(largest_change)))
    length = np.ones(len(largest_change))
    while (too_long := (objective(length) >= start) & (length * largest_change > loss.safe_change / 2)).any():
        length[too_long] /= 2
    return length


def solver_memory(shape: Shape, weights: float) -> Memory:
    """Of linear models with so many weights a score: all of a target's classes are solved at once."""
    columns = max(shape.classes, min(shape.labels, LANES))
    parts = 2 if shape.labels > (1 if shape.targets.has_classes else LANES) else 1
    work = 3 * shape.matrix_bytes + parts * 72 * columns * (shape.rows + weights)
    return Memory(8 * weights * shape.targets.width, work)
