"""Any estimator that follows scikit-learn's conventions, as a fitted model of one target."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from mlc.core import Problem
from mlc.core.numerics import normalised, sigmoid, softmax
from mlc.core.recipe import name_of, naming_errors, tags_of
from mlc.errors import MlcError
from mlc.features import Prepared
from mlc.features.matrices import Matrix, is_sparse, one_hot, to_dense
from mlc.features.targets import REGRESSION
from mlc.parallel import blocks

DENSE_CELLS_AT_ONCE = 2**24


def accepts_sparse(estimator: Any) -> bool:
    tags = tags_of(estimator)
    return bool(getattr(estimator, "accepts_sparse", tags is not None and tags.input_tags.sparse))


def features_for(estimator: Any, X: Prepared) -> Matrix:
    if getattr(estimator, "needs_unscaled_features", False):
        X = X.unscaled
    return X.matrix if accepts_sparse(estimator) else X.memo.get("dense", lambda: to_dense(X.matrix))


def fit_wrapped(estimator: Any, problem: Problem, copy: bool = False) -> "Wrapped":
    """`copy` guards what the fold shares from code that might change it."""
    X = features_for(estimator, problem.X)
    numeric = problem.task == REGRESSION
    weights = {} if problem.weight is None else {"sample_weight": problem.weight.copy()}
    with naming_errors(estimator):
        estimator.fit(X.copy() if copy else X, problem.Y[:, 0].astype(float if numeric else int), **weights)
    return Wrapped(estimator, 0 if numeric else problem.targets.width, copy)


@dataclass(eq=False)
class Wrapped:
    """Scores are its probabilities, else its margins through the logistic function, else its predictions."""

    estimator: Any
    classes: int  # 0 for a regressor
    copy: bool = False

    def scores(self, X: Prepared) -> np.ndarray:
        matrix = X.store.matrix
        at_once = max(DENSE_CELLS_AT_ONCE // matrix.shape[1], 1)
        if is_sparse(matrix) and len(X) > at_once and not accepts_sparse(self.estimator):
            return np.vstack([self.scores(X.take(rows)) for rows in blocks(len(X), at_once)])
        features = features_for(self.estimator, X)
        with naming_errors(self.estimator):
            scores = self._scores(features.copy() if self.copy else features)
        if scores.shape != (len(X), max(self.classes, 1)) or not np.isfinite(scores).all():
            raise MlcError(
                f"As a base learner, {name_of(self.estimator)} must give a finite score per row and class, "
                f"{len(X)} x {max(self.classes, 1)}, but gave {' x '.join(map(str, scores.shape))}"
                f"{'' if np.isfinite(scores).all() else ' with NaN or infinity'}. "
                "If it is a multi-label method, name the second argument of its fit Y."
            )
        return scores

    def _scores(self, X: Matrix) -> np.ndarray:
        def ask(question: str) -> np.ndarray:
            return np.asarray(getattr(self.estimator, question)(X), float).reshape(X.shape[0], -1)

        if not self.classes:
            return ask("predict")
        if hasattr(self.estimator, "predict_proba"):
            shares = np.clip(ask("predict_proba"), 0, 1)
            return np.hstack([1 - shares, shares]) if shares.shape[1] == 1 and self.classes == 2 else shares
        by_pairs = getattr(self.estimator, "decision_function_shape", "") == "ovo" and self.classes > 2
        if hasattr(self.estimator, "decision_function") and not by_pairs:
            margins = ask("decision_function")
            return sigmoid(np.hstack([-margins, margins])) if margins.shape[1] == 1 else softmax(margins)
        predicted = np.clip(ask("predict"), 0, self.classes - 1)
        if self.classes == 2:
            return np.hstack([1 - predicted, predicted])
        return normalised(one_hot(predicted[:, 0].round(), self.classes))
