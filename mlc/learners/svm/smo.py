"""Sequential minimal optimisation on a kernel matrix in memory.

Pairs are chosen by second-order gain (Fan, Chen and Lin 2005), and it stops by libsvm's rule. The unknowns
are beta = y * alpha, each between `low` and `high`, and `slope` is y - K beta. The work goes in rounds, each
in single precision on the rows that could still move, and the slopes are then brought up to date exactly.
"""

import numpy as np

from mlc.errors import notify
from mlc.native import kernel

TOLERANCE = 1e-3
MAX_STEPS = 50_000_000
CACHED_CELLS = 2**23
_BARRED = np.float32(1e30)
_FLAT = np.float32(1e-12)


def solve_labels(gram: np.ndarray, Y: np.ndarray, cost: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Per column of Y (0, 1 or NaN), a row of beta and an intercept."""
    labels = np.ascontiguousarray(Y.T, np.float32)
    betas, intercepts = np.zeros(labels.shape), np.zeros(len(labels))
    _warn_unless(_solve_labels(gram, labels, cost, betas, intercepts, *_scratch(len(gram))))
    return betas, intercepts


def solve_pairs(
    gram: np.ndarray, rows: np.ndarray, starts: np.ndarray, cost: np.ndarray, first: int, machines: tuple
) -> None:
    """Class `first` against each later one. `rows` of the matrix come class by class, from `starts`.

    `machines` is filled: beta[row, other class] for the row's own class, and intercept[first, later class].
    """
    largest = starts[first + 1] - starts[first] + np.diff(starts).max()
    _warn_unless(_solve_pairs(gram, rows, starts, cost, first, *machines, *_scratch(largest)))


def _scratch(rows: int) -> tuple[np.ndarray, ...]:
    cache = np.empty(max(min(rows * (rows + 1), CACHED_CELLS), 3 * rows), np.float32)
    return np.empty((7, rows)), np.empty((4, rows), np.float32), np.empty((4, rows + 1), np.int32), cache


def _warn_unless(converged: int) -> None:
    if not converged:
        notify(f"svm stopped after {MAX_STEPS:,} steps, short of its optimum. A smaller C converges sooner.")


@kernel()
def _solve_labels(
    gram: np.ndarray,
    labels: np.ndarray,
    cost: np.ndarray,
    betas: np.ndarray,
    intercepts: np.ndarray,
    doubles: np.ndarray,
    singles: np.ndarray,
    wholes: np.ndarray,
    cache: np.ndarray,
) -> int:
    converged, count = 1, len(gram)
    for label in range(len(labels)):
        for row in range(count):
            value = labels[label, row]
            _enter(row, row, value == 1, cost[row] if value == value else 0.0, doubles, wholes)
        converged &= _solve(gram, count, True, doubles, singles, wholes, cache)
        for row in range(count):
            betas[label, row] = doubles[0, row]
        intercepts[label] = _intercept(count, doubles)
    return converged


@kernel()
def _solve_pairs(
    gram: np.ndarray,
    rows: np.ndarray,
    starts: np.ndarray,
    cost: np.ndarray,
    first: int,
    betas: np.ndarray,
    intercepts: np.ndarray,
    doubles: np.ndarray,
    singles: np.ndarray,
    wholes: np.ndarray,
    cache: np.ndarray,
) -> int:
    converged = 1
    own = starts[first + 1] - starts[first]
    for second in range(first + 1, len(starts) - 1):
        count = own + starts[second + 1] - starts[second]
        for place in range(count):
            row = starts[first] + place if place < own else starts[second] + place - own
            _enter(place, rows[row], place < own, cost[row], doubles, wholes)
        converged &= _solve(gram, count, False, doubles, singles, wholes, cache)
        for place in range(own):
            betas[starts[first] + place, second] = doubles[0, place]
        for place in range(own, count):
            betas[starts[second] + place - own, first] = -doubles[0, place]
        intercepts[first, second] = _intercept(count, doubles)
    return converged


@kernel()
def _enter(
    place: int, row: int, positive: bool, cost: float, doubles: np.ndarray, wholes: np.ndarray
) -> None:
    doubles[0, place] = 0.0
    doubles[1, place] = 1.0 if positive else -1.0
    doubles[2, place] = 0.0 if positive else -cost
    doubles[3, place] = cost if positive else 0.0
    wholes[0, place] = row


@kernel()
def _extremes(count: int, doubles: np.ndarray) -> tuple[float, float]:
    """The greatest slope that may rise and the least that may fall. At the optimum they meet."""
    beta, slope, low, high = doubles[0], doubles[1], doubles[2], doubles[3]
    top, bottom = -np.inf, np.inf
    for place in range(count):
        top = max(top, slope[place] if beta[place] < high[place] else -np.inf)
        bottom = min(bottom, slope[place] if beta[place] > low[place] else np.inf)
    return top, bottom


@kernel()
def _intercept(count: int, doubles: np.ndarray) -> float:
    total, free = 0.0, 0
    for place in range(count):
        if doubles[2, place] < doubles[0, place] < doubles[3, place]:
            total += doubles[1, place]
            free += 1
    top, bottom = _extremes(count, doubles)
    return total / free if free else (top + bottom) / 2


@kernel(reorder=True)
def _solve(
    gram: np.ndarray,
    count: int,
    in_order: bool,
    doubles: np.ndarray,
    singles: np.ndarray,
    wholes: np.ndarray,
    cache: np.ndarray,
) -> int:
    """`in_order` says that the problem's rows are the matrix's own."""
    beta, slope, low, high, moved = doubles[0], doubles[1], doubles[2], doubles[3], doubles[4]
    rows, places = wholes[0], wholes[1]
    budget, spent = max(count // 2, 200), 0
    while spent < MAX_STEPS:
        top, bottom = _extremes(count, doubles)
        if top - bottom < TOLERANCE:
            return 1
        size = 0
        for place in range(count):
            places[size] = place
            may_rise = (beta[place] < high[place]) & (slope[place] >= bottom)
            size += may_rise | ((beta[place] > low[place]) & (slope[place] <= top))
        direct = in_order and 3 * size > count
        size = count if direct else size
        for k in range(size):
            place = k if direct else places[k]
            places[k], wholes[2, k] = place, rows[place]
            moved[k], doubles[5, k], doubles[6, k] = beta[place], low[place], high[place]
            singles[0, k], singles[1, k] = slope[place], gram[rows[place], rows[place]]
        spent += _round(gram, size, direct, budget, bottom, doubles, singles, wholes, cache) + count // 8 + 1
        budget += budget // 2 if budget < 20 * count else 0
        for k in range(size):
            change = moved[k] - beta[places[k]]
            if change != 0:
                beta[places[k]] = moved[k]
                line = gram[wholes[2, k]]
                if in_order:
                    for place in range(count):
                        slope[place] -= change * line[place]
                else:
                    for place in range(count):
                        slope[place] -= change * line[np.uint32(rows[place])]
    return 0


@kernel(reorder=True)
def _round(
    gram: np.ndarray,
    size: int,
    direct: bool,
    budget: int,
    bottom: float,
    doubles: np.ndarray,
    singles: np.ndarray,
    wholes: np.ndarray,
    cache: np.ndarray,
) -> int:
    beta, low, high = doubles[4], doubles[5], doubles[6]
    slope, diagonal, bar_rise, bar_fall = singles[0], singles[1], singles[2], singles[3]
    slots = min(size, len(cache) // size - 1)
    for k in range(size):
        bar_rise[k] = 0 if beta[k] < high[k] else _BARRED
        bar_fall[k] = 0 if beta[k] > low[k] else _BARRED
        wholes[3, k] = -1
    wholes[3, slots] = -1
    # A search packs each candidate's position into the low bits of its value, so that it is one maximum.
    mask = 1
    while mask < size:
        mask = 2 * mask + 1
    i = _update_and_pick(slope, diagonal, diagonal, 0.0, bar_rise, bottom, size, mask)
    for steps in range(budget):
        first = gram[i] if direct else cache[_gathered(gram, i, i % slots, size, wholes, cache) :]
        j, gap = _pick_partner(slope, first, diagonal, bar_fall, i, size, mask)
        if gap < 0.9 * TOLERANCE or bar_rise[i] or bar_fall[j] or slope[j] >= slope[i]:
            return steps
        slot = j % slots if j % slots != i % slots else slots
        second = gram[j] if direct else cache[_gathered(gram, j, slot, size, wholes, cache) :]
        bend = max(np.float64(diagonal[i]) + diagonal[j] - 2.0 * first[j], 1e-12)
        room_i, room_j = high[i] - beta[i], beta[j] - low[j]
        step = min((slope[i] - slope[j]) / bend, room_i, room_j)
        beta[i] = high[i] if step >= room_i else beta[i] + step
        beta[j] = low[j] if step >= room_j else beta[j] - step
        for k in (i, j):
            bar_rise[k] = 0 if beta[k] < high[k] else _BARRED
            bar_fall[k] = 0 if beta[k] > low[k] else _BARRED
        i = _update_and_pick(slope, first, second, step, bar_rise, slope[i] - gap, size, mask)
    return budget


@kernel()
def _gathered(gram: np.ndarray, k: int, slot: int, size: int, wholes: np.ndarray, cache: np.ndarray) -> int:
    """Where in the cache row k's values against this round's rows start."""
    if wholes[3, slot] != k:
        wholes[3, slot] = k
        line, rows, source = cache[slot * size :], wholes[2], gram[wholes[2, k]]
        for other in range(size):
            line[other] = source[np.uint32(rows[other])]
    return slot * size


@kernel(reorder=True)
def _update_and_pick(
    slope: np.ndarray,
    first: np.ndarray,
    second: np.ndarray,
    step: float,
    bar_rise: np.ndarray,
    bottom: float,
    size: int,
    mask: int,
) -> int:
    """Apply a step to the slopes, and find the greatest that may rise."""
    length, base, keep = np.float32(step), np.float32(bottom), np.int32(~mask)
    best = np.int32(-(2**31))
    for k in range(size):
        value = slope[k] - length * (first[k] - second[k])
        slope[k] = value
        bits = np.float32(value - base - bar_rise[k]).view(np.int32)
        ordered = np.int32(bits ^ np.int32(np.int32(bits >> 31) & np.int32(0x7FFFFFFF)))
        best = max(best, np.int32(np.int32(ordered & keep) | np.int32(k)))
    return int(best & mask)


@kernel(reorder=True)
def _pick_partner(
    slope: np.ndarray,
    line: np.ndarray,
    diagonal: np.ndarray,
    bar_fall: np.ndarray,
    i: int,
    size: int,
    mask: int,
) -> tuple[int, float]:
    """The row whose fall gains most with i's rise, and the widest gap between their slopes."""
    top, own, keep = slope[i], diagonal[i], np.int32(~mask)
    best, widest = np.int32(-1), np.int32(0)
    for k in range(size):
        gap = top - slope[k] - bar_fall[k]
        gap = gap if gap > 0 else np.float32(0)
        bend = own + diagonal[k] - np.float32(2) * line[k]
        gain = gap * gap / (bend if bend > _FLAT else _FLAT)
        best = max(best, np.int32(np.int32(np.float32(gain).view(np.int32) & keep) | np.int32(k)))
        widest = max(widest, np.float32(gap).view(np.int32))
    return int(best & mask), np.float64(np.int32(widest).view(np.float32))
