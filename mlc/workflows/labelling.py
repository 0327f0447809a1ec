"""Labelling a file of any length with a fitted model."""

import io
import sys
from contextlib import closing
from functools import partial
from itertools import chain, islice
from typing import Any

import numpy as np

from mlc.core import Estimator
from mlc.data import DataOptions, locate, stream
from mlc.data.loading import STREAM_ROWS
from mlc.data.source import STDIN
from mlc.data.unseen import extended_targets
from mlc.errors import MlcError
from mlc.evaluation.predictions import Labelled, predictions_format, predictions_writer
from mlc.files import PathLike, check_output
from mlc.parallel import cores
from mlc.persistence.saving import check_fixed
from mlc.thresholds.thresholded import Thresholded, as_thresholded

PREDICTION_FORMATS = ("csv", "tsv", "jsonl", "arff")
SCORES_AT_ONCE = 2**21


def predict_file(
    model: Estimator,
    path: PathLike,
    output: PathLike = "-",
    *,
    format: str | None = None,
    threshold: Any = None,
    jobs: int | None = None,
    options: DataOptions | None = None,
    top: int | None = None,
    **flags: Any,
) -> int:
    """What `mlc predict` does. Returns the number of rows. `flags` are data options, as for `mlc.load`.

    `threshold` (numbers or top:K) and `top` (the scores kept for each row) take the place of the
    model's own.
    """
    check_fixed(model)
    if format is not None and format.lower() not in PREDICTION_FORMATS:
        raise MlcError(f"The format must be one of {', '.join(PREDICTION_FORMATS)}, not {format!r}.")
    format = format.lower() if format else predictions_format(output)
    model = as_thresholded(model, top)
    model = model if threshold is None else _with_threshold(model, threshold)
    source, done = locate(path), 0
    if str(output) != "-":
        check_output(output, [source])
    elif isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", newline="")  # as in a file, whatever the locale
    at_once = min(STREAM_ROWS, SCORES_AT_ONCE // (model.top_ or model.targets_.width) + 1)
    read: Any = partial(stream, source, model.schema_, at_once, options, **flags)
    with cores(jobs), closing(read()) as batches:
        first = next(batches)
        has_labels = not set(first.labels).isdisjoint(first.column_order)
        ahead, targets = [first], None
        if has_labels and format in ("csv", "tsv") and source.is_file() and str(source) != STDIN:
            # Every true label needs a column, and an unseen one may first occur in the last row.
            ahead += islice(batches, 1)
            targets = extended_targets(first.targets, read() if ahead[1:] else ahead)
        with predictions_writer(output, format, has_labels, targets) as write:
            for batch in chain(ahead, batches):
                scores, predictions, _ = model.label(model.prepare(batch))
                write(Labelled(batch, np.arange(done, done + len(batch)), predictions, scores))
                done += len(batch)
    return done


def _with_threshold(model: Estimator, threshold: Any) -> Thresholded:
    changed = Thresholded.around(model, threshold)
    if changed.strategy_.needs_training_rows:
        raise MlcError(
            f"--threshold {changed.strategy_} needs the training rows, so it belongs to mlc train. "
            "Here, give numbers, top:K or own."
        )
    return changed
