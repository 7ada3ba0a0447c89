"""Reference loops as targets for pixels."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.spatial import KDTree

from chromaloop.evaluation.support import matched
from chromaloop.loops.matching import TOLERANCE, Neighbours

SPREAD_BP = 6_500
REACH = 2.5
"""In spreads: a target is 0 beyond this distance from every loop."""
FIRST_LIST, FURTHER_LISTS = 0.7, 0.4
UNSCORED = 0.8


@dataclass(frozen=True)
class LoopList:
    """One list's loops on one chromosome.

    anchors: (n, 2, 2) the start and the end of both anchors, in bp.
    strength: (n,) from 0 to 1, the target at each loop's centre.
    spread: the standard deviation in bp with which the target falls off around the centre.
    """

    anchors: np.ndarray
    strength: np.ndarray
    spread: float = SPREAD_BP

    @property
    def centres(self) -> np.ndarray:
        return self.anchors.sum(2) // 2


def loop_lists(tables: Sequence[pd.DataFrame]) -> list[LoopList]:
    """Most of a target comes from the first table, by each loop's reads. The further tables share the rest equally."""
    strengths = [FIRST_LIST * _strength(tables[0]["score"].to_numpy(np.float64))]
    strengths += [np.full(len(table), FURTHER_LISTS / (len(tables) - 1)) for table in tables[1:]]
    return [
        LoopList(table[["start1", "end1", "start2", "end2"]].to_numpy(np.int64).reshape(-1, 2, 2), strength)
        for table, strength in zip(tables, strengths, strict=True)
    ]


def _strength(scores: np.ndarray) -> np.ndarray:
    """(n,) up to 1, growing with the root of the scores if they are read counts. Other scores are ignored."""
    if not (len(scores) and (scores >= 1).all() and (scores == np.rint(scores)).all() and np.ptp(scores)):
        return np.full(len(scores), UNSCORED)
    return np.sqrt(scores / np.quantile(scores, 0.985)).clip(max=1)


def soft_labels(lists: Sequence[LoopList], rows: np.ndarray, columns: np.ndarray, resolution: int) -> np.ndarray:
    """Targets from 0 to 1, shaped like `rows`: the strength of the loops at each pixel, falling off around them."""
    points = (np.stack([rows.ravel(), columns.ravel()], axis=1) + 0.5) * resolution
    labels = np.zeros(len(points))
    for each in lists:
        spread, tree = max(each.spread, 0.55 * resolution), KDTree(each.centres)
        # Most pixels are far from every loop, and a look at their two anchors rules them out faster than the tree.
        near = np.flatnonzero(_near(points[:, 0], each.centres[:, 0], REACH * spread))
        near = near[_near(points[near, 1], each.centres[:, 1], REACH * spread)]
        distance, nearest = tree.query(points[near], k=3, distance_upper_bound=REACH * spread)
        labels[near] += (np.append(each.strength, 0)[nearest] * np.exp(-((distance / spread) ** 2) / 2)).max(1)
    return labels.clip(max=1).reshape(rows.shape).astype(np.float32)


def _near(positions: np.ndarray, others: np.ndarray, reach: float) -> np.ndarray:
    """(n,) bool: whether any of `others` lies within `reach` of each position."""
    others = np.sort(others)
    return np.searchsorted(others, positions - reach) < np.searchsorted(others, positions + reach)


def supported(centres: np.ndarray, reference: np.ndarray) -> np.ndarray:
    """(n,) bool for calls given best first, as (n, 2) bp. A reference loop supports one call only."""
    calls, known = (np.insert(each, 0, 0, axis=1) for each in (centres, reference))
    return matched(calls, np.ones(len(calls), bool), Neighbours(known, TOLERANCE))
