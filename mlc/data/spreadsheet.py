"""CSV text that a spreadsheet shows as text, never as a formula."""

import csv
import io
import re
from collections.abc import Sequence

Cell = str | int | float | None

_NUMBER = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?")
_FORMULA = re.compile(r"'*[=+\-@\t\r]")
_SINGLE_QUOTED = re.compile(r"'[^']+'")


def escape_spreadsheet(text: str) -> str:
    """Put an apostrophe before text that a spreadsheet would take for a formula."""
    return "'" + text if _FORMULA.match(text) and not _NUMBER.fullmatch(text) else text


def unescape_spreadsheet(text: str) -> str:
    return text[1:] if text.startswith("'") and escape_spreadsheet(text[1:]) == text else text


def is_escaped(row: list[str], text: str, delimiter: str) -> bool:
    """Whether a row of a data file has quotes that it does not need, which is how mlc marks an escape.

    In anyone else's file, an apostrophe is part of the text. Other programs quote without need only if they
    quote every name too. Where mlc has to do that, it leaves a blank line under the header.
    """
    minimal = io.StringIO()
    csv.writer(minimal, delimiter=delimiter).writerow(row)
    return text.count('"') > minimal.getvalue().count('"')


def tidied(cell: str) -> str:
    """A name, number or category without the blanks, single quotes or escape around it."""
    cell = cell.strip()
    return cell[1:-1] if _SINGLE_QUOTED.fullmatch(cell) else unescape_spreadsheet(cell)


def csv_text(rows: Sequence[Sequence[Cell]], delimiter: str = ",") -> str:
    """Numbers keep all their digits; None is an empty cell."""
    text = io.StringIO()
    csv.writer(text, delimiter=delimiter, lineterminator="\n").writerows(
        [escape_spreadsheet(cell) if isinstance(cell, str) else cell for cell in row] for row in rows
    )
    return text.getvalue()
