"""Simulated maps with known loops, and ways to compare calls with them."""

import numpy as np
import pandas as pd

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


def rearranged_counts(rng, kind, start, length, share=0.5, bins=600, resolution=10_000, depth=20.0, width=300):
    """A loop-free band in which `share` of the molecules lack, repeat or invert `length` bins from bin `start`."""
    x = (np.arange(3 * bins) + 0.5) / 3
    inside, after = (x >= start) & (x < start + length), x >= start + length
    copies = {
        "deletion": [np.where(inside, np.nan, x - length * after)],
        "duplication": [x + length * after, np.where(inside, x + length, np.nan)],
        "inversion": [np.where(inside, 2 * start + length - x, x)],
    }[kind]

    def contacts(a, b):
        return np.nan_to_num(depth / 9 * 100_000 / resolution / np.maximum(abs(a[:, None] - b), 0.5))

    mean = (1 - share) * contacts(x, x) + share * sum(contacts(a, b) for a in copies for b in copies)
    bias = rng.lognormal(0, 0.2, bins)
    mean = np.pad(mean.reshape(bins, 3, bins, 3).sum((1, 3)) * np.outer(bias, bias), ((0, 0), (0, width)))
    rows = np.arange(bins)[:, None]
    return rng.poisson(mean[rows, rows + np.arange(width)]).astype(np.float32)
