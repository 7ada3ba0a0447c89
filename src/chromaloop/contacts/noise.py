"""The noise of a map's counts, measured from the map itself: their variance, and the tail of their distribution."""

import math
from statistics import NormalDist
from typing import NamedTuple

import numpy as np

SIDE = 4
NEAR_OFFSETS = (6, 10)
FAR_OFFSETS = (18, 26, 34, 46, 60, 76, 96, 124)
"""Distances from the diagonal, in bins, of the squares that are sampled."""
SAMPLED_ROWS = 1_000
TAIL_SHARE, TAIL_FROM = 0.005, 30
"""The tail is the highest of the pixels from this many bins off the diagonal, where dots and stripes are few."""
USUAL_TAIL_FACTOR = 1.1
"""Counts are skewed, so even without extra noise their tail is up to this much wider than a normal one."""
EXTRA_FROM_STRUCTURE = 0.01
"""Dots and the corners of domains make even a map with only counting noise seem to have this much extra noise."""
LONE_ZSCORE, SHOULDER_ZSCORE = 4.5, 1.5
"""A lone pixel is this far above its four neighbours, which are no more than this far above their surroundings."""
SHOULDER_SHARE = 0.1
"""Neighbours that together hold less than this share of a pixel's excess are no shoulders, however significant."""
LONE_REACH = 4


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

    The row and column totals of a square account for bin biases, stripes and domain edges, so what is left is noise.
    """
    bins, width = values.shape
    down, across = np.mgrid[:SIDE, :SIDE]
    rows = np.arange(0, max(bins - SIDE, 0), SIDE)
    rows = rows[values[rows, : FAR_OFFSETS[0]].max(1, initial=0) > 0]
    rows = rows[:: len(rows) // SAMPLED_ROWS + 1]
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
    """How a map's counts vary beyond what counting explains.

    A pixel's variance is `unit` × mean + `extra` × mean². Duplicated reads raise the first, and uneven ligation the
    second.
    """

    unit: float
    extra: float

    def at(self, mean: np.ndarray) -> np.ndarray:
        """The variance over the mean, in pixels with this mean count."""
        return self.unit + self.extra * mean


def measure_noise(counts: np.ndarray, expected: np.ndarray) -> Noise:
    """Measure a (bins, width) band. `expected` holds the expected counts of its first diagonals.

    The dispersion is measured near the diagonal, where counts are high, and far from it. If more pixels are high than
    that dispersion predicts, as with families of duplicates, it is raised until it predicts them.
    """
    near, far = dispersion(counts, NEAR_OFFSETS), dispersion(counts, FAR_OFFSETS)
    # Some published maps have lost their low counts, and seem to vary less than Poisson counts far from the diagonal.
    far = far._replace(value=max(far.value, 1.0))
    extra = extra_noise(near, far)
    noise = Noise(max(far.value - extra * far.mean, 1.0), max(extra - EXTRA_FROM_STRUCTURE, 0.0))
    factor = _tail_factor(counts[:, TAIL_FROM : expected.shape[1]], expected[:, TAIL_FROM:], noise)
    return Noise(noise.unit * factor, noise.extra * factor) if factor > USUAL_TAIL_FACTOR else noise


def _tail_factor(counts: np.ndarray, expected: np.ndarray, noise: Noise) -> float:
    """The factor on the variance at which TAIL_SHARE of the pixels stand as far above their neighbours as is normal."""
    rows = np.arange(1, len(counts) - 1, len(counts) // SAMPLED_ROWS + 1)
    above, level, below = (np.stack([counts[each], expected[each]]) for each in (rows - 1, rows, rows + 1))
    own, sides = level[..., 1:-1], level[..., :-2] + level[..., 2:] + above[..., 2:] + below[..., :-2]
    seen = (own[1] > 0) & (sides[1] > 0)
    if seen.sum() * TAIL_SHARE < 20:
        return 1.0
    own, sides = own[:, seen], sides[:, seen]
    zscores = zscore_above(own, sides) / np.sqrt(noise.at((own[0] + sides[0]) / 5))
    return float(np.quantile(zscores, 1 - TAIL_SHARE) / normal_zscore(np.array(TAIL_SHARE))) ** 2


def extra_noise(near: Dispersion, far: Dispersion) -> float:
    """How fast the dispersion rises with the mean count; 0 unless it clearly does."""
    rises = near.at_least > far.value and near.mean > far.mean
    return (near.value - far.value) / (near.mean - far.mean) if rises else 0.0


def are_lone(counts: np.ndarray, expected: np.ndarray, noise: Noise) -> np.ndarray:
    """(n,) bool: whether the central pixels of these windows, which reach LONE_REACH bins, are high without shoulders.

    A family of PCR duplicates fills one pixel, whereas a dot also raises its neighbours.
    """
    away = abs(np.mgrid[-LONE_REACH : LONE_REACH + 1, -LONE_REACH : LONE_REACH + 1]).reshape(2, -1)
    parts = np.column_stack([away.sum(0) == 0, away.sum(0) == 1, away.min(0) > 1]).astype(np.float32)
    windows = np.stack([counts, expected]).reshape(2, len(counts), len(parts))
    own, sides, around = np.moveaxis(windows @ parts, 2, 0).astype(np.float64)
    spread = np.sqrt(1 + noise.extra * sides[0] / 4)
    in_own, in_sides = (each[0] - each[1] * around[0] / np.maximum(around[1], 1e-30) for each in (own, sides))
    shoulders = (zscore_above(sides, around) > SHOULDER_ZSCORE * spread) & (in_sides > SHOULDER_SHARE * in_own)
    return (zscore_above(own, sides) > LONE_ZSCORE * spread) & ~shoulders


def zscore_above(own: np.ndarray, others: np.ndarray) -> np.ndarray:
    """How far some pixels stand above others, or 0 if they do not. Both are (2, ...): counts, then expected counts."""
    share, total = own[1] / np.maximum(own[1] + others[1], 1e-30), own[0] + others[0]
    deviance = sum(
        each * np.log(np.maximum(each, 1e-9) / np.maximum(total * part, 1e-9))
        for each, part in ((own[0], share), (others[0], 1 - share))
    )
    return np.sqrt(np.maximum(2 * deviance, 0)) * (own[0] > total * share)


def normal_tail(zscores: np.ndarray) -> np.ndarray:
    """One-sided p-values. SciPy has this and its inverse too, but importing it would add a fifth to a short run."""
    return np.vectorize(math.erfc, otypes=[float])(zscores / math.sqrt(2)) / 2


def normal_zscore(pvalues: np.ndarray) -> np.ndarray:
    """The inverse of `normal_tail`."""
    return -np.vectorize(NormalDist().inv_cdf, otypes=[float])(np.clip(pvalues, 1e-300, 1 - 1e-16))
