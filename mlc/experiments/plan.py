"""From a config to its tasks, with everything checked before any of them runs."""

import hashlib
import json
import os
import pickle
import sys
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from mlc.core.alternatives import alternative, expand
from mlc.core.checks import check_method
from mlc.core.describing import describe
from mlc.core.nesting import resolved
from mlc.core.notation import parse_method
from mlc.errors import MlcError, notify
from mlc.evaluation.fold import thresholded
from mlc.experiments.config import Config, MethodEntry
from mlc.experiments.inputs import Input, located, read_inputs
from mlc.experiments.naming import descriptions, find_methods
from mlc.experiments.records import Cell, Study
from mlc.experiments.settings import Problems
from mlc.experiments.sources import Sources, modules_behind
from mlc.experiments.tasks import FoldTask, Workload
from mlc.features.targets import MULTILABEL
from mlc.limits import STUDY_SIZE
from mlc.parallel import cores
from mlc.thresholds import Thresholded
from mlc.version import __version__

_METHODS = "[experiment] methods"


@dataclass
class Plan:
    """`tasks` holds each distinct fold once. `inputs` is by data set name."""

    config: Config
    study: Study
    inputs: dict[str, Input] = field(default_factory=dict)
    tasks: dict[tuple[str, int], FoldTask] = field(default_factory=dict)
    workloads: dict[str, Workload] = field(default_factory=dict)
    sources: Sources = field(default_factory=Sources)
    files: list[Path] = field(default_factory=list)

    def pack(self, workload: str) -> bytes:
        return pickle.dumps(self.workloads[workload])


@dataclass(frozen=True, eq=False)
class _Method:
    """One of the alternatives that an entry of `methods` spreads into."""

    entry: MethodEntry
    number: int
    value: Any
    name: str | None


def make_plan(config: Config, jobs: int | None = None) -> Plan:
    if os.name != "posix":
        raise MlcError("Experiments run on Linux and macOS. On Windows, use WSL.")
    problems = Problems(config.path)
    if (folder := str(config.path.parent.absolute())) not in sys.path:
        sys.path.append(folder)  # for a user's method that lies beside the config
    spread: list[_Method] = []
    for entry in config.methods:
        with problems.at(_METHODS):
            spread += _spread(entry)
    splits = sum((entry.protocol.folds or 1) * entry.protocol.repeats for entry in config.datasets)
    with problems.at(""):
        folds = splits * max(len(spread), 1)
        STUDY_SIZE.check(folds, f"The study has {folds:,} folds", "Give fewer methods or repeats.")
    entries = located(config, problems)
    problems.raise_any()
    with cores(jobs):
        inputs = read_inputs(entries, problems)
    problems.raise_any()

    plan = Plan(config, Study(config.name, config.text, {}, {}, []), files=[config.path])
    tasks = list(dict.fromkeys(each.task for each in inputs if each.model is None))
    methods = _named(spread, tasks, plan.study, problems) if tasks else {}
    for each in inputs:
        with problems.at(each.entry.place):
            _add_dataset(plan, each)
            if each.model is None:
                _add_methods(plan, each, methods, problems)
            else:
                _add_model(plan, each)
    problems.raise_any()
    if not plan.tasks:
        raise MlcError(
            f"{config.path}: every method is skipped on every data set, so there is nothing to run."
        )
    return plan


def _spread(entry: MethodEntry) -> list[_Method]:
    parsed = parse_method(entry.text)
    values = expand(parsed)
    methods = []
    for number, value in enumerate(values):
        check_method(value)
        name = entry.name
        if name and len(values) > 1:
            taken = alternative(parsed, number)[1].items()
            choices = [f"{path[-1]}={describe(item)}" if path else describe(item) for path, item in taken]
            name += f" ({', '.join(choices)})"
        methods.append(_Method(entry, number, value, name))
    return methods


