"""Expected counts in a pull-down map (HiChIP, PLAC-seq, ChIA-PET), where bias is not the product of two weights.

One pulled-down end is enough to keep a contact, so two peaks share fewer contacts than the product of their biases
predicts. A peak's enrichment also changes with distance. Both effects are learnt from the map, by a regression of each
pixel's contacts on its distance and on the heights of its two bins.
"""

from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

BASELINE_BP, FEWEST_BASELINE_BINS = 400_000, 21
LEVELS_PER_DOUBLING, LEVELS = 5, 36
"""Heights are rounded to steps of 15%, from 1 to 128."""
PEAK_LEVEL = LEVELS_PER_DOUBLING
"""Bins under this level, which is twice the baseline, are ordinary."""
PEAK_FROM = (1, 1.5, 2.25, 3.4)
"""Ordinary bins vary too, so the regression mixes several heights above which coverage is due to the pull-down."""
ROWS_PER_LEVEL = 150
PIXEL_SCATTER = 0.25
"""The squared coefficient of variation between pixels at one distance, which domains cause. It keeps the few full
pixels near the diagonal, where loops are common, from outweighing the many further out."""
LOOP_FOLD = 2
ROUNDS, NEWTON_STEPS = 3, 4


class PullDown(NamedTuple):
    """What multiplies the product of two biases and the decay.

    factors: (LEVELS, LEVELS, width) float32, by the height levels of the two bins and their offset.
    as_row, as_column: (bins,) each bin's part of a pixel's position in the flattened `factors`.
    """

    factors: np.ndarray
    as_row: np.ndarray
    as_column: np.ndarray

    @classmethod
    def of(cls, factors: np.ndarray, levels: np.ndarray) -> "PullDown":
        bins, width = np.arange(len(levels)), factors.shape[2]
        return cls(factors, levels * (LEVELS * width) - bins, levels * width + bins)

    def at(self, as_row: np.ndarray, as_column: np.ndarray) -> np.ndarray:
        """The factors of the pixels with these parts, which broadcast. Outside the band they mean nothing."""
        return self.factors.take(as_row + as_column, mode="clip")


