"""The screen: a quick z-score that spares the networks the pixels that are plainly background."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from chromaloop.calling.strip import BLOCK, CONTEXT, MARGIN, Strip, by_block

NEAR_BP = 150_000
DISTANCE_PENALTY = 1.0
NO_SCREEN = -1e9


def screened_blocks(strip: Strip, least: float) -> tuple[np.ndarray, np.ndarray]:
    """Block rows and block columns of the blocks that have a pixel in range with a penalised z-score above `least`."""
    excess, penalty = _zscores(strip)
    rows, columns = np.nonzero(by_block(np.maximum, excess) > least + penalty)
    return rows, columns


def screened_pixels(strip: Strip, least: float) -> tuple[np.ndarray, np.ndarray]:
    """Row and column bins of the pixels with a penalised z-score above `least`. A few may lie just out of range."""
    excess, penalty = _zscores(strip)
    rows, columns = np.nonzero(excess > (least + penalty).repeat(BLOCK, 0).repeat(BLOCK, 1))
    return rows + strip.first, columns + strip.first


def _zscores(strip: Strip) -> tuple[np.ndarray, np.ndarray]:
    """Each pixel's z-score against its surroundings, and each block's penalty for its distance from the diagonal.

    Loops thin out with distance while noise does not, hence the penalty. It is infinite for blocks with no pixel in
    range, or without a contact.
    """
    rows, columns = strip.blocks
    counts, expected = _smoothed(strip.pixels[:, MARGIN - 1 : 1 - MARGIN, MARGIN - 1 : 1 - MARGIN])
    around = _box_sums(strip.pooled[:, CONTEXT - 2 : 2 - CONTEXT, CONTEXT - 2 : 2 - CONTEXT], 5)
    level = (around[0] + 5) / (around[1] + 5)
    by_row = expected.reshape(rows, BLOCK, -1)
    by_row *= np.repeat(level, BLOCK, axis=1)[:, None]
    # The square root gives Poisson counts one variance. The kernel's weights sum to 16, and their squares to 36.
    for values in (counts, expected):
        values += 2
        np.sqrt(values, out=values)
    counts -= expected
    counts *= np.float32(4 / 3)
    offsets = np.arange(-rows, columns) * BLOCK
    penalty = DISTANCE_PENALTY * np.log(np.maximum(offsets * strip.band.resolution / NEAR_BP, 1))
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
