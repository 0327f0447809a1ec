"""MEKA's printed result, section by section. Scripts read it, so every space counts."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from mlc.core import Estimator
from mlc.data import Dataset, relation
from mlc.meka.classes.base import MekaClass
from mlc.meka.cuts import cut_text
from mlc.meka.java import double_text, fixed_text, list_text, short_text
from mlc.meka.measures import Figures, label_measures, target_measures
from mlc.meka.parts import as_meka_holds
from mlc.meka.trial import Trial, labels_per_row

NAME_WIDTH = 31
# From this verbosity on each row is printed, and each step above it adds a decimal to the scores.
ROW_BY_ROW = 5


def result_text(method: Estimator, trials: Sequence[Trial], verbosity: int, model: str = "") -> str:
    """Several trials are the folds of a cross-validation, which are pooled."""
    info = _evaluation_info(method, trials, verbosity)
    return sections_text(trials, verbosity, info, _additional(trials), model)


def sections_text(
    trials: Sequence[Trial],
    verbosity: int,
    info: Mapping[str, str],
    additional: Mapping[str, Any],
    model: str = "",
    last: Mapping[str, str] | None = None,
) -> str:
    """`last` are rows that follow the measures."""
    first, pooled = trials[0], len(trials) > 1
    truth = np.vstack([trial.test.Y for trial in trials])
    scores = np.vstack([trial.scores for trial in trials])
    predictions = np.vstack([trial.predictions for trial in trials])
    text = ""
    if verbosity >= ROW_BY_ROW:
        as_sets = verbosity == ROW_BY_ROW and first.cut is not None
        lines = _labelsets(truth, predictions) if as_sets else _vectors(truth, scores, verbosity - ROW_BY_ROW)
        text += f"== Individual Errors\n\n|==== PREDICTIONS (N={double_text(len(truth))}) =====>\n"
        text += "".join(f"|{number:5} {line}\n" for number, line in enumerate(lines, 1))
        text += f"|{'=' * 30}<\n\n\n"
    if model:
        text += "== Model info\n\n" + _table({"Model": "\n" + model + "\n"})
    performance = (
        target_measures(truth, predictions, verbosity)
        if first.cut is None
        else label_measures(truth, scores, predictions, verbosity)
    )
    sections: dict[str, Mapping[str, Any]] = {
        "Evaluation Info": info,
        "Predictive Performance": {**performance, **(last or {})},
        "Additional Measurements" + " (averaged across folds)" * pooled: additional,
    }
    return text + "".join(f"== {title}\n\n{_table(rows)}\n\n" for title, rows in sections.items()) + "\n"


def model_text(method: Estimator, data: Dataset) -> str:
    if not isinstance(method, MekaClass):
        return ""
    return method.model_text(data.X.columns, as_meka_holds(data).targets.columns)


def dataset_name(data: Dataset) -> str:
    return relation.relation_name(data.relation) or data.name


def classifier_rows(method: Estimator, trial: Trial) -> dict[str, str]:
    return {
        "Classifier": method.name if isinstance(method, MekaClass) else method.describe(),
        "Options": list_text(method.options() if isinstance(method, MekaClass) else []),
        "Additional Info": trial.additional_info,
        "Dataset": dataset_name((trial.train or trial.test).whole),
    }


def _evaluation_info(method: Estimator, trials: Sequence[Trial], verbosity: int) -> dict[str, str]:
    first = trials[0]
    info = classifier_rows(method, first) | {
        "Number of labels (L)": str(len(first.test.whole.targets)),
        "Type": ("MT" if first.cut is None else "ML") + "-CV" * (len(trials) > 1),
    }
    if cuts := [trial.cut for trial in trials if trial.cut is not None]:
        agree = all(np.array_equal(cut, cuts[0]) for cut in cuts)
        info["Threshold"] = cut_text(cuts[0] if agree else np.array(cuts).mean(axis=0))
        if not agree:
            info["Thresholds (per fold)"] = list_text(map(cut_text, cuts))
    return info | {"Verbosity": str(verbosity)}


def _additional(trials: Sequence[Trial]) -> Figures:
    folds = list(map(_measurements, trials))
    rows: Figures = {name: float(np.mean([fold[name] for fold in folds])) for name in folds[0]}
    if len(trials) > 1:
        total = float(sum(len(trial.test) for trial in trials))
        rows |= {"Number of training instances": total, "Number of test instances": total}
    return rows


def _measurements(trial: Trial) -> dict[str, float]:
    """What a saved model cannot tell is left out."""
    train, test, build_time = trial.train, trial.test, trial.build_time
    values = {
        "Number of training instances": None if train is None else len(train),
        "Number of test instances": len(test),
        "Label cardinality (train set)": None if train is None else labels_per_row(train.Y),
        "Label cardinality (test set)": labels_per_row(test.Y),
        "Build Time": build_time,
        "Test Time": trial.test_time,
        "Total Time": (build_time or 0) + trial.test_time,
    }
    return {name: value for name, value in values.items() if value is not None}


def _labelsets(truth: np.ndarray, predictions: np.ndarray) -> list[str]:
    pairs = zip(truth == 1, predictions, strict=True)
    return [" ".join(list_text(np.flatnonzero(row).tolist()) for row in pair) for pair in pairs]


def _vectors(truth: np.ndarray, scores: np.ndarray, decimals: int) -> list[str]:
    values, places = np.unique(scores, return_inverse=True)
    texts = np.array([fixed_text(value, decimals) for value in values.tolist()], object)
    pairs = zip(np.nan_to_num(truth, nan=-1).astype(int).tolist(), texts[places].tolist(), strict=True)
    return [f"{_bracketed(true)} {_bracketed(scored)}" for true, scored in pairs]


def _bracketed(items: Sequence[object]) -> str:
    return f"[ {' '.join(map(str, items))} ]"


def _table(rows: Mapping[str, Any]) -> str:
    return "".join(f"{name:{NAME_WIDTH}}{_cell(value)}\n" for name, value in rows.items())


def _cell(value: Any) -> str:
    if isinstance(value, np.ndarray):
        whole = value.dtype.kind == "i"
        return _bracketed([f"{item:5}" if whole else fixed_text(item, 3) for item in value.tolist()])
    return short_text(value) if isinstance(value, float) else value or ""
