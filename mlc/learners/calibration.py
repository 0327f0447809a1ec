"""From scores to the frequencies with which they come true."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from mlc.core.numerics import sigmoid

# A knot rests on at least this many true cells, and there are at most so many knots.
FEWEST_HITS, MOST_KNOTS = 40, 16
MAX_STEPS = 100


@dataclass(eq=False)
class Sigmoids:
    slopes: np.ndarray
    intercepts: np.ndarray

    @classmethod
    def fit(
        cls, curve: np.ndarray, x: np.ndarray, y: np.ndarray, weights: np.ndarray, ridge: float
    ) -> tuple[Sigmoids, np.ndarray]:
        """Many ridge logistic regressions of y on a standardised x, and their losses.

        `curve` says to which each point belongs.
        """

        def total(values: np.ndarray | float) -> np.ndarray:
            return np.bincount(curve, weights * values)

        def objective(slope: np.ndarray, intercept: np.ndarray) -> np.ndarray:
            odds = slope[curve] * z + intercept[curve]
            return total(y * np.logaddexp(0, -odds) + (1 - y) * np.logaddexp(0, odds)) + ridge * slope**2

        count = total(1.0)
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
            steps = np.array([c * by_slope - b * by_intercept, a * by_intercept - b * by_slope]) / (
                a * c - b * b
            )
            while (
                worse := (reached := objective(slope - steps[0], intercept - steps[1])) > value + 1e-12
            ).any():
                steps[:, worse] /= 2
            slope, intercept, gain, value = slope - steps[0], intercept - steps[1], value - reached, reached
            if (gain < 1e-6 * value + 1e-12).all():
                break
        return cls(slope / deviation, intercept - slope * mean / deviation), value

    def of(self, margins: np.ndarray) -> np.ndarray:
        return sigmoid(margins * self.slopes + self.intercepts)


@dataclass(eq=False)
class CalibrationCurve:
    """Isotonic regression over bins (Zadrozny and Elkan 2002), joined by straight lines in log-odds.

    It rises strictly, so it keeps the order of the scores, and 0 stays 0.
    """

    knots: np.ndarray
    shifts: np.ndarray

    @classmethod
    def fit(cls, scores: np.ndarray, truth: np.ndarray, weights: np.ndarray) -> CalibrationCurve | None:
        """On held-out scores. None if they are too few to tell."""
        if not (count := min(int(truth.sum()) // FEWEST_HITS, MOST_KNOTS)):
            return None
        odds, weights = _log_odds(scores), weights / weights.mean()
        bins = np.searchsorted(np.quantile(odds[truth == 1], np.arange(1, count) / count), odds)
        sums = np.column_stack([np.bincount(bins, weights * values) for values in (1, odds, truth)])
        pooled: list[np.ndarray] = []
        for each in sums[sums[:, 0] > 0]:
            while pooled and _frequency(pooled[-1]) >= _frequency(each):
                each = each + pooled.pop()
            pooled.append(each)
        totals = np.array(pooled).T
        knots = totals[1] / totals[0]
        return cls(knots, _log_odds(_frequency(totals)) - knots)

    def of(self, scores: np.ndarray) -> np.ndarray:
        odds = _log_odds(scores)
        odds += np.interp(odds, self.knots, self.shifts)
        return sigmoid(odds, out=odds) * (scores > 0)


def _frequency(sums: np.ndarray) -> np.ndarray:
    return (sums[2] + 0.5) / (sums[0] + 1)


def _log_odds(scores: np.ndarray) -> np.ndarray:
    scores = np.clip(scores, 1e-40, 1 - 1e-8)
    return np.log(scores / (1 - scores))
