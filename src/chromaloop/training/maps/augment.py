"""Augmentation: a band as another experiment could have given it, with other depth, bins, contrast or noise."""

from dataclasses import replace

import numpy as np
from numpy.lib.stride_tricks import as_strided
from scipy.ndimage import gaussian_filter, uniform_filter

from chromaloop.contacts.band import NO_SPIKES, Band, ahead, unsheared
from chromaloop.contacts.load import make_band
from chromaloop.training.maps.shapes import log_uniform

PSEUDO_COUNT = 12
MOST_FAMILIES, LARGEST_FAMILY = 300_000, 300


def crop(band: Band, first: int, last: int) -> Band:
    """The band's bins from `first` to `last`, with its biases and decay. Spikes stay lowered, and are forgotten."""
    rows = slice(max(first - band.first, 0), min(last, band.last) - band.first)
    counts = band.counts[rows] * (ahead(band.bias[rows], band.width) > 0)
    reach = None if band.reach is None else band.reach[rows]
    return replace(
        band, first=band.first + rows.start, counts=counts, bias=band.bias[rows], reach=reach, spikes=NO_SPIKES
    )


def thin(band: Band, rng: np.random.Generator, share: float, bias: np.ndarray | None = None) -> Band:
    """Keep each contact with probability `share`, times both its bins' entries in `bias` (at most 1)."""
    bias = np.ones(len(band.bias), np.float32) if bias is None else bias.astype(np.float32)
    rows, offsets = np.nonzero(band.counts)
    whole = _whole(band.counts[rows, offsets], rng)
    counts = np.zeros_like(band.counts)
    counts[rows, offsets] = rng.binomial(whole, share * bias[rows] * bias[rows + offsets])
    scale = bias.sum() / max(np.count_nonzero(bias), 1) or 1
    return replace(band, counts=counts, bias=band.bias * bias / scale, decay=band.decay * np.float32(share * scale**2))


def change_contrast(band: Band, rng: np.random.Generator, dots: float, stripes: float, slope: float) -> Band:
    """The band as a cleaner or noisier protocol would show it, balanced afresh.

    Each pixel is multiplied by the enrichment of its 3 × 3 pixels to the power `dots`, and by that of its row and its
    column to the power `stripes`. `slope` is added to the exponent of the decay. If all three are 0, nothing changes.
    """
    expected = band.expected()
    matrices = np.stack([unsheared(band.counts), unsheared(expected)])

    def over_expected(height: int, width: int) -> np.ndarray:
        seen, usual = uniform_filter(matrices, (1, height, width)) + PSEUDO_COUNT / (height * width)
        ratio = seen / usual
        return as_strided(ratio, expected.shape, (sum(ratio.strides), ratio.itemsize))

    around = over_expected(3, 3)
    tilt = (np.maximum(np.arange(band.width), 1) * band.resolution / 100_000) ** slope
    factor = around**dots * (over_expected(1, 11) * over_expected(11, 1)) ** (stripes / 2) * tilt.astype(np.float32)
    return rebalance(multiply(band, rng, factor.clip(max=8), around))


def multiply(band: Band, rng: np.random.Generator, factor: np.ndarray, level: np.ndarray | float = 1.0) -> Band:
    """Multiply each pixel's mean by `factor`, (bins, width), and keep the noise that counting gives.

    Where the factor is below 1, contacts are dropped at random. Where it is above, new ones are drawn as if the pixel's
    mean had been `level` times its expected count.
    """
    expected, counts = band.expected(), np.zeros_like(band.counts)
    filled, raised = band.counts > 0, (factor > 1) & (expected > 0)
    counts[filled] = rng.binomial(_whole(band.counts[filled], rng), factor[filled].clip(max=1))
    counts[raised] += rng.poisson(((factor - 1) * expected * level)[raised])
    return replace(band, counts=counts)


def add_duplicates(band: Band, rng: np.random.Generator) -> Band:
    """Give some contacts PCR duplicates. Most families are small, and a few are very large."""
    filled = np.flatnonzero(band.counts)
    whole = _whole(band.counts.ravel()[filled], rng)
    share = min(float(log_uniform(rng, 0.005, 0.5)), MOST_FAMILIES / max(whole.sum(), 1))
    families = np.repeat(filled, rng.binomial(whole, share))
    copies = np.ceil(rng.pareto(rng.uniform(1.2, 3), len(families)) * log_uniform(rng, 1, 8)).clip(max=LARGEST_FAMILY)
    added = np.bincount(families, copies, band.counts.size).reshape(band.counts.shape).astype(np.float32)
    growth = np.float32(1 + copies.sum() / max(whole.sum(), 1))
    return replace(band, counts=band.counts + added, decay=band.decay * growth)


