"""Count the contacts in and around given loops. These counts are all that the tests need from the maps."""

from collections.abc import Iterable
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.special import xlogy

from chromaloop.contacts.balance import Sums
from chromaloop.contacts.band import Band
from chromaloop.contacts.enrichment import WINDOWS_AT_ONCE, background_ring, peak_radius, ring_level, window_contacts
from chromaloop.contacts.noise import normal_zscore, zscore_above
from chromaloop.loops.evidence import ALL_LABELS

FOOTPRINT_BP = 10_000
FLANK = 7
SIZE = 2 * FLANK + 1
RING_WEIGHT = 10
"""Where a pixel's neighbours hold fewer contacts than this, the ring's level counts for more than theirs."""
STRIPE_BP = 500_000
STRIPES_AT_ONCE = 200


class Counts(NamedTuple):
    """The counts of n loops. A last axis of 2 holds observed and expected contacts, which are 0 where unobserved.

    loops: (n, samples, 3, 2): the loop's window, the ring's quadrant between the anchors, and the rest of the ring.
    stripes: (n, 2, 2, samples, 3, 2). The second axis is the loop's anchor, the third is upstream or downstream, and
        the fifth holds the stripe and its two flanks.
    predicted: (n, samples) the contacts that the ring predicts for the window.
    noise: (n, samples) the variance of a count over its mean in each map.
    loop_noise: (n, samples) the same for the loop's window. It is higher where one pixel alone sets a sample apart.
    pixels: (n,) the size of the window.
    strength: (n, samples, 2): the loop's `window_contacts`, whose ratio is its enrichment.
    coverage: (n, samples, 2): each anchor's coverage over a typical bin's, without the loops. 0 unless a pull-down.

    The other fields come from the pooled replicates of each condition:

    pictures: (n, conditions, 15, 15) float32 observed over expected around the loop, NaN where unobserved.
    evidence: (n, conditions) the position of the loop's label in ALL_LABELS, or one past the last if it has none.
    excess_needed: (n, conditions). For a loop that a condition calls and the sum of all maps does not, this is the
        share of its excess that it needs to be called in that condition. It is 0 everywhere else.
    """

    loops: np.ndarray
    stripes: np.ndarray
    predicted: np.ndarray
    noise: np.ndarray
    loop_noise: np.ndarray
    pixels: np.ndarray
    strength: np.ndarray
    coverage: np.ndarray
    pictures: np.ndarray
    evidence: np.ndarray
    excess_needed: np.ndarray

    @classmethod
    def unobserved(cls, loops: int, samples: int, conditions: int) -> "Counts":
        return cls(
            np.zeros((loops, samples, 3, 2)),
            np.zeros((loops, 2, 2, samples, 3, 2)),
            np.zeros((loops, samples)),
            np.ones((loops, samples)),
            np.ones((loops, samples)),
            np.zeros(loops, np.int64),
            np.zeros((loops, samples, 2)),
            np.zeros((loops, samples, 2)),
            np.full((loops, conditions, SIZE, SIZE), np.nan, np.float32),
            np.full((loops, conditions), len(ALL_LABELS), np.int8),
            np.zeros((loops, conditions)),
        )

    def where(self, which: np.ndarray) -> "Counts":
        return Counts(*(values[which] for values in self))

    def fill(self, which: np.ndarray, part: "Counts") -> None:
        for whole, values in zip(self, part, strict=True):
            whole[which] = values


def count_loops(bands: Iterable[Band], conditions: np.ndarray, rows: np.ndarray, columns: np.ndarray) -> Counts:
    """Count the loops at these bins in each sample. The fields that come from pooled replicates are left empty.

    `conditions` has the number of each sample's condition. The `bands` are used one at a time, to save memory.
    """
    counts, middles, lone_shares = Counts.unobserved(len(rows), len(conditions), conditions.max() + 1), [], []
    coverage = np.zeros((len(rows), len(conditions), 2, 3))
    ends, end_of = np.unique([rows, columns], return_inverse=True)
    for sample, as_read in enumerate(bands):
        band = _balanced_without(as_read, rows, columns)
        ring, radius = _ring_parts(band.resolution), _window_radius(band.resolution)
        reach = ring.shape[1] // 2
        for start in range(0, len(rows), WINDOWS_AT_ONCE):
            part = slice(start, start + WINDOWS_AT_ONCE)
            around = np.stack(band.windows(rows[part] - reach, columns[part] - reach, ring.shape[1]), axis=3)
            counts.loops[part, sample, 1:] = ring.reshape(2, -1) @ around.reshape(len(around), -1, 2)
        middles.append(np.stack(band.around(rows, columns, radius, radius), axis=3))
        lone_shares.append(as_read.lone_share)
        counts.stripes[:, :, :, sample] = _stripes(band, ends, rows, columns)[end_of.reshape(2, -1).T]
        counts.noise[:, sample] = as_read.dispersion
        counts.strength[:, sample] = np.column_stack(window_contacts(as_read, rows, columns))
        if band.pull_down is not None:
            around_anchors = np.column_stack([rows, columns])[:, :, None] - band.first + np.arange(-1, 2)
            coverage[:, sample] = band.bias.take(around_anchors, mode="clip") / np.median(band.bias[band.bias > 0])
    # A call may lie a bin beside its peak, so an anchor is measured at the highest of three bins in all maps together.
    counts.coverage[:] = np.take_along_axis(coverage, coverage.sum(1, keepdims=True).argmax(3)[..., None], 3)[..., 0]
    _count_windows(counts, np.stack(middles, axis=1), np.array(lone_shares))
    return counts


