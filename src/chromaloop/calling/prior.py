"""How likely a pixel is to hold a dot, judged without its own window. The tests are weighted by it.

The powers are those of a logistic regression of dots against random pixels in the training maps. Wrong ones would
cost power, but not validity.
"""

import numpy as np

from chromaloop.calling.cluster import Scored
from chromaloop.calling.dots import SHORTEST
from chromaloop.contacts.band import Band

USUAL_SPAN_BP, USUAL_SPAN_BINS = 200_000, 40
DISTANCE_POWER, ANCHOR_POWER, DOMAIN_POWER = -1.9, 0.5, 2.0
OWN_DOT = 4
"""Pixels this near along a row or column may share contacts with the window."""
INSIDE = 6
SAMPLED_PIXELS = 8_000
_GOLDEN = (5**0.5 - 1) / 2


def distance_prior(offsets: np.ndarray, resolution: int) -> np.ndarray:
    """How common dots are at these distances in bins, up to a constant."""
    return (1 + offsets.clip(0) / min(USUAL_SPAN_BP / resolution, USUAL_SPAN_BINS)) ** DISTANCE_POWER


class DotPrior:
    """Dots are near the diagonal, inside domains, and at anchors that have other dots.

    `raised` are the band's pixels that stand out in the screen, with their z-scores.
    """

    def __init__(self, band: Band, raised: Scored) -> None:
        self._band, self._stride = band, 2 * band.width
        offsets = raised.columns - raised.rows
        strengths = (raised.scores - 1).clip(0, 3).astype(np.float64) ** 2 / (1 + offsets / USUAL_SPAN_BINS)
        self._by_anchor = []
        for anchors in (raised.rows, raised.columns):
            keys = anchors * self._stride + offsets
            order = np.argsort(keys)
            self._by_anchor.append((keys[order], np.concatenate([[0], np.cumsum(strengths[order])])))

    def __call__(self, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
        """(n,) weights of these pixels, up to a constant."""
        return distance_prior(columns - rows, self._band.resolution) * self.beyond_distance(rows, columns)

    def total(self, longest: int) -> float:
        """The sum of the weights of all observed pixels up to `longest` bins from the diagonal."""
        band = self._band
        offsets = np.arange(SHORTEST, min(longest + 1, band.width))
        good = (band.bias > 0).astype(np.float64)
        pixels = np.correlate(np.concatenate([good, np.zeros(band.width - 1)]), good) * (band.decay > 0)
        by_distance = np.cumsum(pixels[offsets] * distance_prior(offsets, band.resolution))
        if not by_distance.any():
            return 1.0
        # The rest of the weight is averaged over an even lattice of pixels, denser where the distance counts for more.
        steps, bins = np.arange(SAMPLED_PIXELS), np.flatnonzero(good) + band.first
        rows = bins[steps * len(bins) // SAMPLED_PIXELS]
        columns = rows + offsets[np.searchsorted(by_distance, steps * _GOLDEN % 1 * by_distance[-1])]
        observed = band.windows(rows, columns, 1)[1].ravel() > 0
        rest = self.beyond_distance(rows[observed], columns[observed])
        return float(by_distance[-1] * (rest.mean() if len(rest) else 1))

    def beyond_distance(self, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
        """(n,) the weights without the part that the distance sets."""
        offsets = columns - rows
        counts, expected = (each.sum((1, 2)) for each in self._band.windows(rows + 3, columns - 2 - INSIDE, INSIDE))
        weights = ((counts + 10.0) / (expected + 10.0)).clip(0.3, 2).astype(np.float64) ** DOMAIN_POWER
        for anchors, (keys, totals) in zip((rows, columns), self._by_anchor, strict=True):
            edges = np.stack([0 * offsets, offsets - OWN_DOT, offsets + OWN_DOT + 1, 0 * offsets + self._stride])
            sums = totals[np.searchsorted(keys, anchors * self._stride + edges.clip(0, self._stride))]
            weights *= (1 + sums[1] - sums[0] + sums[3] - sums[2]) ** ANCHOR_POWER
        return weights
