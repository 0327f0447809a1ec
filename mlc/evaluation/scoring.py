"""Measuring a predictions file, whoever wrote it."""

from typing import Any

import numpy as np

from mlc.data.delimited.sheet import Sheet
from mlc.data.locating import locate
from mlc.data.source import Source, opened
from mlc.errors import MlcError, notify
from mlc.evaluation.fold import FoldResult, measure_labelling
from mlc.evaluation.labelling import Labelling
from mlc.evaluation.notices import notify_if_folds_lack_labels
from mlc.evaluation.predictions_columns import Columns, read_columns
from mlc.evaluation.predictions_file import PredictionsFile
from mlc.evaluation.predictions_lists import csv_records, has_lists, json_records, read_lists
from mlc.evaluation.result import Result
from mlc.features.labels import Labels
from mlc.features.targets import MULTILABEL
from mlc.files import PathLike
from mlc.measures import MeasureOptions, measures_of
from mlc.measures.table import PROBABILITIES
from mlc.parallel import cores
from mlc.thresholds import Strategy, parse_threshold


def score_file(
    path: PathLike, threshold: Any = None, task: str | None = None, options: MeasureOptions | None = None
) -> Result:
    """Each fold of the file is measured by itself. Without `threshold`, its predictions stand, else 0.5."""
    options = options or MeasureOptions()
    with opened(locate(path), measured=True) as source:
        file = read_predictions(source, task)
    targets, scores = file.targets, file.scores
    wanted = measures_of(targets.task, options.measures)
    strategy, predictions, at = _strategy(threshold, file), file.predictions, None
    if scores is not None and strategy.uses_scores:
        predictions, at = strategy.cut(scores, np.zeros(len(targets)))
    elif scores is not None and predictions is None:
        predictions = scores.at_least(0.5) if scores.is_sparse else Labels(targets.decide(scores.values))
    assert predictions is not None
    if isinstance(at, np.ndarray) and not file.has_order:
        raise MlcError(
            f"{source.name} gives its labels no order, so it takes one threshold, not one per label."
        )
    if margins := scores is not None and (scores.values.min() < 0 or scores.values.max() > 1):
        notify(f"{source.name} has scores outside 0 to 1. They still rank, but have no log loss.")
    whole = Labelling.of(np.arange(len(file.truth)), file.truth, predictions, scores)

    def measured(rows: np.ndarray) -> FoldResult:
        fold = measure_labelling(targets, whole[rows], None, at, options)
        fold.measures |= {
            measure.key: None for measure in wanted if margins and measure.basis == PROBABILITIES
        }
        return fold

    repeats = _repeats(file)
    with cores():
        folds = [measured(rows) for repeat in repeats for rows in repeat]
        pooled = [measured(np.concatenate(repeat)) for repeat in repeats if options.pool]
    dataset = {"name": source.path.stem, "N": len(file.truth), "L": len(targets), "D": None}
    dataset |= {"labels": targets.names, "sha256": source.sha256}
    protocol = {
        "kind": "predictions-file",
        "folds": len(folds),
        "threshold": str(strategy),
        "repeats": len(repeats),
    }
    protocol |= {"top": scores.kept} if scores is not None and scores.is_sparse else {}
    result = Result(dataset, targets, None, protocol, folds, options, pooled)
    notify_if_folds_lack_labels(result)
    return result


def read_predictions(source: Source, task: str | None) -> PredictionsFile:
    start = source.head().lstrip()[:1]
    if start in (b"@", b"%"):
        raise MlcError(f"{source.name} is not CSV or JSON lines. Write the predictions to a .csv or .jsonl.")
    if start == b"{":
        return read_lists(source, json_records(source), task)
    sheet = Sheet(source)
    return (
        read_lists(source, csv_records(sheet), task)
        if has_lists(sheet)
        else read_columns(Columns(sheet), task)
    )


def _strategy(threshold: Any, file: PredictionsFile) -> Strategy:
    if threshold is None:
        return parse_threshold(
            "own" if file.predictions is not None or file.targets.task != MULTILABEL else 0.5
        )
    strategy = parse_threshold(threshold)
    strategy.check(file.targets, file.scores.kept if file.scores is not None else None)
    if strategy.needs_training_rows:
        raise MlcError(f"--threshold {strategy} needs the training rows. For a file, give numbers or top:K.")
    if strategy.uses_scores and file.scores is None:
        raise MlcError("--threshold needs score: columns, and the file has none.")
    return strategy


def _repeats(file: PredictionsFile) -> list[list[np.ndarray]]:
    """The rows of each fold of each repeat. A repeat ends before a fold that tests one of its rows again."""
    if file.folds is None:
        return [[np.arange(len(file.truth))]]
    names = sorted(set(file.folds), key=lambda fold: (len(fold), fold))
    folds = [np.flatnonzero(file.folds == fold) for fold in names]
    if file.rows is None:
        return [folds]
    _, first, codes = np.unique(file.rows, return_index=True, return_inverse=True)
    if not file.truth.equals(file.truth[first[codes]]):  # each fold numbers its own rows
        return [folds]
    repeats: list[list[np.ndarray]] = [[]]
    seen = np.zeros(len(first), bool)
    for rows in folds:
        if seen[codes[rows]].any():
            repeats.append([])
            seen[:] = False
        seen[codes[rows]] = True
        repeats[-1].append(rows)
    return repeats
