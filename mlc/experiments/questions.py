"""Asking a finished study again: another threshold, further measures, pooled folds."""

from dataclasses import replace
from typing import Any

from mlc.errors import MlcError
from mlc.evaluation.labelling import Labelling
from mlc.evaluation.result import Result
from mlc.experiments import rescoring
from mlc.experiments.records import Cell, Measuring, Outcome
from mlc.measures import MeasureOptions, check_measure, find_measure, measures_of
from mlc.measures.users import is_dotted
from mlc.parallel import blocks
from mlc.thresholds import parse_threshold

# By measure: the mean and the standard deviation, where these are not those of the folds' figures.
Summaries = dict[str, dict[str, Any]]


def applicable(names: list[str], targets: Any) -> list[str]:
    """The keys of those measures that these labels have."""

    def applies(name: str) -> bool:
        try:
            check_measure(find_measure(name), targets)
        except MlcError:
            return False
        return True

    return list(filter(applies, names))


def outdated(task: str, named: list[str], stored: Outcome, is_cut_anew: bool, pool: bool) -> list[str]:
    """Which measures a cell needs its scores for. A user's own is computed afresh where that is possible."""
    has_scores = bool(stored.details.get("scores"))
    return [
        measure.key
        for measure in measures_of(task, named)
        if not measure.is_time
        and (
            pool
            or measure.of_label
            or (is_cut_anew and not measure.needs_scores)
            or (measure.key in named and measure.key not in stored.measures)
            or (is_dotted(measure.key) and has_scores)
        )
    ]


def as_result(
    cell: Cell,
    details: dict[str, Any],
    folds: list[Outcome],
    labellings: list[Labelling],
    measuring: Measuring,
    named: list[str],
    only: list[str],
) -> Result:
    """What `mlc run` gives for this cell, with the measures `only` and their like."""
    targets, strategy = rescoring.targets_of(details), parse_threshold(cell.recipe["threshold"])
    options = MeasureOptions(applicable(named, targets), measuring.zero_division, measuring.pool)
    only = applicable(only, targets)
    results = []
    for fold, labelling in zip(folds, labellings, strict=True):
        own = fold.details
        if not rescoring.needs_model(strategy):
            labelling, at = rescoring.cut(labelling, strategy, targets, details["L"])
            own = own | {"threshold": at}
        results.append(rescoring.measured(labelling, targets, own, options, only))
    pooled = []
    for repeat in blocks(len(results), len(results) // details["repeats"]) if options.pool else []:
        sizes = [fold.n_train or 0 for fold in results[repeat]]
        whole = Labelling.concatenate([fold.labelling for fold in results[repeat] if fold.labelling])
        own = folds[0].details | {"n_train": round(sum(sizes) / len(sizes)), "threshold": None}
        pooled.append(rescoring.measured(whole, targets, own, options, only))
    return Result({}, targets, cell.method, {"repeats": details["repeats"]}, results, options, pooled)


def updated(folds: list[Outcome], result: Result, is_cut_anew: bool) -> tuple[list[Outcome], Summaries]:
    """The stored folds with the result's figures in place of theirs."""
    outcomes = []
    for old, new in zip(folds, result.folds, strict=True):
        # A user's measure that was not named is not imported, so its figure cannot follow.
        stale = is_cut_anew or result.options.pool
        kept = {key: value for key, value in old.measures.items() if not (stale and is_dotted(key))}
        details = old.details | {"threshold": new.threshold}
        outcomes.append(replace(old, measures=kept | new.measures, details=details))
    fresh = [key for key in result.folds[0].measures if result.options.pool or find_measure(key).of_label]
    figures = result.measures if fresh else {}
    return outcomes, {key: figures[key] for key in fresh if key in figures}
