"""What a config's [check] table demands."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from mlc.core.parameters import NON_NEGATIVE, NUMBER, Constraint
from mlc.data import Dataset
from mlc.data.values import listed
from mlc.errors import MlcError, suggest
from mlc.experiments.plan import Plan
from mlc.experiments.settings import Problems
from mlc.features.targets import MULTICLASS
from mlc.measures import MEASURES, find_measure, measure_all, measures_of

DEFAULT_TOLERANCE = 0.005
DEFAULT_MEASURES = ("accuracy", "hamming_loss", "f1_micro", "arrmse")


@dataclass(frozen=True)
class Criterion:
    """A tolerance or a limit on a measure, whose `key` is `MEASURE:LABEL` if it is one label's."""

    key: str
    amount: float
    sign: int
    datasets: frozenset[str]


@dataclass(frozen=True)
class Criteria:
    tolerances: list[Criterion]
    limits: list[Criterion]


def read_criteria(plan: Plan) -> Criteria:
    problems = Problems(plan.config.path)
    datasets = {name: each.workload.data for name, each in plan.inputs.items()}
    tolerance = plan.config.check.get("tolerance", DEFAULT_TOLERANCE)
    if not isinstance(tolerance, dict):
        tasks = {data.task for data in datasets.values()}
        tolerance = {key: tolerance for key in DEFAULT_MEASURES if tasks.intersection(MEASURES[key].tasks)}

    def read(table: dict[str, Any], rule: Constraint, place: str) -> list[Criterion]:
        criteria = []
        for text, amount in table.items():
            with problems.at(place):
                if not rule.accepts(amount):
                    raise MlcError(f"{text} must be {rule.text}, not {amount!r}.")
                criteria.append((_of_label if ":" in text else _overall)(text, amount, datasets))
        return criteria

    tolerances = read(tolerance, NON_NEGATIVE, "[check] tolerance")
    limits = read(plan.config.check.get("require", {}), NUMBER, "[check] require")
    problems.raise_any()
    return Criteria(tolerances, limits)


def _overall(text: str, amount: float, datasets: dict[str, Dataset]) -> Criterion:
    measure = find_measure(text)
    if measure.basis == "clock":
        raise MlcError(f"{measure.key} is a time, and times are not gated: they vary with the machine.")
    if measure.higher_is_better is None:
        raise MlcError(f"{measure.key} is neither better high nor low, so it cannot be gated.")
    names = frozenset(name for name, data in datasets.items() if measure in measures_of(data.task))
    if not names:
        raise MlcError(
            f"{measure.key} is a measure of {' and '.join(measure.tasks)} data, and there is none here."
        )
    return Criterion(measure.key, amount, measure.sign, names)


def _of_label(text: str, amount: float, datasets: dict[str, Dataset]) -> Criterion:
    name, _, label = text.partition(":")
    name, label = name.strip().lower(), label.strip()
    holders = {key: data for key, data in datasets.items() if label in _label_names(data)}
    if not holders:
        labels = dict.fromkeys(each for data in datasets.values() for each in _label_names(data))
        raise MlcError(
            f"No data set has the label {label!r}.{suggest(label, labels)} There are: {listed(labels)}."
        )
    signs = {key: _per_label_signs(data) for key, data in holders.items()}
    if not (names := [key for key in holders if name in signs[key]]):
        known = dict.fromkeys(each for own in signs.values() for each in own)
        raise MlcError(
            f"{name!r} is no measure of one label.{suggest(name, known)} There are: {', '.join(known)}."
        )
    return Criterion(f"{name}:{label}", amount, signs[names[0]][name], frozenset(names))


def _label_names(data: Dataset) -> list[str]:
    return list(data.targets.columns[0].values) if data.task == MULTICLASS else data.labels


def _per_label_signs(data: Dataset) -> dict[str, int]:
    """Measuring one made-up row tells which figures a label has. Each has its average's direction."""
    row = np.zeros((1, len(data.targets)), int)
    names = measure_all(data.targets, row, row, data.targets.certain(row), np.zeros(row.size)).per_label
    averages = {name: MEASURES.get(name) or MEASURES.get(f"{name}_macro") for name in names}
    return {name: average.sign for name, average in averages.items() if average}
