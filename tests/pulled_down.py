"""Simulated pull-down maps, in which a contact is kept if either of its ends is pulled down."""

from dataclasses import dataclass

import numpy as np

from chromaloop.contacts.band import ahead
from chromaloop.contacts.simulate import domains_with_corner_loops
from chromaloop.maps.write import write_cool


@dataclass
class PulledDown:
    """A genome with peaks, and `loops`, (n, 2) bins, between some of them.

    `density` is the share of bins with a peak, and `height` the median peak's coverage over an ordinary bin's. `both`
    is 0 if a second pulled-down end adds nothing, and 1 if the two multiply. `depth` is the count in an ordinary pixel
    at 100 kb. A peak's excess falls with distance by the power `fading`.
    """

    seed: int = 0
    bins: int = 1_500
    resolution: int = 10_000
    depth: float = 8.0
    density: float = 0.06
    height: float = 8.0
    both: float = 0.0
    fading: float = 0.0
    n_loops: int = 24
    width: int = 200

    def __post_init__(self):
        rng = np.random.default_rng(self.seed)
        self.bias = rng.lognormal(0, 0.2, self.bins)
        self.borders = domains_with_corner_loops(rng, self.bins)[0]
        self.peaks = np.sort(rng.choice(np.arange(30, self.bins - 30), int(self.density * self.bins), replace=False))
        self.binding = np.zeros(self.bins)
        self.binding[self.peaks] = (self.height - 1) * rng.lognormal(0, 0.4, len(self.peaks))
        loops, free = [], set(self.peaks.tolist())
        for left in rng.permutation(self.peaks).tolist():
            partners = [each for each in range(left + 10, left + 70) if each in free]
            if left in free and partners and len(loops) < self.n_loops:
                loops.append((left, partners[rng.integers(len(partners))]))
                free -= {end + step for end in loops[-1] for step in range(-3, 4)}
        self.loops = np.array(sorted(loops), np.int64).reshape(-1, 2)

    def mean(self, folds=4.0, binding=1.0):
        """(bins, width) expected counts, with the loops at these `folds` and each bin's pull-down times `binding`."""
        distances = np.maximum(np.arange(self.width), 0.5) * self.resolution / 100_000
        pulled, fade = self.binding * binding, distances**-self.fading
        one, other = pulled[:, None] * fade, ahead(pulled, self.width) * fade
        mean = self.depth / distances * self.bias[:, None] * ahead(self.bias, self.width)
        mean *= 1 + one + other + self.both * one * other
        domain = np.searchsorted(self.borders, np.arange(self.bins), "right") + 1
        mean *= np.where(domain[:, None] == ahead(domain, self.width), 4 / 3, 2 / 3)
        down, across = np.mgrid[-3:4, -3:4]
        for (row, column), fold in zip(self.loops, np.broadcast_to(folds, len(self.loops)), strict=True):
            mean[row + down, column + across - row - down] *= 1 + (fold - 1) * np.exp(-(down**2 + across**2) / 1.6)
        return mean

    def write(self, path, seed=0, **changes):
        counts = np.random.default_rng([self.seed, seed]).poisson(self.mean(**changes))
        write_cool(counts.astype(np.float32), "chr1", self.resolution, path)
        return path
