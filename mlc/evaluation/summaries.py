"""A figure over folds."""

import math
from collections.abc import Iterable


def summary(values: Iterable[float | None]) -> dict[str, float | None]:
    """The mean and the sample standard deviation of the defined values."""
    defined = [value for value in values if value is not None]
    mean = _mean(defined)
    if mean is None or len(defined) < 2:
        return {"mean": mean, "std": None}
    return {
        "mean": mean,
        "std": math.sqrt(math.fsum((value - mean) ** 2 for value in defined) / (len(defined) - 1)),
    }


def _mean(values: Iterable[float | None]) -> float | None:
    defined = [value for value in values if value is not None]
    if len(set(defined)) < 2:
        return defined[0] if defined else None
    return math.fsum(defined) / len(defined)
