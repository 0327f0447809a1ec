"""Feature values as they were read."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from mlc.features.attribute import Attribute
from mlc.features.matrices import Matrix, is_sparse, take_columns, to_dense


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


def numbered_columns(count: int) -> list[Attribute]:
    """The columns of an array, which has no names."""
    return [Attribute(f"x{position}") for position in range(count)]
