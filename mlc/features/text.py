"""TF-IDF features of a free-text column."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import scipy

from mlc.errors import MlcError
from mlc.features.matrices import Matrix, to_sparse


@dataclass(eq=False)
class Vocabulary:
    """The words of the training rows and their weights, by scikit-learn's TF-IDF defaults."""

    column: str
    words: list[str]
    idf: np.ndarray

    @classmethod
    def fit(cls, column: str, texts: np.ndarray) -> Vocabulary:
        from sklearn.feature_extraction.text import TfidfVectorizer

        try:
            vectorizer = TfidfVectorizer().fit(_strings(texts))
        except ValueError as error:
            raise MlcError(
                f"The text column {column!r} has no word of two or more letters in the training rows."
            ) from error
        return cls(column, vectorizer.get_feature_names_out().tolist(), vectorizer.idf_)

    def transform(self, texts: np.ndarray) -> Matrix:
        from sklearn.feature_extraction.text import CountVectorizer
        from sklearn.preprocessing import normalize

        counts = CountVectorizer(vocabulary=self.words).transform(_strings(texts))
        return to_sparse(normalize(counts @ scipy.sparse.diags_array(self.idf)))


def _strings(texts: np.ndarray) -> list[str]:
    return [text or "" for text in texts]
