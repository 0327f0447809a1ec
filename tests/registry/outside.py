"""Classes and functions as users write them."""

from concurrent.futures import ThreadPoolExecutor

import joblib
import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.svm import LinearSVC

import mlc

DEFAULT = mlc.logistic()


def halve(X):
    return X / 2


class Wrap:
    """Fits the very object that it is given."""

    def __init__(self, method=DEFAULT, option=None):
        self.method, self.option = method, option

    def fit(self, X, y):
        self.method.fit(X, y)
        self.classes_ = self.method.classes_
        return self

    def predict_proba(self, X):
        return self.method.predict_proba(X)


class TaggedWrap(Wrap, ClassifierMixin, BaseEstimator):
    pass


class Forgetful(Wrap):
    def __init__(self, depth=1):
        self._depth = depth


class OpenEnded(Wrap):
    def __init__(self, **options):
        self.options = options

    class Inner(Wrap):
        pass


class Calling:
    """Calls mlc from its own fit and predict_proba, and then draws from the global generator."""

    def __init__(self, through="itself"):
        self.through = through

    def run(self, function, items):
        if self.through == "threads":
            with ThreadPoolExecutor(2) as pool:
                return list(pool.map(function, items))
        if self.through == "joblib":
            return joblib.Parallel(2, prefer="threads")(map(joblib.delayed(function), items))
        return list(map(function, items))

    def fit(self, X, Y):
        self.models_ = self.run(lambda C: mlc.br(LinearSVC(C=C)).fit(X, Y), [0.1, 1])
        self.share_ = np.random.rand()
        return self

    def predict_proba(self, X):
        first, second = self.run(lambda model: model.predict_proba(X), self.models_)
        return self.share_ * first + (1 - self.share_) * second
