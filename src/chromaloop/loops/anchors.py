"""Grouping the ends of loops into the anchors that they share."""

import numpy as np
import pandas as pd

from chromaloop.io.coordinates import STRIDE
from chromaloop.loops.matching import midpoints


def anchors_of(loops: pd.DataFrame, tolerance: int) -> tuple[pd.DataFrame, np.ndarray]:
    """The anchors in order of position (`chrom start end position`), and the anchor of each end, shape (loops, 2).

    The midpoint with the most ends within `tolerance` bp becomes an anchor, and takes those ends. The next does the
    same with the ends that are left. An anchor therefore cannot grow along a chain of neighbours.
    """
    codes, names = pd.factorize(loops.chrom1)
    positions, position_of_end, n_ends = np.unique(
        np.tile(codes, 2) * STRIDE + np.concatenate(midpoints(loops)), return_inverse=True, return_counts=True
    )
    low, high = (
        np.searchsorted(positions, positions - tolerance),
        np.searchsorted(positions, positions + tolerance, "right"),
    )
    total = np.concatenate([[0], np.cumsum(n_ends)])
    centre = np.full(len(positions), -1)
    for index in np.lexsort([-n_ends, total[low] - total[high]]).tolist():
        if centre[index] < 0:
            near = centre[low[index] : high[index]]
            near[near < 0] = index
    centres, anchor = np.unique(centre[position_of_end], return_inverse=True)
    ends = pd.DataFrame({edge: np.concatenate([loops[f"{edge}1"], loops[f"{edge}2"]]) for edge in ("start", "end")})
    anchors = ends.groupby(anchor).agg({"start": "min", "end": "max"})
    anchors = anchors.assign(chrom=names[positions[centres] // STRIDE], position=positions[centres] % STRIDE)
    return anchors, anchor.reshape(2, -1).T
