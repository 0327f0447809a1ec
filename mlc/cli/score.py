"""mlc score"""

import click

from mlc.cli.data_flags import data_flags
from mlc.cli.result_flags import result_flags
from mlc.data import DataOptions, load
from mlc.evaluation.scoring import score_file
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
    help="Cut the scores: a number, one per label, top:K or, with -t, pcut1 or pcutl.  "
    "[default: the pred: columns, else 0.5]",
)
@click.option(
    "-t",
    "--train",
    multiple=True,
    metavar="FILE",
    help="The training data, or the data that the folds were cut from.",
)
@result_flags
@data_flags
def command(
    predictions: str,
    threshold: str | None,
    train: tuple[str, ...],
    options: DataOptions,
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
    measuring, training = (
        MeasureOptions(measures, zero_division, pool),
        load(train, options) if train else None,
    )
    result = score_file(predictions, threshold, options.task, measuring, training)
    click.echo(format_result(result, style, verbosity, measures))
