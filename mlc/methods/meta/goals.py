"""The measure that `tune` or `auto` works for."""

from mlc.core.parameters import Constraint
from mlc.errors import MlcError
from mlc.measures import Measure, find_measure

MEASURE_NAME = Constraint("a measure's name", lambda value: isinstance(value, str))


def find_goal(owner: str, name: str, task: str | None = None) -> Measure:
    measure = find_measure(name, task)
    if not (measure.needs_predictions or measure.needs_scores):
        raise MlcError(f"{owner} cannot optimise {measure.key}, which is no measure of quality.")
    return measure
