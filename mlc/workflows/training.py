"""Fitting a model to keep."""

from dataclasses import replace
from typing import Any

from mlc.core.checks import check_method
from mlc.core.nesting import resolved
from mlc.data import Dataset, load
from mlc.errors import MlcError, tallying
from mlc.evaluation.fold import thresholded
from mlc.evaluation.notices import notify_missing_labels
from mlc.evaluation.repeats import notify_repeated_rows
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
    dev: Dataset | PathLike | None = None,
) -> Thresholded:
    """Fit on every row and fix the thresholds, as `mlc train` does. `save_model` writes the result.

    Parameters
    ----------
    method : estimator or str
        An estimator, which is left as it is, an object of your own, or text as for `-W`.
    data : Dataset or path
        The training rows.
    threshold : str, float, list of float or dict, optional
        As for `--threshold`. pcut1, the usual default, and pcutl are chosen on `dev`, or else on
        out-of-fold scores of the training rows.
    seed : int
        Seeds every method.
    jobs : int, optional
        The cores to use, by default all. It never changes a result.
    top : int, optional
        How many of each row's best scores the model keeps: by default all, or 100 past 10,000 labels.
    dev : Dataset or path, optional
        Rows that choose thresholds and tuned values in place of inner folds. They are not trained on.

    Examples
    --------
    >>> model = mlc.train(mlc.br(mlc.nb()), "Digits.arff", threshold=0.5)
    >>> manifest = mlc.save_model(model, "digits.mlc")
    >>> mlc.load_model("digits.mlc").unwrapped()
    br(nb)
    """
    if isinstance(method, Dataset):
        raise MlcError("train takes the method first, then the data.")
    if isinstance(method, str):
        from mlc.core.notation import parse_method

        method = parse_method(method)
    with cores(jobs), tallying():
        data = data if isinstance(data, Dataset) else load(data)
        dev = dev if dev is None or isinstance(dev, Dataset) else load(dev, like=data)
        check_method(method, data.task)
        model = thresholded(resolved(method, data.task), threshold, seed, top)
        if (strategy := model.strategy(data.task)).looks_at_batch:
            model = replace(model, threshold=str(strategy.for_saving()))
        notify_missing_labels(data)
        if dev is not None:
            notify_repeated_rows(data, [], dev=dev)
        model.fit(data, dev=dev)
    return model
