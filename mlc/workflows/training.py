"""Fitting a model to keep."""

from dataclasses import replace
from typing import Any

from mlc.core.checks import check_method
from mlc.core.nesting import resolved
from mlc.data import Dataset, load
from mlc.errors import MlcError
from mlc.evaluation.fold import thresholded
from mlc.evaluation.notices import notify_missing_labels
from mlc.files import PathLike
from mlc.parallel import cores
from mlc.thresholds import Thresholded


def train(
    method: Any,
    data: Dataset | PathLike,
    *,
    threshold: Any = None,
    seed: int = 0,
    jobs: int | None = None,
    top: int | None = None,
) -> Thresholded:
    """What `mlc train` does: fit on every row, and fix the thresholds.

    `method` is an estimator, which is left as it is, or text as for `-W`. `threshold` is as for
    `--threshold`; pcut1, the usual default, and pcutl are chosen on out-of-fold scores of the training rows.
    `top` is how many of each row's scores the model keeps: by default all, or 100 past 10,000 labels.
    """
    if isinstance(method, Dataset):
        raise MlcError("train takes the method first, then the data.")
    if isinstance(method, str):
        from mlc.core.notation import parse_method

        method = parse_method(method)
    with cores(jobs):
        data = data if isinstance(data, Dataset) else load(data)
        check_method(method, data.task)
        model = thresholded(resolved(method, data.task), threshold, seed, top)
        if (strategy := model.strategy(data.task)).looks_at_batch:
            model = replace(model, threshold=str(strategy.for_saving()))
        notify_missing_labels(data)
        model.fit(data)
    return model
