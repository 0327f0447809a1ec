"""Means, ranks and tests of a study's methods on one measure."""

from __future__ import annotations

import itertools
import math
from collections.abc import Callable
from dataclasses import asdict, dataclass, field, replace
from typing import Any

import numpy as np

from mlc.data.values import counted
from mlc.errors import MlcError
from mlc.experiments import significance
from mlc.experiments.naming import find_method
from mlc.experiments.records import DONE, Measuring
from mlc.experiments.results import FAILED, SKIPPED, UNFINISHED, Results
from mlc.experiments.significance import Significance
from mlc.measures import Measure, find_measure

UNDEFINED = "n/a"
MISSING_POLICIES = ("drop", "worst")
WILCOXON, CORRECTED_T = "wilcoxon", "corrected_t"
# Below this many data sets, the distributions that Friedman's and Nemenyi's tests assume are too rough.
FEWEST_FOR_RANK_TESTS = 5
_RESAMPLING = ("cross-validation", "split")

_Test = Callable[[np.ndarray], Significance | None]


@dataclass(frozen=True)
class Pair:
    """`better` is the method that the test leans to, be it significant or not. Wins are those of `a`."""

    a: str
    b: str
    wins: int
    ties: int
    losses: int
    better: str | None
    statistic: float | None
    p: float | None
    p_holm: float | None = None


@dataclass
class Comparison:
    """The matrices have a row per data set and a column per method, with NaN where there is no figure."""

    measure: Measure
    datasets: list[str]
    methods: list[str]
    means: np.ndarray
    stds: np.ndarray
    states: list[list[str]]
    missing: str
    alpha: float
    control: str | None
    left_out: dict[str, str] = field(default_factory=dict)
    average_ranks: np.ndarray | None = None
    friedman: Significance | None = None
    iman_davenport: Significance | None = None
    nemenyi_cd: float | None = None
    test: str | None = None
    tested_on: list[str] = field(default_factory=list)
    pairs: list[Pair] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    printed: set[tuple[str, str]] = field(default_factory=set)  # the data set and method of a paper's means
    measuring: Measuring = field(default_factory=Measuring)

    @property
    def ranked(self) -> list[str]:
        return [name for name in self.datasets if name not in self.left_out]

    @property
    def scores(self) -> np.ndarray:
        return np.where(np.isnan(self.means), -np.inf, self.measure.sign * self.means)

    @property
    def ranks(self) -> np.ndarray:
        """NaN in the rows that are left out."""
        ranks = significance.rank_rows(self.scores)
        ranks[[name in self.left_out for name in self.datasets]] = np.nan
        return ranks

    @property
    def best(self) -> np.ndarray:
        ranks = significance.rank_rows(self.scores)
        return (ranks == ranks.min(axis=1, keepdims=True)) & ~np.isnan(self.means)

    @property
    def ranks_differ(self) -> bool:
        """Whether the data show that the methods differ at all, without which Nemenyi's test is not read."""
        enough = len(self.ranked) >= FEWEST_FOR_RANK_TESTS
        return enough and self.iman_davenport is not None and self.iman_davenport.p <= self.alpha

    def is_significant(self, pair: Pair) -> bool:
        return pair.p_holm is not None and pair.p_holm <= self.alpha

    def to_json(self) -> dict[str, Any]:
        def cells(matrix: np.ndarray) -> list[list[float | None]]:
            return [[value if math.isfinite(value) else None for value in row] for row in matrix.tolist()]

        return {
            "schema": 1,
            "measure": self.measure.key,
            "higher_is_better": self.measure.higher_is_better,
            "datasets": self.datasets,
            "methods": self.methods,
            "means": cells(self.means),
            "stds": cells(self.stds),
            "states": self.states,
            "printed": [[(d, m) in self.printed for m in self.methods] for d in self.datasets],
            "threshold": self.measuring.threshold,
            "pool": self.measuring.pool,
            "zero_division": self.measuring.zero_division,
            "missing": self.missing,
            "left_out": self.left_out,
            "ranks": cells(self.ranks),
            "average_ranks": None if self.average_ranks is None else self.average_ranks.tolist(),
            "alpha": self.alpha,
            "friedman": self.friedman and asdict(self.friedman),
            "iman_davenport": self.iman_davenport and asdict(self.iman_davenport),
            "nemenyi_cd": self.nemenyi_cd,
            "control": self.control,
            "test": self.test,
            "pairs": [{**vars(pair), "significant": self.is_significant(pair)} for pair in self.pairs],
            "notes": self.notes,
        }


def rankable_measures(results: Results) -> list[Measure]:
    return [measure for measure in results.measures() if measure.higher_is_better is not None]


