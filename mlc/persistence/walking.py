"""Visiting what an object holds."""

from collections.abc import Iterator
from types import ModuleType
from typing import Any

import numpy as np

_PLAIN = (str, int, float, type(None), type, ModuleType)


def everything_in(root: Any) -> Iterator[Any]:
    """The root, and each container and object that can be reached from it, once."""
    waiting, seen = [root], {id(root): root}
    while waiting:
        yield (value := waiting.pop())
        for part in _parts(value):
            if type(part) not in _PLAIN and id(part) not in seen:
                seen[id(part)] = part
                waiting.append(part)


def _parts(value: Any) -> Any:
    if isinstance(value, np.ndarray):
        return value.flat if value.dtype.kind == "O" else ()
    if isinstance(value, dict):
        return [*value, *value.values()]
    if isinstance(value, list | tuple | set | frozenset):
        return value
    return () if isinstance(value, type) else getattr(value, "__dict__", {}).values()
