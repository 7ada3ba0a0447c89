"""The anchors that the ends of loops share."""

import numpy as np
import pandas as pd

from chromaloop.io.coordinates import STRIDE
from chromaloop.loops.matching import midpoints


def anchors_of(loops: pd.DataFrame, tolerance: int) -> tuple[pd.DataFrame, np.ndarray]:
    """Anchors in order of position (`chrom start end position`), and the (loops, 2) anchor of each loop's ends.

    The midpoint with the most ends within `tolerance` bp takes those that are free, so anchors do not grow in chains.
    """
    codes, names = pd.factorize(loops.chrom1)
    spots, spot, uses = np.unique(
        np.tile(codes, 2) * STRIDE + np.concatenate(midpoints(loops)), return_inverse=True, return_counts=True
    )
    low, high = np.searchsorted(spots, spots - tolerance), np.searchsorted(spots, spots + tolerance, "right")
    total = np.concatenate([[0], np.cumsum(uses)])
    leader = np.full(len(spots), -1)
    for index in np.lexsort([-uses, total[low] - total[high]]).tolist():
        if leader[index] < 0:
            near = leader[low[index] : high[index]]
            near[near < 0] = index
    leaders, anchor = np.unique(leader[spot], return_inverse=True)
    ends = pd.DataFrame({edge: np.concatenate([loops[f"{edge}1"], loops[f"{edge}2"]]) for edge in ("start", "end")})
    anchors = ends.groupby(anchor).agg({"start": "min", "end": "max"})
    anchors = anchors.assign(chrom=names[spots[leaders] // STRIDE], position=spots[leaders] % STRIDE)
    return anchors, anchor.reshape(2, -1).T
