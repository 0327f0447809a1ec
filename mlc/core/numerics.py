"""From margins to probabilities."""

import numpy as np


def sigmoid(margins: np.ndarray, out: np.ndarray | None = None) -> np.ndarray:
    out = np.negative(margins, out=out)
    np.exp(np.minimum(out, 700.0, out=out), out=out)
    out += 1
    return np.reciprocal(out, out=out)


def softmax(margins: np.ndarray) -> np.ndarray:
    shares = margins - margins.max(axis=1, keepdims=True)
    np.exp(shares, out=shares)
    shares /= shares.sum(axis=1, keepdims=True)
    return shares


def normalised(scores: np.ndarray) -> np.ndarray:
    """Rows that sum to 1; a row of zeros becomes even."""
    total = scores.sum(axis=1, keepdims=True)
    return np.divide(scores, total, out=np.full(scores.shape, 1 / scores.shape[1]), where=total > 0)
