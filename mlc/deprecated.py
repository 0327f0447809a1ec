"""What an earlier release offered and mlc itself no longer uses. `mlc.renamed` leads the old imports here."""

import re
from typing import Any, ClassVar

import numpy as np

from mlc.data.dates import PATTERN_PARTS
from mlc.errors import MlcError
from mlc.features import Targets
from mlc.learners.newton import minimise_all
from mlc.measures import measure_all
from mlc.meka.classes.base import MekaClass
from mlc.meka.classes.powersets import PRUNING_FLAGS, PS, rare_param, subsets_param
from mlc.meka.options import seed_param
from mlc.meka.weka.base import WekaLearner
from mlc.meka.weka.trees import RandomTreeLearner, variance_param

# Per pattern letter, the strptime directive for one, two, ... of it; the last serves for more.
_DIRECTIVES = {"y": "YyY", "M": "mmbB", "E": "aaaA"} | dict(zip("dDHhmsSazZX", "djHIMSfpZzz", strict=True))
_ESCAPES = str.maketrans(
    {"\n": r"\n", "\r": r"\r", "\t": r"\t", "\x1e": r"\u001E", "\0": r"\000"} | {c: "\\" + c for c in "\\'\""}
)
_NEEDS_QUOTES = re.compile(r"""[\s,{}%'"\\\x00]|^[?@\ufeff]|^$""")
_OF_ROWS = (
    *("ranking_loss", "one_error", "coverage", "average_precision"),
    *("precision_at_1", "precision_at_3", "precision_at_5", "ndcg_at_3", "ndcg_at_5"),
)
_OF_PREDICTIONS = (
    *("accuracy", "zero_one_loss", "exact_match", "hamming_loss"),
    *(f"{rate}_{over}" for over in ("example", "macro", "micro") for rate in ("precision", "recall", "f1")),
)


def directives(pattern: str) -> tuple[str, ...]:
    """A Java date pattern as pieces of a strptime format."""
    pieces = []
    for part in PATTERN_PARTS.finditer(pattern):
        if not part[1]:
            literal = part[0][1:-1].replace("''", "'") or "'" if len(part[0]) > 1 else part[0]
            pieces.append(literal.replace("%", "%%"))
        elif part[1] in _DIRECTIVES:
            pieces.append("%" + _DIRECTIVES[part[1]][: len(part[0])][-1])
        else:
            raise MlcError(f"the date format {pattern!r} uses {part[1]!r}, which strptime lacks.")
    return tuple(pieces)


def written(text: str) -> str:
    """An ARFF name or value in quotes, if it needs them."""
    return f"'{text.translate(_ESCAPES)}'" if _NEEDS_QUOTES.search(text) else text


def of_rows(truth: np.ndarray, scores: np.ndarray) -> dict[str, float]:
    overall = measure_all(_targets(truth), truth, None, scores, only=_OF_ROWS).overall
    return {key: overall[key] for key in _OF_ROWS}


def of_predictions(
    truth: np.ndarray, predictions: np.ndarray
) -> tuple[dict[str, float], dict[str, np.ndarray]]:
    figures = measure_all(_targets(truth), truth, predictions, only=_OF_PREDICTIONS)
    return {key: figures.overall[key] for key in _OF_PREDICTIONS}, figures.per_label


def _targets(truth: np.ndarray) -> Targets:
    return Targets.binary([f"y{label}" for label in range(truth.shape[1])])


def minimise(
    design: Any, loss: Any, freedom: np.ndarray | None = None, start: np.ndarray | None = None
) -> np.ndarray:
    return minimise_all(design, loss, freedom, start)


class Pruning(MekaClass):
    flags: ClassVar[dict[str, str]] = PRUNING_FLAGS

    p: int = rare_param()
    n: int = subsets_param()
    seed: int = seed_param(0, "changes nothing")

    @classmethod
    def read_option(cls, flag: str, text: str) -> Any:
        return PS.read_option(flag, text) if flag in PRUNING_FLAGS else super().read_option(flag, text)


class RandomTrees(WekaLearner):
    refused: ClassVar[dict[str, str]] = RandomTreeLearner.refused

    variance: float = variance_param()
    seed: int = seed_param(1)

    def shown_flags(self) -> list[str]:
        return [flag for flag in self.flags if flag != "-depth" or getattr(self, self.flags[flag])]
