"""Measures of the related tasks: several classes, one class, and numbers."""

import numpy as np

from mlc.measures.sets import RATES, Counts, mean, rate, ratio

Found = tuple[dict[str, float], dict[str, np.ndarray]]


def of_targets(truth: np.ndarray, predictions: np.ndarray) -> Found:
    known, right = ~np.isnan(truth), truth == predictions
    score = float(ratio(right.sum(), known.sum(), np.nan))
    exact = mean(np.where(known.any(axis=1), (right == known).all(axis=1), np.nan))
    overall = {
        "hamming_score": score,
        "hamming_loss": 1 - score,
        "exact_match": exact,
        "zero_one_loss": 1 - exact,
    }
    return overall, {"accuracy": ratio(right.sum(axis=0), known.sum(axis=0), np.nan)}


def confusion(truth: np.ndarray, predictions: np.ndarray, classes: int) -> np.ndarray:
    """A row per true class and a column per predicted one."""
    known = ~np.isnan(truth[:, 0])
    cells = truth[known, 0].astype(int) * classes + predictions[known, 0].astype(int)
    return np.bincount(cells, minlength=classes**2).reshape(classes, classes)


def of_classes(table: np.ndarray, zero_division: float = 0.0) -> Found:
    """From the confusion matrix. As in scikit-learn, a class neither true nor predicted is left out."""
    counts = Counts(table.diagonal(), table.sum(axis=1), table.sum(axis=0), table.sum())
    per_class = {"support": counts.true * 1.0, "predicted": counts.predicted * 1.0}
    for name in RATES:
        per_class[name] = np.where(counts.true + counts.predicted, rate(name, counts, zero_division), np.nan)
    accuracy = float(ratio(table.trace(), table.sum(), np.nan))
    return {"accuracy": accuracy, "f1_macro": mean(per_class["f1"])}, per_class


def of_numbers(truth: np.ndarray, predictions: np.ndarray, training_means: np.ndarray | None) -> Found:
    known = (~np.isnan(truth)).sum(axis=0)
    # Squares of huge targets would overflow. Dividing by a power of two changes no digit.
    largest = np.fmax(np.fmax.reduce(np.abs(truth)), np.abs(predictions).max(axis=0))
    scale = np.ldexp(1.0, np.maximum(np.frexp(largest)[1] - 256, 0))
    truth, predictions = truth / scale, predictions / scale
    training_means = None if training_means is None else training_means / scale

    def average(cells: np.ndarray) -> np.ndarray:
        return ratio(np.nansum(cells, axis=0), known, np.nan)

    error = average((truth - predictions) ** 2)
    # The mean of equal numbers may differ from them by rounding, which is no variance.
    varies = np.fmax.reduce(truth) > np.fmin.reduce(truth)
    spread = average((truth - average(truth)) ** 2) * varies
    baseline = np.zeros(len(known)) if training_means is None else average((truth - training_means) ** 2)
    per_target = {
        "rmse": np.sqrt(error) * scale,
        "mae": average(np.abs(truth - predictions)) * scale,
        "r2": 1 - ratio(error, spread, np.nan),
        "arrmse": np.sqrt(ratio(error, baseline, np.nan)),
    }
    return {key: mean(values) for key, values in per_target.items()}, per_target
