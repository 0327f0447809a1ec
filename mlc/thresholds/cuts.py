"""Choosing where to cut scores. A cut lies midway between the two scores that it parts."""

import numpy as np

from mlc.features.targets import Targets
from mlc.measures import MEASURES, measure_one
from mlc.measures.sets import BY_LABEL, BY_ROW, OVER_CELLS, Counts
from mlc.thresholds.strategy import FLOOR

# Nearest to 0.5 first, which so wins a tie.
GRID = (0.5, 0.6, 0.4, 0.7, 0.3, 0.8, 0.2, 0.9, 0.1)
SWEEPS = 3


def between(lowest_in: float | None, highest_out: float | None) -> float:
    """The cut under one score and over another; None where there is no such score."""
    out = 0.0 if highest_out is None else float(highest_out)
    if lowest_in is None:
        return out + FLOOR
    middle = (float(lowest_in) + out) / 2
    return max(middle if middle > out else float(lowest_in), FLOOR)


def proportional(scores: np.ndarray, wanted: float) -> float:
    """The cut that lets the number of scores closest to `wanted` pass; the higher of two equally close."""
    live = scores[scores >= FLOOR]
    if not len(live):
        return FLOOR
    place = max(len(live) - 1 - int(wanted), 0)
    live.partition(place)
    edge = live[place]
    over, under = live[live > edge], live[live < edge]
    if abs(len(over) - wanted) <= abs(len(live) - len(under) - wanted) + 1e-9 * max(wanted, 1):
        return between(over.min() if len(over) else None, edge)
    return between(edge, under.max() if len(under) else None)


def pcut(name: str, scores: np.ndarray, frequencies: np.ndarray) -> float | np.ndarray:
    """'pcut1' matches the training rows' cardinality, and 'pcutl' each label's frequency."""
    wanted = frequencies * len(scores)
    if name == "pcut1":
        return proportional(scores, wanted.sum())
    return np.array([proportional(column, count) for column, count in zip(scores.T, wanted, strict=True)])


def top(scores: np.ndarray, k: int, frequencies: np.ndarray) -> np.ndarray:
    """Each row's k best labels, as predictions."""
    by_frequency = np.argsort(-frequencies, kind="stable")
    best = by_frequency[np.argsort(-scores[:, by_frequency], axis=1, kind="stable")[:, :k]]
    predictions = np.zeros(scores.shape, np.int8)
    np.put_along_axis(predictions, best, 1, axis=1)
    return predictions


def best_of_grid(key: str, targets: Targets, truth: np.ndarray, scores: np.ndarray) -> float:
    return max(GRID, key=lambda cut: MEASURES[key].sign * measure_one(key, targets, truth, scores >= cut))


def best_per_label(key: str, truth: np.ndarray, scores: np.ndarray) -> np.ndarray:
    """Each label's best cut, the others held; repeated if under this measure labels bear on each other."""
    cuts = np.full(truth.shape[1], 0.5)
    true, known = truth == 1, ~np.isnan(truth)
    cells = true, scores >= cuts, known
    rows, total = Counts.along(1, *cells), Counts.along(0, *cells).total()
    labels = np.flatnonzero(true.any(axis=0))
    for label in np.tile(labels, 1 if key in (*BY_LABEL, "hamming_loss") else SWEEPS):
        column = scores[:, label]
        order = np.flatnonzero(known[:, label] & (column >= FLOOR))
        order = order[np.argsort(-column[order], kind="stable")]
        ordered, hits = column[order], true[order, label]
        rows, total = _counted(rows, total, order[ordered >= cuts[label]], true[:, label], -1)

        # The measure, up to a constant, if the best 0, 1, 2, ... rows get the label.
        passed, found = np.arange(len(order) + 1), np.concatenate([[0], np.cumsum(hits)])
        if key in BY_ROW:
            off = Counts(*(part[order] for part in rows))
            on = off._replace(hits=off.hits + hits, predicted=off.predicted + 1)
            values = np.concatenate([[0], np.cumsum(BY_ROW[key](on) - BY_ROW[key](off))])
        elif key in BY_LABEL:
            values = BY_LABEL[key](Counts(found, true[:, label].sum(), passed, known[:, label].sum()))
        else:
            values = OVER_CELLS[key](
                total._replace(hits=total.hits + found, predicted=total.predicted + passed)
            )
        values = MEASURES[key].sign * values
        values[1:-1][ordered[1:] == ordered[:-1]] = -np.inf
        count = int(values.argmax())
        cuts[label] = between(
            ordered[count - 1] if count else None, ordered[count] if count < len(order) else None
        )
        rows, total = _counted(rows, total, order[:count], true[:, label], 1)
    return cuts


def _counted(
    rows: Counts, total: Counts, passing: np.ndarray, true: np.ndarray, step: int
) -> tuple[Counts, Counts]:
    """With one label's predictions on the rows `passing` added, or taken away."""
    rows.hits[passing] += step * true[passing]
    rows.predicted[passing] += step
    hits, predicted = total.hits + step * true[passing].sum(), total.predicted + step * len(passing)
    return rows, total._replace(hits=hits, predicted=predicted)
