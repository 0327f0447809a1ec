"""Writing an estimator in the notation that `-W` reads."""

import inspect
from dataclasses import fields
from typing import Any

import numpy as np

from mlc.core.estimator import Estimator
from mlc.core.recipe import Recipe, name_of


def describe_call(estimator: Estimator, full: bool) -> str:
    arguments = []
    for position, declared in enumerate(sorted(fields(estimator), key=lambda each: bool(each.kw_only))):
        value, kind = getattr(estimator, declared.name), declared.metadata.get("slot")
        if kind and position == 0:
            parts = value if kind == "methods" and isinstance(value, tuple) else [value]
            arguments += [
                part if isinstance(part, str) else describe(part, full) for part in parts if part is not None
            ]
        elif full or not is_default(value, declared.default, exact="rule" not in declared.metadata):
            arguments.append(f"{declared.name}={describe(value, full)}")
    return _call(estimator.name, arguments)


def describe(value: Any, full: bool = False) -> str:
    """Any argument: an estimator, a foreign one, a list, a tuple or a constant."""
    if isinstance(value, Estimator):
        return value.describe(full)
    if isinstance(value, list | tuple):
        items = ", ".join(describe(item, full) for item in value)
        return f"[{items}]" if isinstance(value, list) else f"({items}{',' if len(value) == 1 else ''})"
    if isinstance(value, Recipe) or (hasattr(value, "fit") and not isinstance(value, type)):
        arguments = value.arguments if isinstance(value, Recipe) else _changed_arguments(value)
        return _call(name_of(value), [f"{name}={describe(item, full)}" for name, item in arguments.items()])
    return repr(value.item() if isinstance(value, np.generic) else value)


def _changed_arguments(foreign: Any) -> dict[str, Any]:
    declared = inspect.signature(type(foreign)).parameters.values()
    held = [(each, getattr(foreign, each.name)) for each in declared if hasattr(foreign, each.name)]
    return {each.name: value for each, value in held if not is_default(value, each.default)}


def is_default(value: Any, default: Any, exact: bool = True) -> bool:
    """`exact` tells 1 from 1.0, which to scikit-learn are often a count and a share."""
    value = value.item() if isinstance(value, np.generic) else value
    if value is default:
        return True
    plain = isinstance(value, str | int | float | tuple) and isinstance(default, str | int | float | tuple)
    return plain and value == default and (not exact or value != 1 or type(value) is type(default))


def _call(name: str, arguments: list[str]) -> str:
    return f"{name}({', '.join(arguments)})" if arguments else name
