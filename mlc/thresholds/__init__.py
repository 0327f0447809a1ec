"""From scores to predicted labels."""

from mlc.thresholds import given, optimised, proportional  # noqa: F401 - each registers its strategies
from mlc.thresholds.strategy import FLOOR, STRATEGIES, HeldOut, Strategy, parse_threshold, register_strategy
from mlc.thresholds.thresholded import Thresholded

__all__ = [
    "FLOOR",
    "STRATEGIES",
    "HeldOut",
    "Strategy",
    "Thresholded",
    "parse_threshold",
    "register_strategy",
]
