"""A user's own measure: `f(truth, predictions, scores)`, named as `mymodule.function`."""

import importlib
import os
import sys
from collections.abc import Callable
from typing import Any

from mlc.errors import MlcError, suggest
from mlc.features.targets import REGRESSION
from mlc.measures.statistics import Statistics


def is_dotted(name: str) -> bool:
    return "." in name and all(part.isidentifier() for part in name.strip().split("."))


def import_function(name: str) -> Callable[..., Any]:
    module_name, _, attribute = name.rpartition(".")
    # Last, so that a file in the working folder never hides an installed package.
    if os.getcwd() not in sys.path:
        sys.path.append(os.getcwd())
    try:
        importlib.invalidate_caches()
        module = importlib.import_module(module_name)
    except Exception as error:
        cure = "Its module must be installed or lie in the working folder."
        raise MlcError(f"Cannot import {name}: {type(error).__name__}: {error}. {cure}") from error
    if not callable(function := getattr(module, attribute, None)):
        raise MlcError(f"{module_name} has no function {attribute!r}.{suggest(attribute, dir(module))}")
    return function


def call(name: str, function: Callable[..., Any], given: Statistics) -> float:
    """It gets copies, so it cannot change another measure's figure."""
    truth, predictions = (labels.dense(name) for labels in (given.truth, given.predictions))
    kind = float if given.targets.task == REGRESSION else int
    scores = given.given_scores
    try:
        value = function(
            truth.astype(float if given.truth.missing_cells else kind),
            predictions.astype(kind),
            None if scores is None else scores.dense(name).copy(),
        )
    except (MlcError, MemoryError):
        raise
    except Exception as error:
        call = f"{name}(truth, predictions, scores)"
        raise MlcError(f"{call} failed with {type(error).__name__}: {error}") from error
    try:
        return float("nan" if value is None else value)
    except (TypeError, ValueError):
        raise MlcError(f"The measure {name} must return one number, not {type(value).__name__}.") from None
