"""One fold of one method, as it travels to a worker."""

import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cache, partial
from pathlib import Path

from mlc.core.alternatives import alternative
from mlc.core.nesting import resolved
from mlc.core.notation import parse_method
from mlc.data import Dataset
from mlc.evaluation.fold import FoldResult, measure_model, run_fold
from mlc.evaluation.result import versions
from mlc.evaluation.splits import Split
from mlc.experiments.records import DONE, Outcome
from mlc.parallel import cores

_versions = cache(versions)


@dataclass(frozen=True, eq=False)
class Workload:
    """What all the folds of one entry share. With a saved `model`, `data` is what it is measured on."""

    data: Dataset
    test: Dataset | None = None
    splits: list[Split] = field(default_factory=list)
    model: bytes | None = None
    trust: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class FoldTask:
    """`method` is the config's text, and `alternative` the number of the one meant among its lists."""

    key: str
    fold: int
    workload: str
    method: str = ""
    alternative: int = 0
    threshold: str | None = None
    timeout: float | None = None
    threads: int = 1
    per_label: bool = False

    def prepare(self, workload: Workload) -> Callable[[], Outcome]:
        if workload.model is not None:
            from mlc.persistence import load_model

            with tempfile.TemporaryDirectory() as folder:
                (path := Path(folder) / "model.mlc").write_bytes(workload.model)
                work = partial(measure_model, load_model(path, trust=workload.trust), workload.data)
        else:
            method = resolved(alternative(parse_method(self.method), self.alternative)[0], workload.data.task)
            split = workload.splits[self.fold]
            work = partial(
                run_fold, method, *split.parts(workload.data, workload.test), self.threshold, split.seed
            )
        return partial(self._run, work)

    def _run(self, work: Callable[[], FoldResult]) -> Outcome:
        start = time.perf_counter()
        with cores(self.threads):
            result = work()
        details = {"n_train": result.n_train, "n_test": result.n_test, "threshold": result.threshold}
        extras = {"chosen": result.chosen, "per_label": self.per_label and result.per_label}
        kept = {key: value for key, value in extras.items() if value}
        return Outcome(
            DONE, time.perf_counter() - start, "", result.measures, details | kept | {"versions": _versions()}
        )
