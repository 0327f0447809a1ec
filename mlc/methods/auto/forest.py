"""A forest of extremely randomised trees whose leaves hold label frequencies."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from mlc.core import Problem
from mlc.features import Prepared
from mlc.features.matrices import Matrix, is_sparse, take_columns
from mlc.methods.auto.growing import add_leaves, descend, grow
from mlc.parallel import blocks, each

# Of sparse features, only the most often used are kept, up to this many cells.
CELLS = 2**28
ROWS_AT_ONCE = 1024


@dataclass(eq=False)
class Forest:
    """Takes features near [0, 1]. `starts` and `labels` list the training rows' labels."""

    columns: np.ndarray
    nodes: list[np.ndarray]
    rows: list[np.ndarray]
    starts: np.ndarray
    labels: np.ndarray
    weights: np.ndarray
    width: int

    @classmethod
    def grown(cls, problem: Problem, trees: int, share: float, leaf_size: int) -> Forest:
        """Each split tries this `share` of the features."""
        X, (count, width) = problem.X.matrix, problem.Y.shape
        columns = np.arange(X.shape[1])
        if is_sparse(X):
            uses = np.bincount(X.indices, minlength=len(columns))
            columns = np.sort(
                np.argsort(-uses, kind="stable")[: max(min(CELLS // count, (uses > 1).sum()), 1)]
            )
        by_feature = np.ascontiguousarray(_as_bytes(X, columns).T)
        row_of, labels = np.nonzero(problem.Y)
        lists = np.searchsorted(row_of, np.arange(count + 1)), labels.astype(np.int32), problem.weights
        tries = features_tried(len(columns), share)

        def tree(number: int) -> tuple[np.ndarray, np.ndarray]:
            rows, nodes = np.arange(count, dtype=np.int32), np.empty((2 * count, 3), np.int32)
            features, values = np.arange(len(columns), dtype=np.int32), np.empty(count, np.uint8)
            scratch = features, values, np.empty(count + 1, np.int32), np.zeros((2, width))
            used = grow(
                by_feature, *lists, tries, leaf_size, problem.child(number).seed, rows, nodes, *scratch
            )
            return nodes[:used].copy(), rows

        nodes, rows = zip(*each(tree, range(trees)), strict=True)
        return cls(columns, list(nodes), list(rows), *lists, width)

    def scores(self, X: Prepared) -> np.ndarray:
        scores = np.zeros((len(X), self.width))

        def fill(part: slice) -> None:
            by_row = _as_bytes(X.matrix[part], self.columns)
            leaves = np.empty(len(by_row), np.int32)
            for nodes, rows in zip(self.nodes, self.rows, strict=True):
                descend(by_row, nodes, leaves)
                add_leaves(leaves, nodes, rows, self.starts, self.labels, self.weights, scores[part])

        each(fill, blocks(len(X), ROWS_AT_ONCE))
        return scores / len(self.nodes)

    def validate(self) -> None:
        """Compiled code follows these indices unchecked, and they may come from a damaged file."""
        count = len(self.weights)
        sound = [len(self.starts) == count + 1, _within(self.starts, len(self.labels) + 1)]
        sound += [_within(self.labels, self.width), len(self.nodes) == len(self.rows)]
        for nodes, rows in zip(self.nodes, self.rows, strict=False):
            inner = np.flatnonzero(nodes[:, 0] >= 0)
            sound += [len(nodes) > 0, _within(rows, count), _within(nodes[inner, 0], len(self.columns))]
            sound += [_within(nodes[inner, 2], len(nodes) - 1), bool((nodes[inner, 2] > inner).all())]
        if not all(sound):
            raise ValueError("a forest's indices are out of range")


def features_tried(features: int, share: float) -> int:
    return int(np.clip(share * features, np.ceil(np.sqrt(features)), 400))


def _as_bytes(X: Matrix, columns: np.ndarray) -> np.ndarray:
    X = take_columns(X, columns)
    if not is_sparse(X):
        return np.ascontiguousarray(np.rint(X.clip(0, 1) * 255), np.uint8)
    # Sparse values may be negative, so their 0 is the middle byte.
    cells = np.full(X.shape, 127, np.uint8)
    steps = np.sign(X.data) * np.ceil(np.sqrt(np.abs(X.data).clip(0, 1)) * 127)
    cells[np.repeat(np.arange(X.shape[0]), np.diff(X.indptr)), X.indices] = 127 + steps
    return cells


def _within(indices: np.ndarray, count: int) -> bool:
    return bool(((indices >= 0) & (indices < count)).all())
