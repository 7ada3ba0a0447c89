"""Simulated maps with known loops, and ways to compare calls with them."""

import numpy as np
import pandas as pd

from chromaloop.contacts.band import ahead
from chromaloop.contacts.simulate import domains_with_corner_loops, simulate_counts
from chromaloop.maps.write import write_cool


def planted_map(path, seed=0, bins=1_000, resolution=10_000, depth=25.0, chrom="chr1"):
    """Writes domains with a loop at each corner, and returns the loops as (n, 2) bins."""
    rng = np.random.default_rng(seed)
    borders, loops = domains_with_corner_loops(rng, bins)
    write_cool(simulate_counts(rng, bins, 240, resolution, depth, loops, 5, borders), chrom, resolution, path)
    return np.array(loops)


def as_table(loops, resolution=10_000, chrom="chr1"):
    left, right = np.asarray(loops).T * resolution
    return pd.DataFrame(
        {"chrom1": chrom, "start1": left, "end1": left + resolution}
        | {"chrom2": chrom, "start2": right, "end2": right + resolution}
    )


def found(loops, calls, resolution=10_000):
    """For each planted loop, whether a call lies within one bin of it."""
    centres = calls[["start1", "start2"]].to_numpy() + calls[["resolution"]].to_numpy() / 2
    gaps = np.abs((np.asarray(loops)[:, None] + 0.5) * resolution - centres).max(2)
    return gaps.min(1, initial=np.inf) <= resolution


def rearranged_mean(kind, start, length, share, bins, width, slope=-1.0):
    """A (bins, width) band of mean counts, in which `share` of the molecules lack, repeat or invert `length` bins from
    bin `start`. Without that, the mean is about 1 next to the diagonal."""
    x = (np.arange(3 * bins) + 0.5) / 3
    inside, after = (x >= start) & (x < start + length), x >= start + length
    copies = {
        "deletion": [np.where(inside, np.nan, x - length * after)],
        "duplication": [x + length * after, np.where(inside, x + length, np.nan)],
        "inversion": [np.where(inside, 2 * start + length - x, x)],
    }[kind]
    rows = np.arange(bins)[:, None]
    columns = rows + np.arange(width)

    def contacts(a, b):
        """Between the thirds of each pair of bins, so that a junction may lie inside a bin."""
        thirds = (abs(a[3 * rows + i] - b[3 * (columns % bins) + j]) for i in range(3) for j in range(3))
        return sum(np.nan_to_num(np.maximum(distance, 0.5) ** slope) for distance in thirds) / 9

    mean = (1 - share) * contacts(x, x) + share * sum(contacts(a, b) for a in copies for b in copies)
    return mean * (columns < bins)


def rearranged_counts(rng, kind, start, length, share=0.5, bins=600, resolution=10_000, depth=20.0, width=300):
    """A loop-free band of counts with the rearrangement of `rearranged_mean`, and `depth` contacts at 100 kb."""
    bias = rng.lognormal(0, 0.2, bins)
    mean = depth * 100_000 / resolution * rearranged_mean(kind, start, length, share, bins, width)
    return rng.poisson(mean * bias[:, None] * ahead(bias, width)).astype(np.float32)
