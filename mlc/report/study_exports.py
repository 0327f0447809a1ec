"""A study's means, pairs and folds, unrounded, for spreadsheets and scripts."""

import json
import math
from dataclasses import fields
from typing import Any

from mlc.experiments.comparison import Comparison, Pair
from mlc.experiments.records import DONE
from mlc.experiments.results import Results
from mlc.report.tables import Cell, render


def means_csv(c: Comparison, transpose: bool = False) -> str:
    """The means, then their `std:` and `rank:` columns. A cell without a mean says why."""
    names, others = (c.methods, c.datasets) if transpose else (c.datasets, c.methods)
    means, stds, ranks = ((each.T if transpose else each).tolist() for each in (c.means, c.stds, c.ranks))
    states = zip(*c.states, strict=True) if transpose else c.states
    rows = [
        [
            name,
            *(mean if state == DONE else state for mean, state in zip(means[row], own, strict=True)),
            *(None if math.isnan(value) else value for value in stds[row] + ranks[row]),
        ]
        for row, (name, own) in enumerate(zip(names, states, strict=True))
    ]
    columns = [prefix + name for prefix in ("", "std:", "rank:") for name in others]
    return render(["method" if transpose else "dataset", *columns], rows, "csv")


def pairs_csv(c: Comparison) -> str:
    rows = [[*vars(pair).values(), c.is_significant(pair), c.test] for pair in c.pairs]
    return render([*(each.name for each in fields(Pair)), "significant", "test"], rows, "csv")


def fold_records(results: Results) -> list[dict[str, Any]]:
    return results.records()


def folds_csv(results: Results) -> str:
    def cell(value: Any) -> Cell:
        return json.dumps(value) if isinstance(value, list) else value

    records = fold_records(results)
    return render(
        list(records[0]) if records else [], [list(map(cell, row.values())) for row in records], "csv"
    )
