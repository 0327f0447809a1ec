"""Declaring a parameter once: its default, what it accepts and what it means."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from numbers import Integral, Real
from typing import Any, Literal

import numpy as np

Slot = Literal["learner", "method", "methods"]


@dataclass(frozen=True)
class Rule:
    """The values that a parameter takes. `words` are those among them that are keywords."""

    text: str
    accepts: Callable[[Any], bool]
    words: tuple[str, ...] = ()

    def __or__(self, other: Rule) -> Rule:
        return Rule(
            f"{self.text} or {other.text}",
            lambda value: self.accepts(value) or other.accepts(value),
            self.words + other.words,
        )


def is_number(value: Any) -> bool:
    return isinstance(value, Real) and not isinstance(value, bool) and math.isfinite(value)


def whole(least: int) -> Rule:
    return Rule(
        f"a whole number from {least}",
        lambda value: isinstance(value, Integral) and not isinstance(value, bool) and int(value) >= least,
    )


def one_of(*words: str) -> Rule:
    return Rule(", ".join(map(repr, words)), lambda value: isinstance(value, str) and value in words, words)


def tuple_of(item: Rule, text: str) -> Rule:
    return Rule(text, lambda value: isinstance(value, tuple) and all(map(item.accepts, value)))


NUMBER = Rule("a number", is_number)
POSITIVE = Rule("a number above 0", lambda value: is_number(value) and value > 0)
NON_NEGATIVE = Rule("a number from 0", lambda value: is_number(value) and value >= 0)
SHARE = Rule("a share above 0, up to 1", lambda value: is_number(value) and 0 < value <= 1)
FLAG = Rule("True or False", lambda value: isinstance(value, bool | np.bool_))
NONE = Rule("None", lambda value: value is None)


def param(default: Any, rule: Rule, doc: str) -> Any:
    return field(default=default, metadata={"rule": rule, "doc": doc})


def slot(kind: Slot, doc: str, default: Any = None) -> Any:
    """A parameter that holds a nested learner, a nested method, or a tuple of methods."""
    return field(default=default, metadata={"slot": kind, "doc": doc})
