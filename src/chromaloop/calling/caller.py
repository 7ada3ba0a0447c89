"""From one band to its calls, each with a score and its evidence."""

from typing import NamedTuple

import numpy as np

from chromaloop.calling.cluster import Scored, density_peaks, join, local_maxima, radius_in_bins
from chromaloop.calling.dots import DotTests, above_corner, dot_tests
from chromaloop.calling.evidence import DOT_FDR, Family, dot_radius, on_stripe
from chromaloop.calling.prior import DotPrior
from chromaloop.calling.ranking import final_scores, repeats_along_stripes
from chromaloop.calling.scorers import Scorer
from chromaloop.calling.screen import Screen
from chromaloop.calling.strip import Strips
from chromaloop.contacts.band import Band
from chromaloop.contacts.enrichment import local_background
from chromaloop.genome import format_length
from chromaloop.parallel import Progress, in_order, no_progress

CALL = np.dtype(
    [(name, "i8") for name in ("row", "column", "resolution")]
    + [(name, "f8") for name in ("score", "observed", "background", "in_window", "predicted", "pvalue", "qvalue")]
    + [("on_stripe", "?")]
)
"""One call on a chromosome; `row` and `column` are bins of `resolution` bp."""
WEAKEST_DOT = 2.0
"""The z-score under which a pixel is no discovery at any rate that is of use."""


class Survey(NamedTuple):
    """What one pass over a band finds.

    strips: the band as it was cut up for the network, for scoring further pixels.
    peaks, tests: the network's peaks with its scores, and their dot tests.
    dots: the tests of all pixels that could be significant, whatever the network says of them.
    family, prior: what turns a test into a q-value.
    """

    strips: Strips
    peaks: Scored
    tests: DotTests
    dots: DotTests
    family: Family
    prior: DotPrior


def survey(
    band: Band,
    scorer: Scorer,
    offsets: range,
    threads: int = 1,
    progress: Progress = no_progress,
    *,
    peaks: bool = True,
    exhaustive: bool = False,
) -> Survey:
    """Screen, test and score the pixels at these distances from the diagonal. Without `peaks`, only the dots."""
    strips = scorer.strips(band, offsets)
    scored_in = scorer.for_strips(strips, exhaustive) if peaks else lambda screen: join([])

    def in_strip(first: int) -> tuple[Scored, DotTests, Scored]:
        screen = Screen(strips.cut(first))
        possible = screen.possible_dots()
        tests = dot_tests(band, *possible.where(above_corner(band, possible.rows, possible.columns))[:2])
        return scored_in(screen), tests.where(tests.zscore > WEAKEST_DOT), screen.raised()

    parts = []
    for part in in_order(in_strip, strips.starts, threads):
        parts.append(part)
        progress(format_length(band.resolution), len(parts) / len(strips.starts))
    scored, tested, raised = zip(*parts, strict=True)
    dots, prior = DotTests.join(tested), DotPrior(band, join(raised))
    family = Family(prior, prior.total(offsets.stop), dots, dot_radius(band.resolution))
    summits = density_peaks(join(scored), radius_in_bins(band.resolution))
    return Survey(strips, summits, dot_tests(band, summits.rows, summits.columns, threads=threads), dots, family, prior)


def calls_of(band: Band, scorer: Scorer, found: Survey, fdr: float = DOT_FDR, searches: int = 1) -> np.ndarray:
    """An array of CALL: the network's peaks, and the dots under `fdr` that it missed.

    `searches` is the number of bin sizes that the map is searched at, which multiplies the q-values. Among neighbours
    a proven dot wins, so that a looser `fdr` loses none.
    """
    fdr, tests = max(fdr, DOT_FDR), found.tests
    dots = DotTests.join([tests, found.dots])
    qvalues, is_peak = searches * found.family.qvalues(dots), np.arange(len(dots.rows)) < len(tests.rows)
    proven = np.flatnonzero(qvalues < fdr)
    precedence = 2 * (qvalues < DOT_FDR) + is_peak - qvalues
    best = proven[local_maxima(Scored(dots.rows, dots.columns, precedence).where(proven), dot_radius(band.resolution))]
    missed = dots.where(best[~is_peak[best]])
    pixels = join(
        [found.peaks, Scored(missed.rows, missed.columns, scorer.score(found.strips, missed.rows, missed.columns))]
    )
    tests = DotTests.join([tests, missed])
    calls = describe(band, scorer, found.prior, pixels, tests, (searches * found.family.qvalues(tests)).clip(max=1))
    return _distinct(band, calls, tests, calls["score"] + (calls["qvalue"] < fdr) + (calls["qvalue"] < DOT_FDR))


def calls_between_sites(
    band: Band, scorer: Scorer, sites: np.ndarray, offsets: range, threads: int = 1, searches: int = 1
) -> np.ndarray:
    """An array of CALL for pairs of `sites`, ascending bins, with q-values among those pairs alone."""
    sites = sites[(sites >= band.first) & (sites < band.last)]
    first, last = np.searchsorted(sites, [sites + offsets.start, sites + offsets.stop])
    rows = sites.repeat(last - first)
    columns = sites[np.arange(len(rows)) + (last - np.cumsum(last - first)).repeat(last - first)]
    tests = dot_tests(band, rows, columns, slack=0, threads=threads)
    prior = survey(band, scorer, offsets, threads, peaks=False).prior
    family, tests = Family.of_pairs(prior, tests, dot_radius(band.resolution)), tests.where(tests.over_ring > 0)
    scores = scorer.score(band, tests.rows, tests.columns, threads)
    tests, scores = tests.where(~np.isnan(scores)), scores[~np.isnan(scores)]
    calls = describe(
        band,
        scorer,
        prior,
        Scored(tests.rows, tests.columns, scores),
        tests,
        (searches * family.qvalues(tests)).clip(max=1),
    )
    return _distinct(band, calls, tests, calls["score"] + (calls["qvalue"] < DOT_FDR))


def describe(
    band: Band, scorer: Scorer, prior: DotPrior, pixels: Scored, tests: DotTests, qvalues: np.ndarray
) -> np.ndarray:
    """An array of CALL for these pixels, from the network's scores of them and their tests."""
    calls = np.zeros(len(pixels.rows), CALL)
    calls["row"], calls["column"], calls["resolution"] = pixels.rows, pixels.columns, band.resolution
    calls["score"] = final_scores(scorer.settings, band, pixels.scores, tests, prior, qvalues)
    calls["observed"], calls["background"] = local_background(band, pixels.rows, pixels.columns)
    calls["in_window"], calls["predicted"], calls["on_stripe"] = tests.observed, tests.expected, on_stripe(tests)
    calls["pvalue"], calls["qvalue"] = tests.pvalue, qvalues
    return calls


def _distinct(band: Band, calls: np.ndarray, tests: DotTests, precedence: np.ndarray) -> np.ndarray:
    """One call for each dot and each stripe, and none without a contact in its 3 × 3 pixels."""
    order = np.argsort(-precedence, kind="stable")
    order = order[band.windows(calls["row"][order] - 1, calls["column"][order] - 1, 3)[0].sum((1, 2)) > 0]
    pixels = Scored(calls["row"], calls["column"], precedence).where(order)
    kept = order[local_maxima(pixels, dot_radius(band.resolution))]
    return calls[kept[~repeats_along_stripes(tests.where(kept), calls["score"][kept])]]