def choose_measure(results: Results, name: str | None) -> Measure:
    """By default the first that applies: accuracy, the Hamming score for multitarget, RMSE for regression."""
    usable = rankable_measures(results)
    if not usable and name is None:
        raise MlcError("These results hold no measure that ranks methods.")
    measure = (
        usable[0] if name is None else next((m for m in usable if m.key == name), None) or find_measure(name)
    )
    if measure not in usable:
        reason = (
            "is neither better high nor low" if measure.higher_is_better is None else "fits no data set here"
        )
        raise MlcError(f"{measure.key} {reason}. Choose from: {', '.join(each.key for each in usable)}.")
    return measure


def compare(
    results: Results,
    measure: str | None = None,
    control: str | None = None,
    missing: str = "drop",
    alpha: float = 0.05,
) -> Comparison:
    if missing not in MISSING_POLICIES:
        raise MlcError(f"--missing must be drop or worst, not {missing!r}.")
    if not 1e-6 <= alpha < 1:
        raise MlcError(f"--alpha must be from 0.000001 to below 1, as in 0.05, not {alpha}.")
    if measure is not None and measure not in [each.key for each in results.measures()]:
        results = results.remeasured(measures=[measure])
    chosen = choose_measure(results, measure)
    datasets, methods = list(results.study.datasets), list(results.study.methods)
    means, stds = results.means(chosen.key)
    states = [[results.state(d, m) for m in methods] for d in datasets]
    for row, column in np.argwhere(np.isnan(means)):
        states[row][column] = UNDEFINED if states[row][column] == DONE else states[row][column]
    control = None if control is None else find_method(control, results.study.methods)
    comparison = Comparison(chosen, datasets, methods, means, stds, states, missing, alpha, control)
    comparison.printed = {place for place, cell in results.cells.items() if cell.is_printed}
    comparison.measuring = results.study.measuring
    _rank(comparison)
    _test_pairs(comparison, results)
    comparison.notes = _notes(comparison, results)
    return comparison


def _rank(c: Comparison) -> None:
    # An unfinished or undefined cell is no defeat, so it is never ranked last.
    rankable = {DONE, FAILED, SKIPPED} if c.missing == "worst" else {DONE}
    for dataset, states in zip(c.datasets, c.states, strict=True):
        if DONE not in states:
            c.left_out[dataset] = f"no method has a figure ({', '.join(dict.fromkeys(states))})"
        elif gaps := [
            f"{m} {state}" for m, state in zip(c.methods, states, strict=True) if state not in rankable
        ]:
            c.left_out[dataset] = ", ".join(gaps[:3]) + f" and {len(gaps) - 3} more" * (len(gaps) > 3)
    if not c.ranked:
        return
    ranks = c.ranks[[name not in c.left_out for name in c.datasets]]
    c.average_ranks = ranks.mean(axis=0)
    if min(ranks.shape) > 1:
        c.friedman, c.iman_davenport = significance.friedman(ranks)
        c.nemenyi_cd = significance.nemenyi_cd(len(c.methods), len(ranks), c.alpha)


def _test_pairs(c: Comparison, results: Results) -> None:
    c.tested_on = c.datasets if len(c.datasets) == 1 else c.ranked
    if not c.tested_on:
        return
    c.test = WILCOXON if len(c.tested_on) > 1 else CORRECTED_T
    samples, test = _by_dataset(c) if c.test == WILCOXON else _by_fold(c, results)
    if c.control is None:
        names = list(itertools.combinations(samples, 2))
    else:
        names = [(c.control, other) for other in samples if other != c.control and c.control in samples]
    pairs = []
    for a, b in names:
        gaps = significance.differences(samples[a], samples[b])
        gaps = gaps[~np.isnan(gaps)]
        lean = significance.signed_rank_sum(gaps) if c.test == WILCOXON else gaps.sum()
        wins, ties, losses = (int(np.count_nonzero(side)) for side in (gaps > 0, gaps == 0, gaps < 0))
        statistic, p = (found.statistic, found.p) if (found := test(gaps)) else (None, None)
        pairs.append(Pair(a, b, wins, ties, losses, a if lean > 0 else b if lean < 0 else None, statistic, p))
    # A pair that cannot be tested still belongs to the family, so the others' correction is no milder.
    adjusted = significance.holm([1.0 if pair.p is None else pair.p for pair in pairs])
    c.pairs = [
        pair if pair.p is None else replace(pair, p_holm=p) for pair, p in zip(pairs, adjusted, strict=True)
    ]


