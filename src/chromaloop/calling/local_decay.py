"""How contacts fall with distance just inside a loop.

A chromosome's average decay is steep at the distances where domains end. Inside one domain contacts fall more slowly,
so against the average they seem to rise towards its corner, and the corner would pass for a dot.
"""

import math
from functools import cache

import numpy as np

from chromaloop.contacts.band import Band

SLOPE_SPREAD = 0.1
"""The prior standard deviation of a local exponent around the chromosome's. Only many contacts can overrule it."""
NEWTON_STEPS = 2
OWN_BINS = 2
"""Pixels this near the centre may belong to the dot, and take no part in the fit."""


def local_decay(band: Band, counts: np.ndarray, expected: np.ndarray, offsets: np.ndarray) -> np.ndarray:
    """(n, pixels) factors that give the expected counts in flattened square windows a decay of their own.

    The windows' centres lie `offsets` bins from the diagonal. A power law is fitted to the quadrant between the
    anchors, and replaces the chromosome's decay wherever it falls more slowly. The centre's factor is 1.
    """
    steps, step_of_pixel, quadrant, by_step = _layout(math.isqrt(counts.shape[1]))
    # These are (n, steps), with one entry for each diagonal of a window.
    distances = (offsets[:, None] + steps).clip(1, band.width - 1)
    seen, usual = (each.take(quadrant, axis=1) @ by_step / band.noise.unit for each in (counts, expected))
    logs, decay = np.log(distances), np.log(np.maximum(band.decay, 1e-20))[distances]
    logs, decay = (each - each[:, steps == 0] for each in (logs, decay))

    average = (usual * decay * logs).sum(1) / ((usual * logs**2).sum(1) + 1e-20)
    slope, total = average, seen.sum(1)
    for _ in range(NEWTON_STEPS):
        fitted = usual * np.exp((slope[:, None] * logs - decay).clip(-20, 20)) + 1e-20
        mean, square = ((fitted * logs**power).sum(1) / fitted.sum(1) for power in (1, 2))
        gradient = (seen * logs).sum(1) - total * mean + (average - slope) / SLOPE_SPREAD**2
        slope = slope + gradient / (total * (square - mean**2) + SLOPE_SPREAD**-2)
    change = slope.clip(max=0)[:, None] * logs - decay
    flatter = np.where(steps < 0, change.clip(-3, 0), change.clip(0, 3))
    return np.exp(flatter).astype(np.float32).take(step_of_pixel, axis=1)


@cache
def _layout(size: int) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """How the pixels of a flattened window lie on its diagonals.

    Returns each diagonal's step from the central one, each pixel's index among those, the indices of the pixels
    between the anchors, and the (those pixels, diagonals) matrix that sums them by diagonal.
    """
    down, across = np.indices((size, size)).reshape(2, -1) - size // 2
    steps = np.arange(1 - size, size)
    quadrant = np.flatnonzero((down > 0) & (across < 0) & (np.maximum(down, -across) > OWN_BINS))
    return steps, across - down + size - 1, quadrant, ((across - down)[quadrant, None] == steps).astype(np.float32)
