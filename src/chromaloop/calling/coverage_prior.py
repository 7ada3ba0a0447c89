"""What a pull-down map's own coverage says about where its loops are anchored.

The chance that a bin holds the pulled-down protein rises with its coverage, and a loop of that protein needs it at both
ends. So a pixel's weight is the product of its two bins' heights above the coverage around them.
"""

import numpy as np

from chromaloop.contacts.balance import Sums
from chromaloop.contacts.band import Band
from chromaloop.contacts.pulldown import BASELINE_BP, baseline

NEIGHBOURS = np.array([0.5, 1, 0.5])
"""A window that is centred beside a peak tests much the same contacts as one on it, so it shares the peak's weight."""
WINDOW_REACH = 4
"""In bins: the widest window of the dot test."""


class CoveragePrior:
    """The coverage's weights for one band. They are all 1 unless the band is of a pull-down.

    influence: (2, bins) from 0 to 1: how much the coverage counts for each bin as a left anchor and as a right one.
    weights: (2, bins), which average about 1.
    """

    def __init__(self, band: Band, influence: np.ndarray) -> None:
        self._band, self._influence, self.weights = band, influence, np.ones(influence.shape)
        if band.pull_down is not None:
            coverage = Sums(band.counts).coverage(np.ones(len(band.bias)))
            self._baseline = baseline(coverage, BASELINE_BP // band.resolution)
            self._coverage = np.convolve(coverage, NEIGHBOURS)[1:-1]
            heights = _heights(self._coverage, self._baseline)
            self._mean = heights[band.bias > 0].mean()
            self.weights += influence * (heights / self._mean - 1)

    def __call__(self, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
        """(n,) the weights of these pixels' tests. Each window's own excess is taken out of the coverage.

        A full window can still nudge the baseline up, which lowers its weight and so errs on the safe side.
        """
        band = self._band
        if band.pull_down is None:
            return np.ones(len(rows))
        counts, expected = band.windows(rows - WINDOW_REACH, columns - WINDOW_REACH, 2 * WINDOW_REACH + 1)
        excess, middle = counts.astype(np.float64) - expected, slice(WINDOW_REACH - 1, WINDOW_REACH + 2)
        own = np.stack([excess[:, middle].sum(2), excess[:, :, middle].sum(1)]) @ NEIGHBOURS
        bins = (np.stack([rows, columns]) - band.first).clip(0, len(band.bias) - 1)
        heights = _heights(self._coverage[bins] - own, self._baseline[bins])
        return (1 + np.take_along_axis(self._influence, bins, axis=1) * (heights / self._mean - 1)).prod(0)


def _heights(with_neighbours: np.ndarray, base: np.ndarray) -> np.ndarray:
    """1, plus the excess coverage of a bin and its neighbours in units of the baseline."""
    return 1 + (with_neighbours / base - NEIGHBOURS.sum()).clip(0)
