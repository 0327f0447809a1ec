"""Nearest rows, by brute force in bounded memory."""

import numpy as np

from mlc.features.matrices import Matrix, squared_norms, to_dense
from mlc.learners.products import dots
from mlc.parallel import blocks, each

CELLS_AT_ONCE = 2**21


def nearest(
    reference: Matrix, queries: Matrix | None, k: int, metric: str = "euclidean", **options: float
) -> tuple[np.ndarray, np.ndarray]:
    """The positions and distances of each query's k nearest reference rows; of equals, the earlier first.

    With no queries, the reference rows are the queries and a row is not its own neighbour.
    """
    asking = reference if queries is None else queries
    norms = squared_norms(reference)
    positions = np.arange(reference.shape[0])

    def search(rows: slice) -> tuple[np.ndarray, np.ndarray]:
        part = asking[rows]
        if metric == "euclidean":
            distances = dots(part, reference)
            distances *= -2
            distances += norms
            distances += squared_norms(part)[:, None]
        else:
            from sklearn.metrics import pairwise_distances

            distances = pairwise_distances(to_dense(part), to_dense(reference), metric, **options)
        distances[distances < 1e-12] = 0
        if queries is None:
            distances[np.arange(len(distances)), positions[rows]] = np.inf
        # Single precision hides rounding noise, and leaves room for the position to break ties.
        keys = distances.astype(np.float32).view(np.int32).astype(np.int64)
        keys <<= 32
        keys |= positions
        keys.partition(k - 1, axis=1)
        found = np.sort(keys[:, :k], axis=1) & 0xFFFFFFFF
        apart = np.take_along_axis(distances, found, axis=1)
        return found, np.sqrt(apart) if metric == "euclidean" else apart

    found, apart = zip(*each(search, blocks(asking.shape[0], max(CELLS_AT_ONCE // len(positions), 64))), strict=True)
    return np.vstack(found), np.vstack(apart)
