"""What a study consists of, and what became of each fold."""

from dataclasses import dataclass, field
from typing import Any

DONE, RAISED, TIMED_OUT, CRASHED = "done", "error", "timeout", "crash"


@dataclass(frozen=True)
class Outcome:
    """One fold of one method. An undefined measure is None.

    `details` holds `n_train`, `n_test`, `threshold` and `versions` or, after an error, `traceback`.
    """

    status: str
    seconds: float
    cause: str = ""
    measures: dict[str, float | None] = field(default_factory=dict)
    details: dict[str, Any] = field(default_factory=dict)
    notices: tuple[str, ...] = ()


def timed_out(seconds: float, timeout: float) -> Outcome:
    return Outcome(TIMED_OUT, seconds, f"It passed the timeout of {timeout:g} s.")


@dataclass(frozen=True)
class Cell:
    """One method on one data set. `recipe` is all that decides its results, and `key` is its checksum."""

    dataset: str
    method: str
    folds: int
    key: str
    recipe: dict[str, Any]


@dataclass(frozen=True)
class Study:
    """What a config asks for. A pair of data set and method that has no cell is skipped.

    `datasets` gives each name its statistics and protocol; `methods` gives each name its other spellings.
    """

    name: str
    config: str
    datasets: dict[str, dict[str, Any]]
    methods: dict[str, list[str]]
    cells: list[Cell]


# Outcomes by their cell's key and their fold's number.
Outcomes = dict[tuple[str, int], Outcome]
