"""The values that everything passes around: features, labels, scores and targets."""

from mlc.features.attribute import Attribute
from mlc.features.features import Features
from mlc.features.labels import Labels
from mlc.features.preparation import Preparation
from mlc.features.prepared import Prepared
from mlc.features.scores import Scores
from mlc.features.targets import Targets

__all__ = ["Attribute", "Features", "Labels", "Preparation", "Prepared", "Scores", "Targets"]
