"""What is learnt from the training rows' features, once, by the outermost estimator."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from mlc.errors import MlcError
from mlc.features.attribute import Attribute
from mlc.features.encoding import SPARSE_DENSITY, Encoding
from mlc.features.extremes import fit_units, moderated
from mlc.features.features import Features
from mlc.features.matrices import Matrix, side_by_side, stored_values
from mlc.features.prepared import FeatureStore, Prepared
from mlc.features.text import Vocabulary


@dataclass(eq=False)
class Preparation:
    """Values decide between dense and sparse storage here, so how X arrived never changes a result."""

    columns: tuple[Attribute, ...]
    vocabularies: list[Vocabulary]
    raw_sparse: bool
    encoding: Encoding
    units: np.ndarray | None = None

    @classmethod
    def fit(cls, X: Features) -> tuple[Preparation, Prepared]:
        """The preparation, and the training rows prepared by it."""
        vocabularies = [Vocabulary.fit(name, texts) for name, texts in X.texts.items()]
        parts = _parts(X, vocabularies)
        width = sum(part.shape[1] for part in parts)
        if width == 0:
            raise MlcError("The data has no features: every column is a label, an id, a string or ignored.")
        nonzero = sum(np.count_nonzero(stored_values(part)) for part in parts)
        raw_sparse = bool(nonzero < SPARSE_DENSITY * len(X) * width)
        raw = side_by_side(parts, raw_sparse)
        units = fit_units(raw, X.columns)
        raw = moderated(raw, X.columns, units)
        value_counts = np.zeros(width, dtype=int)
        value_counts[: len(X.columns)] = [len(column.values) for column in X.columns]
        encoding = Encoding.fit(raw, value_counts)
        # Rescaling word weights column by column would undo the IDF.
        encoding.offset[len(X.columns) :], encoding.span[len(X.columns) :] = 0.0, 1.0
        preparation = cls(X.columns, vocabularies, raw_sparse, encoding, units)
        return preparation, preparation._view(raw, X.groups)

    def apply(self, X: Features) -> Prepared:
        if X.columns != self.columns or set(X.texts) != {words.column for words in self.vocabularies}:
            raise MlcError(
                "These features are not declared as the training features were. "
                "Read the file with mlc.load(path, like=training_data), which matches them by name."
            )
        raw = side_by_side(_parts(X, self.vocabularies), self.raw_sparse)
        return self._view(moderated(raw, self.columns, self.units, self.encoding), X.groups)

    def _view(self, raw: Matrix, groups: np.ndarray | None) -> Prepared:
        words = tuple(Attribute(f"{text.column}:{word}") for text in self.vocabularies for word in text.words)
        return Prepared(FeatureStore(raw, self.columns + words, self.encoding, groups))


def _parts(X: Features, vocabularies: list[Vocabulary]) -> list[Matrix]:
    return [X.values, *(words.transform(X.texts[words.column]) for words in vocabularies)]