def _count_windows(counts: Counts, middles: np.ndarray, lone_shares: np.ndarray) -> None:
    """Choose each loop's window, and fill in the counts that depend on it.

    `middles` is (n, samples, size, size, 2): the observed and expected contacts around each loop. The window is the
    centred square that stands out most in the sum of all maps, so its choice cannot favour a condition. A map that
    lacks the central pixel is left out for that loop. Any other pixel that one map lacks is left out of all.
    """
    radius, ring = middles.shape[2] // 2, counts.loops[:, :, 1:].sum(2)
    observes = (middles[:, :, radius, radius, 1] > 0) & (ring[..., 1] > 0)
    seen = ((middles[..., 1] > 0) | ~observes[:, :, None, None]).all(1) & observes.any(1)[:, None, None]
    level = observes * (ring[..., 0] + 1) / (ring[..., 1] + 1)
    pooled = np.einsum("nsij,ns->nij", middles[..., 0], observes / counts.noise)
    usual = np.maximum(np.einsum("nsij,ns->nij", middles[..., 1], level / counts.noise), 1e-30)

    away = np.abs(np.mgrid[-radius : radius + 1, -radius : radius + 1]).max(0)
    squares = away <= np.arange(radius + 1)[:, None, None]
    observed, predicted = (np.einsum("nij,rij->nr", each * seen, squares) + 1e-30 for each in (pooled, usual))
    deviance = xlogy(observed, observed / predicted) - observed + predicted
    window = squares[(deviance * np.sign(observed - predicted)).argmax(1)] & seen

    def total(layer: int, weights: np.ndarray) -> np.ndarray:
        return np.einsum("nsij,nij->ns", middles[..., layer], weights.astype(np.float64)) * observes

    # Weight the expected contacts by the loop's shape. With a plain sum, the loop would seem stronger in a map whose
    # biases happen to be high at its summit.
    counts.loops[:, :, 0] = np.stack([total(0, window), total(1, window * (pooled / usual + 0.01))], axis=2)
    counts.predicted[:], counts.pixels[:] = total(1, window) * level, window.sum((1, 2))

    # One pixel of one sample may count for no more than the chance that the window holds a lone pixel, given how many
    # that map has. The loop's noise is raised until this holds, in all samples alike.
    usable = (observes[:, :, None, None] * seen[:, None])[..., None]
    share_of_window = pooled * window / np.maximum((pooled * window).sum((1, 2), keepdims=True), 1e-30)
    from_one_pixel = (_excess_zscores(middles * usable, level) ** 2 * share_of_window[:, None]).max((2, 3))
    allowed = normal_zscore((counts.pixels.clip(1)[:, None] * lone_shares).clip(max=0.25)) ** 2
    counts.loop_noise[:] = np.maximum(counts.noise, (from_one_pixel / allowed).max(1, keepdims=True))


def _excess_zscores(middles: np.ndarray, level: np.ndarray) -> np.ndarray:
    """(n, samples, size, size): how far each pixel is above the same pixel in the other samples, beyond its neighbours.

    `level` is (n, samples): observed over expected in the ring. A loop that changes as a whole has no such excess.
    """
    own = np.stack([middles[..., 0], middles[..., 1] * level[:, :, None, None]]).astype(np.float64)
    others = (own.sum(2, keepdims=True) - own).clip(0)
    own_rest, others_rest = (each.sum((3, 4), keepdims=True) - each + RING_WEIGHT for each in (own, others))
    own[1] *= (own_rest[0] / own_rest[1]) / (others_rest[0] / others_rest[1])
    return zscore_above(own, others) * (others[1] > 0)


