"""Measures of predicted labelsets, as formulas over the counts of a row, of a label or of all cells."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np


class Counts(NamedTuple):
    """Of the known cells: predicted and true, true, predicted, and all."""

    hits: Any
    true: Any
    predicted: Any
    known: Any

    @classmethod
    def along(cls, axis: int, true: np.ndarray, predicted: np.ndarray, known: np.ndarray) -> "Counts":
        cells = (true & predicted, true, predicted & known, known)
        return cls(*(part.sum(axis=axis, dtype=np.int32).astype(float) for part in cells))

    @property
    def wrong(self) -> Any:
        return self.true + self.predicted - 2 * self.hits

    def total(self) -> "Counts":
        return Counts(*(part.sum() for part in self))


def ratio(above: Any, below: Any, otherwise: Any = 0.0) -> np.ndarray:
    return np.where(below > 0, above / np.where(below > 0, below, 1), otherwise)


def mean(values: np.ndarray) -> float:
    """Of the defined values."""
    defined = values[~np.isnan(values)]
    return float(defined.mean()) if len(defined) else np.nan


Formula = Callable[[Counts], np.ndarray]

# An empty prediction for an empty truth is right.
BY_ROW: dict[str, Formula] = {
    "accuracy": lambda c: ratio(c.hits, c.hits + c.wrong, 1.0),
    "zero_one_loss": lambda c: (c.wrong > 0) * 1.0,
    "exact_match": lambda c: (c.wrong == 0) * 1.0,
    "precision_example": lambda c: ratio(c.hits, c.predicted, c.true == 0),
    "recall_example": lambda c: ratio(c.hits, c.true, c.predicted == 0),
    "f1_example": lambda c: ratio(2 * c.hits, c.true + c.predicted, 1.0),
}
_RATES: dict[str, Formula] = {
    "precision": lambda c: ratio(c.hits, c.predicted),
    "recall": lambda c: ratio(c.hits, c.true),
    "f1": lambda c: ratio(2 * c.hits, c.true + c.predicted),
}
BY_LABEL = {f"{name}_macro": formula for name, formula in _RATES.items()}
OVER_CELLS = {f"{name}_micro": formula for name, formula in _RATES.items()}
OVER_CELLS["hamming_loss"] = lambda c: ratio(c.wrong, c.known)


def of_predictions(
    truth: np.ndarray, predictions: np.ndarray
) -> tuple[dict[str, float], dict[str, np.ndarray]]:
    cells = truth == 1, predictions == 1, ~np.isnan(truth)
    rows, labels = Counts.along(1, *cells), Counts.along(0, *cells)

    def defined(formula: Formula, counts: Counts) -> np.ndarray:
        return np.where(counts.known > 0, formula(counts), np.nan)

    overall = {key: mean(defined(formula, rows)) for key, formula in BY_ROW.items()}
    overall |= {key: mean(defined(formula, labels)) for key, formula in BY_LABEL.items()}
    overall |= {key: float(defined(formula, labels.total())) for key, formula in OVER_CELLS.items()}
    per_label = {"support": labels.true, "predicted": labels.predicted}
    per_label["accuracy"] = 1 - defined(OVER_CELLS["hamming_loss"], labels)
    return overall, per_label | {name: defined(formula, labels) for name, formula in _RATES.items()}
