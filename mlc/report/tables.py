"""Rows of cells as text, in each format. Users' text stays text in all of them."""

import csv
import io
import math
import re
from collections.abc import Sequence

Cell = str | int | float | None

_LATEX = {
    **{character: "\\" + character for character in "&%$#_{}"},
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "[": "{[}",
    "]": "{]}",
    "*": "{*}",
    "\n": " ",
    "\r": " ",
}
_NUMBER = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?")
_FORMULA = re.compile(r"'*[=+\-@\t\r]")


def short_number(value: float | None) -> str:
    """Up to three decimals without trailing zeros; `n/a` for what is undefined."""
    if value is None or math.isnan(value):
        return "n/a"
    text = f"{value:.3f}".rstrip("0").rstrip(".")
    return "0" if text == "-0" else text


def escape_latex(text: str) -> str:
    return "".join(_LATEX.get(character, character) for character in text)


def escape_markdown(text: str) -> str:
    text = re.sub(r"[\\|*`<>\[\]&~$]|(?<![^\W_])_|_(?![^\W_])", lambda match: "\\" + match[0], text)
    return re.sub(r"[\r\n]+", " ", text)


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


def render(header: Sequence[str], rows: Sequence[Sequence[Cell]], style: str = "table") -> str:
    """A table in the style `table`, `markdown`, `latex` or `csv`, without a final line break."""
    if style == "csv":
        return csv_text([header, *rows]).rstrip("\n")
    from tabulate import tabulate

    escape = {"markdown": escape_markdown, "latex": escape_latex}.get(style, lambda text: text)
    cells = [[escape(cell) if isinstance(cell, str) else short_number(cell) for cell in row] for row in rows]
    layout = {"table": "simple", "markdown": "github", "latex": "latex_raw"}[style]
    return tabulate(cells, [escape(name) for name in header], layout, disable_numparse=True)
