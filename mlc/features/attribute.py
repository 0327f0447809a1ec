"""What a column holds."""

from dataclasses import dataclass
from typing import Literal

Kind = Literal["numeric", "nominal", "date", "string"]


@dataclass(frozen=True)
class Attribute:
    """A column. Nominal values are stored as their position in `values`, dates as seconds since 1970."""

    name: str
    kind: Kind = "numeric"
    values: tuple[str, ...] = ()
    date_format: str | None = None

    @property
    def is_nominal(self) -> bool:
        return self.kind == "nominal"
