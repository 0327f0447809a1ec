"""Tables as HTML, with the widths below which they must give way so that no figure is cut."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from html import escape

from mlc.report.layout import Number, ReportTable

# In digits' widths: a column's padding, the least room for a heading, and the most that a name insists on.
_PADDING, _HEADING, _NAME = 1.5, 7, 13


@dataclass(frozen=True)
class PageTable:
    """Below the width `roomy`, spreads go under their means. Below `least`, each row becomes a card."""

    table: ReportTable
    html: str
    roomy: int
    least: int


def page_table(table: ReportTable) -> PageTable:
    header, *rows = table.rows
    columns = list(zip(*rows, strict=True)) or [()] * len(header)
    numbers = [[cell.text for cell in column if isinstance(cell, Number)] for column in columns]
    roomy = least = _PADDING * len(header)
    for column, texts in zip(columns, numbers, strict=True):
        widest = max(texts, key=len, default="")
        names = min(_NAME, max((len(cell) for cell in column if isinstance(cell, str)), default=0))
        roomy += max(_HEADING, names, len(widest))
        least += max(_HEADING, names, len(widest.partition(" ")[0]), len(widest.partition(" ")[2]))
    headings = "".join(
        f'<th scope="col"{" class=number" * bool(texts)}>{_breakable(str(name))}</th>'
        for name, texts in zip(header, numbers, strict=True)
    )
    lines, last = list(map(_row, rows)), len(rows) - table.footers
    html = f"<thead><tr>{headings}</tr></thead><tbody>{''.join(lines[:last])}</tbody>"
    html += f"<tfoot>{''.join(lines[last:])}</tfoot>" * bool(table.footers)
    # Rounded up, so that few rules serve all tables.
    return PageTable(table, html, *(4 * math.ceil(width / 4) for width in (roomy, least)))


def _row(cells: Sequence[str | Number]) -> str:
    return f'<tr><th scope="row">{_breakable(str(cells[0]))}</th>{"".join(map(_cell, cells[1:]))}</tr>\n'


def _cell(cell: str | Number) -> str:
    if isinstance(cell, str):
        return f"<td{' class=failed' * (cell == 'failed')}>{_breakable(cell)}</td>"
    mean, _, rest = cell.text.partition(" ")
    spread = "" if math.isnan(cell.spread) else f" data-spread={cell.spread:.9g}"
    rest = rest and f" <small>{rest}</small>"
    return f"<td{' class=best' * cell.best} data-value={cell.value:.9g}{spread}>{mean}{rest}</td>"


def unbroken(sentence: str) -> str:
    """As HTML in which no line ends within a figure such as 9.08e-10."""
    return re.sub(r"\d[\d.]*e-\d+", r'<span class="whole">\g<0></span>', escape(sentence))


def _breakable(name: str) -> str:
    return escape(name).replace("(", "<wbr>(").replace("_", "_<wbr>")
