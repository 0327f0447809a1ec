"""From the members' scores to one calibrated probability per label, learnt on held-out rows.

Three small logistic regressions over all cells: each member's calibration, the members' weights, and what the
rest of the row adds. Labels share them, so that a rare label has as much to learn from as any.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from mlc.core.numerics import sigmoid

# Past this many cells, those that are false and surely so are sampled.
CELLS = 200_000
# Penalties for leaving the plain choice: equal weights, and no effect of the rest of the row.
WEIGHT_PENALTY = 10.0
CONTEXT_PENALTY = 5.0
DEPENDENCE_FOLDS = 4
MAX_LOGIT = 12.0
# A member's scores are estimates of the labels (False), log-odds (True), or the margins of this loss.
SQUARED_HINGE = "squared_hinge"
ScoreKind = bool | str


@dataclass(eq=False)
class Blend:
    """`dependence` turns a row's probabilities into a correction per label; None if that did not help."""

    margins: list[ScoreKind]
    calibrations: list[np.ndarray]
    weights: np.ndarray
    context: np.ndarray
    priors: np.ndarray
    dependence: np.ndarray | None

    @classmethod
    def fit(
        cls,
        scores: list[np.ndarray],
        margins: list[ScoreKind],
        truth: np.ndarray,
        row_weights: np.ndarray,
        frequencies: np.ndarray,
        rng: np.random.Generator,
    ) -> tuple[Blend, np.ndarray]:
        """The blend, and its probabilities for these rows. A member whose weight is 0 is not needed."""
        rough = np.mean([_rough(own, kind) for own, kind in zip(scores, margins, strict=True)], 0)
        cells = CellSample(truth, row_weights / row_weights.mean(), rough, rng)
        terms = [_calibration_terms(own, kind) for own, kind in zip(scores, margins, strict=True)]
        calibrations = [cells.regress(own, np.eye(len(own))[0], 0.1, rising=len(own)) for own in terms]
        logits = [_combined(own, fitted) for own, fitted in zip(terms, calibrations, strict=True)]
        weights = cells.regress(
            logits, np.full(len(logits), 1 / len(logits)), WEIGHT_PENALTY, rising=len(logits)
        )
        mixed = _combined(logits, weights)

        priors = np.log((frequencies + 1e-4) / (1 - frequencies + 1e-4))
        context_terms = _context_terms(mixed, priors)
        plain = np.eye(len(context_terms) + 1)[0]
        context = cells.regress(context_terms, plain[:-1], CONTEXT_PENALTY, rising=1)
        probabilities = sigmoid(_combined(context_terms, context))
        corrections = _held_out_corrections(probabilities, truth)
        with_dependence = cells.regress(
            [corrections, *context_terms], np.roll(plain, 1), CONTEXT_PENALTY, rising=2
        )
        dependence = (
            with_dependence[0] * _dependence(probabilities, truth) if with_dependence[0] > 0.1 else None
        )
        blend = cls(margins, calibrations, weights, context, priors, dependence)
        return blend, probabilities if dependence is None else _corrected(
            probabilities, with_dependence[0] * corrections
        )

    @property
    def needed(self) -> np.ndarray:
        return np.flatnonzero(self.weights[:-1] > 0)

    def probabilities(self, scores: list[np.ndarray], rows: int) -> np.ndarray:
        """`scores` are those of the `needed` members."""
        mixed = np.full((rows, len(self.priors)), self.weights[-1])
        for own, place in zip(scores, self.needed, strict=True):
            terms = _calibration_terms(own, self.margins[place])
            mixed += self.weights[place] * _combined(terms, self.calibrations[place])
        probabilities = sigmoid(_combined(_context_terms(mixed, self.priors), self.context))
        return (
            probabilities
            if self.dependence is None
            else _corrected(probabilities, _with_ones(probabilities) @ self.dependence)
        )


