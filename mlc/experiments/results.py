"""A study together with its outcomes."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

import numpy as np

from mlc.errors import MlcError, suggest
from mlc.evaluation.result import summary
from mlc.experiments import store
from mlc.experiments.naming import find_datasets, find_methods
from mlc.experiments.records import DONE, Cell, Outcome, Outcomes, Study
from mlc.files import PathLike
from mlc.measures import MEASURES, Measure

# What a cell is, if not DONE.
FAILED, SKIPPED, UNFINISHED = "failed", "skipped", "unfinished"


@dataclass(frozen=True)
class Failure:
    """The folds of one cell that failed for one cause."""

    dataset: str
    method: str
    status: str
    cause: str
    folds: list[int]
    traceback: str = ""

    def __str__(self) -> str:
        folds = f"fold{'s' * (len(self.folds) > 1)} {', '.join(map(str, self.folds))}"
        return f"{self.method} on {self.dataset}, {folds}: {self.status}: {self.cause}"


@dataclass(frozen=True)
class Results:
    study: Study
    outcomes: Outcomes
    _means: dict[str, tuple[np.ndarray, np.ndarray]] = field(default_factory=dict, init=False, repr=False)

    @cached_property
    def cells(self) -> dict[tuple[str, str], Cell]:
        return {(cell.dataset, cell.method): cell for cell in self.study.cells}

    def folds(self, cell: Cell) -> list[Outcome | None]:
        return [self.outcomes.get((cell.key, fold)) for fold in range(cell.folds)]

    def state(self, dataset: str, method: str) -> str:
        if (cell := self.cells.get((dataset, method))) is None:
            return SKIPPED
        folds = self.folds(cell)
        if any(fold and fold.status != DONE for fold in folds):
            return FAILED
        return DONE if all(folds) else UNFINISHED

    def values(self, dataset: str, method: str, measure: str) -> list[float | None]:
        """By fold. Empty unless every fold is done, since a part of them would mislead."""
        return [measures.get(measure) for measures in self._complete.get((dataset, method), [])]

    @cached_property
    def _complete(self) -> dict[tuple[str, str], list[dict[str, float | None]]]:
        done = [cell for place, cell in self.cells.items() if self.state(*place) == DONE]
        return {(c.dataset, c.method): [fold.measures for fold in self.folds(c) if fold] for c in done}

    def means(self, measure: str) -> tuple[np.ndarray, np.ndarray]:
        """Means over folds and standard deviations, or NaN: a row per data set, a column per method."""
        if measure not in self._means:
            rows = [
                [summary(self.values(d, m, measure)) for m in self.study.methods] for d in self.study.datasets
            ]
            means, stds = (
                np.array([[cell[key] for cell in row] for row in rows], float) for key in ("mean", "std")
            )
            self._means[measure] = means, stds
        return self._means[measure]

    @cached_property
    def usual_seconds(self) -> np.ndarray:
        """Laid out as the means. The median fold's, since a worker's first fold also loads libraries."""
        times = [[self.values(d, m, "total_time") for m in self.study.methods] for d in self.study.datasets]
        return np.array([[np.median(np.array(folds or [None], float)) for folds in row] for row in times])

    def measures(self) -> list[Measure]:
        """Those that apply to any of the data sets."""
        tasks = {details["task"] for details in self.study.datasets.values()}
        return [measure for measure in MEASURES.values() if tasks.intersection(measure.tasks)]

    def failures(self) -> list[Failure]:
        found: dict[tuple[str, str, str, str], Failure] = {}
        for cell in self.study.cells:
            for number, fold in enumerate(self.folds(cell)):
                if fold and fold.status != DONE:
                    kind = cell.dataset, cell.method, fold.status, fold.cause
                    first = Failure(*kind, [], fold.details.get("traceback", ""))
                    found.setdefault(kind, first).folds.append(number)
        return list(found.values())

    def versions(self) -> dict[str, list[str]]:
        """Each library's versions. There are several if a study was resumed after an upgrade."""
        seen = {
            pair: None
            for cell in self.study.cells
            for fold in self.folds(cell)
            if fold
            for pair in fold.details.get("versions", {}).items()
        }
        return {name: [version for other, version in seen if other == name] for name, _ in seen}

    def only(self, datasets: Sequence[str] = (), methods: Sequence[str] = ()) -> Results:
        """The part of the study on these data sets and methods, in this order. None given means all."""
        study = self.study
        files = {name: list(details["files"]) for name, details in study.datasets.items()}
        rows = {name: study.datasets[name] for text in datasets for name in find_datasets(text, files)}
        columns = {
            name: study.methods[name] for text in methods for name in find_methods(text, study.methods)
        }
        rows, columns = rows or study.datasets, columns or study.methods
        cells = [cell for cell in study.cells if cell.dataset in rows and cell.method in columns]
        return Results(replace(study, datasets=rows, methods=columns, cells=cells), self.outcomes)


def read_results(path: PathLike, earlier: int = 0) -> Results:
    """The study that ran last or, counting back from it, an `earlier` one whose results it hid."""
    if not Path(path).is_file():
        beside = [file.name for file in Path(path).parent.glob("*.sqlite")]
        raise MlcError(
            f"No such store: {path}.{suggest(Path(path).name, beside)} `mlc experiment` writes one."
        )
    with store.reading(path) as opened:
        if opened is None or (study := opened.study()) is None:
            raise MlcError(f"{path} holds no study yet. Run `mlc experiment` first.")
        if earlier:
            if not 0 < earlier <= len(studies := opened.earlier()):
                raise MlcError(
                    f"--earlier {earlier}: the number of earlier studies in {path} is {len(studies)}."
                )
            study = studies[earlier - 1]
        return Results(study, opened.outcomes(study.cells))
