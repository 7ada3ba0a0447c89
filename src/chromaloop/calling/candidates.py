"""One pass over a band, which screens its pixels, tests those that could be dots, and scores those that pass."""

from typing import NamedTuple

import numpy as np

from chromaloop.calling.cluster import Scored, density_peaks, join, radius_in_bins
from chromaloop.calling.dots import SIGNIFICANT_ZSCORE, DotTests, above_inner_quadrant, dot_tests
from chromaloop.calling.evidence import WeightedFdr, dot_radius
from chromaloop.calling.prior import DotPrior
from chromaloop.calling.scorers import Scorer
from chromaloop.calling.screen import Screen
from chromaloop.calling.strip import Strips
from chromaloop.calling.tracks import NO_TRACKS, Tracks
from chromaloop.contacts.band import Band
from chromaloop.parallel import in_order


class BandCandidates(NamedTuple):
    """What one pass over a band finds.

    strips: the band as it was cut up for the network, for scoring further pixels.
    maxima: the pixels at which the network's score has a local maximum, with that score.
    dots: the tests of all pixels that could be significant, whatever the network says of them.
    fdr, prior: these turn a test's p-value into a q-value.
    """

    strips: Strips
    maxima: Scored
    dots: DotTests
    fdr: WeightedFdr
    prior: DotPrior


def find_candidates(
    band: Band,
    scorer: Scorer,
    offsets: range,
    threads: int = 1,
    *,
    run_network: bool = True,
    exhaustive: bool = False,
    tracks: Tracks = NO_TRACKS,
) -> BandCandidates:
    """Search the pixels at these distances from the diagonal. Without `run_network`, only dots are found."""
    strips = scorer.strips(band, offsets)
    score = scorer.for_strips(strips, exhaustive) if run_network else lambda screen: join([])

    def in_strip(first: int) -> tuple[Scored, Scored, Scored]:
        screen = Screen(strips.cut(first))
        possible = screen.possible_dots()
        possible = possible.where(above_inner_quadrant(band, possible.rows, possible.columns))
        return score(screen), possible, screen.enriched()

    pixels, possible, enriched = map(join, zip(*in_order(in_strip, strips.starts, threads), strict=True))
    tests = dot_tests(band, possible.rows, possible.columns, threads=threads)
    # The screen sees spikes lowered, so they are tested regardless of it.
    in_range = np.isin(band.spikes.columns - band.spikes.rows, offsets)
    at_spikes = dot_tests(band, band.spikes.rows[in_range], band.spikes.columns[in_range], threads=threads)
    dots = DotTests.join([tests.where(tests.zscore > SIGNIFICANT_ZSCORE), at_spikes])
    prior = DotPrior(band, enriched, tracks)
    fdr = WeightedFdr(prior, prior.total(offsets), dots, dot_radius(band.resolution))
    best = density_peaks(pixels, radius_in_bins(band.resolution), prior.tracks.rescored(pixels))
    return BandCandidates(strips, best, dots, fdr, prior)
