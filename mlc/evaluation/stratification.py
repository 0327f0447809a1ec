"""Iterative stratification (Sechidis, Tsoumakas and Vlahavas 2011)."""

import numpy as np

from mlc.features.targets import REGRESSION, Targets

NUMERIC_BINS = 5


def strata(Y: np.ndarray, targets: Targets) -> np.ndarray:
    """Yes-or-no columns to balance: the labels, the classes, or each numeric target's quantiles."""
    if targets.task != REGRESSION:
        return (targets.certain(Y) if targets.has_classes else Y) == 1
    bins = Y.argsort(axis=0, kind="stable").argsort(axis=0) * NUMERIC_BINS // len(Y)
    return np.hstack([bins == place for place in range(NUMERIC_BINS)])


def stratified_parts(marks: np.ndarray, units: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """A part for each unit, which is a row or a group; `units` gives each row's. `sizes` are in rows.

    The label with the fewest rows left goes first, each of its units to the part that most lacks it. A full
    part takes no more, so sizes are kept as far as groups allow.
    """
    count = units.max() + 1
    held = np.zeros((count, marks.shape[1]), np.min_scalar_type(np.bincount(units).max()))
    rows, labels = np.nonzero(marks)
    np.add.at(held, (units[rows], labels), 1)
    unit_sizes, left = np.bincount(units).tolist(), held.sum(axis=0, dtype=int)
    lacking, room = np.outer(sizes / sizes.sum(), left), sizes.tolist()
    parts, empty, waiting = np.full(count, -1), set(range(len(sizes))), int(count)

    while waiting:
        label = int(np.where(left > 0, left, len(units) + 1).argmin())
        for unit in np.flatnonzero((parts < 0) & ((held[:, label] > 0) | (left[label] == 0))).tolist():
            need = lacking[:, label].round(9).tolist() if left[label] else room
            open_parts = sorted(empty) if len(empty) == waiting else range(len(room))
            part = max(open_parts, key=lambda part: (room[part] > 0, need[part], room[part]))
            parts[unit], room[part], waiting = part, room[part] - unit_sizes[unit], waiting - 1
            lacking[part] -= held[unit]
            left -= held[unit]
            empty.discard(part)
    return parts
