"""Objects that give their state through `__reduce__` alone, as compiled classes do. skops would drop it."""

import copy
import sys
from contextlib import suppress
from typing import Any

from mlc.persistence.walking import everything_in

_KNOWN_TO_SKOPS = (*sys.stdlib_module_names, "numpy", "scipy", "sklearn", "_loss", "mlc")


class Reduced:
    """Written in such an object's place. Loading calls it, and gets the object. Files hold this path."""

    parts: tuple[Any, ...]

    def __new__(cls, kind: type, arguments: tuple[Any, ...], state: Any) -> Any:
        if not isinstance(kind, type):
            raise TypeError(f"{kind!r} is no class")
        restored = kind(*arguments)
        restored.__setstate__(state)
        return restored

    def __reduce__(self) -> tuple[Any, ...]:
        return Reduced, self.parts


def with_state_in_view(root: Any) -> Any:
    """`root`, or a copy of it with a `Reduced` for each object that needs one."""
    stand_ins = {}
    for part in everything_in(root):
        if (found := hidden_state(part)) and found[0] is type(part) and not any(found[3:]):
            stand_ins[id(part)] = stand_in = object.__new__(Reduced)
            stand_in.parts = with_state_in_view(found[:3])
    return copy.deepcopy(root, stand_ins) if stand_ins else root


def hidden_state(value: Any) -> tuple[Any, ...] | None:
    """What `__reduce__` gives, if skops would not keep all of it."""
    kind = type(value)
    if isinstance(value, type) or kind.__module__.partition(".")[0] in _KNOWN_TO_SKOPS:
        return None
    if kind.__reduce__ is object.__reduce__ or kind.__getstate__ is not object.__getstate__:
        return None
    with suppress(TypeError):  # skops then refuses it too, if it meets it
        if isinstance(found := value.__reduce__(), tuple):
            state = found[2] if len(found) > 2 else None
            if found[0] is not kind:
                return None if hasattr(value, "__dict__") else found
            return found if state is not None and hasattr(value, "__setstate__") else None
    return None
