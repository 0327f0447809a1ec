"""C4.5 by its definition: recursive, on dense rows, and counting every table afresh.

`T` has shape (rows, targets, classes) and holds 1 at each row's class. A missing label is all zeros.
"""

import math
from dataclasses import dataclass, field
from itertools import pairwise

import numpy as np
from scipy.stats import norm

SMALL = 1e-6


@dataclass
class Node:
    rows: np.ndarray
    weights: np.ndarray
    test: tuple | None = None
    children: list = field(default_factory=list)

    def size(self):
        return 1 + sum(child.size() for child in self.children)

    def leaves(self):
        return [leaf for child in self.children for leaf in child.leaves()] or [self]


def information(counts):
    """Entropy in bits times weight, summed over the targets."""
    return sum(
        -count * math.log2(count / line.sum())
        for line in np.atleast_2d(counts)
        for count in line
        if count >= SMALL
    )


def branches(values, test):
    """Each value's branch, or -1 where it is missing."""
    _, sign, value = test
    taken = values > value if sign == "<=" else values != value if sign == "=" else values
    return np.where(np.isnan(values), -1, taken).astype(int)


def width(test):
    return test[2] if test[1] == "each" else 2


@dataclass
class PlainC45:
    confidence: float = 0.25
    min_leaf: float = 2
    pruned: bool = True
    collapse: bool = True
    subtree_raising: bool = True
    laplace: bool = False
    binary_splits: bool = False
    mdl: bool = True

    def fit(self, X, levels, T, weights):
        self.X, self.levels, self.T = X, levels, T
        self.root = self.grow(Node(np.arange(len(X)), np.asarray(weights, float)))
        if self.collapse:
            self.undo_useless(self.root)
        if self.pruned:
            self.prune(self.root)
        return self

    def counts(self, rows, weights):
        return np.tensordot(weights, self.T[rows], 1)

    def errors(self, node):
        counts = self.counts(node.rows, node.weights)
        return counts.sum() - counts.max(axis=1).sum()

    def divide(self, node, test):
        taken, parts = branches(self.X[node.rows, test[0]], test), []
        known = node.weights[taken >= 0].sum()
        for branch in range(width(test)):
            share = node.weights[taken == branch].sum() / known if known >= SMALL else 1 / width(test)
            kept = (taken == branch) | ((taken < 0) & (share > SMALL))
            parts.append(Node(node.rows[kept], (node.weights * np.where(taken < 0, share, 1))[kept]))
        return parts

    def grow(self, node):
        if node.weights.sum() >= 2 * self.min_leaf - SMALL and self.errors(node) >= SMALL:
            node.test = self.choose(node)
        if node.test:
            node.children = [self.grow(part) for part in self.divide(node, node.test)]
        return node

    def choose(self, node):
        offers = [
            offer
            for column, level in enumerate(self.levels)
            if (offer := (self.nominal if level else self.numeric)(node, column))
        ]
        ordinary = [level < 0.3 * len(self.X) - SMALL for level in self.levels]
        gains = [gain for test, gain, _ in offers if ordinary[test[0]] or not any(ordinary)]
        best, best_ratio = None, 0
        for test, gain, ratio in offers if gains else []:
            if gain >= np.mean(gains) - 1e-3 and ratio > best_ratio + SMALL:
                best, best_ratio = test, ratio
        return best

    def rate(self, node, test):
        """The weights of a test's branches, its gain, and its split information."""
        taken, total = branches(self.X[node.rows, test[0]], test), node.weights.sum()
        parts = [taken == branch for branch in range(width(test))]
        tables = [self.counts(node.rows[part], node.weights[part]) for part in parts]
        sizes = np.array([node.weights[part].sum() for part in parts])
        gained = information(sum(tables)) - sum(map(information, tables))
        split = information(np.append(sizes, total - sizes.sum()))
        return sizes, gained / total if gained >= SMALL else 0, split / total

    def nominal(self, node, column):
        level, best = self.levels[column], None
        tests = [(column, "=", value) for value in range(level)]
        for test in tests if self.binary_splits else [(column, "each", level)]:
            sizes, gain, split = self.rate(node, test)
            if (sizes > self.min_leaf - SMALL).sum() >= 2 and (not best or gain / split > best[2] + SMALL):
                best = test, gain, gain / split
        return best

    def numeric(self, node, column):
        values = self.X[node.rows, column]
        known = ~np.isnan(values)
        least = max(self.min_leaf, min(25, 0.1 * node.weights[known].sum() / self.T.shape[2]))
        if known.sum() < 2 * least - SMALL:
            return None
        distinct, cuts, middle, gain, split = np.unique(values[known]), 0, None, 0, 0
        for low, high in pairwise(distinct):
            sizes, own_gain, own_split = self.rate(node, (column, "<=", low))
            if low + 1e-5 < high and sizes.min() > least - SMALL:
                cuts += 1
                if own_gain > gain + SMALL:
                    middle, gain, split = (low + high) / 2, own_gain, own_split
        if middle is None:
            return None
        gain -= math.log2(cuts) / node.weights.sum() if self.mdl else 0
        threshold = max(value for value in self.X[:, column] if value <= middle)
        return ((column, "<=", threshold), gain, gain / split) if gain >= SMALL else None

    def undo_useless(self, node):
        if sum(map(self.errors, node.leaves())) >= self.errors(node) - 1e-3:
            node.test, node.children = None, []
        for child in node.children:
            self.undo_useless(child)

    def upper_limit(self, n, errors):
        if errors < 1:
            if_none = n * (1 - self.confidence ** (1 / n))
            return if_none + errors * (self.upper_limit(n, 1) - if_none)
        if errors + 0.5 >= n:
            return max(n, errors)
        z, rate = norm.isf(self.confidence), (errors + 0.5) / n
        spread = z * math.sqrt(rate * (1 - rate) / n + (z / 2 / n) ** 2)
        return n * (rate + z * z / 2 / n + spread) / (1 + z * z / n)

    def estimate(self, node):
        n = self.counts(node.rows, node.weights).sum()
        return self.upper_limit(n, self.errors(node)) if n >= SMALL else 0

    def refilled(self, shape, node):
        """The tests of the subtree `shape`, on the rows of `node`."""
        parts = self.divide(node, shape.test) if shape.test else []
        return Node(node.rows, node.weights, shape.test, list(map(self.refilled, shape.children, parts)))

    def prune(self, node):
        if not node.test:
            return
        for child in node.children:
            self.prune(child)
        most = max(child.weights.sum() for child in node.children)
        raised = self.refilled([c for c in node.children if c.weights.sum() > most - SMALL][-1], node)
        as_tree, as_branch = (sum(map(self.estimate, tree.leaves())) for tree in (node, raised))
        as_branch = as_branch if self.subtree_raising else np.inf
        if self.estimate(node) < min(as_tree, as_branch) + 0.1 + SMALL:
            node.test, node.children = None, []
        elif as_branch < as_tree + 0.1 + SMALL:
            node.test, node.children = raised.test, raised.children
            self.prune(node)

    def frequencies(self, node):
        counts = self.counts(node.rows, node.weights) + self.laplace
        totals = counts.sum(axis=1, keepdims=True)
        if (totals < SMALL).any():
            return np.where(totals < SMALL, self.frequencies(self.root), counts / totals.clip(SMALL))
        return counts / totals

    def scores(self, row, node=None):
        node = node or self.root
        if not node.test:
            return self.frequencies(node)
        branch = int(branches(row[node.test[0]], node.test))
        if branch >= 0:
            child = node.children[branch]
            return self.scores(row, child) if len(child.rows) else self.frequencies(node)
        filled = [child for child in node.children if len(child.rows)]
        return sum(child.weights.sum() * self.scores(row, child) for child in filled) / node.weights.sum()
