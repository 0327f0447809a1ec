"""mlc compare"""

import json
from typing import Any

import click

from mlc.cli.study_flags import study_flags
from mlc.errors import MlcError, notify
from mlc.experiments.comparison import Comparison, compare
from mlc.experiments.results import Results, read_results
from mlc.files import check_output
from mlc.report.comparison import comparison_text, fold_records
from mlc.report.tables import render


@click.command("compare")
@study_flags
@click.option(
    "--format",
    "style",
    type=click.Choice(["table", "json", "csv", "markdown", "latex"], case_sensitive=False),
    default="table",
)
@click.option("--folds", is_flag=True, help="Export every fold with every measure instead, as csv or json.")
@click.option(
    "--digits", type=click.IntRange(0, 17), default=3, show_default=True, help="Decimals in the table."
)
@click.option("--transpose", is_flag=True, help="A row per method, for studies with many of them.")
@click.option("--diagram", metavar="FILE", help="Draw the critical-difference diagram: .svg, .pdf or .png.")
def command(
    store: str,
    methods: tuple[str, ...],
    datasets: tuple[str, ...],
    style: str,
    folds: bool,
    digits: int,
    transpose: bool,
    diagram: str | None,
    **choices: Any,
) -> None:
    """Tabulate, rank and test the results in STORE, which `mlc experiment` wrote."""
    if folds and style not in ("csv", "json"):
        raise MlcError("--folds exports every fold: give --format csv or --format json with it.")
    results = read_results(store).only(datasets, methods)
    comparison = compare(results, **choices)
    if diagram is not None:
        check_output(diagram, [store])
        _draw(comparison, diagram)
    if folds:
        click.echo(_folds_text(results, style))
    elif style == "json":
        click.echo(json.dumps(comparison.to_json()))
    else:
        click.echo(comparison_text(comparison, style, digits, transpose))
    for failure in results.failures():
        notify(str(failure))


def _folds_text(results: Results, style: str) -> str:
    records = fold_records(results)
    if style == "json":
        return json.dumps(records)
    rows = [["|".join(map(str, v)) if isinstance(v, list) else v for v in row.values()] for row in records]
    return render(list(records[0]) if records else [], rows, "csv")


def _draw(comparison: Comparison, path: str) -> None:
    from mlc.report.figures import save_figure
    from mlc.report.study_plots import critical_difference_figure

    if (figure := critical_difference_figure(comparison)) is None:
        raise MlcError(
            "A critical-difference diagram needs two methods and two ranked data sets; this comparison has "
            f"{len(comparison.methods)} and {len(comparison.ranked)}."
        )
    save_figure(figure, path)
