"""From truth, predictions and scores to figures."""

from collections.abc import Collection
from dataclasses import dataclass, field

import numpy as np

from mlc.features.targets import MULTICLASS, MULTILABEL, MULTITARGET, Targets
from mlc.measures import ranks, related, sets
from mlc.measures.table import MEASURES, measures_of
from mlc.parallel import blocks, each

LOG_CLIP = np.finfo(float).eps


@dataclass(eq=False)
class Figures:
    """`per_label` has a value per label or target or, for multiclass, per class."""

    overall: dict[str, float] = field(default_factory=dict)
    per_label: dict[str, np.ndarray] = field(default_factory=dict)
    confusion: np.ndarray | None = None


def measure_all(
    targets: Targets,
    truth: np.ndarray,
    predictions: np.ndarray | None,
    scores: np.ndarray | None = None,
    training_means: np.ndarray | None = None,
    only: Collection[str] | None = None,
) -> Figures:
    """Every measure of the task but the times, or those of the same basis as the keys in `only`.

    `training_means` are the training rows' `frequencies`. What lacks its input is NaN.
    """
    wanted = [m for m in measures_of(targets.task) if m.basis != "clock"]
    bases = {m.basis for m in wanted} if only is None else {MEASURES[key].basis for key in only}
    truth = truth if truth.dtype.kind == "f" else truth.astype(np.float32)
    figures = Figures()
    if predictions is not None and "predictions" in bases:
        figures = _of_predictions(targets, truth, predictions, training_means)
    if "counts" in bases:
        figures.overall["lcard_real"] = np.nan if np.isnan(truth).all() else cardinality(truth)
        figures.overall["lcard_pred"] = np.nan if predictions is None else cardinality(predictions)
        figures.overall["lcard_train"] = np.nan if training_means is None else float(training_means.sum())
    if scores is not None:
        on_scores = [basis for basis in _ON_SCORES if basis in bases]
        for part in each(lambda basis: _ON_SCORES[basis](targets, truth, scores), on_scores):
            figures.overall |= part.overall
            figures.per_label |= part.per_label
    figures.overall = {m.key: figures.overall.get(m.key, np.nan) for m in wanted if m.basis in bases}
    return figures


def measure_one(
    key: str,
    targets: Targets,
    truth: np.ndarray,
    predictions: np.ndarray | None,
    scores: np.ndarray | None = None,
    training_means: np.ndarray | None = None,
) -> float:
    return measure_all(targets, truth, predictions, scores, training_means, only=[key]).overall[key]


def frequencies(Y: np.ndarray) -> np.ndarray:
    """Each column's mean over its known cells, or 0 if it has none."""
    total = Y.sum(axis=0, dtype=float)
    if not np.isnan(total).any():
        return total / len(Y)
    return sets.ratio(np.nansum(Y, axis=0, dtype=float), (~np.isnan(Y)).sum(axis=0))


def cardinality(Y: np.ndarray) -> float:
    """Labels per row. A missing cell counts as its label's frequency."""
    return float(frequencies(Y).sum())


def _of_predictions(
    targets: Targets, truth: np.ndarray, predictions: np.ndarray, training_means: np.ndarray | None
) -> Figures:
    if targets.task == MULTILABEL:
        return Figures(*sets.of_predictions(truth, predictions))
    if targets.task == MULTITARGET:
        return Figures(*related.of_targets(truth, predictions))
    if targets.task == MULTICLASS:
        table = related.confusion(truth, predictions, targets.width)
        return Figures(*related.of_classes(table), table)
    return Figures(*related.of_numbers(truth, predictions, training_means))


def _log_loss(targets: Targets, truth: np.ndarray, scores: np.ndarray) -> Figures:
    total, count = 0.0, 0
    for rows in blocks(len(truth), 2**16 // scores.shape[1]):
        known = ~np.isnan(truth[rows])
        if targets.has_classes:
            of_truth = np.take_along_axis(scores[rows], np.nan_to_num(truth[rows]).astype(int), axis=1)
        else:
            of_truth = np.abs(scores[rows] - (1 - truth[rows]))
        of_truth = of_truth if known.all() else of_truth[known]
        total -= np.log(of_truth.clip(LOG_CLIP, 1 - LOG_CLIP)).sum()
        count += of_truth.size
    return Figures({"log_loss": float(total / count) if count else np.nan})


def _label_areas(targets: Targets, truth: np.ndarray, scores: np.ndarray) -> Figures:
    roc, precision_recall = ranks.areas(truth, scores)
    overall = {"auroc_macro": sets.mean(roc), "auprc_macro": sets.mean(precision_recall)}
    return Figures(overall, {"auroc": roc, "auprc": precision_recall})


def _cell_areas(targets: Targets, truth: np.ndarray, scores: np.ndarray) -> Figures:
    roc, precision_recall = ranks.areas(truth.reshape(-1, 1), scores.reshape(-1, 1))
    return Figures({"auroc_micro": float(roc[0]), "auprc_micro": float(precision_recall[0])})


_ON_SCORES = {
    "cell ranks": _cell_areas,
    "label ranks": _label_areas,
    "row ranks": lambda targets, truth, scores: Figures(ranks.of_rows(truth, scores)),
    "probabilities": _log_loss,
}
