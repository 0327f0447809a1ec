"""The flags of the commands that print a result."""

from collections.abc import Callable
from typing import Any

import click

FORMATS = ("table", "json", "csv", "markdown", "latex")


def result_flags(command: Callable[..., Any]) -> Callable[..., Any]:
    """Adds the arguments `verbosity`, `measures` (a list of names) and `style`."""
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
            help="Only these rows.",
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
