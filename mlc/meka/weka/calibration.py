"""SMO's probabilities: a logistic curve per machine, then pairwise coupling (Hastie and Tibshirani 1998)."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from mlc.core import Problem
from mlc.core.numerics import normalised, sigmoid
from mlc.errors import notify
from mlc.features import Prepared
from mlc.learners.svm.models import PairsModel
from mlc.meka.weka.logistic import LEAST_RIDGE
from mlc.parallel import blocks, each

CELLS_AT_ONCE = 2**20
MAX_STEPS = 100
COUPLING_TOLERANCE = 1e-3
# A loss this small means that a whole range of curves fits; only the ridge then picks one.
SEPARATED, FIRM_RIDGE = 1e-3, 0.01


@dataclass(eq=False)
class Sigmoids:
    slopes: np.ndarray
    intercepts: np.ndarray

    def of(self, margins: np.ndarray) -> np.ndarray:
        return sigmoid(margins * self.slopes + self.intercepts)


def fit_curves(
    curve: np.ndarray, x: np.ndarray, y: np.ndarray, weights: np.ndarray, ridge: float
) -> Sigmoids:
    """Many ridge logistic regressions of y on a standardised x. `curve` says to which each point belongs."""

    def total(values: np.ndarray | float) -> np.ndarray:
        return np.bincount(curve, weights * values)

    def objective(slope: np.ndarray, intercept: np.ndarray) -> np.ndarray:
        return total(np.logaddexp(0, (1 - 2 * y) * (slope[curve] * z + intercept[curve]))) + ridge * slope**2

    ridge, count = max(ridge, LEAST_RIDGE), total(1.0)
    mean = total(x) / count
    deviation = np.sqrt(total((x - mean[curve]) ** 2) / np.maximum(count - 1, 1e-12))
    deviation[deviation < 1e-9] = np.inf
    z = (x - mean[curve]) / deviation[curve]
    slope, intercept = np.zeros((2, len(count)))
    value = objective(slope, intercept)
    for _ in range(MAX_STEPS):
        share = sigmoid(slope[curve] * z + intercept[curve])
        error, curvature = share - y, share * (1 - share)
        by_slope, by_intercept = total(error * z) + 2 * ridge * slope, total(error)
        a, b, c = total(curvature * z * z) + 2 * ridge, total(curvature * z), total(curvature) + 1e-14
        steps = np.array([c * by_slope - b * by_intercept, a * by_intercept - b * by_slope]) / (a * c - b * b)
        while (worse := (reached := objective(slope - steps[0], intercept - steps[1])) > value + 1e-12).any():
            steps[:, worse] /= 2
        slope, intercept, gain, value = slope - steps[0], intercept - steps[1], value - reached, reached
        if (gain < 1e-6 * value + 1e-12).all():
            break
    if ridge < FIRM_RIDGE and (value < SEPARATED).any():
        notify(
            "A machine of SMO parts its training rows without error, so under -M its probabilities depend on "
            "where Weka's optimiser stops, and may differ from MEKA's. They agree with -calibrator "
            f'"weka.classifiers.functions.Logistic -R {FIRM_RIDGE}".'
        )
    return Sigmoids(slope / deviation, intercept - slope * mean / deviation)


def calibrated_labels(margins: np.ndarray, problem: Problem, ridge: float) -> Sigmoids:
    rows, labels = margins.shape
    weights = np.repeat(problem.weights, labels)
    return fit_curves(np.tile(np.arange(labels), rows), margins.ravel(), problem.Y.ravel(), weights, ridge)


def calibrated_pairs(machines: PairsModel, problem: Problem, ridge: float) -> Coupled:
    classes, own = problem.targets.width, problem.codes[:, None]
    first, second = np.minimum(own, np.arange(classes)), np.maximum(own, np.arange(classes))

    def own_margins(rows: slice) -> np.ndarray:
        margins = machines.margins(problem.X.take(rows))
        return margins[np.arange(len(margins))[:, None], first[rows], second[rows]]

    margins = np.vstack(each(own_margins, blocks(len(problem), CELLS_AT_ONCE // classes**2)))
    pair = np.zeros((classes, classes), int)
    pair[np.triu_indices(classes, 1)] = np.arange(classes * (classes - 1) // 2)
    used = first != second
    weights = np.broadcast_to(problem.weights[:, None], used.shape)[used]
    curves = fit_curves(pair[first, second][used], margins[used], (own == first)[used] * 1.0, weights, ridge)
    return Coupled(machines, curves, np.bincount(problem.codes, problem.weights))


@dataclass(eq=False)
class Coupled:
    """`curves` give each pair's first class; `sizes` are the classes' weights in training."""

    machines: PairsModel
    curves: Sigmoids
    sizes: np.ndarray

    def scores(self, X: Prepared) -> np.ndarray:
        pieces = blocks(len(X), CELLS_AT_ONCE // len(self.sizes) ** 2)
        return np.vstack(each(lambda rows: self._couple(self.machines.margins(X.take(rows))), pieces))

    def _couple(self, margins: np.ndarray) -> np.ndarray:
        classes = len(self.sizes)
        first, second = np.triu_indices(classes, 1)
        wins = np.zeros(margins.shape)
        wins[:, first, second] = self.curves.of(margins[:, first, second])
        wins[:, second, first] = 1 - wins[:, first, second]
        together = (self.sizes[:, None] + self.sizes) * (1 - np.eye(classes))
        observed = (together * wins).sum(axis=2)
        shares = np.full(observed.shape, 1 / classes)
        going = np.arange(len(shares))
        while len(going):
            old = shares[going]
            expected = old * (together / np.maximum(old[:, :, None] + old[:, None, :], 1e-300)).sum(axis=2)
            new = np.divide(old * observed[going], expected, out=np.zeros(old.shape), where=expected > 0)
            shares[going] = normalised(new)
            going = going[(np.abs(new - old) > COUPLING_TOLERANCE).any(axis=1)]
        return shares
