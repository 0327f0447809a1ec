"""What `--threshold` may say."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from mlc.errors import MlcError, suggest
from mlc.features.targets import MULTILABEL, Targets
from mlc.measures import find_measure, measures_of

# No threshold is lower, so a score of 0 is never a prediction.
FLOOR = 1e-5
_NAMES = ("pcut1", "pcutl", "validate", "scut", "top", "oof", "own")


@dataclass(frozen=True)
class Strategy:
    """`name` is 'fixed' or as written. `option` is the numbers, the measure, K, or the pcut under `oof`."""

    name: str
    option: Any = None

    def __str__(self) -> str:
        if self.name == "fixed":
            return ",".join(map(repr, self.option))
        return (
            self.name
            if self.option is None or self == Strategy("oof", "pcut1")
            else f"{self.name}:{self.option}"
        )

    @property
    def looks_at_batch(self) -> bool:
        """Whether a row's labels depend on the rows that are labelled with it."""
        return self.name in ("pcut1", "pcutl")

    def check(self, targets: Targets) -> None:
        if targets.task != MULTILABEL and self.name != "own":
            raise MlcError(f"The task {targets.task} has no thresholds. Leave out --threshold, or give own.")
        if self.name == "fixed" and len(self.option) not in (1, len(targets)):
            count = len(targets)
            raise MlcError(
                f"--threshold has {len(self.option)} numbers. Give one, or one per label: {count}."
            )
        if self.name == "top" and self.option > len(targets):
            raise MlcError(f"--threshold {self} asks for more labels than the {len(targets)} that there are.")


def parse_threshold(value: Any) -> Strategy:
    """From a strategy's name, a number, several numbers, or those as text."""
    if isinstance(value, Strategy):
        return value
    if not isinstance(value, str) or not value.strip()[:1].isalpha():
        return _fixed(value)
    name, colon, option = (part.strip() for part in value.lower().partition(":"))
    if name in ("pcut1", "pcutl", "own") and not colon:
        return Strategy(name)
    if name == "oof" and option in ("", "pcut1", "pcutl"):
        return Strategy(name, option or "pcut1")
    if name == "top" and option.isdecimal() and int(option) > 0:
        return Strategy(name, int(option))
    if name == "validate":
        return Strategy(name, _measure(option or "accuracy"))
    if name == "scut":
        return Strategy(name, _measure("f1_macro" if option in ("", "f1") else option))
    raise _unknown(value, "" if name in _NAMES else suggest(name, _NAMES))


def _fixed(value: Any) -> Strategy:
    try:
        parts = value.strip("[]() ").split(",") if isinstance(value, str) else np.ravel(value).tolist()
        numbers = [float(part) for part in parts]
    except (TypeError, ValueError):
        raise _unknown(value) from None
    if not numbers or isinstance(value, bool) or not all(0 <= number <= 1 for number in numbers):
        raise MlcError(f"A threshold must be from 0 to 1, as scores are, not {value!r}.")
    return Strategy("fixed", tuple(max(number, FLOOR) for number in numbers))


def _measure(name: str) -> str:
    measure = find_measure(name, MULTILABEL)
    if measure.basis != "predictions":
        usable = ", ".join(each.key for each in measures_of(MULTILABEL) if each.basis == "predictions")
        raise MlcError(f"A threshold cannot be chosen by {measure.key}. It can by: {usable}.")
    return measure.key


def _unknown(value: Any, hint: str = "") -> MlcError:
    return MlcError(
        f"Unknown threshold {value!r}.{hint} Give a number, one per label (0.3,0.5,...), pcut1, pcutl, "
        "validate[:MEASURE], scut[:MEASURE], top:K, oof[:pcutl] or own."
    )