def stripe_bins(resolution: int) -> int:
    """The length of an anchor's stripes, in bins."""
    return int(np.clip(STRIPE_BP // resolution, 40, 250))


def _window_radius(resolution: int) -> int:
    return int(np.clip(FOOTPRINT_BP // resolution, 1, peak_radius(resolution)))


def _balanced_without(band: Band, rows: np.ndarray, columns: np.ndarray) -> Band:
    """Return the band with the biases that it would have without these loops.

    A loop adds to the coverage of its anchors, so balancing would mistake part of its change for bias and remove it.
    """
    if not band.depth:
        return band
    radius = peak_radius(band.resolution)
    down, across = np.mgrid[-radius : radius + 1, -radius : radius + 1]
    observed, expected = band.windows(rows - radius, columns - radius, len(down))
    level = ring_level(band, rows, columns)
    i, j = ((bins[:, None, None] - band.first + step)[expected > 0] for bins, step in ((rows, down), (columns, across)))
    once = np.unique(i * len(band.bias) + j, return_index=True)[1]
    i, j, excess = i[once], j[once], (observed - expected * level[:, None, None])[expected > 0][once]
    added = np.bincount(np.append(i, j), np.tile(excess / (band.bias[i] * band.bias[j]), 2), len(band.bias))
    # Do one more round of balancing, for the loops' bins alone. Their coverage is summed again, because the first
    # balancing ignored outliers, and the summit of a strong loop can be one.
    sums, good = Sums(band.counts, band.reach), band.bias > 0
    weights = np.divide(1, band.bias, out=np.zeros(len(good)), where=good)
    coverage, even = sums.coverage(weights) * weights, np.maximum(sums.even_coverage(good, band.decay), 1e-30)
    step = (coverage - added) / even / max(np.median((coverage / even)[good]), 1e-30)
    return replace(band, bias=np.where(added != 0, band.bias * step.clip(0.05, 5), band.bias).astype(np.float32))


def _ring_parts(resolution: int) -> np.ndarray:
    """(2, size, size) masks of 0 and 1: the ring's quadrant between the anchors, and the rest of the ring."""
    ring = background_ring(resolution)
    down, across = np.indices(ring.shape) - len(ring) // 2
    between = (down > 0) & (across < 0)
    return np.array([ring & between, ring & ~between], np.float64)


def _stripes(band: Band, anchors: np.ndarray, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """Sum the contacts in the stripes of these ascending bins, as (anchors, 2, 3, 2) with the axes of `Counts.stripes`.

    Where a loop at `rows` and `columns` lies in a stripe or its flanks, that stretch is left out of all three.
    """
    reach, radius = len(background_ring(band.resolution)) // 2, peak_radius(band.resolution)
    side, length = np.arange(-reach, reach + 1), stripe_bins(band.resolution)
    lanes = np.array([abs(side) <= _window_radius(band.resolution), side < -radius, side > radius], np.float64)
    nearest = reach + 2
    # `free` is 1 at the steps along each stripe that hold no loop.
    free = np.ones((len(anchors), 2, length), np.float32)
    for direction, (own, partners) in enumerate([(columns, rows), (rows, columns)]):
        first, last = np.searchsorted(anchors, [own - reach, own + reach + 1])
        near = np.arange((last - first).sum()) + (last - np.cumsum(last - first)).repeat(last - first)
        steps = (abs(partners.repeat(last - first) - anchors[near]) - nearest)[:, None] + np.arange(-radius, radius + 1)
        inside = (steps >= 0) & (steps < length)
        free[np.broadcast_to(near[:, None], steps.shape)[inside], direction, steps[inside]] = 0
    sums = np.zeros((len(anchors), 2, 3, 2))
    for start in range(0, len(anchors), STRIPES_AT_ONCE):
        part = slice(start, start + STRIPES_AT_ONCE)
        up = band.windows(anchors[part] - nearest - length + 1, anchors[part] - reach, (length, len(side)))
        down = band.windows(anchors[part] - reach, anchors[part] + nearest, (len(side), length))
        for layer in range(2):
            sums[part, 0, :, layer] = np.einsum("nla,nl->na", up[layer], free[part, 0, ::-1]) @ lanes.T
            sums[part, 1, :, layer] = np.einsum("nal,nl->na", down[layer], free[part, 1]) @ lanes.T
    return sums
