"""A run's result as text."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from mlc.evaluation.result import Result, summary
from mlc.features.targets import MULTICLASS, MULTILABEL
from mlc.measures import Measure, find_measure, measures_of
from mlc.report.tables import Cell, csv_text, escape_markdown, render, short_number

_BRIEF = ("accuracy", "hamming_loss", "zero_one_loss", "lcard_train", "lcard_pred", "lcard_real")
_MOST_THRESHOLDS_SHOWN = 20
_PLUS_MINUS = r" $\pm$ "
_HEADINGS = {"auroc": "AUROC", "auprc": "AUPRC", "rmse": "RMSE", "mae": "MAE", "arrmse": "RRMSE"}


def format_result(result: Result, style: str = "table", verbosity: int = 1, only: Sequence[str] = ()) -> str:
    """`only` names the measures to show in place of those that the verbosity gives."""
    if style == "json":
        return result.to_json()
    figures = result.measures
    shown = [(measure, figures[measure.key]) for measure in _shown(result, verbosity, only)]
    if style == "csv":
        return _as_csv(result, shown, verbosity)
    rows = [] if only else _opening_rows(result)
    rows += [(measure.label, _spread(figure)) for measure, figure in shown]
    extras = [render(header, cells, style) for header, cells in _extra_tables(result, verbosity)]
    if style == "table":
        width = max(14, *(len(name) + 1 for name, _ in rows))
        return "\n\n".join(
            ["\n".join([heading(result), *(f"{name:{width}}: {text}" for name, text in rows)]), *extras]
        )
    table = render(["Measure", "Value"], rows, style)
    if style == "markdown":
        return "\n\n".join([*map(escape_markdown, heading(result).splitlines()), table, *extras])
    comments = "\n".join(f"% {line}" for line in heading(result).splitlines())
    return "\n\n".join([f"{comments}\n{table.replace(' +/- ', _PLUS_MINUS)}", *extras])


def heading(result: Result) -> str:
    """The data, the method, the protocol and the seed."""
    protocol, name = result.protocol, " ".join(str(result.dataset["name"]).split())
    if protocol["kind"] == "predictions-file":
        return f"Predictions in {name}" + (f", {protocol['folds']} folds" if protocol["folds"] > 1 else "")
    if protocol["kind"] == "saved-model":
        parts = ["saved model"]
    elif protocol["kind"] == "test-file":
        parts = [f"tested on {protocol['test']['name']}"]
    elif protocol["folds"]:
        parts = [f"{protocol['folds']}-fold cross-validation"]
    else:
        parts = [f"split into {result.folds[0].n_train} training rows and {result.folds[0].n_test} test rows"]
    parts += ["stratified"] if protocol.get("stratify") else ["shuffled"] if protocol.get("randomize") else []
    parts += [f"grouped by {protocol['group']}"] if protocol.get("group") else []
    parts += [f"{protocol['repeats']} repeats"] if protocol.get("repeats", 1) > 1 else []
    parts.append(f"seed {result.seed}")
    if protocol["threshold"][0].isalpha() and result.folds[0].threshold is not None:
        parts.append(f"threshold by {protocol['threshold'].replace(':', ' ')}")
    parts += [f"{variable}={value}" for variable, value in protocol.get("settings", {}).items()]
    return f"{result.method} on {name}\n" + ", ".join(parts)


def _shown(result: Result, verbosity: int, only: Sequence[str]) -> list[Measure]:
    if only:
        return list(dict.fromkeys(find_measure(name, result.task) for name in only))
    measures = measures_of(result.task)
    if result.protocol["kind"] == "predictions-file":
        measures = [m for m in measures if any(fold.measures.get(m.key) is not None for fold in result.folds)]
    if verbosity == 1 and result.task == MULTILABEL:
        return [measure for measure in measures if measure.key in _BRIEF or measure.basis == "clock"]
    return measures


def _opening_rows(result: Result) -> list[tuple[str, str]]:
    sizes = {"N": [fold.n_test for fold in result.folds], "L": [len(result.targets)] * len(result.folds)}
    rows = [(name, _spread(summary(values))) for name, values in sizes.items()]
    return [("Threshold", _threshold(result)), *rows] if result.task == MULTILABEL else rows


def _threshold(result: Result) -> str:
    used: list[Any] = [fold.threshold for fold in result.folds]
    if used[0] is None:
        return str(result.protocol["threshold"])
    if isinstance(used[0], list):
        means = np.mean(used, axis=0)
        if len(means) > _MOST_THRESHOLDS_SHOWN:
            return f"per label, from {_cut(means.min())} to {_cut(means.max())}"
        return f"[{', '.join(map(_cut, means))}]"
    if len(set(used)) == 1:
        return (
            _cut(used[0]) if result.protocol["threshold"][0].isalpha() or used[0] < 1e-3 else f"{used[0]:g}"
        )
    return f"{_cut(np.mean(used))} +/- {_cut(np.std(used, ddof=1))}"


def _cut(value: float) -> str:
    """A tiny threshold is written as MEKA writes it, since 0 would mean something else."""
    return f"{value:.1E}".replace("E-0", "E-") if 0 < value < 1e-3 else short_number(value)


def _spread(figure: dict[str, Any]) -> str:
    mean = short_number(figure["mean"])
    return mean if figure["std"] is None else f"{mean} +/- {short_number(figure['std'])}"


def _extra_tables(result: Result, verbosity: int) -> list[tuple[list[str], list[list[Cell]]]]:
    tables: list[tuple[list[str], list[list[Cell]]]] = []
    choices: list[list[Cell]] = [
        [place, choice["by"], part]
        for place, fold in enumerate(result.folds)
        for choice in fold.chosen
        for part in choice.get("parts", [choice["summary"]])
    ]
    if choices:
        tables.append((["Fold", "By", "Chosen"], choices))
    if verbosity >= 3:
        keys, first = list(result.folds[0].per_label), {MULTILABEL: "Label", MULTICLASS: "Class"}
        header = [first.get(result.task, "Target"), *(_HEADINGS.get(key, key.capitalize()) for key in keys)]
        tables.append((header, [[name, *figures.values()] for name, figures in result.per_label.items()]))
        if (confusion := result.confusion) is not None:
            classes = result.targets.columns[0].values
            rows: list[list[Cell]] = [[name, *row] for name, row in zip(classes, confusion, strict=True)]
            tables.append((["Confusion: true \\ predicted", *classes], rows))
    return tables


def _as_csv(result: Result, shown: list[tuple[Measure, dict[str, Any]]], verbosity: int) -> str:
    rows: list[list[Cell]] = [[measure.key, figure["mean"], figure["std"]] for measure, figure in shown]
    for place, name in enumerate(result.per_label if verbosity >= 3 else []):
        for key in result.folds[0].per_label:
            rows.append(
                [f"{key}:{name}", *summary(fold.per_label[key][place] for fold in result.folds).values()]
            )
    run = [result.dataset["name"], result.method]
    header = ["dataset", "method", "measure", "mean", "std"]
    return csv_text([header, *([*run, *row] for row in rows)]).rstrip("\n")
