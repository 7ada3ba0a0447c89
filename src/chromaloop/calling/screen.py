"""The screen is a quick z-score for every pixel, so that the network and the dot test can skip plain background."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from chromaloop.calling.cluster import Scored
from chromaloop.calling.strip import BLOCK, CONTEXT, MARGIN, Strip, by_block

NEAR_BP, NEAR_BINS = 150_000, 30
"""Beyond the shorter of these two distances, a pixel needs one more standard deviation for every factor of e."""
ENRICHED_ZSCORE, DOT_ZSCORE = 1.3, 3.0
"""A pixel above the first counts towards its anchors' weights. The second is for the dot test."""
NO_SCREEN = -1e9
"""A threshold that every pixel passes."""


class Screen:
    """The z-scores of a strip's pixels. Every threshold is raised by a penalty for distance from the diagonal."""

    def __init__(self, strip: Strip) -> None:
        self.strip = strip
        self._zscores, self._penalty = _zscores(strip)
        self._highest = by_block(np.maximum, self._zscores)

    def blocks(self, least: float | np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The rows and columns of the blocks with a pixel above `least`, which is one number or one for each block."""
        rows, columns = np.nonzero(self._highest > least + self._penalty)
        return rows, columns

    def pixels(self, least: float) -> tuple[np.ndarray, np.ndarray]:
        """Row and column bins of the pixels above `least`. A few may lie just out of range."""
        rows, columns = np.nonzero(self._zscores > (least + self._penalty).repeat(BLOCK, 0).repeat(BLOCK, 1))
        return rows + self.strip.first, columns + self.strip.first

    def enriched(self) -> Scored:
        """The pixels in range that stand out a little, with their z-scores."""
        rows, columns = self.blocks(ENRICHED_ZSCORE)
        zscores = self._of_blocks(rows, columns)
        block, pixel = np.nonzero(zscores > ENRICHED_ZSCORE + self._penalty[rows, columns, None])
        return self._eligible(rows[block], columns[block], pixel, zscores[block, pixel])

    def possible_dots(self) -> Scored:
        """The highest pixel of each block that could hold a significant dot."""
        rows, columns = np.nonzero(self._highest > DOT_ZSCORE + self._penalty / 2)
        return self._eligible(rows, columns, self._of_blocks(rows, columns).argmax(1), self._highest[rows, columns])

    def _of_blocks(self, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
        return self._zscores.reshape(len(self._highest), BLOCK, -1, BLOCK)[rows, :, columns].reshape(-1, BLOCK**2)

    def _eligible(self, rows: np.ndarray, columns: np.ndarray, within: np.ndarray, zscores: np.ndarray) -> Scored:
        rows, columns = np.stack([rows, columns]) * BLOCK + np.divmod(within, BLOCK) + self.strip.first
        return Scored(rows, columns, zscores).where(self.strip.eligible(rows, columns))


def _zscores(strip: Strip) -> tuple[np.ndarray, np.ndarray]:
    """Each pixel's z-score against its surroundings, and each block's penalty for its distance from the diagonal.

    Loops become rarer with distance while noise does not, which is why distant pixels are penalised. The penalty is
    infinite for a block that has no contacts, or no pixel in the range that is searched.
    """
    rows, columns = strip.blocks
    counts, expected = _smoothed(strip.pixels[:, MARGIN - 1 : 1 - MARGIN, MARGIN - 1 : 1 - MARGIN])
    around = _box_sums(strip.pooled[:, CONTEXT - 2 : 2 - CONTEXT, CONTEXT - 2 : 2 - CONTEXT], 5)
    level = (around[0] + 5) / (around[1] + 5)
    by_row = expected.reshape(rows, BLOCK, -1)
    by_row *= np.repeat(level, BLOCK, axis=1)[:, None]
    # The square root of a Poisson count has the same variance at any mean. The factor of 4/3 turns that variance into
    # 1, given that the smoothing weights sum to 16 and their squares to 36.
    for values in (counts, expected):
        values += 2
        np.sqrt(values, out=values)
    counts -= expected
    counts *= np.float32(4 / 3)
    offsets = np.arange(-rows, columns) * BLOCK
    penalty = np.log(np.maximum(offsets / min(NEAR_BP / strip.band.resolution, NEAR_BINS), 1))
    penalty[(offsets + BLOCK <= strip.offsets.start) | (offsets - BLOCK + 1 >= strip.offsets.stop)] = np.inf
    by_place = sliding_window_view(penalty.astype(np.float32), columns)[:0:-1]
    return counts, np.where(strip.pooled[0, CONTEXT:-CONTEXT, CONTEXT:-CONTEXT] > 0, by_place, np.float32(np.inf))


def _smoothed(values: np.ndarray) -> np.ndarray:
    """Convolve the last two axes with (1, 2, 1), losing one pixel on each side."""
    for _ in range(2):
        values = values[:, 1:] + values[:, :-1]
        values = values[:, :, 1:] + values[:, :, :-1]
    return values


def _box_sums(values: np.ndarray, size: int) -> np.ndarray:
    height, width = values.shape[1] - size + 1, values.shape[2] - size + 1
    values = np.add.reduce([values[:, step : step + height] for step in range(size)])
    return np.add.reduce([values[:, :, step : step + width] for step in range(size)])
