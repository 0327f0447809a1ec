"""Between the Y that callers hold and the codes that estimators learn."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from mlc.data.arrays import label_cells, label_lists_in, listed_truth
from mlc.data.values import number_text, parse_boolean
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
        values, names = label_cells(Y)
        if (lists := label_lists_in(values, task.task if isinstance(task, Targets) else task)) is not None:
            labels, names, _ = listed_truth(lists, task.names if isinstance(task, Targets) else None)
            return cls(task if isinstance(task, Targets) else Targets.binary(names)), labels.dense("Y")
        flat = values.ndim == 1
        values = _numbers_if_not_classes(values.reshape(len(values), -1), task, flat)
        if isinstance(task, Targets):
            return cls(task, None, flat), values.astype(float if task.task == REGRESSION else np.float32)
        names = names or [f"y{column}" for column in range(values.shape[1])]
        known = _known(values)
        if (task == MULTILABEL or (task is None and not flat)) and (spelled := _yes_or_no(values, known)):
            return cls(Targets.binary(names), spelled[0], flat), spelled[1]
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
            present, codes[rows, column] = np.unique(_of_one_type(values[rows, column]), return_inverse=True)
            classes.append(present)
            columns.append(Attribute(name, "nominal", tuple(map(_class_name, present))))
        if flat and not takes_classes and len(classes[0]) <= 2:
            return cls(Targets.binary(names), classes, flat), codes
        return cls(Targets(task, tuple(columns)), classes, flat), codes

    def right_rows(self, Y: Any, predicted: np.ndarray) -> np.ndarray:
        """Whether all of each row's known labels are as `predicted`, which came from `predictions`."""
        values, _ = label_cells(Y)
        if self.targets.task == MULTILABEL and (lists := label_lists_in(values, MULTILABEL)) is not None:
            names = self.targets.names
            values = listed_truth(lists, names + list(listed_truth(lists, names)[2]))[0].dense("Y")
            predicted = np.pad(predicted, [(0, 0), (0, values.shape[1] - len(names))])
        values = values.reshape(predicted.shape)
        if self.classes is None:
            values = _numbers_if_not_classes(values, self.targets, self.flat)
        return ((predicted == values) | ~_known(values)).reshape(len(values), -1).all(axis=1)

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


def _known(values: np.ndarray) -> np.ndarray:
    return np.not_equal(values, None) if values.dtype.kind == "O" else values == values  # type: ignore[call-overload]


def _numbers_if_not_classes(values: np.ndarray, task: str | Targets | None, flat: bool) -> np.ndarray:
    """Objects and text as floats where they are labels or amounts. Classes stay as the caller wrote them."""
    if values.dtype.kind not in "OU" or task in (MULTICLASS, MULTITARGET):
        return values
    try:
        numbers = np.where(_known(values), values, np.nan).astype(float)
    except (ValueError, TypeError):
        return values
    known = numbers[~np.isnan(numbers)]
    return numbers if task or _task_of(known, flat, 1) != MULTICLASS else values


def _yes_or_no(values: np.ndarray, known: np.ndarray) -> tuple[list[np.ndarray], np.ndarray] | None:
    """For columns of words such as yes and no: each one's two spellings, and the cells as 0 and 1."""
    if values.dtype.kind not in "OU":
        return None
    meanings = {cell: parse_boolean(str(cell)) for cell in set(values[known].tolist())}
    if None in meanings.values():
        return None
    codes = np.full(values.shape, np.nan, np.float32)
    codes[known] = [meanings[cell] for cell in values[known].tolist()]
    anywhere = dict(zip(codes[known].tolist(), values[known].tolist(), strict=True))
    spellings = (
        {0: 0, 1: 1} | anywhere | dict(zip(c.tolist(), v.tolist(), strict=True))
        for c, v in zip(codes.T, values.T, strict=True)
    )
    return [np.array([spelled[0], spelled[1]], values.dtype) for spelled in spellings], codes


def _of_one_type(cells: np.ndarray) -> np.ndarray:
    """So that they can be sorted: numbers in numpy's type, or text if any of them is text."""
    if cells.dtype.kind != "O":
        return cells
    if any(isinstance(cell, str) for cell in cells):
        return np.array(list(map(_class_name, cells)), object)
    return np.array(cells.tolist())


def _class_name(value: Any) -> str:
    return number_text(value) if isinstance(value, float | np.floating) else str(value)


def _is_binary(values: np.ndarray) -> bool:
    return values.dtype.kind not in "US" and bool(((values == 0) | (values == 1)).all())


def _task_of(known: np.ndarray, flat: bool, width: int) -> str:
    if not flat and _is_binary(known):
        return MULTILABEL
    if known.dtype.kind == "f" and (known != known.round()).any():
        return REGRESSION
    return MULTICLASS if width == 1 else MULTITARGET
