"""A pandas or Polars data frame as a table. Its strings are read as the cells of a CSV file are."""

import re
from collections.abc import Sequence
from datetime import timedelta
from itertools import chain
from typing import Any

import numpy as np

from mlc.data.dataset import Column, DataOptions, Schema
from mlc.data.delimited.columns import ColumnReader
from mlc.data.delimited.numbers import POINT
from mlc.data.matching import Matcher
from mlc.data.recoding import recoded
from mlc.data.roles import Origin, Roles
from mlc.data.schemas import unique_column_problem
from mlc.data.table import Table, objects
from mlc.data.values import Finder, listed, number_text, quoted
from mlc.errors import MlcError, notify
from mlc.features import Attribute, Features
from mlc.features.features import numbered_columns
from mlc.features.targets import REGRESSION, Targets

FRAME = Origin("The data frame")

# Chinese, Japanese and Thai put no spaces between words, so two of their characters count as one.
_WORD = re.compile(r"[\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff]{2}|[^\W\d_]\S*")


def frame_features(
    frame: Any, like: Sequence[Attribute] | None = None, texts: Sequence[str] = ()
) -> Features:
    """Every column as a feature or, given the training columns and texts, those that match them by name."""
    columns = named_columns(frame)
    if like is None:
        table = frame_table(columns)
        like = [attribute for attribute in table.attributes if attribute.kind != "string"]
        if texts := [table.names[at] for at in table.strings]:
            notify(f"{FRAME.name}: {listed(texts)} is free text. To make it nominal, use the dtype category.")
    else:
        if not texts and list(like) == numbered_columns(len(columns)):  # the model was fitted on an array
            columns = dict(zip([column.name for column in like], columns.values(), strict=True))
        wanted = [*like, *(Attribute(name, "string") for name in texts)]
        names = list(columns)
        found = Finder(names).find_each([attribute.name for attribute in wanted])
        if absent := [attribute.name for attribute, at in zip(wanted, found, strict=True) if at is None]:
            raise MlcError(f"{FRAME.name} lacks the training columns {listed(absent)}.")
        matched = {a.name: columns[names[at]] for a, at in zip(wanted, found, strict=True) if at is not None}
        table = frame_table(matched, wanted)
    options = DataOptions(text=tuple(texts))
    matcher = Matcher(
        Schema(tuple(like), Targets(REGRESSION, ()), options), Roles(FRAME, table.names, options)
    )
    features = matcher.features(table)
    matcher.report()
    return features


def named_columns(frame: Any) -> dict[str, Any]:
    """Each column's series or array. In a list of dicts, a key that a row lacks is missing there."""
    if isinstance(frame, list | tuple):
        frame = {key: [row.get(key) for row in frame] for key in dict.fromkeys(chain.from_iterable(frame))}
    pairs = list((frame if hasattr(frame, "items") else frame.to_dict()).items())
    columns = {str(name): objects(c) if isinstance(c, list | tuple) else c for name, c in pairs}
    if len(columns) < len(pairs):
        raise MlcError(f"{FRAME.name} has two columns of the same name. Rename one.")
    lengths = set(map(len, columns.values()))
    if len(lengths) > 1:
        raise MlcError(
            f"{FRAME.name} has columns of different lengths, from {min(lengths)} to {max(lengths)}."
        )
    if not any(lengths):
        raise MlcError(f"{FRAME.name} has no {'rows' if lengths else 'columns'}.")
    return columns


def series_cells(series: Any) -> np.ndarray:
    """Numbers and times in numpy's own types, or else objects, with None where one is missing."""
    if hasattr(series, "iloc"):
        if series.dtype.kind == "M":
            return series.to_numpy("datetime64[us]")
        if series.dtype.kind in "biuf":
            return series.to_numpy(float, na_value=np.nan) if series.hasnans else np.asarray(series)
        cells = np.array(series, object)
        cells[np.asarray(series.isna())] = None
        return cells
    if isinstance(series, np.ndarray) or series.dtype.is_numeric():
        return np.asarray(series)
    return objects(series.to_list())


def frame_table(columns: dict[str, Any], wanted: Sequence[Attribute] | None = None) -> Table:
    """Each column gets the type that its cells suggest, or is read as the attribute that is `wanted`."""
    reader = ColumnReader(FRAME, POINT, ",")
    reader.lines = list(range(len(next(iter(columns.values())))))
    read = []
    for at, (name, series) in enumerate(columns.items()):
        column = _typed(name, series)
        if column.attribute.kind == "string":
            cells = [cell or "" for cell in column.cells]
            if wanted is not None:
                column = (
                    column if wanted[at].kind == "string" else reader.like(name, _stripped(cells), wanted[at])
                )
            elif str(series.dtype).lower().startswith(("categor", "enum")):
                categories = Attribute(name, "nominal", tuple(sorted(set(cells) - {""})))
                column = Column(categories, recoded(column, categories, is_yes_or_no=False)[0])
            elif not _is_free_text(cells):
                column = reader.inferred(name, _stripped(cells))
                if problem := unique_column_problem(column):
                    raise MlcError(
                        f"{FRAME.name}: {problem} Drop it, or make it the index. If it holds categories "
                        "after all, give it the dtype category."
                    )
        read.append(column)
    return Table.of_columns(read)


def _typed(name: str, series: Any) -> Column:
    """What the dtype says, or else text."""
    cells = series_cells(series)
    if str(series.dtype).lower().startswith("bool"):
        return Column(Attribute(name, "nominal", ("False", "True")), cells.astype(float))
    if cells.dtype.kind in "Mm":
        seconds = (cells - np.zeros((), cells.dtype)) / np.timedelta64(1, "s")
        return Column(Attribute(name, "date" if cells.dtype.kind == "M" else "numeric"), seconds)
    if cells.dtype.kind in "biuf":
        if np.isinf(cells).any():
            raise MlcError(
                f"{FRAME.name} holds an infinite value in {quoted(name)}. Use NaN for a missing one."
            )
        return Column(Attribute(name), cells.astype(float))
    if any(isinstance(cell, list | tuple | set | dict | np.ndarray) for cell in cells):
        raise MlcError(f"{FRAME.name} holds lists in {quoted(name)}. A feature has one value in each row.")
    return Column(Attribute(name, "string"), objects([_text(cell) for cell in cells]))


def _text(cell: Any) -> str | None:
    if isinstance(cell, float | np.floating):
        return None if np.isnan(cell) else number_text(cell)
    if isinstance(cell, timedelta):
        return number_text(cell.total_seconds())
    return None if cell is None or type(cell).__name__ in ("NAType", "NaTType") else str(cell)


def _stripped(cells: list[str]) -> list[str]:
    return [cell.strip() for cell in cells]


def _is_free_text(cells: list[str]) -> bool:
    """Categories are short and repeat, and an id is one word."""
    distinct = set(cells) - {""}
    words = sum(len(_WORD.findall(cell)) for cell in distinct) / max(len(distinct), 1)
    seldom_repeat = 2 * len(distinct) > sum(map(bool, cells))
    if words >= 3:
        return seldom_repeat or len(distinct) > 10
    return words >= 1.5 and seldom_repeat and len(distinct) >= 5
