"""From scores to predicted labels."""

from mlc.thresholds.strategy import FLOOR, Strategy, parse_threshold
from mlc.thresholds.thresholded import Thresholded

__all__ = ["FLOOR", "Strategy", "Thresholded", "parse_threshold"]
