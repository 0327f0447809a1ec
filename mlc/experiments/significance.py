"""The tests of Demšar, "Statistical Comparisons of Classifiers over Multiple Data Sets" (2006).

Scores are a matrix with a row per data set and a column per method. Higher is better; -inf is a failure.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

# Means that differ only by the order of their additions are ties.
_DECIMALS = 12
# Up to these numbers of data sets Wilcoxon's p is exact, as in scipy.
_EXACT_WITHOUT_TIES, _EXACT_WITH_TIES = 50, 13


@dataclass(frozen=True)
class Significance:
    """The statistic is None where it is infinite."""

    statistic: float | None
    p: float


def rank_rows(scores: np.ndarray) -> np.ndarray:
    """The best of each row is 1; ties share the mean of their ranks."""
    return np.array([_midranks(-row)[0] for row in np.round(scores, _DECIMALS)]).reshape(scores.shape)


def friedman(ranks: np.ndarray) -> tuple[Significance, Significance]:
    """Friedman's chi-square, corrected for ties, and Iman and Davenport's F."""
    from scipy.special import chdtrc, fdtrc

    n, k = ranks.shape
    centred = ranks - (k + 1) / 2
    # Ranks are halves, so both sums are exact.
    between, total = float((centred.sum(axis=0) ** 2).sum()), float((centred**2).sum())
    if total == 0:
        return Significance(0.0, 1.0), Significance(0.0, 1.0)
    chi_square = (k - 1) * between / total
    plain = Significance(chi_square, float(chdtrc(k - 1, chi_square)))
    if between == n * total:
        # All data sets agree, so F is infinite and its p would be 0. The exact chance of agreeing is not.
        orders = math.factorial(k) // math.prod(map(math.factorial, _midranks(ranks[0])[1]))
        return plain, Significance(None, 1 / orders ** (n - 1))
    f = (n - 1) * between / (n * total - between)
    return plain, Significance(f, float(fdtrc(k - 1, (k - 1) * (n - 1), f)))


def nemenyi_cd(methods: int, datasets: int, alpha: float) -> float:
    """The least difference of average ranks that Nemenyi's test calls significant."""
    return _range_quantile(methods, alpha) * math.sqrt(methods * (methods + 1) / (12 * datasets))


def differences(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """a - b, in which two failures tie."""
    with np.errstate(invalid="ignore"):
        return np.round(np.where(a == b, 0.0, a - b), _DECIMALS)


def wilcoxon(gaps: np.ndarray) -> Significance:
    """The two-sided signed-rank test. Zeros are left out; the statistic is the smaller sum of ranks."""
    signed = gaps[gaps != 0]
    if not len(signed):
        return Significance(0.0, 1.0)
    ranks, tie_sizes = _midranks(np.abs(signed))
    smaller = float(min(ranks[signed > 0].sum(), ranks[signed < 0].sum()))
    if len(gaps) <= (_EXACT_WITHOUT_TIES if len(tie_sizes) == len(gaps) else _EXACT_WITH_TIES):
        chances = _rank_sum_chances(tuple(sorted((2 * ranks).astype(int).tolist())))
        return Significance(smaller, min(1.0, 2 * float(chances[round(2 * smaller)])))
    z = (ranks.sum() / 2 - smaller) / math.sqrt((ranks**2).sum() / 4)
    return Significance(smaller, math.erfc(z / math.sqrt(2)))


def signed_rank_sum(gaps: np.ndarray) -> float:
    """Its sign says which way Wilcoxon's test leans."""
    signed = gaps[gaps != 0]
    return float(np.sign(signed) @ _midranks(np.abs(signed))[0])


def corrected_t(gaps: np.ndarray, test_to_train: float) -> Significance | None:
    """Nadeau and Bengio's (2003) t-test on differences by fold, whose training sets overlap.

    None where the folds give no estimate of the variance.
    """
    from scipy.special import stdtr

    if len(gaps) < 2:
        return None
    if np.ptp(gaps) == 0:
        return None if gaps.any() else Significance(0.0, 1.0)
    t = float(gaps.mean() / math.sqrt((1 / len(gaps) + test_to_train) * gaps.var(ddof=1)))
    return Significance(t, 2 * float(stdtr(len(gaps) - 1, -abs(t))))


def holm(p_values: Sequence[float]) -> list[float]:
    """Holm's step-down adjustment, in the order given."""
    order = np.argsort(p_values, kind="stable")
    adjusted = np.empty(len(order))
    adjusted[order] = np.maximum.accumulate(np.asarray(p_values)[order] * np.arange(len(order), 0, -1))
    return np.minimum(adjusted, 1).tolist()


def datasets_needed(pairs: int, alpha: float) -> int:
    """The fewest data sets on which a method that always wins passes Wilcoxon's test and Holm's step."""
    return math.ceil(math.log2(2 * pairs / alpha))


def _midranks(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Ascending ranks, and the size of each group of equal values."""
    _, group, sizes = np.unique(values, return_inverse=True, return_counts=True)
    return (np.cumsum(sizes) - (sizes - 1) / 2)[group], sizes


@lru_cache(maxsize=256)
def _rank_sum_chances(doubled_ranks: tuple[int, ...]) -> np.ndarray:
    """For each s, the chance that the ranks picked by a fair coin sum to at most s."""
    ways = np.zeros(sum(doubled_ranks) + 1)
    ways[0] = 1
    for rank in doubled_ranks:
        ways[rank:] = ways[rank:] + ways[:-rank]
    return np.cumsum(ways) / 2.0 ** len(doubled_ranks)


@lru_cache
def _range_quantile(count: int, alpha: float) -> float:
    """The range that `count` standard normal values pass with chance alpha."""
    from scipy.special import ndtr

    lowest, step = np.linspace(-10, 10, 801, retstep=True)
    weights = count * np.exp(-(lowest**2) / 2) / math.sqrt(2 * math.pi) * step
    low, high = 0.0, 20.0
    while high - low > 1e-12:
        middle = (low + high) / 2
        within = weights @ (ndtr(lowest + middle) - ndtr(lowest)) ** (count - 1)
        low, high = (middle, high) if within < 1 - alpha else (low, middle)
    return high
