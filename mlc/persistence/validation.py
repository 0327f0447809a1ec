"""Checks on loaded indices that compiled code follows without looking. A fault is a ValueError."""

from typing import Any

import numpy as np

from mlc.learners.kernels import Support
from mlc.learners.svm.models import PairsModel
from mlc.persistence.classes import dotted_name
from mlc.persistence.walking import everything_in

SCIKIT_TREE = "sklearn.tree._tree.Tree"
BOOSTED_TREE = "sklearn.ensemble._hist_gradient_boosting.predictor.TreePredictor"
SEARCH_TREES = ("sklearn.neighbors._kd_tree.KDTree", "sklearn.neighbors._ball_tree.BallTree")


def validate(made: Any) -> None:
    """One of our objects."""
    if hasattr(type(made), "validate"):
        made.validate()
    elif isinstance(made, Support):
        _require(_within(made.rows, made.basis.shape[0]), "support vectors point outside their rows")
    elif isinstance(made, PairsModel):
        rows, classes = len(made.support.rows), len(made.intercepts)
        shapes = (made.starts.shape, made.betas.shape, made.intercepts.shape)
        fit = shapes == ((classes + 1,), (rows, classes), (classes, classes))
        _require(fit and _within(made.starts, rows + 1), "a kernel machine's arrays do not fit together")


def validate_foreign(objects: list[Any]) -> None:
    """scikit-learn's trees, which skops allows only on request because it cannot check them."""
    for owner in everything_in(objects):
        held = getattr(owner, "__dict__", {})
        if dotted_name(type(held.get("tree_"))) == SCIKIT_TREE:
            tree = owner.tree_
            splits = tree.children_left != -1
            _check_tree(splits, tree.children_left, tree.children_right, tree.feature, owner.n_features_in_)
        if dotted_name(type(owner)) in SEARCH_TREES:
            _check_search_tree(*owner.__getstate__())
        for tree in (tree for step in held.get("_predictors", ()) if _is_boosted(step) for tree in step):
            nodes = tree.nodes
            splits = nodes["is_leaf"] == 0
            _check_tree(splits, nodes["left"], nodes["right"], nodes["feature_idx"], owner.n_features_in_)
            sets = nodes["bitset_idx"][splits & (nodes["is_categorical"] != 0)]
            _require(_within(sets, len(tree.raw_left_cat_bitsets)), "a tree's nodes point outside it")


def _check_search_tree(
    points: np.ndarray, order: np.ndarray, nodes: np.ndarray, bounds: np.ndarray, *rest: Any
) -> None:
    """The children of the node n are 2n + 1 and 2n + 2."""
    rows, width = points.shape
    count = rest[2]
    spans = np.stack([nodes["idx_start"], nodes["idx_end"]])
    fit = order.shape == (rows,) and bounds.shape[1:] == (count, width) and len(nodes) == count > 0
    in_range = _within(order, rows) and _within(spans, rows + 1)
    has_children = _within(2 * np.flatnonzero(nodes["is_leaf"] == 0) + 2, count)
    _require(fit and in_range and has_children, "a search tree's nodes point outside it")


def _is_boosted(step: Any) -> bool:
    return isinstance(step, list) and any(dotted_name(type(tree)) == BOOSTED_TREE for tree in step)


def _check_tree(
    splits: np.ndarray, left: np.ndarray, right: np.ndarray, feature: np.ndarray, features: int
) -> None:
    parents = np.flatnonzero(splits)
    children = np.stack([left[parents], right[parents]])
    is_sound = (children > parents).all() and _within(children, len(splits))
    _require(
        len(splits) and is_sound and _within(feature[parents], features), "a tree's nodes point outside it"
    )


def _within(indices: np.ndarray, count: int) -> bool:
    return bool(((indices >= 0) & (indices < count)).all())


def _require(holds: Any, fault: str) -> None:
    if not holds:
        raise ValueError(fault)
