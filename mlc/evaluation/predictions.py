"""Predictions as CSV, as JSON lines, or as the labelled data set."""

import json
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np

from mlc.data import Dataset
from mlc.data.formats import suffix_of
from mlc.data.spreadsheet import csv_text
from mlc.data.unseen import extended_targets, padded, score_positions, with_unseen_labels
from mlc.errors import MlcError, notify
from mlc.evaluation.labelling import Labelling
from mlc.evaluation.name_lists import join_names
from mlc.evaluation.predictions_file import OWN_COLUMNS
from mlc.evaluation.result import Result
from mlc.features.labels import Labels, as_labels
from mlc.features.matrices import take_columns
from mlc.features.scores import Scores, as_scores
from mlc.features.targets import MULTICLASS, MULTILABEL, REGRESSION, Targets
from mlc.files import PathLike, text_output
from mlc.parallel import blocks

CELLS_AT_ONCE = 200_000

Columns = list[tuple[str, list[Any]]]


@dataclass(frozen=True, eq=False)
class Labelled:
    """Rows of a data set with what was predicted for them. `rows` are their numbers in the input.

    The predictions and scores are arrays, or `Labels` and `Scores`.
    """

    data: Dataset
    rows: np.ndarray
    predictions: Any
    scores: Any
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

        def labelled_data(part: Labelled) -> Dataset:
            predicted = as_labels(part.predictions).values
            return replace(part.data, truth=Labels.of_matrix(predicted.astype(part.data.truth.values.dtype)))

        with writing(path, "arff") as write_data:
            yield lambda part: write_data(labelled_data(part))
        return
    started = False

    def write(labelled: Labelled) -> None:
        nonlocal started, targets
        labelled = replace(
            labelled, predictions=as_labels(labelled.predictions), scores=as_scores(labelled.scores)
        )
        targets = targets or extended_targets(labelled.data.targets, [labelled.data])
        for rows in blocks(len(labelled.rows), CELLS_AT_ONCE // labelled.scores.kept):
            part = labelled.take(rows)
            if format == "jsonl":
                records = _records(part, truth, targets)
                file.writelines(json.dumps(record, ensure_ascii=False) + "\n" for record in records)
                continue
            header, columns = zip(
                *(_joined if part.scores.is_sparse else _columns)(part, truth, targets), strict=True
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
            joined = Labelling.concatenate([labelling for _, labelling in folds[repeat]])
            numbers = np.concatenate(
                [np.full(len(labelling.rows), fold) for fold, labelling in folds[repeat]]
            )
            order = np.argsort(joined.rows)
            joined = joined[order]
            # The writer adds the unseen labels again.
            predictions, scores = (
                as_labels(joined.predictions).select(slice(len(tested.targets))),
                joined.scores,
            )
            if isinstance(scores, Scores):
                scores = replace(scores, width=tested.targets.width)
            else:
                scores = take_columns(scores, score_positions(tested.targets, result.targets))
            write(Labelled(tested.take(joined.rows), joined.rows, predictions, scores, numbers[order]))


def _identity(part: Labelled) -> Columns:
    columns = [("row", part.rows.tolist())]
    if part.data.ids is not None:
        name = part.data.options.id or "id"
        taken = name.lower() in OWN_COLUMNS or ":" in name
        columns.append((f"id:{name}" if taken else name, part.data.ids.tolist()))
    return columns + ([] if part.folds is None else [("fold", part.folds.tolist())])


def _columns(part: Labelled, truth: bool, targets: Targets) -> Columns:
    """A column for each label's truth, prediction and score."""
    predictions, scores = padded(part.predictions, part.scores, part.data.targets, targets)
    true = with_unseen_labels(part.data, targets).truth
    columns = _identity(part)
    if targets.task != REGRESSION:
        columns.append(("labels", ["|".join(names) for names in _names(predictions, targets)]))
    for kind, Y in [("true", true)] * truth + [("pred", predictions)]:
        columns += zip((f"{kind}:{name}" for name in targets.names), _values(Y.dense(), targets), strict=True)
    if targets.task != REGRESSION:
        columns += zip(
            (f"score:{name}" for name in targets.score_names), scores.values.T.tolist(), strict=True
        )
    return columns


def _lists(part: Labelled, truth: bool, all_targets: Targets) -> Columns:
    """Each row's predicted labels, its ranking with the scores, and its true labels."""
    targets = part.data.targets
    ranked = part.scores.best(part.scores.kept)
    lengths = (ranked.labels >= 0).sum(axis=1).tolist()
    columns = [("labels", _names(part.predictions, targets))]
    for key, table in (("ranking", _score_names(targets)[ranked.labels]), ("scores", ranked.values)):
        columns.append((key, [row[:length] for row, length in zip(table.tolist(), lengths, strict=True)]))
    if truth:
        data = with_unseen_labels(part.data)
        columns.append(("true", _names(data.truth, data.targets)))
        if targets.task == MULTILABEL:
            columns.append(("missing", _names(data.truth, data.targets, np.nan)))
    return columns + [("label_count", [len(all_targets)] * len(lengths))] * part.scores.is_sparse


def _joined(part: Labelled, truth: bool, targets: Targets) -> Columns:
    """The lists as cells of text."""
    as_text: dict[str, Any] = {"scores": lambda scores: "|".join(map(repr, scores)), "label_count": int}
    lists = _lists(part, truth, targets)
    return _identity(part) + [(key, list(map(as_text.get(key, join_names), rows))) for key, rows in lists]


def _records(part: Labelled, truth: bool, all_targets: Targets) -> Iterator[dict[str, Any]]:
    targets, columns = part.data.targets, _identity(part)
    if targets.task != REGRESSION:
        columns += _lists(part, truth, all_targets)
    else:
        for key, Y in [("predictions", part.predictions)] + [("true", part.data.truth)] * truth:
            rows = zip(*_values(Y.values, targets), strict=True)
            columns.append((key, [dict(zip(targets.names, row, strict=True)) for row in rows]))
    keys, values = zip(*columns, strict=True)
    for row in zip(*values, strict=True):
        yield {key: value for key, value in zip(keys, row, strict=True) if value or key != "missing"}


def _score_names(targets: Targets) -> np.ndarray:
    return np.array(targets.columns[0].values if targets.task == MULTICLASS else targets.score_names, object)


def _names(Y: Labels, targets: Targets, value: float = 1) -> list[list[str]]:
    """Per row: its labels that have this value, its class, or `target=class` for each target."""
    rows, places = (Y if targets.task == MULTILABEL else Labels(targets.certain(Y.values))).cells(value)
    names = _score_names(targets)[places].tolist()
    return [names[start:end] for start, end in pairwise(rows.searchsorted(np.arange(len(Y) + 1)).tolist())]


def _values(Y: np.ndarray, targets: Targets) -> list[list[Any]]:
    """Per target, its cells: 0 or 1, a class, or a number; None where missing."""
    missing = np.isnan(Y)
    cells = (Y if targets.task == REGRESSION else np.nan_to_num(Y).astype(int)).astype(object)
    for place, column in enumerate(targets.columns if targets.has_classes else ()):
        cells[:, place] = np.array(column.values, object)[cells[:, place].astype(int)]
    cells[missing] = None
    return cells.T.tolist()
