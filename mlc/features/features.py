"""Feature values as they were read."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from mlc.errors import MlcError
from mlc.features.attribute import Attribute
from mlc.features.matrices import Matrix, is_sparse, stored_values, take_columns, to_dense, to_sparse


@dataclass(frozen=True, eq=False, repr=False)
class Features:
    """Raw values with their columns' kinds. Slices like an array, so scikit-learn can split it.

    `values` is a float64 array or CSR array, with NaN for a missing value. `texts` maps a free-text
    column's name to an object array of strings. `groups` holds a code per row that splits must not divide.
    """

    values: Matrix
    columns: tuple[Attribute, ...]
    texts: dict[str, np.ndarray] = field(default_factory=dict)
    groups: np.ndarray | None = None

    @property
    def shape(self) -> tuple[int, int]:
        return self.values.shape

    @property
    def is_sparse(self) -> bool:
        return is_sparse(self.values)

    def __len__(self) -> int:
        return self.values.shape[0]

    def __repr__(self) -> str:
        return f"<Features: {len(self)} rows, {len(self.columns)} columns>"

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        return np.array(to_dense(self.values), dtype=dtype, copy=copy or None)

    def __getitem__(self, key: Any) -> Features:
        rows, columns = key if isinstance(key, tuple) else (key, ...)
        rows = [rows] if isinstance(rows, int | np.integer) else rows
        texts = {name: text[rows] for name, text in self.texts.items()}
        groups = None if self.groups is None else self.groups[rows]
        taken = Features(self.values[rows], self.columns, texts, groups)
        if columns is ...:
            return taken
        kept = np.atleast_1d(np.arange(len(self.columns))[columns])
        return replace(
            taken, values=take_columns(taken.values, kept), columns=tuple(self.columns[j] for j in kept)
        )


def as_features(X: Any, like: Sequence[Attribute] | None = None) -> Features:
    """Accept Features, an array, a sparse matrix or a data frame. `like` gives the training columns."""
    if isinstance(X, Features):
        return X
    if hasattr(X, "iloc") and X.ndim == 2:
        return _from_frame(X, like)
    from sklearn.utils import check_array

    values = check_array(X, accept_sparse="csr", dtype=np.float64, order="C", ensure_all_finite="allow-nan")
    columns = like if like is not None and len(like) == values.shape[1] else _numbered(values.shape[1])
    return Features(to_sparse(values) if is_sparse(values) else values, tuple(columns))


def _numbered(count: int) -> list[Attribute]:
    return [Attribute(f"x{position}") for position in range(count)]


def _from_frame(frame: Any, like: Sequence[Attribute] | None) -> Features:
    """Columns of numbers are numeric and the others nominal. They meet `like` by name and by value."""
    by_name = {str(name): frame.iloc[:, position] for position, name in enumerate(frame.columns)}
    if len(by_name) < frame.shape[1]:
        raise MlcError("The data frame has two columns of the same name. Rename one.")
    if like is None:
        like = [_attribute_of(name, series) for name, series in by_name.items()]
    elif list(like) == _numbered(len(by_name)):
        by_name = dict(zip([column.name for column in like], by_name.values(), strict=True))
    if absent := [column.name for column in like if column.name not in by_name]:
        raise MlcError(f"The data frame lacks the training columns {', '.join(absent[:10])}.")
    values = np.empty((len(frame), len(like)))
    for position, column in enumerate(like):
        series = by_name[column.name]
        if column.is_nominal:
            codes = {value: code for code, value in enumerate(column.values)}
            series = series.astype(object).map(str, na_action="ignore").map(codes)
        elif series.dtype.kind == "M":
            series = series.map(lambda moment: moment.timestamp(), na_action="ignore")
        values[:, position] = series.to_numpy(dtype=float, na_value=np.nan)
    if np.isinf(stored_values(values)).any():
        raise MlcError("The data frame holds an infinite value. Use NaN for a missing one.")
    return Features(values, tuple(like))


def _attribute_of(name: str, series: Any) -> Attribute:
    if series.dtype.kind in "biufM":
        return Attribute(name, "date" if series.dtype.kind == "M" else "numeric")
    return Attribute(name, "nominal", tuple(sorted({str(value) for value in series.dropna().unique()})))
