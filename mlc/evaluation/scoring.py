"""Measuring a predictions file, whoever wrote it."""

from typing import Any

import numpy as np

from mlc.data.delimited.sheet import Sheet, cells_of
from mlc.data.locating import locate
from mlc.data.source import opened
from mlc.data.tasks import label_truth
from mlc.data.values import listed, number, plain, quoted
from mlc.errors import MlcError, notify
from mlc.evaluation.fold import FoldResult
from mlc.evaluation.result import Result
from mlc.features import Attribute
from mlc.features.targets import MULTICLASS, MULTILABEL, MULTITARGET, REGRESSION, Targets
from mlc.files import PathLike
from mlc.measures import measure_all
from mlc.parallel import cores
from mlc.thresholds import Strategy, cuts, parse_threshold

_KINDS = ("true", "pred", "score")
_MISSING = ("", "?", "na", "nan")


class Columns:
    """The file's cells by kind and name. Errors give the line."""

    def __init__(self, sheet: Sheet) -> None:
        self.source, self.batches = sheet.source, list(sheet.batches())
        self.lines = [line for batch in self.batches for line in batch.lines]
        self.places: dict[str, dict[str, int]] = {kind: {} for kind in (*_KINDS, "fold")}
        for place, heading in enumerate(sheet.names):
            kind, colon, name = (part.strip() for part in heading.partition(":"))
            if kind.lower() in (_KINDS if colon else ("fold",)):
                self.places[kind.lower()][name] = place

    def cells(self, kind: str, name: str) -> list[str]:
        if name not in self.places[kind]:
            raise MlcError(f"{self.source.name} lacks the column {quoted(f'{kind}:{name}')}.")
        return cells_of(self.batches, self.places[kind][name])

    def values(self, kind: str, name: str, read: Any, expected: str) -> np.ndarray:
        """`read` gives a cell's number, or None. Only a true label may be missing."""
        cells = self.cells(kind, name)
        numbers = {cell: read(cell) for cell in set(cells)}
        if kind == "true":
            numbers |= {
                cell: np.nan for cell, value in numbers.items() if value is None and cell.lower() in _MISSING
            }
        if None in numbers.values():
            row = next(row for row, cell in enumerate(cells) if numbers[cell] is None)
            raise self.source.error(
                self.lines[row], f"{kind}:{name} must be {expected}, not {quoted(cells[row])}."
            )
        return np.array([numbers[cell] for cell in cells], float)


def score_file(path: PathLike, threshold: Any = None, task: str | None = None) -> Result:
    """Each fold of the file is measured by itself. Without `threshold`, `pred:` columns stand, else 0.5."""
    with opened(locate(path), measured=True) as source:
        if source.head().lstrip()[:1] in (b"{", b"@", b"%"):
            raise MlcError(f"{source.name} is not CSV. Write the predictions to a name that ends in .csv.")
        columns = Columns(Sheet(source))
    names = _label_names(columns)
    targets = _targets(columns, names, task)
    truth, predictions = (_table(columns, kind, targets) for kind in ("true", "pred"))
    scores = _scores(columns, targets)
    assert truth is not None
    strategy = _strategy(threshold, targets, predictions is not None, scores is not None)
    at = None
    if strategy.name == "fixed" and scores is not None:
        at = strategy.option[0] if len(strategy.option) == 1 else np.array(strategy.option)
        predictions = scores >= at
    elif strategy.name == "top" and scores is not None:
        predictions = cuts.top(scores, strategy.option, np.zeros(len(names)))
    elif predictions is None and scores is not None:
        predictions = targets.decide(scores)
    assert predictions is not None
    margins = scores is not None and (scores.min() < 0 or scores.max() > 1)
    if margins:
        notify(f"{source.name} has scores outside 0 to 1. They still rank, but have no log loss.")

    folds = []
    with cores():
        for rows in _folds(columns):
            figures = measure_all(
                targets, truth[rows], predictions[rows], None if scores is None else scores[rows]
            )
            figures.overall |= {"log_loss": np.nan} if margins else {}
            folds.append(FoldResult.of(figures, None, len(rows), at))
    dataset = {"name": source.path.stem, "N": len(truth), "L": len(names), "D": None, "labels": names}
    protocol = {"kind": "predictions-file", "folds": len(folds), "threshold": str(strategy)}
    return Result(dataset | {"sha256": source.sha256}, targets, None, protocol, folds)


