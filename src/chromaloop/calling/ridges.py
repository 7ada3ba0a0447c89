"""Ridges that run across the diagonal, such as jets and fountains. Any stretch of one is higher than its ring, its row
and its column, and so passes for a dot.

A line is drawn through each call at several angles, and cut into segments. The call lies on a ridge if the segments are
higher than the flanks on both sides of them, and the call itself is no higher than the segments next to it.
"""

from functools import cache

import numpy as np

from chromaloop.contacts.band import Band
from chromaloop.contacts.enrichment import excess_zscores

ANGLES = (27, 36, 45, 54, 63)
"""In degrees from the rows. A line at 45 is perpendicular to the diagonal. Near 0 or 90 it would be a stripe."""
SEGMENT_BINS = 6
LINE_BINS, FLANK_BINS = 1.5, (3.5, 9)
"""Distances from the middle of the line."""
QUICK_REACH_BINS, RIDGE_REACH_BINS = 7, 21
"""How far the line is followed along the rows and the columns: first for all calls, then for those that look likely."""
RIDGE_ZSCORE = 3.5
CLEARLY_HIGHER = 2.5
"""A z-score. A call this far above the line is a dot on a ridge, and is kept. No segment counts for more than this, so
that one or two other dots on the line do not make a ridge."""
COMMON_RIDGES, COMMON_SHARE = 3, 0.05
"""Ridges are common in a map if at least this many of its dots, and this share of them, lie on one."""
RIDGE_ZSCORE_IF_COMMON, CLEARLY_HIGHER_IF_COMMON = 1.0, 4.0
CALLS_AT_ONCE = 256


def on_ridge(band: Band, rows: np.ndarray, columns: np.ndarray, is_dot: np.ndarray) -> np.ndarray:
    """(n,) bool: whether a ridge explains the excess of contacts at each of these calls.

    Most maps have no ridges, so a call is set aside only on strong evidence. In a map where ridges are common, a faint
    line is more likely to be one, so a lower z-score is enough to set a dot aside.
    """
    found = _on_ridge(band, rows, columns, RIDGE_ZSCORE, CLEARLY_HIGHER)
    if found[is_dot].sum() >= max(COMMON_RIDGES, COMMON_SHARE * is_dot.sum()):
        found[is_dot] |= _on_ridge(
            band, rows[is_dot], columns[is_dot], RIDGE_ZSCORE_IF_COMMON, CLEARLY_HIGHER_IF_COMMON
        )
    return found


def _on_ridge(band: Band, rows: np.ndarray, columns: np.ndarray, least: float, higher: float) -> np.ndarray:
    found = np.zeros(len(rows), bool)
    for start in range(0, len(rows), CALLS_AT_ONCE):
        part = np.arange(len(rows))[start : start + CALLS_AT_ONCE]
        part = part[_ridge_zscores(band, rows[part], columns[part], QUICK_REACH_BINS, higher) > least / 3]
        found[part] = _ridge_zscores(band, rows[part], columns[part], RIDGE_REACH_BINS, higher) > least
    return found


def _ridge_zscores(band: Band, rows: np.ndarray, columns: np.ndarray, reach: int, higher: float) -> np.ndarray:
    """(n,) the z-score of the line over its flanks, at the best angle at which the call does not stand above it."""
    masks = _masks(reach)
    counts, expected = (
        np.moveaxis(np.tensordot(each, masks), 0, -1)
        for each in band.windows(rows - reach, columns - reach, 2 * reach + 1)
    )
    # Each is now (segments, line and two flanks, angles, n). The first segment is the call's own 3 × 3 pixels.
    call, line = (counts[0, 0], expected[0, 0]), (counts[1:3, 0], expected[1:3, 0])
    above_line = excess_zscores(*call, *line, band.dispersion).min(axis=0) > higher
    over_flanks = excess_zscores(counts[1:, :1], expected[1:, :1], counts[1:, 1:], expected[1:, 1:], band.dispersion)
    observed = expected[1:, 0] > 0
    total = (over_flanks.min(axis=1).clip(max=higher) * observed).sum(axis=0)
    return np.where(above_line, 0, total / np.sqrt(observed.sum(axis=0).clip(1))).max(axis=0)


@cache
def _masks(reach: int) -> np.ndarray:
    """(size, size, segments, 3, angles): the pixels of the line and of its two flanks.

    The call comes first. The segments follow from near to far, towards the diagonal and away from it in turn.
    """
    down, across = np.mgrid[-reach : reach + 1, -reach : reach + 1][..., None]
    sine, cosine = np.sin(np.radians(ANGLES)), np.cos(np.radians(ANGLES))
    along, aside = down * sine - across * cosine, down * cosine + across * sine
    lanes = [abs(aside) <= LINE_BINS, *((FLANK_BINS[0] < each) & (each <= FLANK_BINS[1]) for each in (aside, -aside))]
    segments = [np.maximum(abs(down), abs(across)) <= 1]
    for start in range(SEGMENT_BINS // 2, reach + 1, SEGMENT_BINS):
        segments += [(start < each) & (each <= start + SEGMENT_BINS) for each in (along, -along)]
    masks = np.array([[segment & lane for lane in lanes] for segment in segments], np.float32)
    return np.ascontiguousarray(np.moveaxis(masks, (2, 3), (0, 1)))
