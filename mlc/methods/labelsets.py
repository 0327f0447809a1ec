"""The distinct rows of Y."""

import numpy as np


def labelsets(Y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The distinct rows of a complete Y in lexicographic order, and each row's place among them."""
    # Rows as byte strings sort far sooner than np.unique(axis=0) sorts wide ones.
    packed = np.packbits(Y != 0, axis=1) if Y.max() <= 1 else Y.astype(">u4")
    keys = np.ascontiguousarray(packed).view(f"V{packed.shape[1] * packed.itemsize}")[:, 0]
    _, first, codes = np.unique(keys, return_index=True, return_inverse=True)
    return Y[first], codes
