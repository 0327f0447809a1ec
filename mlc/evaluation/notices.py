"""What is worth knowing about the data before its figures are believed."""

import numpy as np

from mlc.data import Dataset
from mlc.data.values import counted
from mlc.errors import notify
from mlc.features.targets import MULTILABEL, REGRESSION

MOST_LABELS_SEEN = 100


def notify_missing_labels(data: Dataset) -> None:
    missing = np.isnan(data.Y)
    if missing.any():
        cells, rows = (
            counted(int(missing.sum()), "missing label"),
            counted(int(missing.any(axis=1).sum()), "row"),
        )
        notify(f"{data.name} has {cells} in {rows}. Missing labels are left out of training and measures.")


def notify_if_sorted(data: Dataset) -> None:
    """A sorted label changes its value far less often, from row to row, than chance would have it."""
    for name, column in zip(data.labels[:MOST_LABELS_SEEN], data.Y.T, strict=False):
        column = column[~np.isnan(column)]
        if len(column) < 2:
            continue
        codes = (column > np.median(column) if data.task == REGRESSION else column).astype(np.intp)
        by_chance = (1 - ((np.bincount(codes) / len(codes)) ** 2).sum()) * len(codes)
        changes = np.count_nonzero(codes[1:] != codes[:-1])
        if by_chance >= 5 and changes <= min(
            by_chance / 4, 4 * np.sqrt(by_chance), by_chance - 2 * np.sqrt(by_chance)
        ):
            what = "label" if data.task == MULTILABEL else "target"
            notify(
                f"The rows of {data.name} look sorted by the {what} {name!r}, so training and test rows "
                "will differ. -R shuffles them."
            )
            return
