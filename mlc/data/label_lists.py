"""A column that holds each row's labels as a list, such as `beach|sunset`."""

import re
import unicodedata
from collections import Counter
from collections.abc import Sequence

import numpy as np

from mlc.data.values import Finder

UNKNOWN = "?"

_QUOTED = r"'[^'\\]*'" + r'|"[^"\\]*"'
_QUOTED_LIST = re.compile(rf"\[\s*(?:(?:{_QUOTED})[\s,]*)*+\]")


def list_items(cell: str, separator: str) -> list[str]:
    """Also reads a list as pandas and JSON write one: `['beach', 'sunset']`."""
    parts = cell.split(separator)
    if _QUOTED_LIST.fullmatch(cell):
        parts = [item[1:-1] for item in re.findall(_QUOTED, cell)]
    return [unicodedata.normalize("NFC", name) for part in parts if (name := part.strip())]


def listed_labels(cells: np.ndarray, separator: str) -> list[str]:
    """Every label that the cells name, sorted."""
    lists = set(cells) - {None, UNKNOWN}
    return sorted({name for cell in lists for name in list_items(cell, separator)})


def label_matrix(
    cells: np.ndarray, separator: str, labels: Sequence[str], unknown: Counter[str]
) -> np.ndarray:
    """An empty cell is a row without labels, and `?` one whose labels are missing. Counts other names."""
    finder = Finder(labels)
    Y = np.zeros((len(cells), len(labels)), np.float32)
    for row, cell in enumerate(cells):
        if cell is None or cell == UNKNOWN:
            Y[row] = np.nan
            continue
        for name in list_items(cell, separator):
            if (position := finder.find(name)) is None:
                unknown[name] += 1
            else:
                Y[row, position] = 1
    return Y
