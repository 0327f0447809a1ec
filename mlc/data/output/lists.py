"""Labels as a list for each row, where a column for each label would be hopeless."""

import json
from dataclasses import replace
from itertools import pairwise

import numpy as np

from mlc.data.dataset import Column, Dataset
from mlc.data.label_lists import UNKNOWN, list_items
from mlc.data.table import objects
from mlc.data.values import quoted
from mlc.errors import notify
from mlc.features import Attribute, Labels
from mlc.features.targets import Targets
from mlc.limits import DENSE_SIZE, MB


def label_numbers(truth: Labels) -> list[list[int]]:
    ones = truth.ones()
    numbers = ones.indices.tolist()
    return [numbers[start:end] for start, end in pairwise(ones.indptr.tolist())]


def needs_label_lists(dataset: Dataset, format: str) -> bool:
    """Whether the labels are too many to be read back from a column each."""
    size = len(dataset) * len(dataset.targets) * dataset.truth.values.dtype.itemsize / MB
    return format in ("csv", "tsv") and dataset.truth.is_sparse and size > DENSE_SIZE.value


def with_label_lists(dataset: Dataset) -> Dataset:
    """With one more column of text in place of the labels."""
    names, known = dataset.labels, dataset.truth.known(axis=1)
    taken = {
        *(c.name for c in dataset.X.columns),
        *dataset.X.texts,
        *(c.attribute.name for c in dataset.others),
    }
    column = dataset.options.label_list or "labels"
    while column in taken:
        column += "_list"
    are_plain = all(list_items(name, "|") == [name] for name in names)
    lists = ([names[number] for number in row] for row in label_numbers(dataset.truth))
    cells = objects(["|".join(row) if are_plain else json.dumps(row, ensure_ascii=False) for row in lists])
    cells[known == 0] = UNKNOWN
    losses = ["labels that no row has"] * (not dataset.truth.positives().all())
    losses += ["which labels are missing in a row that has others"] * (known % len(names)).any().item()
    notify(
        f"{len(names):,} labels are too many for a column each, so they are listed in {quoted(column)}. Read "
        f"it with --label-list {column}.{' Dropped: ' + '; '.join(losses) + '.' if losses else ''}"
    )
    others = (*dataset.others, Column(Attribute(column, "string"), cells))
    no_labels = Labels(np.empty((len(dataset), 0), np.float32))
    return replace(dataset, truth=no_labels, targets=Targets.binary([]), others=others)
