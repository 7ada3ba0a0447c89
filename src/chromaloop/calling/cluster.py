"""Choosing one pixel for each loop from the many scored pixels that cover it."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from chromaloop.loops.matching import expand_ranges

LOOP_RADIUS_BP = 15_000
NEIGHBOUR_WEIGHT = 0.25
"""The share of a side neighbour's score that adds to a pixel's density. A corner neighbour adds the square of it."""


class Scored(NamedTuple):
    """Pixels by their row and column bins, with a score each."""

    rows: np.ndarray
    columns: np.ndarray
    scores: np.ndarray

    def where(self, which: np.ndarray) -> "Scored":
        return Scored(self.rows[which], self.columns[which], self.scores[which])


def join(parts: Sequence[Scored]) -> Scored:
    none = Scored(np.zeros(0, np.int64), np.zeros(0, np.int64), np.zeros(0, np.float32))
    return Scored(*map(np.concatenate, zip(none, *parts, strict=True)))


def radius_in_bins(resolution: int) -> int:
    """Pixels this close on both axes belong to one loop."""
    return int(np.clip(round(LOOP_RADIUS_BP / resolution - 0.01), 1, 8))


def density_peaks(pixels: Scored, radius: int, scores: np.ndarray | None = None) -> Scored:
    """The pixels with no denser one within `radius` bins, in order of position.

    A pixel's density is its score plus a share of its eight neighbours'. No threshold takes part, so the calls at
    one threshold are among those at any lower one. A pixel given twice counts once.
    Other `scores`, if given, choose the peaks in place of the pixels' own.
    """
    keys, order, stride = _sorted_keys(pixels, radius)
    scores, pixels = (pixels.scores if scores is None else scores)[order], pixels.where(order)
    density = scores.astype(np.float64)
    for down, across in _steps(1):
        found, present = _find(keys, keys + down * stride + across)
        density += NEIGHBOUR_WEIGHT ** (down**2 + across**2) * scores[found] * present
    return pixels.where(local_maxima(pixels._replace(scores=density), radius))


def local_maxima(pixels: Scored, radius: int) -> np.ndarray:
    """Indices of the pixels with no higher one within `radius` bins, in order of position. Ties go to the first.

    Short loops lie close together, so a radius of over 3 bins is cut to an eighth of the loop's span.
    """
    keys, order, stride = _sorted_keys(pixels, radius)
    scores, peaks = pixels.scores[order], np.arange(len(keys))
    reach = _reach(pixels.columns - pixels.rows)[order]
    for down, across in _steps(radius):
        found, present = _find(keys, keys[peaks] + down * stride + across)
        present &= max(abs(down), abs(across)) <= reach[peaks]
        higher = (scores[found] > scores[peaks]) | ((scores[found] == scores[peaks]) & (found < peaks))
        peaks = peaks[~(present & higher)]
    return order[peaks]


def highest_near(rows: np.ndarray, columns: np.ndarray, pixels: Scored, radius: int) -> np.ndarray:
    """(n,) for each of these places, the index of the highest of `pixels` within `radius` bins, or -1 if there is none.

    The radius is limited for short loops as in `local_maxima`.
    """
    by_row = np.argsort(pixels.rows, kind="stable")
    reach = _reach(columns - rows).clip(max=radius)
    place, pixel = expand_ranges(*np.searchsorted(pixels.rows[by_row], [rows - reach, rows + reach + 1]))
    pixel = by_row[pixel]
    near = np.flatnonzero(abs(pixels.columns[pixel] - columns[place]) <= reach[place])
    near = near[np.argsort(-pixels.scores[pixel[near]], kind="stable")]
    found, first = np.unique(place[near], return_index=True)
    highest = np.full(len(rows), -1)
    highest[found] = pixel[near[first]]
    return highest


def _reach(offsets: np.ndarray) -> np.ndarray:
    return (offsets // 8).clip(3)


def _sorted_keys(pixels: Scored, radius: int) -> tuple[np.ndarray, np.ndarray, int]:
    """Encode each pixel as one number, so that its neighbours can be found by a sorted search.

    Returns the distinct numbers in ascending order, the index of each one's first occurrence, and the difference
    between two pixels that are one row apart.
    """
    stride = int(pixels.columns.max(initial=0)) + 2 * radius + 2
    return *np.unique(pixels.rows.astype(np.int64) * stride + pixels.columns, return_index=True), stride


def _find(keys: np.ndarray, wanted: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    found = np.searchsorted(keys, wanted).clip(max=len(keys) - 1)
    return found, keys[found] == wanted


def _steps(radius: int) -> list[tuple[int, int]]:
    """The steps to all pixels within `radius`. The nearest come first, because they rule out the most pixels."""
    span = range(-radius, radius + 1)
    return sorted(((i, j) for i in span for j in span if i or j), key=lambda step: step[0] ** 2 + step[1] ** 2)
