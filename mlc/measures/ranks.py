"""Measures of how scores rank the true cells of a row, of a label or of the whole table."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from mlc.measures.sets import mean, ratio
from mlc.parallel import blocks, each

CELLS_AT_ONCE = 2**20


@dataclass(eq=False)
class Ranks:
    """Where the true cells stand within each line of a table.

    Per line: its true and its false cells. Per true cell: its line, the cells and the true cells that score
    higher, and those that score the same, itself among them.
    """

    true: np.ndarray
    false: np.ndarray
    line: np.ndarray
    above: np.ndarray
    tied: np.ndarray
    true_above: np.ndarray
    true_tied: np.ndarray

    @classmethod
    def of(cls, truth: np.ndarray, scores: np.ndarray) -> Ranks:
        lines, width = truth.shape
        line, place = np.nonzero(truth == 1)
        values = scores[line, place]
        values = values[np.lexsort((values, line))] if lines > 1 else np.sort(values)
        ordered, missing = np.array(scores, order="C"), np.isnan(truth)
        ordered[missing] = -np.inf
        ordered.sort(axis=1)
        below, up_to = (_count_under(ordered, line, values, side) for side in ("left", "right"))

        true = np.bincount(line, minlength=lines)
        opens_run = np.concatenate([[True], (line[1:] != line[:-1]) | (values[1:] != values[:-1])])[
            : len(line)
        ]
        run = np.cumsum(opens_run) - 1
        run_sizes = np.bincount(run)
        true_above = np.cumsum(true)[line] - np.cumsum(run_sizes)[run]
        false = width - missing.sum(axis=1) - true
        return cls(true, false, line, width - up_to, up_to - below, true_above, run_sizes[run])

    def summed(self, per_cell: np.ndarray, divisor: np.ndarray | int) -> np.ndarray:
        """Per line; NaN where there is nothing to rank."""
        total = np.bincount(self.line, per_cell, len(self.true))
        return ratio(total, divisor * ((self.true > 0) & (self.false > 0)), np.nan)

    def misordered(self) -> np.ndarray:
        pairs = self.above - self.true_above + (self.tied - self.true_tied) / 2
        return self.summed(pairs, self.true * self.false)

    def average_precision(self) -> np.ndarray:
        return self.summed((self.true_above + self.true_tied) / (self.above + self.tied), self.true)

    def coverage(self) -> np.ndarray:
        is_last = self.true_above + self.true_tied == self.true[self.line]
        return self.summed(is_last * (self.above + self.tied) / self.true_tied, 1).round() - 1

    def precision_at(self, k: int) -> np.ndarray:
        return self.summed(np.clip(k - self.above, 0, self.tied) / self.tied, k)

    def ndcg_at(self, k: int) -> np.ndarray:
        gain_down_to = np.concatenate([[0], np.cumsum(1 / np.log2(np.arange(k) + 2))])
        gain = gain_down_to.take(self.above + self.tied, mode="clip") - gain_down_to.take(
            self.above, mode="clip"
        )
        return self.summed(gain / self.tied, gain_down_to.take(self.true, mode="clip"))


def of_rows(truth: np.ndarray, scores: np.ndarray) -> dict[str, float]:
    def measure(rows: slice) -> dict[str, np.ndarray]:
        ranks = Ranks.of(truth[rows], scores[rows])
        at = {f"precision_at_{k}": ranks.precision_at(k) for k in (1, 3, 5)}
        return {
            "ranking_loss": ranks.misordered(),
            "one_error": 1 - at["precision_at_1"],
            "coverage": ranks.coverage(),
            "average_precision": ranks.average_precision(),
            **at,
            **{f"ndcg_at_{k}": ranks.ndcg_at(k) for k in (3, 5)},
        }

    parts = each(measure, blocks(len(truth), CELLS_AT_ONCE // truth.shape[1]))
    return {key: mean(np.concatenate([part[key] for part in parts])) for key in parts[0]}


def areas(truth: np.ndarray, scores: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Per column, the area under the ROC curve, and under the precision-recall curve as average precision."""

    def measure(labels: slice) -> np.ndarray:
        ranks = Ranks.of(np.ascontiguousarray(truth[:, labels].T), scores[:, labels].T)
        return np.array([1 - ranks.misordered(), ranks.average_precision()])

    roc, precision_recall = np.hstack(each(measure, blocks(truth.shape[1], CELLS_AT_ONCE // len(truth))))
    return roc, precision_recall


def _count_under(ordered: np.ndarray, line: np.ndarray, values: np.ndarray, side: str) -> np.ndarray:
    """`searchsorted` of each value in its own line, all at once."""
    if len(ordered) == 1:
        return ordered[0].searchsorted(values, "left" if side == "left" else "right")
    is_under = np.less if side == "left" else np.less_equal
    flat, size = ordered.ravel(), ordered.shape[1]
    start = line * size
    place = start.copy()
    while size > 1:
        half = size // 2
        place += half * is_under(flat[place + half], values)
        size -= half
    return place - start + is_under(flat[place], values)
