"""What a run found."""

from __future__ import annotations

import json
import math
import platform
import sys
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np

from mlc.data import Dataset
from mlc.evaluation.fold import FoldResult
from mlc.features.targets import MULTICLASS, Targets
from mlc.measures import find_measure, measures_of
from mlc.version import __version__

SCHEMA = 1


@dataclass(eq=False, repr=False)
class Result:
    """`result["accuracy"]` is a measure's mean over the folds, `print(result)` the table."""

    dataset: dict[str, Any]
    targets: Targets
    method: str | None
    protocol: dict[str, Any]
    folds: list[FoldResult]

    def __getitem__(self, name: str) -> float | None:
        return self.measures[find_measure(name, self.task).key]["mean"]

    def __repr__(self) -> str:
        from mlc.report.results import format_result

        return format_result(self)

    @property
    def task(self) -> str:
        return self.targets.task

    @property
    def seed(self) -> int | None:
        return self.protocol.get("seed")

    @property
    def measures(self) -> dict[str, dict[str, Any]]:
        """Per measure: `mean`, `std` and the value in each of the `folds`."""
        values = {m.key: [fold.measures.get(m.key) for fold in self.folds] for m in measures_of(self.task)}
        return {key: {**summary(folds), "folds": folds} for key, folds in values.items()}

    @property
    def per_label(self) -> dict[str, dict[str, float | None]]:
        """Per label, target or class: each figure's mean over the folds in which it is defined."""
        names = self.targets.columns[0].values if self.task == MULTICLASS else self.targets.names
        return {
            name: {
                key: _mean(fold.per_label[key][place] for fold in self.folds)
                for key in self.folds[0].per_label
            }
            for place, name in enumerate(names)
        }

    @property
    def confusion(self) -> list[list[int]] | None:
        """For multiclass: true classes by predicted ones, summed over the folds."""
        tables = [fold.confusion for fold in self.folds if fold.confusion is not None]
        return np.sum(tables, axis=0).tolist() if tables else None

    def to_dict(self) -> dict[str, Any]:
        folds = [
            {"n_train": fold.n_train, "n_test": fold.n_test, "threshold": fold.threshold}
            | ({"chosen": fold.chosen} if fold.chosen else {})
            for fold in self.folds
        ]
        return {
            "schema": SCHEMA,
            "dataset": self.dataset,
            "task": self.task,
            "method": self.method,
            "seed": self.seed,
            "protocol": self.protocol,
            "versions": versions(),
            "measures": self.measures,
            "folds": folds,
            "per_label": self.per_label,
            **({"confusion": self.confusion} if self.task == MULTICLASS else {}),
        }

    def to_json(self) -> str:
        return json.dumps(self.to_dict(), allow_nan=False)


def describe_data(data: Dataset) -> dict[str, Any]:
    sizes = {"N": len(data), "L": len(data.targets), "D": data.X.shape[1]}
    return {"name": data.name, **sizes, "labels": data.labels, "sha256": data.sha256}


def summary(values: Iterable[float | None]) -> dict[str, float | None]:
    """The mean and the sample standard deviation of the defined values."""
    defined = [value for value in values if value is not None]
    mean = _mean(defined)
    if mean is None or len(defined) < 2:
        return {"mean": mean, "std": None}
    return {
        "mean": mean,
        "std": math.sqrt(math.fsum((value - mean) ** 2 for value in defined) / (len(defined) - 1)),
    }


def versions() -> dict[str, str]:
    """Of what bears on a result."""
    found = {"mlc": __version__, "python": platform.python_version(), "numpy": np.__version__}
    found["scipy"] = sys.modules["scipy"].__version__
    if "sklearn" in sys.modules:
        return found | {"scikit-learn": sys.modules["sklearn"].__version__}
    from importlib.metadata import version

    return found | {"scikit-learn": version("scikit-learn")}


def _mean(values: Iterable[float | None]) -> float | None:
    defined = [value for value in values if value is not None]
    if len(set(defined)) < 2:
        return defined[0] if defined else None
    return math.fsum(defined) / len(defined)
