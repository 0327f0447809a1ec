"""CSV text that a spreadsheet shows as text, never as a formula."""

import csv
import io
import re
from collections.abc import Sequence

Cell = str | int | float | None

_NUMBER = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?")
_FORMULA = re.compile(r"'*[=+\-@\t\r]")


def escape_spreadsheet(text: str) -> str:
    """Put an apostrophe before text that a spreadsheet would take for a formula."""
    return "'" + text if _FORMULA.match(text) and not _NUMBER.fullmatch(text) else text


def unescape_spreadsheet(text: str) -> str:
    return text[1:] if text.startswith("'") and escape_spreadsheet(text[1:]) == text else text


def csv_text(rows: Sequence[Sequence[Cell]], delimiter: str = ",") -> str:
    """Numbers keep all their digits; None is an empty cell."""
    text = io.StringIO()
    csv.writer(text, delimiter=delimiter, lineterminator="\n").writerows(
        [escape_spreadsheet(cell) if isinstance(cell, str) else cell for cell in row] for row in rows
    )
    return text.getvalue()