class CellSample:
    """The cells that the regressions learn from, weighted so that a sample stands for them all."""

    def __init__(
        self, truth: np.ndarray, row_weights: np.ndarray, rough: np.ndarray, rng: np.random.Generator
    ) -> None:
        importance = rough + rough.mean() + 1e-6
        chance = np.where(
            (truth == 1) | (truth.size <= CELLS), 1.0, np.minimum(importance * CELLS / importance.sum(), 1)
        )
        self.kept = rng.random(truth.shape) < chance
        self.truth, self.weights = truth[self.kept], (row_weights[:, None] / chance)[self.kept]

    def regress(self, terms: list[np.ndarray], plain: np.ndarray, penalty: float, rising: int) -> np.ndarray:
        """A coefficient per term, drawn towards `plain`, then an intercept. The first `rising` are from 0."""
        design = _with_ones(np.column_stack([term[self.kept] for term in terms]))
        plain, penalties = np.append(plain, 0), np.append(np.full(len(terms), penalty), 0.01)
        fitted, free = np.zeros(len(plain)), np.ones(len(plain), bool)
        while True:
            fitted[free] = self._newton(design[:, free], plain[free], penalties[free])
            worst = int(fitted[:rising].argmin())
            if fitted[worst] >= 0:
                return fitted
            fitted[worst], free[worst] = 0, False

    def _newton(self, design: np.ndarray, plain: np.ndarray, penalties: np.ndarray) -> np.ndarray:
        def objective(at: np.ndarray) -> float:
            losses = np.logaddexp(0, (design @ at) * (1 - 2 * self.truth))
            return float(self.weights @ losses + penalties @ (at - plain) ** 2 / 2)

        fitted, value = plain, objective(plain)
        for _ in range(50):
            probabilities = sigmoid(design @ fitted)
            gradient = design.T @ (self.weights * (probabilities - self.truth)) + penalties * (fitted - plain)
            hessian = (design.T * (self.weights * probabilities * (1 - probabilities))) @ design + np.diag(
                penalties
            )
            step = np.linalg.solve(hessian, gradient)
            while (lower := objective(fitted - step)) > value and np.abs(step).max() > 1e-9:
                step /= 2
            fitted, value = fitted - step, lower
            if np.abs(step).max() < 1e-5:
                break
        return fitted


def _rough(scores: np.ndarray, kind: ScoreKind) -> np.ndarray:
    """Probabilities, before any calibration. The squared hinge is least where the margin is 2p - 1."""
    if kind == SQUARED_HINGE:
        return ((scores + 1) / 2).clip(0, 1)
    return sigmoid(scores) if kind else scores.clip(0, 1)


def _calibration_terms(scores: np.ndarray, kind: ScoreKind) -> list[np.ndarray]:
    """Each rises with the score."""
    if kind == SQUARED_HINGE:
        return [
            *(np.arcsinh((scores + 1) / width) for width in (0.2, 0.06)),
            np.arcsinh((scores - 1) / 0.2),
            scores,
        ]
    if kind:
        return [scores.clip(-3 * MAX_LOGIT, 3 * MAX_LOGIT) / 4, np.arcsinh(scores)]
    return [np.arcsinh(scores / 0.02), np.arcsinh((scores - 1) / 0.1), scores, np.arcsinh(scores / 0.002)]


def _context_terms(logits: np.ndarray, priors: np.ndarray) -> list[np.ndarray]:
    """A cell's own logit, the best other score, how many other labels to expect, and its label's prior."""
    logits = logits.clip(-3 * MAX_LOGIT, 3 * MAX_LOGIT)
    probabilities = sigmoid(logits)
    padded = np.column_stack([np.zeros(len(probabilities)), probabilities])
    ordered = np.partition(padded, -2, axis=1)
    second, first = ordered[:, -2:-1], ordered[:, -1:]
    best_other = np.where(probabilities == first, second, first)
    others = np.maximum(probabilities.sum(axis=1, keepdims=True) - probabilities, 0)
    return [logits, best_other, np.log(others + 0.1), np.broadcast_to(priors, logits.shape)]


def _combined(terms: list[np.ndarray], coefficients: np.ndarray) -> np.ndarray:
    return sum((weight * term for weight, term in zip(coefficients, terms, strict=False)), coefficients[-1])


def _with_ones(columns: np.ndarray) -> np.ndarray:
    return np.column_stack([columns, np.ones(len(columns))])


def _dependence(probabilities: np.ndarray, truth: np.ndarray) -> np.ndarray:
    """One Newton step of each label's logistic regression on the row's probabilities, with a ridge."""
    design = _with_ones(probabilities)
    eigenvalues, eigenvectors = np.linalg.eigh(design.T @ design)
    curvature = (probabilities * (1 - probabilities)).mean(axis=0)
    return eigenvectors @ (
        eigenvectors.T
        @ (design.T @ (truth - probabilities))
        / (CONTEXT_PENALTY + np.outer(eigenvalues.clip(0), curvature))
    )


def _held_out_corrections(probabilities: np.ndarray, truth: np.ndarray) -> np.ndarray:
    corrections, fold = np.empty_like(probabilities), np.arange(len(probabilities)) % DEPENDENCE_FOLDS
    for held in (fold == number for number in range(min(DEPENDENCE_FOLDS, len(probabilities)))):
        corrections[held] = _with_ones(probabilities[held]) @ _dependence(probabilities[~held], truth[~held])
    return corrections


def _corrected(probabilities: np.ndarray, corrections: np.ndarray) -> np.ndarray:
    raised = probabilities * np.exp(corrections.clip(-MAX_LOGIT, MAX_LOGIT))
    return raised / (raised + 1 - probabilities)
