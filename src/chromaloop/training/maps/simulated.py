"""Simulated maps for training. They show what the real training maps lack.

They teach that a clear dot is a loop wherever it lies and however wide it is, and that noise, stripes, ridges and the
corners of domains are not loops. They are the only maps with bins finer than 5 kb.
"""

import numpy as np

from chromaloop.contacts.band import Band, ahead
from chromaloop.training.maps import shapes
from chromaloop.training.maps.augment import random_biases
from chromaloop.training.maps.labels import LoopList
from chromaloop.training.maps.shapes import Dots, log_uniform

BINS, WIDTH = 450, 160
RESOLUTIONS = (1_000, 2_000, 2_000, 5_000, 5_000, 10_000, 10_000, 10_000, 25_000)
FINE_BELOW = 5_000
LOOP_FREE_SHARE = 0.25


def simulated_map(rng: np.random.Generator, pulled_down: bool) -> tuple[Band, list[LoopList]]:
    """A band that is not yet balanced, and the loops that were planted in it."""
    resolution, shape = int(rng.choice(RESOLUTIONS)), (BINS, WIDTH)
    fine = resolution < FINE_BELOW
    borders = np.cumsum(log_uniform(rng, *((4, 40) if fine else (10, 80)), BINS // 4).astype(np.int64))
    borders = borders[borders < BINS]
    neighbours = np.stack([borders[:-1], borders[1:]], axis=1)
    has_domains = rng.random() < 0.65

    # At fine bins few domains end in a dot, so there a corner alone must not suggest one.
    share_with_dot = 0.15 if fine and has_domains else 0.4
    pairs = np.concatenate(
        [neighbours[rng.random(len(neighbours)) < share_with_dot], scattered_pairs(rng, BINS, rng.choice([0, 6, 14]))]
    )
    planted = random_dots(rng, pairs[: 0 if rng.random() < LOOP_FREE_SHARE else None], resolution)

    bias = random_biases(BINS, rng.uniform(0, 0.5), rng)
    mean = _decay(rng, fine) * bias[:, None] * ahead(bias, WIDTH) * shapes.dots(shape, planted)
    if has_domains:
        mean *= shapes.domains(shape, rng, borders)
    if rng.random() < 0.6:
        ends = np.concatenate([neighbours[: len(neighbours) * has_domains], scattered_pairs(rng, BINS, 6, 15)])
        ends = np.concatenate([ends, ends[:, ::-1]])
        mean *= shapes.stripes(shape, rng, *ends[rng.random(len(ends)) < rng.uniform(0.1, 0.6)].T)
    if pulled_down:
        kept = shapes.pull_down(shape, rng, planted.centres.astype(np.int64))
        mean *= kept / kept.mean()
    counts = rng.poisson(mean).astype(np.float32)
    band = Band("simulated", resolution, 0, counts, np.ones(BINS, np.float32), np.ones(WIDTH, np.float32))
    return band, [as_loop_list(planted, band)]


def scattered_pairs(rng: np.random.Generator, bins: int, count: int, shortest: int = 5) -> np.ndarray:
    """(count, 2) rows and columns anywhere in a band, more often near the diagonal."""
    rows = rng.integers(bins, size=count)
    return np.stack([rows, rows + log_uniform(rng, shortest, WIDTH, count).astype(np.int64)], axis=1)


def random_dots(rng: np.random.Generator, pairs: np.ndarray, resolution: int) -> Dots:
    """Dots in these pixels, 1.5 to 12 kb wide as far as the bins allow. Sharper ones are higher."""
    width = float(np.clip(log_uniform(rng, 1_500, 12_000) / resolution, 0.25, rng.uniform(1, 2.2)))
    folds = log_uniform(rng, 1.8, 10, len(pairs)) / min(width / 0.7, 1)
    return Dots(pairs + rng.random(pairs.shape), folds, width, rng.choice([0, 0.1, 0.2]))


def as_loop_list(planted: Dots, band: Band) -> LoopList:
    """A stronger dot gets a higher target, as a real loop with more reads does."""
    centres = ((planted.centres + band.first) * band.resolution).astype(np.int64)
    strength = (np.log(planted.folds * min(planted.width / 0.7, 1)) / np.log(10)).clip(0, 1)
    return LoopList(np.stack([centres, centres], axis=2), strength, max(0.7, 0.7 * planted.width) * band.resolution)


def _decay(rng: np.random.Generator, fine: bool) -> np.ndarray:
    """(WIDTH,) the mean count by offset. In a small genome it falls ever more steeply, as it does at fine bins here."""
    distances = np.maximum(np.arange(WIDTH), 0.5) / 10
    decay = distances ** rng.uniform(-1.3, -0.6)
    if fine and rng.random() < 0.7:
        decay *= (1 + (distances / log_uniform(rng, 0.5, 5)) ** 2) ** -rng.uniform(0.15, 0.6)
    return decay / decay[10] * log_uniform(rng, 1.5 if fine else 0.3, 300)