def _by_dataset(c: Comparison) -> tuple[dict[str, np.ndarray], _Test]:
    scores = c.scores[[name in c.tested_on for name in c.datasets]]
    return dict(zip(c.methods, scores.T, strict=True)), significance.wilcoxon


def _by_fold(c: Comparison, results: Results) -> tuple[dict[str, np.ndarray], _Test]:
    (dataset,) = c.tested_on
    states = c.states[c.datasets.index(dataset)]
    done = [method for method, state in zip(c.methods, states, strict=True) if state == DONE]
    done = [method for method in done if (dataset, method) not in c.printed]
    samples = {m: c.measure.sign * np.array(results.values(dataset, m, c.measure.key), float) for m in done}
    # Repeats on one test file differ by the seed alone, which says nothing of other rows.
    if not done or (cell := results.cells[dataset, done[0]]).recipe["protocol"]["kind"] not in _RESAMPLING:
        return samples, lambda gaps: None
    folds = [fold.details for fold in results.folds(cell) if fold]
    ratio = sum(fold["n_test"] for fold in folds) / sum(fold["n_train"] for fold in folds)
    return samples, lambda gaps: significance.corrected_t(gaps, ratio)


def _notes(c: Comparison, results: Results) -> list[str]:
    notes = [f"{dataset} is left out of the ranks: {reason}." for dataset, reason in c.left_out.items()]
    states = {state for row in c.states for state in row}
    if states & {FAILED, SKIPPED}:
        notes.append(
            "Failed and skipped cells are ranked last (--missing worst)."
            if c.missing == "worst"
            else "Data sets with a failed or skipped cell are dropped (--missing drop); "
            "--missing worst ranks such cells last."
        )
    if UNFINISHED in states:
        notes.append("The study is unfinished: `mlc experiment` does the rest.")
    seen: dict[str, str] = {}
    for name in c.ranked:
        if (twin := seen.setdefault(results.study.datasets[name].get("sha256") or name, name)) != name:
            notes.append(f"{twin} and {name} are one file, but the tests take them to be independent.")
    notes += [
        f"The folds ran under several versions of {library}: {', '.join(versions)}."
        for library, versions in results.versions().items()
        if len(versions) > 1
    ]
    return _sources(c, results) + notes + _limits(c)


def _sources(c: Comparison, results: Results) -> list[str]:
    """Where figures are not simply the means over a study's own folds."""
    cells, measuring = results.study.cells, c.measuring
    notes = []
    if measuring.threshold:
        notes.append(f"The stored scores were cut again, by the threshold {measuring.threshold}.")
        notes += dict.fromkeys(
            f"{cell.method} was tuned under the threshold {old}. Under this one it might choose other values."
            for cell in cells
            if (old := cell.recipe.get("tuned_under", measuring.threshold)) != measuring.threshold
        )
    if measuring.pool:
        notes.append(
            "Each figure is that of all folds' predictions together (--pool); a spread is over repeats."
        )
    elif c.measure.of_label:
        notes.append("A label's figure is taken over all folds together, and has no spread.")
    if measuring.zero_division != 0:
        notes.append(f"A label's 0/0 is measured under --zero-division {measuring.zero_division}.")
    if files := dict.fromkeys(cell.recipe["file"] for cell in cells if cell.is_printed):
        notes.append(
            f"Means marked (printed) are copied from {', '.join(files)}. Their folds, thresholds and "
            "definitions may not be the study's."
        )
    return notes


def _limits(c: Comparison) -> list[str]:
    """What these data cannot show."""
    count = len(c.tested_on)
    if len(c.methods) < 2:
        return ["There is one method, so nothing to test."]
    if count == 0:
        return ["No data set is left, which is too few to conclude anything."]
    if count == 1:
        notes = [f"One data set is too few to conclude anything beyond {c.tested_on[0]} itself."]
        if any(pair.p is None for pair in c.pairs):
            notes.append(
                "The t-test needs several test sets, with differences that vary. Without them p is n/a."
            )
        return notes
    notes = []
    if count < FEWEST_FOR_RANK_TESTS:
        notes.append(
            f"{count} data sets are too few to conclude anything from Friedman's and Nemenyi's tests, "
            f"whose p-values are too rough below {FEWEST_FOR_RANK_TESTS}."
        )
    if count < (needed := significance.datasets_needed(len(c.pairs), c.alpha)):
        alone = significance.datasets_needed(len(c.methods) - 1, c.alpha)
        notes.append(
            f"{count} data sets are too few for Wilcoxon's test on {counted(len(c.pairs), 'pair')}: "
            f"even a method that always wins needs {needed}"
            + (f", or {alone} with --control." if alone < needed else ".")
        )
    return notes
