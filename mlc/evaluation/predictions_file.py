"""What a predictions file holds, whichever form it has."""

from dataclasses import dataclass

import numpy as np

from mlc.features.labels import Labels
from mlc.features.scores import Scores
from mlc.features.targets import Targets


@dataclass(frozen=True, eq=False)
class PredictionsFile:
    """`folds` and `rows` are the cells of those columns. `has_order` says whether it orders its labels."""

    targets: Targets
    truth: Labels
    predictions: Labels | None
    scores: Scores | None
    folds: np.ndarray | None
    rows: np.ndarray | None
    has_order: bool = True
