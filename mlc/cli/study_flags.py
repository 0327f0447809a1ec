"""The flags that `compare` and `report` share."""

from collections.abc import Callable
from typing import Any

import click

from mlc.experiments.comparison import MISSING_POLICIES

_FLAGS = [
    click.argument("store"),
    click.option(
        "--earlier",
        type=click.IntRange(0),
        default=0,
        metavar="N",
        help="Read the study that the store held N changes ago.",
    ),
    click.option("--measure", metavar="NAME", help="The measure to compare by.  [default: accuracy]"),
    click.option("--control", metavar="METHOD", help="Test only this method against each other one."),
    click.option(
        "--missing",
        type=click.Choice(MISSING_POLICIES, case_sensitive=False),
        default="drop",
        show_default=True,
        help="Leave out data sets with a failed or skipped cell, or rank such cells last.",
    ),
    click.option("--alpha", type=float, default=0.05, show_default=True, help="The significance level."),
    click.option(
        "--digits", type=click.IntRange(0, 17), default=3, show_default=True, help="Decimals in tables."
    ),
    click.option(
        "--method", "methods", multiple=True, metavar="METHOD", help="Only this method; repeatable."
    ),
    click.option(
        "--dataset", "datasets", multiple=True, metavar="NAME", help="Only this data set; repeatable."
    ),
]


def study_flags(command: Callable[..., Any]) -> Callable[..., Any]:
    for flag in reversed(_FLAGS):
        command = flag(command)
    return command
