"""Groups of labels that occur in the same rows."""

import numpy as np

from mlc.methods.k_means import k_means

ROUNDS = 10


def cluster_labels(
    present: np.ndarray, weights: np.ndarray, k: int, how: str, rng: np.random.Generator
) -> list[np.ndarray]:
    """Split the columns of `present` into 2 to k parts, or into single labels if there are at most k.

    'balanced' is k-means with no part above an even share, 'kmeans' has no such cap, and 'random' deals.
    """
    count = present.shape[1]
    if count <= k:
        return [np.array([label]) for label in range(count)]
    clusters = rng.permutation(count) % k
    if how != "random":
        points = present * np.sqrt(weights, dtype=np.float32)[:, None]
        capacity = -(-count // k) if how == "balanced" else count
        found = k_means(points.T, k, ROUNDS, rng, assign=lambda distances: assign(distances, capacity))[0]
        clusters = found if found.min() < found.max() else clusters
    parts = [np.flatnonzero(clusters == cluster) for cluster in np.unique(clusters)]
    return sorted(parts, key=lambda part: part[0])


def assign(distances: np.ndarray, capacity: int) -> np.ndarray:
    """Each point's cluster, when a full cluster passes its farthest point on to that point's next nearest.

    Taking the (point, cluster) pairs nearest first ends in the same place, without moving any point twice.
    """
    count, k = distances.shape
    clusters, room = [-1] * count, [capacity] * k
    for pair in np.argsort(distances, axis=None, kind="stable").tolist():
        point, cluster = divmod(pair, k)
        if clusters[point] < 0 and room[cluster]:
            clusters[point] = cluster
            room[cluster] -= 1
    return np.array(clusters)
