"""Classes from outside mlc: how they are named, built and run."""

from __future__ import annotations

import copy
import inspect
import random
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from mlc.errors import MlcError

_one_at_a_time = threading.RLock()


@dataclass(frozen=True, eq=False)
class Recipe:
    """A foreign class with its arguments, as `-W` named it. Arguments may be recipes too."""

    name: str
    factory: type
    arguments: dict[str, Any] = field(default_factory=dict)


def class_of(foreign: Any) -> type:
    return foreign.factory if isinstance(foreign, Recipe) else type(foreign)


def build(foreign: Any, seed: int | None = None) -> Any:
    """A new unfitted object from a recipe or an example. Any `random_state` left at None gets the seed."""
    if isinstance(foreign, Recipe):
        with naming_errors(foreign):
            built = foreign.factory(**{name: _argument(value) for name, value in foreign.arguments.items()})
    elif hasattr(foreign, "get_params"):
        from sklearn.base import clone

        built = clone(foreign)
    else:
        built = copy.deepcopy(foreign)
    if not hasattr(built, "fit") or not any(hasattr(built, name) for name in ("predict_proba", "predict")):
        raise MlcError(f"{name_of(foreign)} is no estimator: it needs fit, and predict_proba or predict.")
    if seed is not None and hasattr(built, "get_params"):
        unseeded = [key for key, value in built.get_params().items() if _is_unset_seed(key, value)]
        built.set_params(**dict.fromkeys(unseeded, seed % 2**32))
    elif seed is not None and getattr(built, "random_state", 0) is None:
        built.random_state = seed % 2**32
    return built


def name_of(foreign: Any) -> str:
    if isinstance(foreign, Recipe):
        return foreign.name
    public = [part for part in type(foreign).__module__.split(".") if not part.startswith("_")]
    return ".".join([*public, type(foreign).__qualname__])


def takes_weights(estimator: Any) -> bool:
    return "sample_weight" in inspect.signature(estimator.fit).parameters


def tags_of(estimator: Any) -> Any:
    """Its scikit-learn tags, or None if it has none."""
    try:
        return estimator.__sklearn_tags__()
    except AttributeError:
        return None


@contextmanager
def naming_errors(foreign: Any) -> Iterator[None]:
    """Name the foreign class in whatever it raises."""
    try:
        yield
    except (MlcError, MemoryError):
        raise
    except Exception as error:
        raise MlcError(f"{name_of(foreign)} failed with {type(error).__name__}: {error}") from error


@contextmanager
def seeded_globals(seed: int) -> Iterator[None]:
    """Foreign code may use global state, so it runs on one thread at a time, with the global seeds set."""
    with _one_at_a_time:
        before = np.random.get_state(), random.getstate()
        np.random.seed(seed % 2**32)
        random.seed(seed)
        try:
            yield
        finally:
            np.random.set_state(before[0])
            random.setstate(before[1])


def _argument(value: Any) -> Any:
    if isinstance(value, Recipe):
        return value.factory(**{name: _argument(inner) for name, inner in value.arguments.items()})
    return tuple(map(_argument, value)) if isinstance(value, tuple) else value


def _is_unset_seed(key: str, value: Any) -> bool:
    return key.rpartition("__")[2] == "random_state" and value is None
