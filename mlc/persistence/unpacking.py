"""The reverse of `packing`. No constructor is called: objects are made empty and given their state."""

from collections.abc import Sequence
from dataclasses import MISSING, fields, is_dataclass
from functools import cache
from typing import Any

import numpy as np
import scipy

from mlc.core.nesting import flattened
from mlc.persistence.arrays import ArrayReader
from mlc.persistence.classes import CLASSES, listed_class
from mlc.persistence.packing import is_fitted_name, is_ours
from mlc.persistence.validation import validate


class Unknown(Exception):
    """The file holds something that this release does not know. The message names it."""


class Unpacker:
    def __init__(self, arrays: ArrayReader, foreign: Sequence[Any], outside_types: dict[str, Any]) -> None:
        """`outside_types` are the only classes beyond our list that may be made."""
        self._arrays, self._foreign, self._outside_types = arrays, foreign, outside_types
        self._objects: list[Any] = []

    def model(self, objects: list[Any]) -> Any:
        """The last of the objects, which holds the others."""
        for entry in objects:
            self._objects.append(self.unpack(entry))
        return self._objects[-1]

    def unpack(self, value: Any) -> Any:
        if isinstance(value, list):
            return [self.unpack(item) for item in value]
        if not isinstance(value, dict):
            return value
        ((kind, content),) = value.items()
        match kind:
            case "object":
                return self._objects[content]
            case "skops":
                return self._foreign[content]
            case "instance":
                return self._instance(self._class(content), content["state"])
            case "type":
                return self._class(content)
            case "float":
                return float(content)
            case "tuple":
                return tuple(self.unpack(content))
            case "dict":
                return dict(self.unpack(content))
            case "slice":
                return slice(*self.unpack(content))
            case "range":
                return range(*content)
            case "array":
                return self._arrays.get(**content)
            case "scalar":
                return self._arrays.get(**content)[()]
            case "cells":
                return np.fromiter(self.unpack(content["items"]), object).reshape(content["shape"])
            case "sparse":
                return self._sparse(**content)
        raise Unknown(f"a value of the kind {kind!r}")

    def _class(self, named: dict[str, Any]) -> Any:
        if "outside" in named:
            return self._outside_types[named["outside"]]
        if named["name"] not in CLASSES:
            raise Unknown(f"the class {named['name']!r}")
        return listed_class(named["name"])

    def _instance(self, kind: type, state: dict[str, Any]) -> Any:
        made: Any = object.__new__(kind)
        held, declared = vars(made), _fields(kind)
        held.update({name: self.unpack(value) for name, value in state.items()})
        for name in state.keys() - declared if is_ours(kind) else ():
            # To pass over a later release's parameter would give other predictions without a word.
            if not is_fitted_name(name):
                raise Unknown(f"the parameter {name!r} of {kind.__name__}")
        for name in state.keys() & declared:
            if "slot" in declared[name].metadata and any(isinstance(n, str) for n in flattened(held[name])):
                raise ValueError("a nested method is given as text")
        for name in declared.keys() - state:
            default, factory = declared[name].default, declared[name].default_factory
            if default is MISSING and factory is MISSING:
                raise ValueError(f"a {kind.__name__} lacks its {name}")
            held[name] = factory() if default is MISSING else default
        if is_ours(kind):
            validate(made)
        return made

    def _sparse(self, format: str, shape: list[int], parts: list[Any]) -> Any:
        kind = {"csr": scipy.sparse.csr_array, "csc": scipy.sparse.csc_array}[format]
        matrix = kind(tuple(self._arrays.get(**part) for part in parts), shape=tuple(shape))
        matrix.check_format(full_check=True)
        return matrix


@cache
def _fields(kind: type) -> dict[str, Any]:
    return {each.name: each for each in fields(kind)} if is_dataclass(kind) else {}
