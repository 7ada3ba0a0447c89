"""Simulated maps with everything that can pass for a dot: nested domains, stripes, compartments and extra noise."""

from itertools import pairwise

import numpy as np

from chromaloop.contacts.band import ahead


def structured_mean(
    rng, bins, width, near, scale=1.0, slope=-1.0, bias=0.25, domains=1.6, compartments=1.1 / 0.7, stripes=0.3
):
    """A (bins, width) band of mean counts without dots, and its domains' corners as pairs of bins.

    `near` is the mean count one bin from the diagonal. The inner domains are 10 to 60 times `scale` bins long. `bias`
    is the standard deviation of the bins' log bias, `domains` and `compartments` are fold changes, and `stripes` is the
    share of domain edges that have a stripe.
    """
    rows = np.arange(bins)

    def together(labels):
        return (labels + 1)[:, None] == ahead(labels + 1, width)

    coverage = rng.lognormal(0, bias, bins) * (rng.random(bins) > 0.01)
    mean = near * np.maximum(np.arange(width), 0.5) ** slope * coverage[:, None] * ahead(coverage, width)
    inner = np.cumsum(np.exp(rng.uniform(np.log(10), np.log(60), bins)) * scale).astype(int)
    inner = inner[inner < bins]
    outer = inner[rng.random(len(inner)) < 0.4]
    mean *= np.where(together(np.searchsorted(inner, rows, "right")), 1, 1 / domains)
    mean *= np.where(together(np.searchsorted(outer, rows, "right")), 1, 1 / domains)
    compartment = np.searchsorted(outer[rng.random(len(outer)) < 0.7], rows, "right") % 2
    mean *= np.where(together(compartment), 1.1, 1.1 / compartments)
    corners = sorted({(a, b - 1) for edges in (inner, outer) for a, b in pairwise(edges) if b - a < width - 20})
    folds = np.ones_like(mean)
    for left, right in corners:
        along = np.arange(right - left + 1)
        for cells in ((left, along), (right - along, along)):
            if rng.random() < stripes:
                folds[cells] *= rng.uniform(1.5, 2.5) ** (folds[cells] == 1) if rng.random() < 0.5 else 2
    return mean * folds.clip(max=6), corners


def add_dot(mean, row, column, spread, fold, reach=4):
    """Multiply a band by a Gaussian dot of `spread` bins, whose centre may lie between bins."""
    down, across = np.mgrid[-reach : reach + 1, -reach : reach + 1]
    i, j = round(row) + down, round(column) + across
    inside = (i >= 0) & (j < len(mean)) & (j >= i) & (j - i < mean.shape[1])
    shape = np.exp(-((i - row) ** 2 + (j - column) ** 2) / (2 * spread**2))
    mean[i[inside], (j - i)[inside]] *= 1 + (fold - 1) * shape[inside]


def structured_counts(rng, bins, resolution, depth, dots=0.0, noise=0.0, width=None):
    """A band, and its planted dots as (n, 2) bins. `dots` is the share of domain corners that have one, and as many
    lie elsewhere. `noise` is the coefficient of variation of each pixel beyond counting."""
    width, scale = width or 3_000_000 // resolution, 10_000 / resolution
    mean, corners = structured_mean(rng, bins, width, depth * 100_000 / resolution, scale)
    loops = [corner for corner in corners if rng.random() < dots]
    starts = rng.integers(bins - width, size=len(loops))
    loops += list(
        zip(starts, starts + (np.exp(rng.uniform(np.log(6), np.log(150), len(loops))) * scale).astype(int), strict=True)
    )
    for row, column in loops:
        add_dot(mean, row, column, rng.uniform(0.6, 1.3), rng.uniform(2, 6))
    if noise:
        mean *= rng.gamma(noise**-2, noise**2, mean.shape)
    return rng.poisson(mean).astype(np.float32), np.array(loops, int).reshape(-1, 2)