def add_hot_pixels(band: Band, rng: np.random.Generator) -> Band:
    """Raise lone pixels far above their neighbours, as mapping errors do."""
    expected, counts = band.expected(), band.counts.copy()
    hot = (rng.random(counts.shape, np.float32) < log_uniform(rng, 1e-4, 2e-3)) & (expected > 0)
    counts[hot] += np.rint((expected[hot] + 2) * log_uniform(rng, 2, 30, hot.sum()))
    return replace(band, counts=counts)


def random_biases(bins: int, unevenness: float, rng: np.random.Generator) -> np.ndarray:
    """(bins,) random biases around 1. A few bins get 0, and some draws have a gap or a change of copy number."""
    bias = np.exp(rng.normal(0, unevenness, bins)) * (rng.random(bins) > rng.choice([0, 0.01, 0.04]))
    if rng.random() < 0.4:
        gap = bias[rng.integers(bins) :][: rng.integers(2, 50)]
        gap *= rng.random(len(gap)) < rng.choice([0, 0.3])
    if rng.random() < 0.3:
        bias[rng.integers(bins) :][: rng.integers(30, bins + 31)] *= rng.uniform(0.35, 0.8)
    return bias


def coarsen(band: Band, factor: int) -> Band:
    """The band at `factor` times the bin size, balanced afresh."""
    if factor == 1:
        return band
    first, width = band.first // factor, max(band.width // factor, 1)
    bins = -(-band.last // factor) - first
    rows, offsets = np.nonzero(band.counts)
    i, j = (rows + band.first) // factor - first, (rows + offsets + band.first) // factor - first
    inside = j - i < width
    counts = np.bincount((i * width + j - i)[inside], band.counts[rows, offsets][inside], bins * width)
    reach = None
    if band.reach is not None:
        fine = np.arange(band.first, band.last)
        reach = np.full(bins, width)
        np.minimum.at(reach, fine // factor - first, (fine + band.reach) // factor - fine // factor)
    cells = counts.reshape(bins, width).astype(np.float32)
    return make_band(band.chrom, band.resolution * factor, first, cells, reach=reach)


def refine(band: Band, rng: np.random.Generator) -> Band:
    """The band at half the bin size. Each pixel's contacts are shared at random among its four parts.

    Loops come out a little blurred. It is still useful, because the real 5 kb maps show only the insides of domains.
    """
    rows, offsets = np.nonzero(band.counts[:, 1:])
    whole = _whole(band.counts[rows, offsets + 1], rng)
    down, further = np.array([0, 0, 1, 1]), 2 * (offsets[:, None] + 1) + np.array([0, 1, -1, 0])
    counts = np.zeros((2 * len(band.counts), 2 * band.width), np.float32)
    counts[2 * rows[:, None] + down, further] = rng.multinomial(whole, 1 / further / (1 / further).sum(1)[:, None])
    reach = None if band.reach is None else 2 * band.reach.repeat(2) - np.arange(len(counts)) % 2
    return make_band(band.chrom, band.resolution // 2, 2 * band.first, counts, reach=reach)


def rebalance(band: Band, pull_down: bool = False) -> Band:
    """The band with its expected counts fitted again, as calling would fit them."""
    return make_band(band.chrom, band.resolution, band.first, band.counts.copy(), reach=band.reach, pull_down=pull_down)


def lacks_ones(band: Band) -> bool:
    """Whether every count of 1 was set to 0, as in some published maps."""
    return band.raw and not (band.counts == 1).any() and np.mean(band.counts[band.counts > 0] == 2) > 0.1


def chance_of_lost_ones(band: Band) -> np.ndarray:
    """(bins, width): for each empty cell of a map that lacks its ones, the chance that it held one contact.

    Once its ones are removed, a cell with Poisson rate r holds r(1 - exp(-r)) contacts on average. The rates are
    fitted so that this matches the map's sums by offset, by bin and by neighbourhood. A cell that is now empty held 0
    or 1, and the chance of 1 is r / (1 + r).
    """
    rate = band.expected()
    by_column = (np.arange(len(rate))[:, None] + np.arange(band.width)).ravel()

    def left() -> np.ndarray:
        return rate * -np.expm1(-rate)

    def by_bin(values: np.ndarray) -> np.ndarray:
        return values[:, 2:].sum(1) + np.bincount(by_column, (values * (rate > 0)).ravel())[: len(rate)]

    for _ in range(6):
        rate *= ((band.counts.sum(0) + 1) / (left().sum(0) + 1)) ** 0.6
        step = (((by_bin(band.counts) + 5) / (by_bin(left()) + 5)) ** 0.5).astype(np.float32)
        rate *= step[:, None] * ahead(step, band.width)
    seen = gaussian_filter(band.counts * (rate > 0), 4)
    for _ in range(2):
        rate *= ((seen + 0.02) / (gaussian_filter(left(), 4) + 0.02)) ** 0.6
    return rate / (1 + rate) * (band.counts == 0)


def _whole(counts: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Round at random, without bias. Counts that were recovered from a balanced map are not whole numbers."""
    return np.floor(counts + rng.random(len(counts))).astype(np.int64)
