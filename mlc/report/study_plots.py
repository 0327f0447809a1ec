"""A comparison's critical-difference diagram, and its quality against time."""

import math
from typing import Any

import numpy as np

from mlc.data.values import counted
from mlc.experiments.comparison import FEWEST_FOR_RANK_TESTS, Comparison
from mlc.report.figures import new_figure, plain_text

_INK, _MUTED, _ACCENT = "#1f2933", "#7b8794", "#c2410c"
_MARKERS = "osD^vPX"
_LONGEST_NAME = 60
# The diagram is laid out in inches.
_ROW, _BAR_GAP, _LETTER = 0.23, 0.09, 0.078


def indistinct_groups(c: Comparison) -> list[tuple[float, float]]:
    """The longest spans of average ranks within which no difference is shown."""
    assert c.average_ranks is not None and c.nemenyi_cd is not None
    ranks = np.sort(c.average_ranks)
    reach = np.searchsorted(ranks, ranks + (c.nemenyi_cd if c.ranks_differ else np.inf)) - 1
    firsts = [
        first for first, last in enumerate(reach) if last > max(first, reach[first - 1] if first else 0)
    ]
    return [(float(ranks[first]), float(ranks[reach[first]])) for first in firsts]


def critical_difference_figure(c: Comparison) -> Any | None:
    """Demšar's diagram. None with fewer than two data sets or methods."""
    if c.average_ranks is None or c.nemenyi_cd is None:
        return None
    count, groups = len(c.methods), indistinct_groups(c)
    order, on_left = np.argsort(c.average_ranks, kind="stable"), math.ceil(count / 2)
    margin = max(1.0, 0.4 + _LETTER * min(max(map(len, c.methods)), _LONGEST_NAME))
    length = max(4.4, 0.16 * count)
    first_row = 0.3 + _BAR_GAP * len(groups)
    bottom, top, reach = first_row + _ROW * on_left + 0.3, -1.0, 0.45
    per_rank = length / max(count - 1, c.nemenyi_cd)
    end = (count - 1) * per_rank

    figure, axes = new_figure(length + 2 * (margin + reach), bottom - top)
    figure.set_layout_engine("none")
    axes.set(position=(0, 0, 1, 1), xlim=(-margin - reach, length + margin + reach), ylim=(bottom, top))
    axes.set_axis_off()

    def write(
        x: float, y: float, text: str, align: str = "center", size: float = 9.5, color: str = _INK
    ) -> None:
        axes.text(x, y, text, ha=align, va="center", size=size, color=color)

    def scale(stops: Any, y: float, tick: float) -> None:
        path = [point for x in stops for point in ((x, y), (x, y - tick), (x, y))]
        axes.plot(*zip(*path, strict=True), color=_INK, linewidth=1)

    write(length / 2, -0.82, f"Average rank by {c.measure.key} on {len(c.ranked)} data sets", size=11)
    scale([0, c.nemenyi_cd * per_rank], -0.4, 0.05)
    write(-0.08, -0.42, f"CD = {c.nemenyi_cd:.2f}", "right", 9)
    scale(np.arange(count) * per_rank, 0, 0.06)
    for rank in range(1, count + 1):
        if count <= 20 or rank == 1 or rank % 5 == 0:
            write((rank - 1) * per_rank, -0.17, str(rank), size=9)
    for place, method in enumerate(order):
        left, rank = place < on_left, c.average_ranks[method]
        x, y = (rank - 1) * per_rank, first_row + _ROW * (place if left else count - 1 - place)
        edge, outward = (-reach, -1) if left else (end + reach, 1)
        axes.plot([x, x, edge], [0, y, y], color=_MUTED, linewidth=0.9)
        write(
            edge + 0.06 * outward,
            y,
            plain_text(c.methods[method], _LONGEST_NAME),
            "right" if left else "left",
        )
        write(edge - 0.03 * outward, y - 0.075, f"{rank:.2f}", "left" if left else "right", 7.5, _MUTED)
    for level, (low, high) in enumerate(groups):
        span = [(low - 1) * per_rank - 0.03, (high - 1) * per_rank + 0.03]
        axes.plot(span, [0.13 + _BAR_GAP * level] * 2, color=_ACCENT, linewidth=3, solid_capstyle="round")
    write(length / 2, bottom - 0.17, _caption(c), size=8.5, color=_MUTED)
    return figure


def _caption(c: Comparison) -> str:
    if len(c.ranked) < FEWEST_FOR_RANK_TESTS:
        return "Too few data sets to tell any methods apart."
    if not c.ranks_differ:
        return f"Friedman's test shows no difference at {c.alpha:g}."
    return f"A bar joins methods that Nemenyi's test cannot tell apart at {c.alpha:g}."


def time_figure(c: Comparison, times: np.ndarray) -> Any | None:
    """Each method's mean figure against its time, over the data sets on which all of them have both."""
    known = np.isfinite(c.means) & np.isfinite(times)
    methods = np.flatnonzero(known.any(axis=0))
    datasets = np.flatnonzero(known[:, methods].all(axis=1))
    if not len(methods) or not len(datasets):
        return None
    shared = np.ix_(datasets, methods)
    quality = c.means[shared].mean(axis=0)
    seconds = np.exp(np.log(times[shared].clip(1e-6)).mean(axis=0))
    names = [plain_text(c.methods[method], _LONGEST_NAME) for method in methods]

    width, height = 6.6 + _LETTER * max(map(len, names)), max(3.6, 0.2 * len(names) + 0.7)
    figure, axes = new_figure(width, height)
    figure.set_layout_engine("none")
    axes.set_position((0.85 / width, 0.55 / height, 5 / width, 1 - 0.95 / height))
    by_time = np.lexsort((-c.measure.sign * quality, seconds))
    gain = c.measure.sign * quality[by_time]
    front = by_time[gain >= np.maximum.accumulate(gain)]
    axes.step(seconds[front], quality[front], where="post", color=_MUTED, linewidth=0.9, linestyle=":")
    for n in np.argsort(-c.measure.sign * quality, kind="stable"):
        marker = _MARKERS[n % len(_MARKERS)]
        axes.plot(seconds[n], quality[n], marker, color=f"C{n % 10}", markersize=7, label=names[n])
    axes.set(xscale="log", xlim=(seconds.min() / 1.6, seconds.max() * 1.6))
    steps = (1, 2, 5) if seconds.max() / seconds.min() < 300 else (1,)
    ticks = [step * 10.0**power for power in range(-6, 7) for step in steps]
    ticks = [tick for tick in ticks if seconds.min() / 1.6 <= tick <= seconds.max() * 1.6]
    axes.set_xticks(ticks, [f"{tick:g}" for tick in ticks])
    axes.minorticks_off()
    axes.set_xlabel("Seconds to train and test one fold (geometric mean)")
    axes.set_ylabel(f"{c.measure.key} (mean)")
    axes.set_title(f"Quality against time on {counted(len(datasets), 'data set')}", size=11, y=1.0)
    axes.legend(loc="upper left", bbox_to_anchor=(1.02, 1), frameon=False, fontsize=9)
    return figure
