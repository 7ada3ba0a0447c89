"""Stretches of the training maps as other experiments could have seen them, and a few simulated ones."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from chromaloop.calling.strip import TRAINING_LIMITS
from chromaloop.contacts.band import Band
from chromaloop.contacts.load import make_band
from chromaloop.contacts.simulate import domains_with_corner_loops, simulate_counts
from chromaloop.errors import ChromaloopError
from chromaloop.training.maps.augment import change_contrast, coarsen, crop, rebalance, refine, thin
from chromaloop.training.maps.labels import LoopList
from chromaloop.training.maps.sources import Chromosome

VIEW_BINS = 900
FLANK_BINS = 130
SHALLOWEST = 0.4
SIMULATED_SHARE = 0.15
REFINED_SHARE = 0.2
CONTRASTED_SHARE = 0.5
VALIDATION_PERIOD_BP = 30_000_000
VALIDATION_SHARE = 0.2
VALIDATION_STRETCHES = 16
FEWEST_VALIDATION_LOOPS = 5

Part = Callable[[np.ndarray, np.ndarray], np.ndarray]
"""Which pixels, given by their anchors in bp, belong to a part of the data."""


@dataclass(frozen=True)
class View:
    band: Band
    lists: list[LoopList]
    simulated: bool = False


@dataclass(frozen=True)
class Split:
    """The last `share` of every `period` bp is for validation."""

    period: int = VALIDATION_PERIOD_BP
    share: float = VALIDATION_SHARE

    def validates(self, positions: np.ndarray) -> np.ndarray:
        return positions % self.period >= self.period * (1 - self.share)

    def training(self, left: np.ndarray, right: np.ndarray) -> np.ndarray:
        return ~(self.validates(left) | self.validates(right))

    def validation(self, left: np.ndarray, right: np.ndarray) -> np.ndarray:
        return self.validates(left) & self.validates(right)


def split_for(chromosomes: Sequence[Chromosome]) -> Split:
    """The longest period that sets aside a fair share of the loops, so that a map of one locus can be split too."""
    positions = np.concatenate([each.loops * each.band.resolution for each in chromosomes])
    splits = [Split(VALIDATION_PERIOD_BP // 2**halvings) for halvings in range(6)]
    for split in splits:
        validating = split.validation(*positions.T)
        if 0.1 < validating.mean() < 0.3 and validating.sum() >= FEWEST_VALIDATION_LOOPS:
            return split
    raise ChromaloopError(
        f"the maps show {len(positions):,} loops of the first list, too few or too close together to set a fifth "
        "aside for validation; give more maps or loops"
    )


def draw_view(chromosomes: Sequence[Chromosome], rng: np.random.Generator) -> View:
    """A stretch around a known loop, at a random resolution, contrast and depth, with new biases and bad bins."""
    if rng.random() < SIMULATED_SHARE:
        return simulated_view(rng)
    loops = np.array([len(each.loops) for each in chromosomes]) * [_worth(each) for each in chromosomes]
    chromosome = chromosomes[rng.choice(len(chromosomes), p=loops / loops.sum())]
    band = _rebinned_stretch(chromosome, rng)
    if rng.random() < CONTRASTED_SHARE:
        band = change_contrast(band, rng, rng.uniform(-0.2, 0.7), rng.uniform(-0.1, 0.9), rng.uniform(-0.25, 0.2))
    if band.depth > SHALLOWEST and rng.random() < 0.7:
        share = np.exp(rng.uniform(np.log(SHALLOWEST / band.depth), 0))
        # Most views keep their real biases, which say something about where anchors lie.
        unevenness = rng.uniform(0, 0.5) if rng.random() < 0.3 else 0
        bias = (_biases(len(band.bias), unevenness, rng) / 1.5).clip(max=1)
        band = thin(band, rng, min(share * 2.25, 1), bias)
    return View(rebalance(band) if rng.random() < 0.5 else band, chromosome.lists)


def validation_views(chromosomes: Sequence[Chromosome], split: Split) -> list[View]:
    """The stretches set aside, each at its own depth, a quarter of it, and so on. The same for every seed."""
    rng = np.random.default_rng(0)
    periods = [
        (each, period)
        for each in chromosomes
        for anchors in [each.loops * each.band.resolution]
        for period in np.unique(anchors[split.validation(*anchors.T), 0] // split.period).tolist()
    ]
    views = []
    for index in np.sort(rng.permutation(len(periods))[:VALIDATION_STRETCHES]):
        chromosome, period = periods[index]
        first, last = (
            int((period + edge) * split.period / chromosome.band.resolution) for edge in (1 - split.share, 1)
        )
        band = stretch(chromosome, first - FLANK_BINS, last + FLANK_BINS, rng)
        views.append(View(band, chromosome.lists))
        while (band := thin(band, rng, 1 / 4)).depth >= SHALLOWEST:
            views.append(View(band, chromosome.lists))
    return views


def stretch(chromosome: Chromosome, first: int, last: int, rng: np.random.Generator) -> Band:
    """Part of a chromosome, with plausible counts of 1 drawn back in if it has lost them."""
    band = crop(chromosome.band, first, last)
    if chromosome.lost_ones is None:
        return band
    chance = chromosome.lost_ones[band.first - chromosome.band.first :][: len(band.counts)]
    ones = (rng.random(chance.shape, np.float32) < chance) & (band.expected() > 0)
    return rebalance(replace(band, counts=band.counts + ones))


def simulated_view(rng: np.random.Generator) -> View:
    """Plain maps. They teach that a clear dot is a loop wherever it lies, and that noise, edges and stripes are not."""
    resolution, bins = int(rng.choice([5_000, 10_000, 10_000, 25_000])), VIEW_BINS // 2
    depth = float(np.exp(rng.uniform(np.log(SHALLOWEST), np.log(200))))
    borders, corners = domains_with_corner_loops(rng, bins)
    if rng.random() < 0.4:
        borders, corners = [], []
    rows = rng.integers(bins, size=(2, 12))
    spans = np.exp(rng.uniform(np.log(5), np.log(200), rows.shape)).astype(int)
    scattered = list(zip(rows[0].tolist(), (rows + spans)[0].tolist(), strict=True))
    loops = [corner for corner in corners if rng.random() < 0.5] + scattered[: rng.choice([0, 6, 12])]
    ends = rows[1] + (spans[1] + 15) * rng.choice([-1, 1], rows.shape[1])
    stripes = list(zip(rows[1].tolist(), ends.tolist(), strict=True))[: rng.choice([0, 4, 8])]
    strengths = np.exp(rng.uniform(np.log(2), np.log(12), len(loops))).tolist()
    bias, slope = _biases(bins, rng.uniform(0, 0.4), rng), rng.uniform(-1.3, -0.7)
    counts = simulate_counts(rng, bins, 220, resolution, depth, loops, strengths, borders, bias, slope, stripes)
    anchors = (np.array(loops, np.int64).reshape(-1, 2, 1) + np.array([0, 1])) * resolution
    return View(make_band("simulated", resolution, 0, counts), [LoopList(anchors, np.ones(len(loops)))], True)


def _rebinned_stretch(chromosome: Chromosome, rng: np.random.Generator) -> Band:
    own, finest, coarsest = chromosome.band.resolution, TRAINING_LIMITS.finest, TRAINING_LIMITS.coarsest
    factors = np.arange(1, max(coarsest // own, 1) + 1)
    chances = np.where(factors * own <= 10_000, 1, 0.12)
    factor = int(rng.choice(factors, p=chances / chances.sum()))
    finer = own % 2 == 0 and own >= 2 * finest and rng.random() < REFINED_SHARE
    length = VIEW_BINS // 2 if finer else VIEW_BINS * factor
    first = int(rng.choice(chromosome.loops[:, 0])) - int(rng.integers(length))
    band = stretch(chromosome, first, first + length, rng)
    return refine(band, rng) if finer else coarsen(band, factor)


def _worth(chromosome: Chromosome) -> float:
    """A map cut into domains shows neither the loops at their corners nor the contacts across their borders."""
    reach = chromosome.band.reach
    return 1.0 if reach is None or np.median(reach) > 200 else 0.7


def _biases(bins: int, unevenness: float, rng: np.random.Generator) -> np.ndarray:
    """(bins,) about 1: uneven, with 0 in a few single bins, and at times with a gap or a change of copy number."""
    bias = np.exp(rng.normal(0, unevenness, bins)) * (rng.random(bins) > rng.choice([0, 0.01, 0.04]))
    if rng.random() < 0.4:
        gap = bias[rng.integers(bins) :][: rng.integers(2, 50)]
        gap *= rng.random(len(gap)) < rng.choice([0, 0.3])
    if rng.random() < 0.3:
        bias[rng.integers(bins) :][: rng.integers(30, bins + 31)] *= rng.uniform(0.35, 0.8)
    return bias
