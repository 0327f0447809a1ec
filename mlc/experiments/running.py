"""Running what a study still lacks."""

import shlex
from collections.abc import Generator, Sequence
from contextlib import closing
from dataclasses import dataclass, replace

from mlc.data.values import counted
from mlc.errors import notify
from mlc.experiments import store
from mlc.experiments.naming import find_methods
from mlc.experiments.plan import Plan
from mlc.experiments.pool import run_locally
from mlc.experiments.progress import Progress
from mlc.experiments.records import DONE, Outcome, Outcomes
from mlc.experiments.results import Results
from mlc.experiments.tasks import FoldTask
from mlc.files import PathLike, check_output
from mlc.parallel import core_count

_CHANGES = {part: f"the {part} changed" for part in ("config", "data", "method", "model", "threshold")} | {
    "sources": "a method's source changed",
    "protocol": "the protocol or a setting changed",
}


@dataclass(frozen=True)
class Redo:
    """What to run although the store has it."""

    methods: Sequence[str] = ()
    failed: bool = False

    def keys(self, plan: Plan) -> set[str]:
        names = {name for text in self.methods for name in find_methods(text, plan.study.methods)}
        return {cell.key for cell in plan.study.cells if cell.method in names}


def lacking(plan: Plan, stored: Outcomes, redo: Redo) -> list[FoldTask]:
    keys = redo.keys(plan)
    return [
        task
        for place, task in plan.tasks.items()
        if place not in stored or task.key in keys or (redo.failed and stored[place].status != DONE)
    ]


def notify_hidden(plan: Plan, opened: store.ResultStore, path: PathLike) -> None:
    """Say why stored results no longer count, and how to read them."""
    if not (hidden := opened.hidden_by(plan.study)):
        return
    now = {(cell.dataset, cell.method): cell.recipe for cell in plan.study.cells}
    causes: dict[str, None] = {}
    for cell in hidden:
        old, new = cell.recipe, now.get((cell.dataset, cell.method), cell.recipe)
        if old.get("mlc") != new.get("mlc"):  # another release may write the rest in other words
            causes[f"mlc {old.get('mlc')} made them"] = None
        else:
            changed = [part for part in old | new if old.get(part) != new.get(part)] or ["config"]
            causes |= {_CHANGES.get(part, f"{part} changed"): None for part in changed}
    notify(
        f"The stored results of {counted(len(hidden), 'cell')} are not part of this study: "
        f"{'; '.join(causes)}. Once it has begun, they are read by: "
        f"mlc compare {shlex.quote(str(path))} --earlier 1"
    )


def run_study(
    plan: Plan, path: PathLike, redo: Redo, jobs: int | None = None, scheduler: str | None = None
) -> tuple[Results, int]:
    """Commit each missing fold to the store as it ends. Returns all results, and how many folds ran."""
    check_output(path, plan.files)
    forget = redo.keys(plan)
    with store.writing(path) as opened:
        outcomes = opened.outcomes(plan.study.cells)
        tasks = lacking(plan, outcomes, redo)
        notify_hidden(plan, opened, path)
        opened.begin(plan.study)
        with closing(execute(plan, tasks, jobs, scheduler)) as finishing:
            for task, outcome in finishing:
                # Old results go with the first new one, so a run that cannot start loses nothing.
                opened.commit(task.key, task.fold, outcome, forget)
                forget.clear()
                outcomes[task.key, task.fold] = outcome
    return Results(plan.study, outcomes), len(tasks)


def run_afresh(plan: Plan, jobs: int | None = None, scheduler: str | None = None) -> Results:
    """Every fold, with its figures per label, and with no store."""
    tasks = [replace(task, per_label=True) for task in plan.tasks.values()]
    with closing(execute(plan, tasks, jobs, scheduler)) as finishing:
        return Results(plan.study, {(task.key, task.fold): outcome for task, outcome in finishing})


def execute(
    plan: Plan, tasks: Sequence[FoldTask], jobs: int | None, scheduler: str | None
) -> Generator[tuple[FoldTask, Outcome], None, None]:
    if not tasks:
        return
    if scheduler is None:
        processes = min(core_count(jobs), len(tasks))
        tasks = [replace(task, threads=core_count(jobs) // processes) for task in tasks]
        finishing = run_locally(tasks, plan.pack, plan.sources, processes)
    else:
        from mlc.experiments.cluster import run_on_cluster

        finishing = run_on_cluster(tasks, plan.pack, plan.sources, scheduler)
    cells = {cell.key: cell for cell in plan.study.cells}
    with closing(finishing), closing(Progress(plan, tasks)) as progress:
        for task, outcome in finishing:
            yield task, outcome
            where = f"{cells[task.key].method} on {cells[task.key].dataset}"
            for message in [
                *outcome.notices,
                *[f"A fold failed. {outcome.cause}"] * (outcome.status != DONE),
            ]:
                progress.clear()
                notify(f"{where}: {message}")
            progress.advance(task, outcome.seconds)
