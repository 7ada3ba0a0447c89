"""Simulated maps with everything that can pass for a dot: nested domains, stripes, compartments and extra noise."""

from itertools import pairwise

import numpy as np

from chromaloop.contacts.band import ahead


def structured_counts(rng, bins, resolution, depth, dots=0.0, noise=0.0, width=None):
    """A band, and its planted dots as (n, 2) bins. `dots` is the share of domain corners that have one, and as many
    lie elsewhere. `noise` is the coefficient of variation of each pixel beyond counting."""
    width, scale = width or 3_000_000 // resolution, 10_000 / resolution
    rows = np.arange(bins)

    def borders(shortest, longest):
        ends = np.cumsum(np.exp(rng.uniform(np.log(shortest), np.log(longest), bins)) * scale).astype(int)
        return ends[ends < bins]

    def together(labels):
        return (labels + 1)[:, None] == ahead(labels + 1, width)

    bias = rng.lognormal(0, 0.25, bins) * (rng.random(bins) > 0.01)
    mean = depth * 100_000 / resolution / np.maximum(np.arange(width), 0.5) * bias[:, None] * ahead(bias, width)
    inner = borders(10, 60)
    outer = inner[rng.random(len(inner)) < 0.4]
    mean *= np.where(together(np.searchsorted(inner, rows, "right")), 1, 1 / 1.6)
    mean *= np.where(together(np.searchsorted(outer, rows, "right")), 1, 1 / 1.6)
    mean *= np.where(together(np.searchsorted(outer[rng.random(len(outer)) < 0.7], rows, "right") % 2), 1.1, 0.7)
    corners = sorted({(a, b - 1) for edges in (inner, outer) for a, b in pairwise(edges) if b - a < width - 20})
    stripes = np.ones_like(mean)
    for left, right in corners:
        along = np.arange(right - left + 1)
        for cells in ((left, along), (right - along, along)):
            if rng.random() < 0.3:
                stripes[cells] *= rng.uniform(1.5, 2.5) ** (stripes[cells] == 1) if rng.random() < 0.5 else 2
    mean *= stripes.clip(max=6)
    loops = [corner for corner in corners if rng.random() < dots]
    starts = rng.integers(bins - width, size=len(loops))
    loops += list(
        zip(starts, starts + (np.exp(rng.uniform(np.log(6), np.log(150), len(loops))) * scale).astype(int), strict=True)
    )
    down, across = np.mgrid[-4:5, -4:5]
    for row, column in loops:
        i, offset = row + down, column + across - row - down
        inside = (i >= 0) & (i < bins) & (offset >= 0) & (offset < width)
        shape = np.exp(-(down**2 + across**2) / (2 * rng.uniform(0.6, 1.3) ** 2))
        mean[i[inside], offset[inside]] *= 1 + (rng.uniform(2, 6) - 1) * shape[inside]
    if noise:
        mean *= rng.gamma(noise**-2, noise**2, mean.shape)
    return rng.poisson(mean).astype(np.float32), np.array(loops, int).reshape(-1, 2)