def _label_names(columns: Columns) -> list[str]:
    true, predicted, scored = (columns.places[kind] for kind in _KINDS)
    file = columns.source.name
    if not true or not (predicted or scored):
        lacking = "pred:NAME or score:NAME" if true else "true:NAME"
        raise MlcError(f"{file} has no column {lacking}. Each label needs true: and pred: or score:.")
    if not columns.lines:
        raise MlcError(f"{file} has no data rows.")
    unmatched = [name for name in predicted if name not in true]
    unmatched += [
        name for name in scored if name not in true and not any(name.startswith(f"{t}=") for t in true)
    ]
    if unmatched:
        raise MlcError(f"{file} has no true: column for {listed(dict.fromkeys(unmatched))}.")
    return list(true)


def _targets(columns: Columns, names: list[str], task: str | None) -> Targets:
    held = {}
    for name in names:
        scored = [
            key.removeprefix(f"{name}=") for key in columns.places["score"] if key.startswith(f"{name}=")
        ]
        cells = {
            cell for kind in _KINDS[:2] if name in columns.places[kind] for cell in columns.cells(kind, name)
        }
        held[name] = scored or sorted(cell for cell in cells if cell.lower() not in _MISSING)
    task = task or _task(columns, held)
    if task == MULTICLASS and len(names) > 1:
        raise MlcError(f"--task multiclass needs one true: column, not {len(names)}. Use multitarget.")
    if task == MULTILABEL:
        return Targets.binary(names)
    if task == REGRESSION:
        return Targets(task, tuple(map(Attribute, names)))
    distinct = {name: {plain(value): value for value in values} for name, values in held.items()}
    return Targets(task, tuple(Attribute(name, "nominal", tuple(distinct[name].values())) for name in names))


def _task(columns: Columns, held: dict[str, list[str]]) -> str:
    classes = MULTICLASS if len(held) == 1 else MULTITARGET
    if scored := columns.places["score"]:
        return MULTILABEL if set(scored) <= set(held) else classes
    true = {cell for name in held for cell in columns.cells("true", name) if cell.lower() not in _MISSING}
    if all(label_truth(cell) is not None for cell in true):
        return MULTILABEL
    numbers = [number(value) for values in held.values() for value in values]
    task = REGRESSION if None not in numbers and any(value % 1 for value in numbers if value) else classes
    odd = min(cell for cell in true if label_truth(cell) is None)
    notify(
        f"{columns.source.name} has the true label {quoted(odd)}, so the task is {task}. --task overrides."
    )
    return task


def _table(columns: Columns, kind: str, targets: Targets) -> np.ndarray | None:
    def read(column: Attribute) -> np.ndarray:
        if targets.task == MULTILABEL:
            return columns.values(kind, column.name, label_truth, "yes or no, such as 1 or 0")
        if targets.task == REGRESSION:
            return columns.values(kind, column.name, _number, "a number")
        codes = {plain(value): code for code, value in enumerate(column.values)}
        return columns.values(kind, column.name, lambda cell: codes.get(plain(cell)), "one of the classes")

    return np.column_stack(list(map(read, targets.columns))) if columns.places[kind] else None


def _scores(columns: Columns, targets: Targets) -> np.ndarray | None:
    if not columns.places["score"]:
        return None
    return np.column_stack(
        [columns.values("score", name, _number, "a number") for name in targets.score_names]
    )


def _number(cell: str) -> float | None:
    """A decimal comma too: no score or prediction is written with a thousands separator."""
    return number(cell.replace(",", "."))


def _strategy(threshold: Any, targets: Targets, has_predictions: bool, has_scores: bool) -> Strategy:
    if threshold is None:
        return parse_threshold("own" if has_predictions or targets.task != MULTILABEL else 0.5)
    strategy = parse_threshold(threshold)
    strategy.check(targets)
    if strategy.name not in ("fixed", "top", "own"):
        raise MlcError(f"--threshold {strategy} needs the training rows. For a file, give numbers or top:K.")
    if strategy.name != "own" and not has_scores:
        raise MlcError("--threshold needs score: columns, and the file has none.")
    return strategy


def _folds(columns: Columns) -> list[np.ndarray]:
    if not columns.places["fold"]:
        return [np.arange(len(columns.lines))]
    cells = np.array(columns.cells("fold", ""))
    return [np.flatnonzero(cells == fold) for fold in sorted(set(cells), key=lambda fold: (len(fold), fold))]
