"""Rows of cells as text, in each format. Users' text stays text in all of them."""

import math
import re
from collections.abc import Sequence

from mlc.data.spreadsheet import Cell, csv_text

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


def render(header: Sequence[str], rows: Sequence[Sequence[Cell]], style: str = "table") -> str:
    """A table in the style `table`, `markdown`, `latex` or `csv`, without a final line break."""
    if style == "csv":
        return csv_text([header, *rows]).rstrip("\n")
    from tabulate import tabulate

    escape = {"markdown": escape_markdown, "latex": escape_latex}.get(style, lambda text: text)
    cells = [[escape(cell) if isinstance(cell, str) else short_number(cell) for cell in row] for row in rows]
    layout = {"table": "simple", "markdown": "github", "latex": "latex_raw"}[style]
    return tabulate(cells, [escape(name) for name in header], layout, disable_numparse=True)
