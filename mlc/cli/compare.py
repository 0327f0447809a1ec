"""mlc compare"""

import json
from typing import Any

import click

from mlc.cli.study_flags import chosen_results, study_flags
from mlc.errors import MlcError, notify
from mlc.experiments.comparison import Comparison, compare
from mlc.files import check_output
from mlc.report.comparison import comparison_text, rank_sentences
from mlc.report.study_exports import fold_records, folds_csv, means_csv, pairs_csv


@click.command("compare")
@study_flags
@click.option(
    "--format",
    "style",
    type=click.Choice(["table", "json", "csv", "markdown", "latex"], case_sensitive=False),
    default="table",
)
@click.option("--folds", is_flag=True, help="Export every fold with every measure instead, as csv or json.")
@click.option("--pairs", is_flag=True, help="Export the tests of pairs instead, as csv.")
@click.option("--transpose", is_flag=True, help="A row per method, for studies with many of them.")
@click.option("--diagram", metavar="FILE", help="Draw the critical-difference diagram: .svg, .pdf or .png.")
def command(
    store: tuple[str, ...],
    style: str,
    folds: bool,
    pairs: bool,
    digits: int,
    transpose: bool,
    diagram: str | None,
    **choices: Any,
) -> None:
    """Tabulate, rank and test the results in STORE, which `mlc experiment` wrote.

    Several stores are joined, and so are CSV files of printed means: dataset,method,measure,value.
    """
    if folds and style not in ("csv", "json"):
        raise MlcError("--folds exports every fold: give --format csv or --format json with it.")
    if pairs and (folds or style != "csv"):
        raise MlcError(
            "--pairs goes with --format csv, and not with --folds. The other formats hold the pairs."
        )
    results = chosen_results(store, choices["measure"], choices)
    comparison = compare(results, **choices)
    if diagram is not None:
        check_output(diagram, store)
        _draw(comparison, diagram)
    if folds:
        click.echo(json.dumps(fold_records(results)) if style == "json" else folds_csv(results))
    elif style == "json":
        click.echo(json.dumps(comparison.to_json()))
    elif style == "csv":
        click.echo(pairs_csv(comparison) if pairs else means_csv(comparison, transpose))
        for sentence in rank_sentences(comparison) + comparison.notes:
            notify(sentence)
    else:
        click.echo(comparison_text(comparison, style, digits, transpose))
    for failure in results.failures():
        notify(str(failure))


def _draw(comparison: Comparison, path: str) -> None:
    from mlc.report.figures import save_figure
    from mlc.report.study_plots import critical_difference_figure

    if (figure := critical_difference_figure(comparison)) is None:
        raise MlcError(
            "A critical-difference diagram needs two methods and two ranked data sets; this comparison has "
            f"{len(comparison.methods)} and {len(comparison.ranked)}."
        )
    save_figure(figure, path)
