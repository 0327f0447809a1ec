"""Outside classes that draw from the global generators, and take long enough to be sent to other processes.

A fit in the test's own process lasts until some other process has begun one, if FOLDER says where to look.
"""

import os
import random
import signal
import time
import warnings
from pathlib import Path

import numpy as np

SHIFT = 0.0


def meet():
    folder = os.environ.get("SLOW_FOLDER")
    if folder:
        Path(folder, str(os.getpid())).touch()
        deadline = time.monotonic() + float(os.environ.get("SLOW_SECONDS", 60))
        while len(os.listdir(folder)) < 2 and time.monotonic() < deadline:
            time.sleep(0.01)


def is_worker():
    return os.environ.get("SLOW_PARENT", str(os.getpid())) != str(os.getpid())


class Drawing:
    def __init__(self, does=None):
        self.does = does

    def fit(self, X, y):
        meet()
        self.pid_, self.share_ = os.getpid(), (np.random.rand() + random.random()) / 4 + SHIFT
        self.width_ = y.shape[1] if y.ndim > 1 else 1
        X[:] = 0
        if self.does == "warn" and is_worker():
            warnings.warn("from afar", FutureWarning, stacklevel=1)
        if self.does == "raise" and (is_worker() or os.environ.get("SLOW_FITTED")):
            raise KeyError("no such thing")
        if self.does == "raise":
            os.environ["SLOW_FITTED"] = "1"
        if self.does == "die" and is_worker():
            os.kill(os.getpid(), signal.SIGKILL)
        if self.does == "hold a lambda":
            self.function_ = lambda: 0
        if self.does == "call mlc":
            import mlc

            self.share_ = mlc.br(Drawing()).fit(X, y).predict_proba(X)[0, 0] / 2 + np.random.rand() / 4
        if self.does == "hang":
            time.sleep(600)
        return self

    def predict_proba(self, X):
        return self.share_ + np.random.rand(len(X), self.width_) / 4

    def transform(self, X):
        return X * self.share_


class DrawsWhenMade(Drawing):
    def __init__(self):
        self.does, self.first = None, np.random.rand()

    def fit(self, X, y):
        time.sleep(0.002)
        super().fit(X, y).share_ *= self.first
        return self


class Homely(Drawing):
    needs_main_process = True
