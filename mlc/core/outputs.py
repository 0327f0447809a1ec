"""Between the Y that callers hold and the codes that estimators learn."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from mlc.errors import MlcError
from mlc.features import Attribute
from mlc.features.targets import MULTICLASS, MULTILABEL, MULTITARGET, REGRESSION, TASKS, Targets


@dataclass(eq=False)
class Outputs:
    """`classes` holds each target's values as the caller wrote them; `flat` says that Y was a vector."""

    targets: Targets
    classes: list[np.ndarray] | None = None
    flat: bool = False

    @classmethod
    def read(cls, Y: Any, task: str | Targets | None, takes_classes: bool) -> tuple[Outputs, np.ndarray]:
        """Decide the task, unless given, and encode Y. A two-class vector is a label if classes won't do."""
        values, names = _as_table(Y)
        flat = values.ndim == 1
        values = values.reshape(len(values), -1)
        if isinstance(task, Targets):
            return cls(task, None, flat), values.astype(float if task.task == REGRESSION else np.float32)
        names = names or [f"y{column}" for column in range(values.shape[1])]
        known = values == values if values.dtype.kind != "O" else (values == values) & (values != None)  # noqa: E711
        task = task or _task_of(values[known], flat, values.shape[1])
        if task not in TASKS:
            raise MlcError(f"The task must be one of {', '.join(TASKS)}, not {task!r}.")
        if task == REGRESSION:
            return cls(Targets(task, tuple(map(Attribute, names))), None, flat), values.astype(float)
        if task == MULTILABEL:
            if not _is_binary(values[known]):
                raise MlcError("Multi-label Y may hold only 0, 1 and NaN.")
            return cls(Targets.binary(names), None, flat), values.astype(np.float32)
        codes = np.full(values.shape, np.nan, np.float32)
        classes, columns = [], []
        for column, name in enumerate(names):
            rows = known[:, column]
            present, codes[rows, column] = np.unique(values[rows, column], return_inverse=True)
            classes.append(present)
            columns.append(Attribute(name, "nominal", tuple(map(str, present))))
        if flat and not takes_classes and len(classes[0]) <= 2:
            return cls(Targets.binary(names), classes, flat), codes
        return cls(Targets(task, tuple(columns)), classes, flat), codes

    @property
    def class_values(self) -> Any:
        """scikit-learn's `classes_`."""
        if self.classes is None and not self.targets.has_classes:
            return np.array([0, 1]) if self.flat else np.tile([0, 1], (len(self.targets), 1))
        values = self.classes or [np.arange(len(column.values)) for column in self.targets.columns]
        return values[0] if self.flat or self.targets.task == MULTICLASS else values

    def probabilities(self, scores: np.ndarray) -> Any:
        if self.targets.task == REGRESSION:
            raise MlcError("A regression model has no probabilities. Call predict.")
        if self.targets.task == MULTITARGET:
            return self.targets.split(scores)
        if self.flat and self.targets.task == MULTILABEL:
            return np.hstack([1 - scores, scores])[:, : len(self.class_values)]
        return scores

    def predictions(self, decisions: np.ndarray) -> np.ndarray:
        if self.classes is not None:
            pairs = zip(self.classes, decisions.T, strict=True)
            decisions = np.column_stack([values.take(codes, mode="clip") for values, codes in pairs])
        elif self.targets.task != REGRESSION:
            decisions = decisions.astype(int)
        return decisions[:, 0] if self.flat else decisions


def _as_table(Y: Any) -> tuple[np.ndarray, list[str]]:
    if Y is None:
        raise MlcError("fit requires y to be passed, but the target y is None.")
    values = np.asarray(Y.toarray() if hasattr(Y, "toarray") else Y)
    if values.ndim not in (1, 2) or values.size == 0:
        raise MlcError(f"Y must have a row per example and a column per label, not the shape {values.shape}.")
    if values.dtype.kind == "c" or (values.dtype.kind == "f" and np.isinf(values).any()):
        raise MlcError("Input y contains infinity or complex numbers.")
    return values, [str(name) for name in getattr(Y, "columns", [])]


def _is_binary(values: np.ndarray) -> bool:
    return values.dtype.kind not in "US" and bool(((values == 0) | (values == 1)).all())


def _task_of(known: np.ndarray, flat: bool, width: int) -> str:
    if not flat and _is_binary(known):
        return MULTILABEL
    if known.dtype.kind == "f" and (known != known.round()).any():
        return REGRESSION
    return MULTICLASS if width == 1 else MULTITARGET
