"""Cluster the loops by how they change, and find the principal components of the samples."""

import numpy as np

MOST_CLUSTERS = 6
LOOPS_PER_TREE = 2_000


def cluster_loops(values: np.ndarray, members: np.ndarray) -> np.ndarray:
    """Return each loop's cluster, numbered from 1 in the order of the conditions in which the clusters peak.

    `values` is (loops, samples), centred on each loop's mean, and `members` is (conditions, samples) of 0 and 1. Ward's
    method groups the loops by the shape of their change over the conditions, however large that change is. The tree is
    built from at most LOOPS_PER_TREE loops, and every loop then joins the nearest cluster.
    """
    from scipy.cluster import hierarchy

    means = np.nan_to_num(values) @ members.T / members.sum(1)
    means -= means.mean(1, keepdims=True)
    shapes = means / (np.linalg.norm(means, axis=1, keepdims=True) + 1e-12)
    some = shapes[:: -(-len(shapes) // LOOPS_PER_TREE)]
    if len(some) < 2:
        return np.ones(len(values), np.int64)
    count = min(MOST_CLUSTERS, 2 * (len(members) - 1), max(len(some) // 5, 2))
    labels = hierarchy.fcluster(hierarchy.ward(some), count, "maxclust")
    centres = np.array([some[labels == each].mean(0) for each in np.unique(labels)])
    centres = centres[np.argsort(centres.argmax(1), kind="stable")]
    return np.unique(((shapes[:, None] - centres) ** 2).sum(2).argmin(1), return_inverse=True)[1] + 1


def principal_components(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the first two components of (loops, samples) values, as (samples, 2), and their shares of variance."""
    _, sizes, directions = np.linalg.svd(values - values.mean(1, keepdims=True), full_matrices=False)
    places = directions[:2].T * sizes[:2] / np.sqrt(len(values))
    # A component's sign is arbitrary, and differs between linear algebra libraries.
    return places * np.where(places[0] > 0, -1, 1), sizes[:2] ** 2 / max((sizes**2).sum(), 1e-30)
