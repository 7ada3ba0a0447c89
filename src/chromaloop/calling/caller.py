"""The caller at work on one band: it finds the band's calls, and gives the same numbers for any other pixels."""

from dataclasses import replace

import numpy as np

from chromaloop.calling.candidates import BandCandidates, find_candidates
from chromaloop.calling.cluster import Scored, highest_near, join, local_maxima
from chromaloop.calling.dots import DotTests, dot_centres, dot_tests
from chromaloop.calling.evidence import DOT_FDR, WeightedFdr, dot_radius, on_stripe
from chromaloop.calling.final_score import final_scores
from chromaloop.calling.junctions import Junction, find_junctions
from chromaloop.calling.plan import Plan, Search
from chromaloop.calling.ridges import on_ridge
from chromaloop.calling.table import CALL, SCORE_DIGITS, Artefact
from chromaloop.contacts.band import NO_SPIKES, Band
from chromaloop.contacts.depth import shortfall
from chromaloop.contacts.enrichment import ring_level, window_contacts
from chromaloop.loops.matching import expand_ranges

WEAKENING_STEPS = 3


class BandCaller:
    """Calls and measures loops in one band. Methods return arrays of CALL."""

    def __init__(self, band: Band, plan: Plan, search: Search, threads: int = 1) -> None:
        self.band, self._plan, self._search, self._threads = band, plan, search, threads
        self._radius = dot_radius(band.resolution)
        # In Python 3.11 a `cached_property` has one lock for all instances, so threads would call one band at a time.
        self._candidates: BandCandidates | None = None
        self._calls: tuple[np.ndarray, list[Junction]] | None = None

    @property
    def calls(self) -> tuple[np.ndarray, list[Junction]]:
        """The candidates at any score, and the junctions that explain a selected call."""
        if self._calls is None:
            self._calls = self._call()
        return self._calls

    @property
    def _found(self) -> BandCandidates:
        if self._candidates is None:
            self._candidates = self._find_candidates()
        return self._candidates

    def _find_candidates(self) -> BandCandidates:
        plan, search = self._plan, self._search
        run_network = not search.dots_only and plan.sites is None
        return find_candidates(
            self.band,
            plan.scorer,
            search.offsets,
            self._threads,
            run_network=run_network,
            exhaustive=plan.exhaustive,
            tracks=plan.tracks,
        )

    def _call(self) -> tuple[np.ndarray, list[Junction]]:
        band = self.band
        if not band.depth or (shortfall(band.depth, band.resolution) > 1 and not self._plan.at_any_depth):
            return np.zeros(0, CALL), []
        calls, tests = self._search_all_pixels() if self._plan.sites is None else self._between_sites()
        calls = self._distinct(calls, tests)
        is_dot = (calls["qvalue"] < DOT_FDR) & (calls["artefact"] == Artefact.NONE)
        calls["artefact"][on_ridge(band, calls["row"], calls["column"], is_dot)] = Artefact.RIDGE
        junctions, at_junction = find_junctions(band, calls["row"], calls["column"])
        calls["artefact"][at_junction] = Artefact.JUNCTION
        rows, columns = (calls[name][self._plan.selects(calls)] for name in ("row", "column"))
        return calls, [each for each in junctions if each.explains(rows, columns, band.resolution).any()]

    def measure(self, rows: np.ndarray, columns: np.ndarray, independent: bool = False) -> np.ndarray:
        """The numbers of a call at each of these pixels. The score is NaN where the pixel is not observed.

        The q-values count every pixel in range as a test. If the pixels are `independent`, which means that they were
        chosen without this map, only they count, and each is tested exactly where it lies.
        """
        return self._measure(self.band, rows, columns, independent)

    def excess_needed(self, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
        """(n,) from 0 to 1: how much of its excess over the background each of these loops needs to stay called.

        The excess in the 5 × 5 pixels around each loop is scaled down, and the caller is asked again, by bisection.
        """
        band = self.band
        counts, expected = band.around(rows, columns, 2)
        background = expected * ring_level(band, rows, columns)[:, None, None]
        loop, down, across = np.nonzero(expected)
        cells = rows[loop] + down - 2 - band.first, (columns - rows)[loop] + across - down
        weakened, enough = replace(band, counts=band.counts.copy(), spikes=NO_SPIKES), np.ones(len(rows))
        for step in range(1, WEAKENING_STEPS + 1):
            share = enough - 0.5**step
            weakened.counts[cells] = (background + share[:, None, None] * (counts - background))[expected > 0]
            enough = np.where(self._plan.selects(self._measure(weakened, rows, columns)), share, enough)
        return enough

    def _search_all_pixels(self) -> tuple[np.ndarray, DotTests]:
        """The maxima of the network's score, and the significant tests that have no such maximum beside them.

        A candidate takes the strongest significant dot nearby as its test, because the network may place a loop a
        little apart from where its contacts stand out most.
        """
        found, maxima = self._found, self._found.maxima
        significant = found.dots.where(self._qvalues(found.fdr, found.dots) < max(self._plan.fdr or 0, DOT_FDR))
        summits = significant.where(np.argsort(-significant.zscore, kind="stable"))
        summits = summits.where(local_maxima(Scored(summits.rows, summits.columns, summits.zscore), self._radius))
        missed = summits.where(highest_near(summits.rows, summits.columns, maxima, 1) < 0)
        scores = self._plan.scorer.score(found.strips, missed.rows, missed.columns)
        pixels = join([maxima, Scored(missed.rows, missed.columns, scores)])

        own = DotTests.join([dot_tests(self.band, maxima.rows, maxima.columns, threads=self._threads), missed])
        tests = DotTests.join([own, significant])
        significant_dots = np.flatnonzero((self._qvalues(found.fdr, tests) < DOT_FDR) & ~tests.spike)
        dots = Scored(tests.rows, tests.columns, tests.zscore).where(significant_dots)
        nearby = highest_near(pixels.rows, pixels.columns, dots, self._radius)
        # The appended 0 only keeps the index -1 valid when there are no dots.
        tests = tests.where(np.where(nearby < 0, np.arange(len(nearby)), np.append(significant_dots, 0)[nearby]))
        return self._as_calls(self.band, pixels, tests, found.fdr), tests

    def _between_sites(self) -> tuple[np.ndarray, DotTests]:
        """The pairs of the plan's sites that are above their ring, with q-values among all the pairs."""
        band, offsets = self.band, self._search.offsets
        sites = np.unique((self._plan.sites or {}).get(band.chrom, np.zeros(0, np.int64)) // band.resolution)
        sites = sites[(sites >= band.first) & (sites < band.last)]
        left, right = expand_ranges(*np.searchsorted(sites, [sites + offsets.start, sites + offsets.stop]))
        tests = dot_tests(band, sites[left], sites[right], max_shift=0, threads=self._threads)
        fdr, tests = WeightedFdr.of_pairs(self._found.prior, tests, self._radius), tests.where(tests.over_ring > 0)
        scores = self._plan.scorer.score(self._found.strips, tests.rows, tests.columns, self._threads)
        tests, scores = tests.where(~np.isnan(scores)), scores[~np.isnan(scores)]
        return self._as_calls(band, Scored(tests.rows, tests.columns, scores), tests, fdr), tests

    def _measure(self, band: Band, rows: np.ndarray, columns: np.ndarray, independent: bool = False) -> np.ndarray:
        found = self._found
        scores = self._plan.scorer.score(found.strips.of(band), rows, columns, self._threads)
        tests = dot_tests(band, rows, columns, max_shift=0 if independent else 1, threads=self._threads)
        fdr = WeightedFdr.of_pairs(found.prior, tests, self._radius) if independent else found.fdr
        return self._as_calls(band, Scored(rows, columns, scores), tests, fdr)

    def _qvalues(self, fdr: WeightedFdr, tests: DotTests) -> np.ndarray:
        """Each bin size that the map is searched at gets an equal share of the false discovery rate."""
        return (len(self._plan.searches) * fdr.qvalues(tests)).clip(max=1)

    def _as_calls(self, band: Band, pixels: Scored, tests: DotTests, fdr: WeightedFdr) -> np.ndarray:
        rows, columns = pixels.rows, pixels.columns
        calls = np.zeros(len(rows), CALL)
        calls["row"], calls["column"], calls["resolution"] = rows, columns, band.resolution
        calls["pvalue"], calls["qvalue"], calls["on_stripe"] = tests.pvalue, self._qvalues(fdr, tests), on_stripe(tests)
        scores = final_scores(self._plan.scorer.settings, band, pixels, self._found.prior)
        calls["score"] = scores.round(SCORE_DIGITS)
        for kind in self._plan.tracks.given:
            calls[f"trust_in_{kind}"] = self._found.prior.tracks.trust(kind, rows, columns)
        calls["in_pixel"] = band.around(rows, columns, 0, 0)[0].ravel()
        calls["observed"], calls["expected"] = window_contacts(band, rows, columns)
        calls["window_observed"], calls["window_expected"] = tests.observed, tests.expected
        calls["artefact"][tests.spike] = Artefact.SPIKE
        return calls

    def _distinct(self, calls: np.ndarray, tests: DotTests) -> np.ndarray:
        """Keep one call for each loop, and none without a contact in its 3 × 3 pixels.

        Among neighbours a dot wins, then the lowest q-value under the user's `fdr`, and then the highest score. A
        looser `fdr` therefore loses no call.
        """
        scores, qvalues = calls["score"], calls["qvalue"]
        precedence = np.select([qvalues < DOT_FDR, qvalues < (self._plan.fdr or 0)], [2 + scores, 2 - qvalues], scores)
        order = np.argsort(-precedence, kind="stable")
        order = order[calls["observed"][order] > 0]
        # Calls that rest on one dot are neighbours, even if they lie on opposite flanks of it.
        rows, columns, dots = calls["row"].copy(), calls["column"].copy(), calls["qvalue"] < DOT_FDR
        rows[dots], columns[dots] = dot_centres(self.band, tests.rows[dots], tests.columns[dots])
        return calls[order[local_maxima(Scored(rows, columns, precedence).where(order), self._radius)]]
