"""Small seeded problems. Each feature spans [0, 1] in the training rows, so preparation changes nothing."""

from dataclasses import dataclass, replace

import numpy as np
import scipy.sparse


@dataclass(frozen=True)
class Sample:
    X: np.ndarray
    Y: np.ndarray
    test: np.ndarray
    truth: np.ndarray

    @property
    def weights(self):
        """Whole row weights, from 1 to 3."""
        return 1 + np.random.default_rng(1).integers(3, size=len(self.Y))

    def with_gaps(self, share=0.2):
        gaps = np.random.default_rng(2).random(self.Y.shape) < share
        return replace(self, Y=np.where(gaps, np.nan, self.Y))

    def stored_sparse(self):
        return replace(self, X=scipy.sparse.csr_array(self.X), test=scipy.sparse.csr_array(self.test))


def numbers(rows=60, targets=3, features=5, density=1.0, seed=0, tests=20):
    """Noisy linear functions of the features, standardised."""
    rng = np.random.default_rng(seed)
    X = rng.random((rows + tests, features)) * (rng.random((rows + tests, features)) < density)
    X[rng.integers(rows, size=features), np.arange(features)] = 1
    if density == 1:
        X[X[:rows].argmin(axis=0), np.arange(features)] = 0
    Y = X @ rng.normal(size=(features, targets))
    Y = (Y - Y.mean(axis=0)) / Y.std(axis=0) + 0.3 * rng.normal(size=Y.shape)
    return Sample(X[:rows], Y[:rows], X[rows:], Y[rows:])


def labels(rows=60, count=4, **options):
    sample = numbers(rows, count, **options)
    return replace(sample, Y=(sample.Y > 0.2).astype(int), truth=(sample.truth > 0.2).astype(int))


def sparse_labels(rows=60, count=4, **options):
    """With so many zeros that the features are kept sparse."""
    return labels(rows, count, features=30, density=0.12, **options)


def targets(rows=60, count=3, **options):
    """Three classes a target."""
    sample = numbers(rows, count, **options)
    return replace(sample, Y=np.digitize(sample.Y, [-0.5, 0.5]), truth=np.digitize(sample.truth, [-0.5, 0.5]))


def classes(rows=90, count=4, **options):
    sample = numbers(rows, count, **options)
    return replace(sample, Y=sample.Y.argmax(axis=1), truth=sample.truth.argmax(axis=1))


def logistic_scores(X, y, test, weights=None):
    """scikit-learn's logistic regression on the known rows, solved to the end: a column per class."""
    from sklearn.linear_model import LogisticRegression

    known = ~np.isnan(y)
    weights = None if weights is None else weights[known]
    model = LogisticRegression(solver="newton-cholesky", tol=1e-10)
    return model.fit(X[known], y[known], weights).predict_proba(test)
