"""The weights of the dot tests: how likely a pixel is to hold a dot, judged without looking at its own window.

The three powers come from a logistic regression of dots against random pixels in the training maps. If they do not
suit a map, fewer dots are significant, but the q-values stay valid.
"""

import numpy as np

from chromaloop.calling.cluster import Scored
from chromaloop.calling.coverage_prior import CoveragePrior
from chromaloop.calling.dots import SHORTEST
from chromaloop.calling.track_prior import TrackPrior
from chromaloop.calling.tracks import NO_TRACKS, Tracks
from chromaloop.contacts.balance import Sums
from chromaloop.contacts.band import Band

USUAL_SPAN_BP, USUAL_SPAN_BINS = 200_000, 40
DISTANCE_POWER, ANCHOR_POWER, DOMAIN_POWER = -1.9, 0.5, 2.0
OWN_DOT = 4
"""Pixels this near along a row or column may share contacts with the window, so they do not count for its weight."""
INSIDE = 6
"""The side, in bins, of the square between the window and the diagonal that shows whether a pixel is in a domain."""
SAMPLED_PIXELS = 8_000
_GOLDEN = (5**0.5 - 1) / 2
"""Steps of the golden ratio give an even sample without random numbers."""


def _distance_prior(offsets: np.ndarray, resolution: int) -> np.ndarray:
    """How common dots are at these distances in bins, up to a constant."""
    return (1 + offsets.clip(0) / min(USUAL_SPAN_BP / resolution, USUAL_SPAN_BINS)) ** DISTANCE_POWER


class DotPrior:
    """Dots tend to lie near the diagonal, inside domains, at anchors that have other dots, and at motifs and peaks.

    In a pull-down map they also lie between bins of high coverage.
    `enriched` are the band's pixels that stand out in the screen, with their z-scores.
    """

    def __init__(self, band: Band, enriched: Scored, tracks: Tracks = NO_TRACKS) -> None:
        self._band, self._stride = band, 2 * band.width
        offsets = enriched.columns - enriched.rows
        strengths = (enriched.scores - 1).clip(0, 3).astype(np.float64) ** 2 / (1 + offsets / USUAL_SPAN_BINS)
        self.tracks = TrackPrior(band, tracks, enriched._replace(scores=strengths))
        # The user's peaks and the coverage both measure binding, so the coverage counts less the better the peaks fit.
        self._coverage = CoveragePrior(band, self.tracks.coverage_share)
        if band.pull_down is not None:
            self.tracks.score_as_peaks(self._coverage.weights)
        # Running totals along each row and each column give the strength of any stretch of it by one subtraction.
        self._by_anchor = []
        for anchors in (enriched.rows, enriched.columns):
            keys = anchors * self._stride + offsets
            order = np.argsort(keys)
            self._by_anchor.append((keys[order], np.concatenate([[0], np.cumsum(strengths[order])])))

    def __call__(self, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
        """(n,) weights of these pixels, up to a constant."""
        by_distance = _distance_prior(columns - rows, self._band.resolution)
        return (
            by_distance
            * self.tracks(rows, columns)
            * self._coverage(rows, columns)
            * self._local_weights(rows, columns)
        )

    def total(self, searched: range) -> float:
        """The sum of the weights of all observed pixels at the `searched` distances from the diagonal, in bins.

        The parts that the distance, the tracks and the coverage set are summed exactly. The rest is averaged over a
        lattice of pixels, which is denser where those parts are larger.
        """
        band = self._band
        # A window may be tested one bin outside the range.
        offsets = np.arange(max(SHORTEST, searched.start - 1), min(searched.stop + 1, band.width))
        left, right = self.tracks.weights * self._coverage.weights * (band.bias > 0)
        by_offset = Sums(band.counts, band.reach).pairs_by_offset(left, right) * (band.decay > 0)
        by_distance = np.cumsum(by_offset[offsets] * _distance_prior(offsets, band.resolution))
        if not by_distance.any():
            return 1.0
        steps, by_row = np.arange(SAMPLED_PIXELS), np.cumsum(left)
        rows = band.first + np.searchsorted(by_row, steps * by_row[-1] / SAMPLED_PIXELS, "right")
        columns = rows + offsets[np.searchsorted(by_distance, steps * _GOLDEN % 1 * by_distance[-1])]
        observed = band.windows(rows, columns, 1)[1].ravel() > 0
        rows, columns = rows[observed], columns[observed]
        if not len(rows):
            return float(by_distance[-1])
        return float(by_distance[-1] * np.average(self._local_weights(rows, columns), 0, right[columns - band.first]))

    def _local_weights(self, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
        """(n,) the part of the weights that the map's own contacts set: the domain, and the anchors' other dots."""
        offsets = columns - rows
        counts, expected = (each.sum((1, 2)) for each in self._band.windows(rows + 3, columns - 2 - INSIDE, INSIDE))
        weights = ((counts + 10.0) / (expected + 10.0)).clip(0.3, 2).astype(np.float64) ** DOMAIN_POWER
        for anchors, (keys, totals) in zip((rows, columns), self._by_anchor, strict=True):
            edges = np.stack([0 * offsets, offsets - OWN_DOT, offsets + OWN_DOT + 1, 0 * offsets + self._stride])
            sums = totals[np.searchsorted(keys, anchors * self._stride + edges.clip(0, self._stride))]
            weights *= (1 + sums[1] - sums[0] + sums[3] - sums[2]) ** ANCHOR_POWER
        return weights
