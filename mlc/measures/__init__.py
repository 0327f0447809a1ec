"""How good predictions and scores are. Undefined figures are NaN, and missing true labels are left out."""

from mlc.measures.measuring import Figures, cardinality, frequencies, measure_all, measure_one
from mlc.measures.table import MEASURES, Measure, find_measure, measures_of

__all__ = [
    "MEASURES",
    "Figures",
    "Measure",
    "cardinality",
    "find_measure",
    "frequencies",
    "measure_all",
    "measure_one",
    "measures_of",
]
