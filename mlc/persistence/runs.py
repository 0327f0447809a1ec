"""Many attributes in little room. An object each would take seconds to load for a million features."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, fields
from itertools import groupby
from operator import attrgetter

from mlc.features import Attribute

FEWEST = 100
_BUT_THE_NAME = attrgetter(*(each.name for each in fields(Attribute) if each.name != "name"))


@dataclass(eq=False)
class AttributeRuns:
    """Stands for a tuple of attributes: the first of each run that differ only in name, and the names."""

    firsts: list[Attribute]
    names: list[list[str]]

    @classmethod
    def of(cls, attributes: Sequence[Attribute]) -> AttributeRuns:
        runs = [list(run) for _, run in groupby(attributes, _BUT_THE_NAME)]
        return cls([run[0] for run in runs], [[each.name for each in run] for run in runs])

    def attributes(self) -> tuple[Attribute, ...]:
        runs = zip(map(_BUT_THE_NAME, self.firsts), self.names, strict=True)
        return tuple(Attribute(name, *rest) for rest, names in runs for name in names)


def are_many_attributes(values: tuple) -> bool:
    return len(values) >= FEWEST and set(map(type, values)) == {Attribute}


def are_all_text(values: Sequence) -> bool:
    """A vocabulary or a list of names needs no visit to each item."""
    return len(values) >= FEWEST and set(map(type, values)) == {str}