def _named(spread: list[_Method], tasks: list[str], study: Study, problems: Problems) -> dict[str, _Method]:
    """A method is named as `mlc run` prints it or, where that depends on the task, as it was written."""
    methods: dict[str, _Method] = {}
    identities: dict[str, Any] = {}
    for method in spread:
        spelt_out = list(dict.fromkeys(descriptions(method.value, task)[1] for task in tasks))
        name = method.name or (spelt_out[0] if len(spelt_out) == 1 else describe(method.value))
        identity = spelt_out, method.entry.threshold
        if name not in methods:
            methods[name], identities[name], study.methods[name] = method, identity, []
        elif identities[name] == identity:
            notify(f"The config lists {name} more than once. It runs once.")
        else:
            example = '{ method = "br", threshold = 0.5, name = "br at 0.5" }'
            problems.add(_METHODS, f"Two methods are called {name}. Name each, as in {example}.")
        others = [method.entry.name, method.entry.text, describe(method.value), *spelt_out]
        study.methods[name] = [
            text for text in dict.fromkeys(study.methods[name] + others) if text and text != name
        ]
    return methods


def _add_dataset(plan: Plan, new: Input) -> None:
    old = plan.inputs.setdefault(new.name, new)
    models_on_one_file = old.model is not None and new.model is not None and old.data == new.data
    if old is not new and not models_on_one_file:
        raise MlcError(f'{old.entry.place} is called {new.name} too. Tell them apart with name = "...".')
    plan.study.datasets[new.name] = new.details
    plan.files += new.files


def _add_methods(plan: Plan, data: Input, methods: dict[str, _Method], problems: Problems) -> None:
    spellings = {name: plan.study.methods[name] for name in methods}
    skipped = {name for text in data.entry.skip for name in find_methods(text, spellings)}
    cells = []
    for name, method in methods.items():
        if name in skipped:
            continue
        threshold = data.entry.threshold
        if data.task == MULTILABEL:
            threshold = method.entry.threshold or threshold or plan.config.threshold
        try:
            check_method(method.value, data.task)
        except MlcError as error:
            problems.add(data.entry.place, f"{error} To leave it out here, add skip = [{json.dumps(name)}].")
            continue
        full = resolved(method.value, data.task)
        strategy = thresholded(full, threshold).strategy(data.task)
        strategy.check(data.workload.data.targets)
        recipe = {"method": full.describe(full=True), "threshold": str(strategy)}
        task = FoldTask("", 0, "", method.entry.text, method.number, threshold)
        cells.append(_add_cell(plan, data, name, recipe, [method.value, full], task))
    # Fold by fold, so that each method is timed early and the time left is known.
    for tasks in zip(*cells, strict=True):
        plan.tasks.update({(task.key, task.fold): task for task in tasks})


def _add_model(plan: Plan, data: Input) -> None:
    assert data.model is not None and data.workload.model is not None
    name, model = Path(str(data.entry.model)).name, data.model
    if any((cell.dataset, cell.method) == (data.name, name) for cell in plan.study.cells):
        raise MlcError(
            f'Two models called {name} are measured on {data.name}. Give one entry a name = "...".'
        )
    plan.study.methods.setdefault(name, [])
    recipe = {
        "method": describe(model.unwrapped(), full=True),
        "threshold": str(model.strategy(data.task)) if isinstance(model, Thresholded) else "own",
        "model": hashlib.sha256(data.workload.model).hexdigest(),
    }
    (task,) = _add_cell(plan, data, name, recipe, model, FoldTask("", 0, ""))
    plan.tasks[task.key, task.fold] = task


def _add_cell(
    plan: Plan, data: Input, name: str, recipe: dict[str, Any], method: Any, task: FoldTask
) -> list[FoldTask]:
    sources = plan.sources.checksums(modules_behind(method))
    recipe = recipe | {"data": data.data, "protocol": data.protocol, "sources": sources}
    recipe |= plan.sources.versions | {"mlc": __version__}
    key = hashlib.sha256(json.dumps(recipe, sort_keys=True).encode()).hexdigest()
    cell = Cell(data.name, name, len(data.workload.splits) or 1, key, recipe)
    plan.study.cells.append(cell)
    plan.workloads[data.entry.place] = data.workload
    shared = replace(task, key=key, workload=data.entry.place, timeout=data.entry.timeout)
    return [replace(shared, fold=fold) for fold in range(cell.folds)]
