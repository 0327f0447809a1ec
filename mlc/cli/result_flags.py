"""The flags of the commands that print a result."""

from collections.abc import Callable
from typing import Any

import click

FORMATS = ("table", "json", "csv", "markdown", "latex")

top_flag = click.option(
    "--top",
    type=click.IntRange(1),
    metavar="K",
    help="Keep only each row's K best scores.  [default: all, or 100 past 10,000 labels]",
)


def result_flags(command: Callable[..., Any]) -> Callable[..., Any]:
    """Adds the arguments `verbosity`, `measures` (a list of names), `style`, `pool` and `zero_division`."""
    flags = [
        click.option(
            "--verbosity",
            "-verbosity",
            type=click.IntRange(1, 3),
            default=1,
            metavar="1..3",
            help="1 a short table; 2 every measure; 3 per label too.",
        ),
        click.option(
            "--measures",
            metavar="A,B",
            multiple=True,
            callback=lambda _, __, texts: [
                name for text in texts for name in text.split(",") if name.strip()
            ],
            help="Only these rows. precision_at_K and its like take any K.",
        ),
        click.option("--pool", is_flag=True, help="Measure all folds' predictions together."),
        click.option(
            "--zero-division",
            type=click.Choice(("0", "1", "skip"), case_sensitive=False),
            default="0",
            help="What a label's 0/0 counts as in a macro average.  [default: 0]",
        ),
        click.option(
            "--format",
            "style",
            type=click.Choice(FORMATS, case_sensitive=False),
            default="table",
            help="json holds every measure, unrounded.",
        ),
    ]
    for flag in reversed(flags):
        command = flag(command)
    return command
