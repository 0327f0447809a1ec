"""Feature values, raw and prepared."""

from mlc.features.attribute import Attribute
from mlc.features.features import Features
from mlc.features.preparation import Preparation
from mlc.features.prepared import Prepared

__all__ = ["Attribute", "Features", "Preparation", "Prepared"]
