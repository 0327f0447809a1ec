"""A truncated SVD."""

from dataclasses import dataclass

import numpy as np

from mlc.core import Problem, param
from mlc.core.parameters import whole
from mlc.core.step import FeatureStep, Transform
from mlc.features import Features, Prepared
from mlc.limits import DENSE_SIZE, MB


class SVD(FeatureStep):
    """Projects the features on their first singular vectors. On words, this is LSA (Deerwester et al. 1990).

    As in scikit-learn's TruncatedSVD, the solver is randomised and the features are not centred, so sparse
    ones stay sparse. Its seed is `random_state` alone, since one fit serves a whole fold.
    """

    k: int = param(100, whole(1), "how many components; at most as many as there are rows or features")

    def fit_transform(self, X: Prepared, problem: Problem | None) -> tuple[Transform, Features]:
        from sklearn.utils.extmath import randomized_svd

        k = min(self.k, *X.matrix.shape)
        size = 8 * k * sum(X.matrix.shape) / MB
        cure = "Lower k, or put select before it."
        DENSE_SIZE.check(
            size, f"{k:,} components of {X.matrix.shape[1]:,} features take {size:,.0f} MB", cure
        )
        axes = randomized_svd(X.matrix, k, n_iter=5, random_state=self.random_state or 0)[2]
        signs = np.sign(axes[np.arange(k), np.abs(axes).argmax(axis=1)])
        projection = Projection(np.ascontiguousarray(axes.T * signs))
        return projection, projection.transform(X)


@dataclass(eq=False)
class Projection:
    axes: np.ndarray

    def transform(self, X: Prepared) -> Features:
        return Features.of_matrix(X.matrix @ self.axes, "svd:")
