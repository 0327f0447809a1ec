"""Dates, kept as seconds since 1970. Patterns are Java's, as in ARFF; a time without a zone is UTC."""

import re
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from functools import lru_cache

from mlc.errors import MlcError

ISO_PATTERN = "yyyy-MM-dd'T'HH:mm:ss"
FINE_ISO_PATTERN = ISO_PATTERN + ".SSS"

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_PARTS = re.compile(r"'(?:[^']|'')*+'|([A-Za-z])\1*|.", re.DOTALL)
# Per pattern letter, the strptime directive for one, two, ... of it; the last serves for more.
_DIRECTIVES = {
    "y": "YyY",
    "M": "mmbB",
    "d": "d",
    "D": "j",
    "E": "aaaA",
    "H": "H",
    "h": "I",
    "m": "M",
    "s": "S",
    "S": "f",
    "a": "p",
    "z": "Z",
    "Z": "z",
    "X": "z",
}


@lru_cache(maxsize=256)
def directives(pattern: str) -> tuple[str, ...]:
    """The pattern as pieces of a strptime format."""
    pieces = []
    for part in _PARTS.finditer(pattern):
        if not part[1]:
            literal = part[0][1:-1].replace("''", "'") or "'" if len(part[0]) > 1 else part[0]
            pieces.append(literal.replace("%", "%%"))
        elif part[1] in _DIRECTIVES:
            pieces.append("%" + _DIRECTIVES[part[1]][: len(part[0])][-1])
        else:
            raise MlcError(
                f"the date format {pattern!r} uses {part[1]!r}; mlc knows {' '.join(_DIRECTIVES)}."
            )
    return tuple(pieces)


def seconds(text: str, pattern: str | None) -> float | None:
    """Read a date by its pattern, or else as ISO 8601, which cannot be mistaken."""
    if pattern:
        with suppress(ValueError, OverflowError, re.error):
            return _since_epoch(datetime.strptime(text, "".join(directives(pattern))))
    if text[4:5] == "-":
        with suppress(ValueError, OverflowError):
            return _since_epoch(datetime.fromisoformat(text))
    return None


def date_text(value: float, pattern: str) -> str:
    moment = _moment(value)
    special = {"%f": f"{moment.microsecond:06}".removesuffix("000"), "%Y": f"{moment.year:04}"}
    return "".join(special.get(piece) or moment.strftime(piece) for piece in directives(pattern))


def iso_text(value: float) -> str:
    return _moment(value).replace(tzinfo=None).isoformat().removesuffix("T00:00:00")


def _moment(value: float) -> datetime:
    return _EPOCH + timedelta(seconds=value)


def _since_epoch(moment: datetime) -> float:
    return (moment.replace(tzinfo=moment.tzinfo or UTC).astimezone(UTC) - _EPOCH).total_seconds()
