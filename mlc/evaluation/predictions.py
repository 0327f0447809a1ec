"""Predictions as CSV, as JSON lines, or as the labelled data set."""

import json
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from mlc.data import Dataset
from mlc.data.formats import suffix_of
from mlc.data.spreadsheet import csv_text
from mlc.data.unseen import extended_targets, padded, score_positions, with_unseen_labels
from mlc.errors import MlcError, notify
from mlc.evaluation.result import Result
from mlc.features import Labels
from mlc.features.matrices import take_columns
from mlc.features.targets import MULTICLASS, MULTILABEL, REGRESSION, Targets
from mlc.files import PathLike, text_output
from mlc.parallel import blocks

CELLS_AT_ONCE = 200_000


@dataclass(frozen=True, eq=False)
class Labelled:
    """Rows of a data set with what was predicted for them. `rows` are their numbers in the input."""

    data: Dataset
    rows: np.ndarray
    predictions: np.ndarray
    scores: np.ndarray
    folds: np.ndarray | None = None

    def take(self, part: Any) -> "Labelled":
        folds = None if self.folds is None else self.folds[part]
        data = self.data.take(np.arange(len(self.rows))[part])
        return Labelled(data, self.rows[part], self.predictions[part], self.scores[part], folds)


def predictions_format(path: PathLike) -> str:
    """'csv', 'jsonl' or 'arff', by the name's ending. Call it before any work, to refuse a wrong one."""
    suffix = suffix_of(Path(path))
    if suffix in (".json", ".xlsx", ".xls", ".libsvm", ".svm", ".parquet"):
        raise MlcError(f"Cannot write predictions as {suffix}. End the name in .csv, .tsv, .jsonl or .arff.")
    return suffix[1:] if suffix in (".tsv", ".jsonl", ".arff") else "csv"