def baseline(coverage: np.ndarray, size: int) -> np.ndarray:
    """(bins,) the running median of `size` covered bins. It follows copy number and tiling, and passes under peaks."""
    covered = np.flatnonzero(coverage)
    if not len(covered):
        return np.ones(len(coverage))
    size = min(max(size, FEWEST_BASELINE_BINS), len(covered))
    step = size // 8 + 1
    medians = np.median(sliding_window_view(coverage[covered], size)[::step], axis=1)
    return np.interp(np.arange(len(coverage)), covered[size // 2 :: step][: len(medians)], medians)


def height_levels(bias: np.ndarray, resolution: int) -> np.ndarray:
    """(bins,) int32: the log of each bin's bias over the baseline, in steps from 0 to LEVELS - 1."""
    heights = (bias / baseline(bias, BASELINE_BP // resolution)).clip(1)
    return np.rint(np.log2(heights) * LEVELS_PER_DOUBLING).clip(max=LEVELS - 1).astype(np.int32)


def fit_pull_down(
    counts: np.ndarray, bias: np.ndarray, decay: np.ndarray, levels: np.ndarray, reach: np.ndarray | None = None
) -> PullDown:
    """Fit the factors to a (bins, width) band. Pixels that look like loops are left out, from the second round on."""
    width = counts.shape[1]
    rows = _sample_rows(levels, bias > 0)[:, None]
    columns = rows + np.arange(width)
    product = bias[rows] * np.append(bias, np.float32(0)).take(columns, mode="clip") * decay
    row, offset = np.nonzero(product if reach is None else product * (np.arange(width) < reach[rows]))
    observed, product = counts[rows[row, 0], offset], product[row, offset]
    # Pixels with the same two levels and about the same distance share their terms, and are summed.
    distances = np.log2(np.arange(width).clip(1))
    shells = np.rint(2 * distances).astype(np.int64)
    shape = (LEVELS, LEVELS, shells[-1] + 1)
    cell = np.ravel_multi_index((levels[rows[row, 0]], levels[columns[row, offset]], shells[offset]), shape)
    filled = np.bincount(cell, minlength=np.prod(shape)) > 0
    cell = (np.cumsum(filled) - 1)[cell]
    one, other, shell = np.unravel_index(np.flatnonzero(filled), shape)

    both_ends, either_end, knots = _both_ends(), _either_end(), int(distances[-1]) + 2
    by_distance = either_end[one, other, :, None] * _hats(shell / 2, knots)[:, None]
    design = np.column_stack([both_ends[one, other], by_distance.reshape(len(shell), either_end.shape[2] * knots)])
    coefficients = np.zeros(design.shape[1])
    for done in range(ROUNDS):
        expected = product * np.exp(design @ coefficients).astype(np.float32)[cell]
        weights = 1 / (1 + PIXEL_SCATTER * expected)
        if done:
            weights *= observed < LOOP_FOLD * expected + 3 * np.sqrt(LOOP_FOLD * expected) + 3
        contacts, exposure = (np.bincount(cell, weights * each, len(design)) for each in (observed, product))
        coefficients = _poisson_regression(design, contacts, exposure, coefficients)

    pair, fading = np.split(coefficients, [len(PEAK_FROM)])
    logs = (both_ends @ pair)[:, :, None] + either_end @ (fading.reshape(-1, knots) @ _hats(distances, knots).T)
    return PullDown.of(np.exp(logs, dtype=np.float32), levels)


def _sample_rows(levels: np.ndarray, good: np.ndarray) -> np.ndarray:
    """Evenly spaced bins of each level, so that the rare high peaks are all used and the fit's cost is bounded."""
    by_level = (np.flatnonzero(good & (levels == level)) for level in range(LEVELS))
    return np.concatenate([bins[:: len(bins) // ROWS_PER_LEVEL + 1] for bins in by_level])


def _pulled_down(peak_from: float | np.ndarray = 1) -> np.ndarray:
    """(LEVELS, ...) the share of a bin's coverage that lies above `peak_from` times the baseline."""
    return (1 - np.multiply.outer(0.5 ** (np.arange(LEVELS) / LEVELS_PER_DOUBLING), peak_from)).clip(0)


def _both_ends() -> np.ndarray:
    """(LEVELS, LEVELS, len(PEAK_FROM)) the log of the factor if either end keeps a contact, and both keep no more."""
    shares = _pulled_down(np.array(PEAK_FROM))
    return np.log1p(-shares[:, None] * shares)


def _either_end() -> np.ndarray:
    """(LEVELS, LEVELS, 3) the terms whose weights change with distance: powers of the share that either end keeps."""
    left_over = 1 - _pulled_down()
    return (1 - np.outer(left_over, left_over))[:, :, None] ** np.arange(3)


def _hats(places: np.ndarray, knots: int) -> np.ndarray:
    """(n, knots) the weights that interpolate linearly between knots at 0, 1, 2 and so on."""
    return (1 - np.abs(places[:, None] - np.arange(knots))).clip(0)


def _poisson_regression(
    design: np.ndarray, observed: np.ndarray, exposure: np.ndarray, start: np.ndarray
) -> np.ndarray:
    """Newton's method, with a standard normal prior on each coefficient: without data, bias stays a product."""
    coefficients = start
    for _ in range(NEWTON_STEPS):
        fitted = exposure * np.exp(design @ coefficients)
        information = (design.T * fitted) @ design + np.eye(len(start))
        step = np.linalg.solve(information, design.T @ (observed - fitted) - coefficients)
        coefficients = coefficients + step / max(np.abs(design @ step).max(initial=0), 1)
    return coefficients
