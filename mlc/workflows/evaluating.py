"""A whole run: one method on every split of one data set."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

from mlc.core import Estimator
from mlc.core.checks import check_method
from mlc.core.nesting import resolved
from mlc.data import Dataset, load
from mlc.data.unseen import extended_targets, with_unseen_labels
from mlc.errors import MlcError
from mlc.evaluation.fold import FoldResult, measure_model, run_fold, thresholded
from mlc.evaluation.notices import notify_if_sorted, notify_missing_labels
from mlc.evaluation.result import Result, describe_data
from mlc.evaluation.splits import Protocol, Split, make_splits
from mlc.files import PathLike
from mlc.limits import settings_entry
from mlc.parallel import cores, each
from mlc.thresholds import Thresholded


def evaluate(
    method: Any,
    data: Dataset | PathLike,
    test: Dataset | PathLike | None = None,
    *,
    folds: int | None = None,
    split_percentage: float | None = None,
    split_number: int | None = None,
    randomize: bool = False,
    seed: int = 0,
    stratify: bool = False,
    repeats: int = 1,
    threshold: Any = None,
    jobs: int | None = None,
    keep_predictions: bool = False,
    progress: bool = False,
) -> Result:
    """What `mlc run` does, with its flags as arguments. `method` is an estimator, or text as for `-W`.

    With `keep_predictions`, each of the result's folds has a `labelling`.
    """
    protocol = Protocol(
        folds, split_percentage, split_number, test is not None, randomize, seed, stratify, repeats
    )
    if isinstance(method, Dataset):
        raise MlcError("evaluate takes the method first, then the data.")
    with cores(jobs):
        data = data if isinstance(data, Dataset) else load(data)
        test = test if test is None or isinstance(test, Dataset) else load(test, like=data)
        return run_protocol(method, data, test, protocol, threshold, keep_predictions, progress)


def run_protocol(
    method: Any,
    data: Dataset,
    test: Dataset | None,
    protocol: Protocol,
    threshold: Any = None,
    keep: bool = False,
    progress: bool = False,
) -> Result:
    if isinstance(method, str):
        from mlc.core.notation import parse_method

        method = parse_method(method)
    check_method(method, data.task)
    model = thresholded(resolved(method, data.task), threshold)
    splits = make_splits(data, protocol)
    notify_missing_labels(data)
    if test is not None:
        _check_test(test, data.targets, keep)
    elif not protocol.shuffles:
        notify_if_sorted(data)

    def run(split: Split) -> FoldResult:
        result = run_fold(model, *split.parts(data, test), seed=split.seed, keep=keep)
        if result.labelling is not None and split.test is not None:
            result.labelling = replace(result.labelling, rows=split.test)
        advance()
        return result

    with cores(), _progress_bar(len(splits), progress) as advance:
        results = each(run, splits)
    described = protocol.to_dict() | _threshold_and_test(model, data, test)
    targets = extended_targets(data.targets, [] if test is None else [test])
    return Result(describe_data(data), targets, model.method.describe(), described, results)


def evaluate_model(model: Estimator, test: Dataset, keep: bool = False) -> Result:
    """Measure a fitted model as it is."""
    _check_test(test, model.targets_, keep)
    fold = measure_model(model, test, keep=keep)
    method = resolved(model.unwrapped(), test.task)
    described = {"kind": "saved-model", "seed": model.random_state or 0} | _threshold_and_test(
        model, test, test
    )
    return Result(
        describe_data(test), extended_targets(test.targets, [test]), method.describe(), described, [fold]
    )


def _threshold_and_test(model: Estimator, data: Dataset, test: Dataset | None) -> dict[str, Any]:
    threshold = str(model.strategy(data.task)) if isinstance(model, Thresholded) else "own"
    tested = None if test is None else {"name": test.name, "N": len(test), "sha256": test.sha256}
    return {"group": data.options.group, "threshold": threshold, "test": tested} | settings_entry()


def _check_test(test: Dataset, targets: Any, keep: bool) -> None:
    if test.targets != targets:
        raise MlcError(
            "The test data's labels are not the training data's. Read it with load(path, like=data)."
        )
    test = with_unseen_labels(test)
    if test.truth.all_missing and not keep:
        raise MlcError(
            f"Every label of {test.name} is missing, so there is nothing to measure. "
            "To label its rows, add --predictions FILE or use mlc predict."
        )
    notify_missing_labels(test)


@contextmanager
def _progress_bar(total: int, shown: bool) -> Iterator[Callable[[], Any]]:
    if not shown:
        yield lambda: None
        return
    from tqdm import tqdm

    with tqdm(total=total, unit="fold", leave=False) as bar:
        yield bar.update