@contextmanager
def predictions_writer(
    path: PathLike, format: str | None = None, truth: bool = True, targets: Targets | None = None
) -> Iterator[Callable[[Labelled], None]]:
    """Yields a function to call with one batch after another. `-` is standard output.

    `truth` says whether to write the true labels too. The file is written whole or not at all. CSV has
    columns for `targets`: by default the model's, and the unseen labels of the first batch.
    """
    format = format or predictions_format(path)
    if format == "arff":
        from mlc.data import writing

        with writing(path, "arff") as write_data:
            yield lambda part: write_data(
                replace(part.data, truth=Labels(part.predictions.astype(part.data.Y.dtype)))
            )
        return
    started = False

    def write(labelled: Labelled) -> None:
        nonlocal started, targets
        targets = targets or extended_targets(labelled.data.targets, [labelled.data])
        for rows in blocks(len(labelled.rows), CELLS_AT_ONCE // labelled.scores.shape[1]):
            part = labelled.take(rows)
            if format == "jsonl":
                file.writelines(
                    json.dumps(record, ensure_ascii=False) + "\n" for record in _records(part, truth)
                )
                continue
            predictions, scores = padded(part.predictions, part.scores, part.data.targets, targets)
            data = with_unseen_labels(part.data, targets)
            header, columns = zip(
                *_columns(Labelled(data, part.rows, predictions, scores, part.folds), truth), strict=True
            )
            lines = [header] * (not started) + list(zip(*columns, strict=True))
            file.write(csv_text(lines, "\t" if format == "tsv" else ","))
            started = True

    with text_output(path) as file:
        yield write


def save_predictions(result: Result, tested: Dataset, path: PathLike) -> None:
    """Every test row of a result that kept them, in the input's order; one repeat after another."""
    repeats = result.protocol.get("repeats", 1)
    folds = list(enumerate(fold.labelling for fold in result.folds if fold.labelling is not None))
    each_repeat = blocks(len(folds), len(folds) // repeats)
    if repeats > 1 and predictions_format(path) == "arff":
        notify(f"{path} holds the first repeat's predictions. A CSV file would hold them all.")
        each_repeat = each_repeat[:1]
    with predictions_writer(path) as write:
        for repeat in each_repeat:
            rows, predictions, scores = (
                np.concatenate([getattr(labelling, name) for _, labelling in folds[repeat]])
                for name in ("rows", "predictions", "scores")
            )
            numbers = np.concatenate(
                [np.full(len(labelling.rows), fold) for fold, labelling in folds[repeat]]
            )
            order = np.argsort(rows)
            predictions = predictions[:, : len(tested.targets)]
            scores = take_columns(scores, score_positions(tested.targets, result.targets))
            write(
                Labelled(
                    tested.take(rows[order]), rows[order], predictions[order], scores[order], numbers[order]
                )
            )


def _identity(part: Labelled) -> list[tuple[str, list[Any]]]:
    columns = [("row", part.rows.tolist())]
    if part.data.ids is not None:
        name = part.data.options.id or "id"
        taken = (
            name.lower() in ("row", "fold", "labels", "ranking", "scores", "true", "predictions")
            or ":" in name
        )
        columns.append((f"id:{name}" if taken else name, part.data.ids.tolist()))
    return columns + ([] if part.folds is None else [("fold", part.folds.tolist())])


def _columns(part: Labelled, truth: bool) -> list[tuple[str, list[Any]]]:
    targets = part.data.targets
    columns = _identity(part)
    if targets.task != REGRESSION:
        columns.append(("labels", ["|".join(names) for names in _names(part.predictions, targets)]))
    for kind, Y in [("true", part.data.Y)] * truth + [("pred", part.predictions)]:
        columns += zip((f"{kind}:{name}" for name in targets.names), _values(Y, targets), strict=True)
    if targets.task != REGRESSION:
        columns += zip((f"score:{name}" for name in targets.score_names), part.scores.T.tolist(), strict=True)
    return columns


def _records(part: Labelled, truth: bool) -> Iterator[dict[str, Any]]:
    targets, columns = part.data.targets, _identity(part)
    if targets.task != REGRESSION:
        columns.append(("labels", _names(part.predictions, targets)))
        names = np.array(
            targets.columns[0].values if targets.task == MULTICLASS else targets.score_names, object
        )
        order = np.argsort(-part.scores, axis=1, kind="stable")
        columns += [
            ("ranking", names[order].tolist()),
            ("scores", np.take_along_axis(part.scores, order, 1).tolist()),
        ]
        if truth:
            data = with_unseen_labels(part.data)
            columns.append(("true", _names(data.Y, data.targets)))
    else:
        for key, Y in [("predictions", part.predictions)] + [("true", part.data.Y)] * truth:
            rows = zip(*_values(Y, targets), strict=True)
            columns.append((key, [dict(zip(targets.names, row, strict=True)) for row in rows]))
    keys, values = zip(*columns, strict=True)
    return (dict(zip(keys, row, strict=True)) for row in zip(*values, strict=True))


def _names(Y: np.ndarray, targets: Targets) -> list[list[str]]:
    """Per row: its labels, its class, or `target=class` for each target."""
    names = targets.columns[0].values if targets.task == MULTICLASS else targets.score_names
    marks = Y if targets.task == MULTILABEL else targets.certain(Y)
    return [[names[place] for place in np.flatnonzero(row == 1)] for row in marks]


def _values(Y: np.ndarray, targets: Targets) -> list[list[Any]]:
    """Per target, its cells: 0 or 1, a class, or a number; None where missing."""
    missing = np.isnan(Y)
    cells = (Y if targets.task == REGRESSION else np.nan_to_num(Y).astype(int)).astype(object)
    for place, column in enumerate(targets.columns if targets.has_classes else ()):
        cells[:, place] = np.array(column.values, object)[cells[:, place].astype(int)]
    cells[missing] = None
    return cells.T.tolist()
