"""A comparison as text, Markdown or LaTeX."""

import math
import textwrap
from collections.abc import Callable

from mlc.data.values import counted
from mlc.experiments.comparison import FEWEST_FOR_RANK_TESTS, WILCOXON, Comparison
from mlc.experiments.records import DONE
from mlc.parallel import blocks
from mlc.report.tables import escape_latex, escape_markdown

PAIR_HEADER = ["A", "B", "Wins/ties/losses", "p", "p (Holm)", "Better"]

# About what a page holds: LaTeX breaks no tabular by itself.
_LATEX_ROWS, _LATEX_COLUMNS = 36, 8
_LATEX_START = r"""% With \usepackage{graphicx}, a table that is wider than the line shrinks to fit.
\providecommand{\mlcfit}[1]{\noindent\sbox0{#1}\ifdim\wd0>\linewidth\ifdefined\resizebox
  \sbox0{\resizebox{\linewidth}{!}{#1}}\fi\fi\usebox0\par\medskip}"""

# Per style: how text is escaped, what stands before a spread, and how the best cell is marked.
_STYLES: dict[str, tuple[Callable[[str], str], str, str]] = {
    "table": (str, " +/- ", "{} *"),
    "markdown": (escape_markdown, " ± ", "**{}**"),
    "latex": (escape_latex, r" $\pm$ ", r"\textbf{{{}}}"),
}


def heading(c: Comparison) -> str:
    return f"{c.measure.key} ({'higher' if c.measure.higher_is_better else 'lower'} is better)"


def cell_text(c: Comparison, row: int, column: int, plus_minus: str, digits: int = 3) -> str:
    if c.states[row][column] != DONE:
        return c.states[row][column]
    mean, std = c.means[row, column], c.stds[row, column]
    if (c.datasets[row], c.methods[column]) in c.printed:
        return f"{mean:z.{digits}f} (printed)"
    return f"{mean:z.{digits}f}" + ("" if math.isnan(std) else f"{plus_minus}{std:.{digits}f}")


def p_text(p: float | None) -> str:
    return "n/a" if p is None else f"{p:.3g}" if p > 0 else "below 1e-300"


def rank_sentences(c: Comparison) -> list[str]:
    if not (c.friedman and c.iman_davenport and c.nemenyi_cd):
        return []
    f = (
        "is infinite, as all data sets agree"
        if c.iman_davenport.statistic is None
        else f"= {c.iman_davenport.statistic:.2f}"
    )
    verdict = (
        f"The methods differ at {c.alpha:g}." if c.ranks_differ else f"No difference is shown at {c.alpha:g}."
    )
    return [
        f"Friedman's test on {len(c.ranked)} data sets: chi-square = {c.friedman.statistic:.2f}, "
        f"p = {p_text(c.friedman.p)}. "
        f"With the Iman-Davenport correction: F {f}, p = {p_text(c.iman_davenport.p)}."
        + f" {verdict}"
        * (len(c.ranked) >= FEWEST_FOR_RANK_TESTS),
        f"Nemenyi's critical difference of average ranks at {c.alpha:g}: {c.nemenyi_cd:.2f}.",
    ]


def pairs_heading(c: Comparison) -> str:
    if c.test == WILCOXON:
        test = f"Wilcoxon's signed-rank test over {len(c.tested_on)} data sets"
    else:
        folds = max(pair.wins + pair.ties + pair.losses for pair in c.pairs)
        test = f"The corrected resampled t-test over {counted(folds, 'fold')} of {c.tested_on[0]}"
    return f"{test}, with Holm's correction. Better is named where that p is at most {c.alpha:g}."


def pair_rows(c: Comparison) -> list[list[str]]:
    return [
        [
            pair.a,
            pair.b,
            f"{pair.wins}/{pair.ties}/{pair.losses}",
            p_text(pair.p),
            p_text(pair.p_holm),
            pair.better or "" if c.is_significant(pair) else "",
        ]
        for pair in c.pairs
    ]


def comparison_text(c: Comparison, style: str, digits: int = 3, transpose: bool = False) -> str:
    escape = _STYLES[style][0]

    def paragraph(text: str) -> str:
        return (
            textwrap.fill(text, 100, break_on_hyphens=False)
            if style == "table"
            else _prose(escape(text), style)
        )

    best = "* marks the best" if style == "table" else "the best is bold"
    parts = [paragraph(f"{heading(c)}: mean and standard deviation over folds; {best}.")]
    parts.append(_table(_means(c, style, digits, transpose), style))
    parts += map(paragraph, rank_sentences(c))
    if c.pairs:
        parts.append(paragraph(pairs_heading(c)))
        parts.append(_table([list(map(escape, row)) for row in [PAIR_HEADER, *pair_rows(c)]], style))
    return "\n\n".join([*[_LATEX_START] * (style == "latex"), *parts, *map(paragraph, c.notes)])


def _means(c: Comparison, style: str, digits: int, transpose: bool) -> list[list[str]]:
    escape, plus_minus, mark = _STYLES[style]
    best = c.best & (len(c.methods) > 1)
    rows = [["Method" if transpose else "Data set", *map(escape, c.methods)]]
    for row, dataset in enumerate(c.datasets):
        cells = [cell_text(c, row, column, plus_minus, digits) for column in range(len(c.methods))]
        rows.append(
            [escape(dataset), *(mark.format(t) if b else t for t, b in zip(cells, best[row], strict=True))]
        )
    if c.average_ranks is not None:
        rows.append(["Average rank", *(f"{rank:.2f}" for rank in c.average_ranks)])
    return [list(column) for column in zip(*rows, strict=True)] if transpose else rows


def _table(rows: list[list[str]], style: str) -> str:
    """Of cells that are already escaped and marked."""
    from tabulate import tabulate

    if style != "latex":
        return tabulate(
            rows[1:], rows[0], "github" if style == "markdown" else "simple", disable_numparse=True
        )
    tables = []
    for across in blocks(len(rows[0]) - 1, _LATEX_COLUMNS):
        header, *body = ([row[0], *row[1:][across]] for row in rows)
        for down in blocks(len(body), _LATEX_ROWS):
            tables.append(tabulate(body[down], header, "latex_raw", disable_numparse=True))
    return "\n\n".join(f"\\mlcfit{{%\n{table}}}" for table in tables)


def _prose(text: str, style: str) -> str:
    if style == "latex":
        return text.replace("--", "-{}-").replace("`", "")
    # A data set's name may open the line, where these would start a heading or a list.
    return "\\" + text if text.startswith(("#", "-", "+")) else text
