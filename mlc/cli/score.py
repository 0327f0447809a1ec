"""mlc score"""

import click

from mlc.cli.result_flags import result_flags
from mlc.evaluation.scoring import score_file
from mlc.features.targets import TASKS
from mlc.measures import MeasureOptions
from mlc.report.results import format_result


@click.command("score")
@click.option(
    "--predictions",
    "-predictions",
    metavar="FILE",
    required=True,
    help="CSV or JSON lines; - is standard input.",
)
@click.option(
    "--threshold",
    "-threshold",
    metavar="T",
    help="Cut the scores: a number, one per label, or top:K.  [default: the pred: columns, else 0.5]",
)
@click.option(
    "--task", type=click.Choice(TASKS, case_sensitive=False), help="Overrides what the columns suggest."
)
@result_flags
def command(
    predictions: str,
    threshold: str | None,
    task: str | None,
    verbosity: int,
    measures: list[str],
    style: str,
    pool: bool,
    zero_division: str,
) -> None:
    """Measure a predictions file, whoever wrote it.

    Each label needs a column true:NAME, and pred:NAME or score:NAME or both. Or each row lists its true, and
    its labels or its ranking and scores. With a column fold, each fold is measured by itself.
    """
    result = score_file(predictions, threshold, task, MeasureOptions(measures, zero_division, pool))
    click.echo(format_result(result, style, verbosity, measures))
