"""Bagging."""

import numpy as np

from mlc.core import Problem, param
from mlc.core.parameters import SHARE
from mlc.methods.meta.ensemble import Ensemble, share_of


class Bagging(Ensemble):
    """Members on bootstrap samples (Breiman 1996). A row that is drawn twice has twice the weight."""

    sample: float = param(1.0, SHARE, "draws, as a share of the rows")

    def _draws(self, place: int, problem: Problem) -> np.ndarray:
        rows = problem.child("rows").rng().integers(len(problem), size=share_of(len(problem), self.sample))
        return np.bincount(rows, minlength=len(problem))
