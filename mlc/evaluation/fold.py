"""Training and testing once."""

from __future__ import annotations

import math
import time
from dataclasses import dataclass, field, fields
from typing import Any

import numpy as np

from mlc.core import Estimator
from mlc.data import Dataset
from mlc.data.unseen import padded, with_unseen_labels
from mlc.measures import Figures, measure_all
from mlc.parallel import cores, interruptible
from mlc.thresholds import Thresholded


@dataclass(frozen=True, eq=False)
class Labelling:
    """What a model made of some rows. `rows` are their numbers in the file."""

    rows: np.ndarray
    truth: np.ndarray
    predictions: np.ndarray
    scores: np.ndarray


@dataclass(eq=False)
class FoldResult:
    """Plain values, with None for what is undefined; only `labelling`, if it is kept, holds arrays."""

    n_train: int | None
    n_test: int
    threshold: float | list[float] | None
    measures: dict[str, float | None]
    per_label: dict[str, list[float | None]] = field(default_factory=dict)
    confusion: list[list[int]] | None = None
    chosen: list[dict[str, Any]] = field(default_factory=list)
    labelling: Labelling | None = None

    @classmethod
    def of(cls, figures: Figures, n_train: int | None, n_test: int, threshold: Any) -> FoldResult:
        return cls(
            n_train,
            n_test,
            None if threshold is None else np.asarray(threshold).tolist(),
            {key: _defined(value) for key, value in figures.overall.items()},
            {key: list(map(_defined, values.tolist())) for key, values in figures.per_label.items()},
            None if figures.confusion is None else figures.confusion.tolist(),
        )

    def to_dict(self) -> dict[str, Any]:
        """For JSON. `FoldResult(**that)` is the same result."""
        return {each.name: getattr(self, each.name) for each in fields(self) if each.name != "labelling"}


def thresholded(method: Any, threshold: Any = None, seed: int = 0) -> Thresholded:
    """The estimator that a run fits."""
    if isinstance(method, Thresholded):
        own = method.get_params(deep=False)
        own |= {} if threshold is None else {"threshold": threshold}
        return type(method)(**own | {"random_state": (seed + (method.random_state or 0)) % 2**63})
    return Thresholded(method, threshold, random_state=seed % 2**63)


def run_fold(
    method: Any, train: Dataset, test: Dataset, threshold: Any = None, seed: int = 0, keep: bool = False
) -> FoldResult:
    """Fit on `train` alone and measure on `test`. `keep` holds on to the predictions and scores."""
    start = time.perf_counter()
    model = thresholded(method, threshold, seed).fit(train)
    return measure_model(model, test, len(train), time.perf_counter() - start, keep)


@interruptible
def measure_model(
    model: Estimator, test: Dataset, n_train: int | None = None, build_time: float = 0.0, keep: bool = False
) -> FoldResult:
    """Measure a fitted model, such as a saved one, on rows that are matched to its `schema_`."""
    with cores():
        start = time.perf_counter()
        X = model.prepare(test)
        scores, predictions, threshold = (
            model.cut(X) if isinstance(model, Thresholded) else (*model.decide(X), None)
        )
        test_time = time.perf_counter() - start
        del X
        trained, test = test.targets, with_unseen_labels(test)
        predictions, scores = padded(predictions, scores, trained, test.targets)
        frequencies = getattr(model, "frequencies_", None)
        if frequencies is not None:
            frequencies = np.pad(frequencies, (0, len(test.targets) - len(trained)))
        figures = measure_all(test.targets, test.Y, predictions, scores, frequencies)
    figures.overall |= {
        "build_time": build_time,
        "test_time": test_time,
        "total_time": build_time + test_time,
    }
    result = FoldResult.of(figures, n_train, len(test), threshold)
    result.chosen = model.chosen()
    result.labelling = Labelling(np.arange(len(test)), test.Y, predictions, scores) if keep else None
    return result


def _defined(value: float) -> float | None:
    return float(value) if math.isfinite(value) else None
