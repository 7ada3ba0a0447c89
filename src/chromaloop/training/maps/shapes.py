"""Shapes to draw on a band: dots, which are loops, and the domains, stripes and ridges that can pass for them.

Each function returns a (bins, width) array, laid out like `Band.counts`, that multiplies the expected counts.
"""

from typing import NamedTuple

import numpy as np
from scipy.ndimage import gaussian_filter
from scipy.special import ndtr

from chromaloop.contacts.band import ahead

DOT_REACH_BINS = 9
HALO_WIDTHS = 3
"""A dot's faint halo is this many times as wide as its core."""


class Dots(NamedTuple):
    """Planted loops.

    centres: (n, 2) the row and the column, in bins from the band's start. They need not be whole numbers.
    folds: (n,) the enrichment of a pixel that is centred on the dot.
    width: the standard deviation of every dot's core, in bins.
    halo: the share of a dot's height that belongs to its halo.
    """

    centres: np.ndarray
    folds: np.ndarray
    width: float
    halo: float


def log_uniform(rng: np.random.Generator, low: float, high: float, size: int | None = None) -> np.ndarray:
    return np.exp(rng.uniform(np.log(low), np.log(high), size))


def dots(shape: tuple[int, int], planted: Dots) -> np.ndarray:
    """Gaussian dots, integrated over each pixel, so that a sharp one on a bin's edge is shared by two bins."""
    factor, steps = np.ones(shape), np.arange(-DOT_REACH_BINS, DOT_REACH_BINS + 1)
    bins = planted.centres.astype(np.int64)[:, :, None] + steps
    edges = bins - planted.centres[:, :, None]

    def bump(width: float) -> np.ndarray:
        along = (ndtr((edges + 1) / width) - ndtr(edges / width)) / (2 * ndtr(0.5 / width) - 1)
        return along[:, 0, :, None] * along[:, 1, None, :]

    height = (1 - planted.halo) * bump(planted.width) + planted.halo * bump(HALO_WIDTHS * planted.width)
    rows, offsets = np.broadcast_arrays(bins[:, 0, :, None], bins[:, 1, None, :] - bins[:, 0, :, None])
    inside = (rows >= 0) & (rows < shape[0]) & (offsets >= 0) & (offsets < shape[1])
    np.add.at(factor, (rows[inside], offsets[inside]), ((planted.folds - 1)[:, None, None] * height)[inside])
    return factor


def domains(shape: tuple[int, int], rng: np.random.Generator, borders: np.ndarray) -> np.ndarray:
    """Nested domains: every border that lies between two bins lowers their contacts, down to a floor."""
    insulation = np.zeros(shape[0])
    insulation[borders] = rng.uniform(0.1, 0.9, len(borders))
    crossed = np.cumsum(insulation)
    floor = rng.uniform(0.25, 0.6)
    return floor + (1 - floor) * np.exp(-2 * np.abs(ahead(crossed, shape[1]) - crossed[:, None]))


def stripes(shape: tuple[int, int], rng: np.random.Generator, anchors: np.ndarray, ends: np.ndarray) -> np.ndarray:
    """Each anchor's contacts are raised with every bin up to its end, which may lie on either side of it."""
    factor, offsets = np.ones(shape), np.arange(shape[1])
    for anchor, end in zip(anchors.tolist(), ends.tolist(), strict=True):
        along = ndtr((abs(end - anchor) + 0.5 - offsets) / log_uniform(rng, 0.3, 10)) * log_uniform(rng, 0.4, 3)
        breadth = rng.uniform(0.3, 1.2)
        for step in range(-2, 3):
            rows = anchor + step - offsets * (end < anchor)
            inside = (rows >= 0) & (rows < shape[0])
            factor[rows[inside], offsets[inside]] += along[inside] * np.exp(-((step / breadth) ** 2) / 2)
    return factor


def ridges(shape: tuple[int, int], rng: np.random.Generator) -> np.ndarray:
    """Jets and fountains: ridges that leave the diagonal at about a right angle, and may widen as they fade."""
    factor, offsets = np.ones(shape), np.arange(shape[1])
    midpoints = np.arange(shape[0])[:, None] + offsets / 2
    for origin in rng.uniform(0, shape[0], rng.integers(2, 4 + shape[0] // 60)):
        length = log_uniform(rng, 20, 250)
        height = log_uniform(rng, 0.7, 7) * ndtr((length - offsets) / (length * rng.uniform(0.05, 0.6)))
        breadth = log_uniform(rng, 0.4, 3) + offsets * rng.choice([0, 0, 0.01, 0.04])
        near = slice(max(int(origin) - shape[1], 0), int(origin) + 12)
        away = midpoints[near] - origin - offsets * rng.choice([0, rng.normal(0, 0.08)])
        factor[near] += height * np.exp(-((away / breadth).clip(-6, 6) ** 2) / 2)
    return factor


def patches(shape: tuple[int, int], rng: np.random.Generator) -> np.ndarray:
    """Noise beyond Poisson's, either of single pixels or of patches a few pixels wide."""
    noise = gaussian_filter(rng.standard_normal(shape, np.float32), rng.choice([0, 0, 0.7, 3]))
    return np.exp(noise / noise.std() * rng.uniform(0.08, 0.3))


def pull_down(shape: tuple[int, int], rng: np.random.Generator, anchors: np.ndarray) -> np.ndarray:
    """The chance, at most 1, that HiChIP keeps a contact. Most of the `anchors` are peaks, and as many other bins.

    Either the two bins' chances multiply, as balancing assumes, or it is enough that one of them is pulled down.
    """
    bins, width = shape
    anchors = np.unique(anchors[(anchors >= 0) & (anchors < bins)])
    peaks = np.append(anchors[rng.random(len(anchors)) < 0.8], rng.integers(bins, size=max(len(anchors), bins // 40)))
    height = np.zeros(bins)
    height[peaks] = rng.uniform(0.25, 1, len(peaks))
    shoulder = rng.uniform(0, 0.3)
    chance = (np.convolve(height, [shoulder, 1, shoulder], "same") + 0.6 / log_uniform(rng, 3, 30)).clip(max=1)
    if rng.random() < 0.4:
        return chance[:, None] * ahead(chance, width)
    return (chance[:, None] + ahead(chance, width)) / 2
