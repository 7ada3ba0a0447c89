"""Counting noise, measured from the map. Whole numbers are no proof that the values are counts."""

from typing import NamedTuple

import numpy as np

SIDE = 4
NEAR_OFFSETS = (6, 10)
FAR_OFFSETS = (18, 26, 34, 46, 60, 76, 96, 124)
"""Distances from the diagonal, in bins, of the squares that are sampled."""
SQUARES_PER_OFFSET = 1_000


class Dispersion(NamedTuple):
    """A pixel's variance over its mean, which is 1 for Poisson counts, its standard error, and the mean count."""

    value: float
    error: float
    mean: float = 0.0

    @property
    def at_least(self) -> float:
        return self.value - 3 * self.error

    @property
    def at_most(self) -> float:
        return self.value + 3 * self.error


def dispersion(values: np.ndarray, offsets: tuple[int, ...] = (12, *FAR_OFFSETS)) -> Dispersion:
    """The dispersion of a (bins, width) band, from Pearson's test of independence in squares of 4 × 4 pixels.

    The margins of a square absorb bin biases, stripes and domain edges, so what is left is noise.
    """
    bins, width = values.shape
    down, across = np.mgrid[:SIDE, :SIDE]
    rows = np.arange(0, max(bins - SIDE, 0), SIDE)
    rows = rows[values[rows, : FAR_OFFSETS[0]].max(1, initial=0) > 0]
    rows = rows[:: len(rows) // SQUARES_PER_OFFSET + 1]
    inside = np.array([offset for offset in offsets if offset + SIDE <= width], np.int64)
    corners = (rows[:, None] * width + inside).ravel()
    squares = values.take((down * (width - 1) + across)[:, :, None] + corners).astype(np.float64)
    by_row, by_column = squares.sum(1), squares.sum(0)
    freedom = ((by_row > 0).sum(0) - 1).clip(0) * ((by_column > 0).sum(0) - 1)
    squares, by_row, by_column, freedom = (each[..., freedom > 0] for each in (squares, by_row, by_column, freedom))
    if len(freedom) < 20:
        return Dispersion(1.0, np.inf)
    total = by_row.sum(0)
    pearson = (total * ((squares**2 / (by_row[:, None] * by_column).clip(1e-300)).sum((0, 1)) - 1)).clip(0)
    # For n contacts worth u each, the statistic averages u * freedom * n / (n - 1). This solves for u.
    each = pearson * total / (freedom * total + pearson)
    each = np.minimum(each, np.sort(each)[int(0.98 * len(each))])
    value = float(np.average(each, weights=freedom))
    return Dispersion(
        value,
        float(np.linalg.norm((each - value) * freedom) / freedom.sum()),
        float(np.average(total, weights=freedom)) / SIDE**2,
    )


class Noise(NamedTuple):
    """A pixel's variance is `unit` × mean + `extra` × mean²: duplicated reads raise the first, and uneven ligation the
    second."""

    unit: float
    extra: float

    @property
    def allowed_extra(self) -> float:
        """`extra` for a test to use: 0 if it is slight, and else more, as such noise has a longer tail than counts."""
        return max(self.extra * (1 + 8 * self.extra) - 0.01, 0)

    def at(self, mean: np.ndarray) -> np.ndarray:
        """The variance over the mean that a test allows for, in pixels with this mean count."""
        return self.unit + self.allowed_extra * mean


def measure_noise(counts: np.ndarray) -> Noise:
    """From the dispersion of a (bins, width) band near its diagonal, where counts are high, and far from it."""
    near, far = dispersion(counts, NEAR_OFFSETS), dispersion(counts, FAR_OFFSETS)
    extra = extra_noise(near, far)
    return Noise(max(far.value - extra * far.mean, 1.0), extra)


def extra_noise(near: Dispersion, far: Dispersion) -> float:
    """How fast the dispersion rises with the mean count; 0 unless it clearly does."""
    rises = near.at_least > far.value and near.mean > far.mean
    return (near.value - far.value) / (near.mean - far.mean) if rises else 0.0
