"""Checks on loaded state whose indices compiled code follows without looking."""

from typing import Any


def validate(made: Any) -> None:
    """Raise ValueError for one of our objects whose arrays do not fit together."""
    if hasattr(type(made), "validate"):
        made.validate()
