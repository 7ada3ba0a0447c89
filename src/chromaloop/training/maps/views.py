"""Views: the augmented or simulated stretches that a network is trained on, and those that validate it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from chromaloop.calling.strip import TRAINING_LIMITS
from chromaloop.contacts.band import Band
from chromaloop.errors import ChromaloopError
from chromaloop.training.maps import shapes
from chromaloop.training.maps.augment import (
    add_duplicates,
    add_hot_pixels,
    change_contrast,
    coarsen,
    crop,
    multiply,
    random_biases,
    rebalance,
    refine,
    thin,
)
from chromaloop.training.maps.labels import LoopList
from chromaloop.training.maps.simulated import FINE_BELOW, as_loop_list, random_dots, scattered_pairs, simulated_map
from chromaloop.training.maps.sources import Chromosome

VIEW_BINS = 900
FLANK_BINS = 130
SHALLOWEST, SHALLOWEST_IN_TRAINING = 0.4, 0.25
"""In contacts per pixel at 100 kb."""
SIMULATED_SHARE = 0.3
ARTEFACT_SHARE = 0.08
PLANTED_SHARE = 0.08
PULL_DOWN_SHARE, RECOGNISED_SHARE = 0.18, 0.7
DEEP_ENOUGH_TO_PULL_DOWN = 8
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
    """The split with the longest period that sets aside 10 to 30% of the loops. A single locus needs a short one."""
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
    """A real or a simulated stretch, at times with the artefacts of a poor library."""
    simulated, pulled_down = rng.random() < SIMULATED_SHARE, rng.random() < PULL_DOWN_SHARE
    if simulated:
        band, lists = simulated_map(rng, pulled_down)
    else:
        band, lists = _real_stretch(chromosomes, rng)
        # A pull-down drops most contacts, so only a deep stretch can bear one.
        pulled_down = pulled_down and band.depth > DEEP_ENOUGH_TO_PULL_DOWN
        band = _pulled_down(band, lists[0], rng) if pulled_down else _shallower(band, rng)
    # Capture maps have such peaks too, and calling does not always take them for a pull-down's.
    recognised = pulled_down and rng.random() < RECOGNISED_SHARE
    if simulated or pulled_down:
        band = rebalance(band, recognised)
    # Artefacts are rarer in the real stretches, whose main task is to teach what loops look like.
    chance, clean = ARTEFACT_SHARE * (3 if simulated else 1), band
    if rng.random() < chance:
        band = multiply(band, rng, shapes.ridges(band.counts.shape, rng))
    if rng.random() < chance:
        band = multiply(band, rng, shapes.patches(band.counts.shape, rng))
    if rng.random() < chance:
        band = add_duplicates(band, rng)
    if band is not clean or (not simulated and rng.random() < 0.5):
        band = rebalance(band, recognised)
    if rng.random() < chance:
        band = add_hot_pixels(band, rng)
    return View(band, lists, simulated)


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


def _real_stretch(chromosomes: Sequence[Chromosome], rng: np.random.Generator) -> tuple[Band, list[LoopList]]:
    """A stretch around a known loop, at a random resolution and contrast, and at times with further dots planted."""
    loops = np.array([len(each.loops) for each in chromosomes]) * [_worth(each) for each in chromosomes]
    chromosome = chromosomes[rng.choice(len(chromosomes), p=loops / loops.sum())]
    band, lists = _rebinned_stretch(chromosome, rng), chromosome.lists
    shape = band.counts.shape
    if rng.random() < CONTRASTED_SHARE:
        band = change_contrast(band, rng, rng.uniform(-0.2, 0.7), rng.uniform(-0.1, 0.9), rng.uniform(-0.25, 0.2))
    if rng.random() < PLANTED_SHARE:
        planted = random_dots(rng, scattered_pairs(rng, shape[0], shape[0] // 60), band.resolution)
        band, lists = multiply(band, rng, shapes.dots(shape, planted)), [*lists, as_loop_list(planted, band)]
    return band, lists


def _pulled_down(band: Band, loops: LoopList, rng: np.random.Generator) -> Band:
    """The band as HiChIP would show it, with peaks at the anchors of the strongest loops."""
    strongest = loops.centres[loops.strength >= np.quantile(loops.strength, 0.85)]
    return multiply(band, rng, shapes.pull_down(band.counts.shape, rng, strongest // band.resolution - band.first))


def _shallower(band: Band, rng: np.random.Generator) -> Band:
    """Most often the band with fewer reads, and with new bad bins and gaps."""
    if band.depth <= SHALLOWEST or rng.random() < 0.3:
        return band
    share = float(shapes.log_uniform(rng, SHALLOWEST_IN_TRAINING / band.depth, 1))
    # Most views keep their real biases, which say something about where anchors lie.
    unevenness = rng.uniform(0, 0.5) if rng.random() < 0.3 else 0
    bias = (random_biases(len(band.bias), unevenness, rng) / 1.5).clip(max=1)
    return thin(band, rng, min(share * 1.5**2, 1), bias)


def _rebinned_stretch(chromosome: Chromosome, rng: np.random.Generator) -> Band:
    own, coarsest = chromosome.band.resolution, TRAINING_LIMITS.coarsest
    factors = np.arange(1, max(coarsest // own, 1) + 1)
    chances = np.where(factors * own <= 10_000, 1, 0.12)
    factor = int(rng.choice(factors, p=chances / chances.sum()))
    finer = own % 2 == 0 and own >= 2 * FINE_BELOW and rng.random() < REFINED_SHARE
    length = VIEW_BINS // 2 if finer else VIEW_BINS * factor
    first = int(rng.choice(chromosome.loops[:, 0])) - int(rng.integers(length))
    band = stretch(chromosome, first, first + length, rng)
    return refine(band, rng) if finer else coarsen(band, factor)


def _worth(chromosome: Chromosome) -> float:
    """How often a map is drawn, per loop. One cut into domains is drawn less, since it lacks their corners."""
    reach = chromosome.band.reach
    return 1.0 if reach is None or np.median(reach) > 200 else 0.7
