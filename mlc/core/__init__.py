"""The contract that every method and learner keeps."""

from mlc.core.estimator import Estimator
from mlc.core.learner import Learner, Model
from mlc.core.nesting import as_learner, as_method
from mlc.core.parameters import param, slot
from mlc.core.problem import Problem, Shape

__all__ = ["Estimator", "Learner", "Model", "Problem", "Shape", "as_learner", "as_method", "param", "slot"]
