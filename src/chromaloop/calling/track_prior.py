"""What motifs and peaks say about where a band's loops are anchored.

A bin's weight is how much more often anchors fall in it than in an average bin. Each track is weighted by
its *trust*, from 0 to 1, which is how clearly the band's enriched pixels are anchored at its sites.
 The numbers in `track_prior.json` are fitted by `recipes/track_prior.py`.
"""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from chromaloop.calling.cluster import Scored
from chromaloop.calling.tracks import Tracks, sites_near
from chromaloop.contacts.band import Band

FITTED_FILE = Path(__file__).with_suffix(".json")
FITTED: dict[str, Any] = json.loads(FITTED_FILE.read_text(encoding="utf-8"))
"""The fitted numbers.

spread_bp: the standard deviation of the distance from an anchor to its site, at very fine bins.
rank_power: a peak counts by this power of its rank.
halving_depth: the effect on the score is halved in a map of this `depth_at_10kb`.
doubt_power: it is also multiplied by this power of 1 - score, so that a call which the map is sure of moves less.
models: for `motifs`, `peaks` and `both`, the `shares` of the anchors that each kind of site explains, and the `slope`
    and `centre` that turn the log of an anchor's weight into a term of the score's logit.
"""
SPREAD_BINS, REACH_SPREADS = 0.35, 3
STRETCH_BINS = 16
"""A track's fit is judged in stretches of this many bins, which is further than the screen's background reaches."""
NO_FIT_ZSCORE, FULL_FIT_ZSCORE = 2.5, 4.0
"""Shuffled sites pass the first z-score in about one band in 150. CTCF reaches 6 or more on a whole chromosome."""
FACING = np.array([[1], [-1]])
"""The strand of a motif that points into the loop, at the left anchor and at the right one."""


class TrackPrior:
    """The tracks' weights for one band. `enriched` are the pixels that stand out in its screen, with their strengths.

    weights: (2, bins) for each bin as a left anchor and as a right one. They average about 1.
    coverage_share: (2, bins) the weight left for a pull-down's coverage, which is 1 minus the trust in the peaks.
    """

    def __init__(self, band: Band, tracks: Tracks, enriched: Scored, fitted: Mapping[str, Any] = FITTED) -> None:
        self._band, self._fitted = band, fitted
        densities = site_densities(band, tracks, fitted)
        self._trust = {kind: _trust(densities[kind], enriched, band.first) for kind in tracks.given}
        motifs, peaks = (self._trust.get(kind, 0.0) for kind in ("motifs", "peaks"))
        chances = {"motifs": motifs * (1 - peaks), "peaks": peaks * (1 - motifs), "both": motifs * peaks}
        self.weights, self._logits = np.ones((2, len(band.bias))), np.zeros((2, len(band.bias)))
        self.coverage_share = self.weights - peaks
        for name, model in fitted["models"].items():
            if np.any(chances[name]):
                weights = anchor_weights(densities, model["shares"])
                self.weights += chances[name] * (weights - 1)
                self._logits += chances[name] * self._term(model, weights)

    def score_as_peaks(self, weights: np.ndarray) -> None:
        """Let the (2, bins) weights from a pull-down's coverage move the scores as those of a track of peaks would."""
        self._logits += self.coverage_share * self._term(self._fitted["models"]["peaks"], weights)

    def __call__(self, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
        """(n,) the weights of these pixels."""
        return self._at(self.weights, rows, columns).prod(0)

    def rescored(self, pixels: Scored) -> np.ndarray:
        """(n,) the pixels' scores, from 0 to 1, with the tracks' term added to their logits."""
        if not self._logits.any():
            return pixels.scores
        terms = self._at(self._logits, pixels.rows, pixels.columns).sum(0)
        return with_term(pixels.scores, terms, self._fitted["doubt_power"])

    def trust(self, kind: str, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
        """(n,) from 0 to 1: how far the `motifs` or the `peaks` count at these pixels."""
        return self._at(self._trust[kind], rows, columns).mean(0)

    def _term(self, model: Mapping[str, Any], weights: np.ndarray) -> np.ndarray:
        slope = model["slope"] / (1 + depth_at_10kb(self._band) / self._fitted["halving_depth"])
        return slope * (np.log(weights) - model["centre"])

    def _at(self, values: np.ndarray, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
        bins = np.stack([rows, columns]) - self._band.first
        return np.take_along_axis(values, bins.clip(0, values.shape[1] - 1), axis=1)


def with_term(scores: np.ndarray, terms: np.ndarray, doubt_power: float) -> np.ndarray:
    """(n,) scores from 0 to 1, with these terms times (1 - score) ** doubt_power added to their logits."""
    factors = np.exp(terms * (1 - scores) ** doubt_power)
    return scores * factors / (1 + scores * (factors - 1))


def depth_at_10kb(band: Band) -> float:
    """The contacts in a pixel of 10 kb that lies 100 kb from the diagonal, whatever the band's own bin size."""
    return band.depth * (10_000 / band.resolution) ** 2


def anchor_weights(densities: Mapping[str, np.ndarray], shares: Mapping[str, float]) -> np.ndarray:
    """(2, bins): a share of the anchors lies at each kind of site, and the rest anywhere."""
    return 1 + np.sum([share * (densities[kind] - 1) for kind, share in shares.items()], axis=0)


def site_densities(band: Band, tracks: Tracks, fitted: Mapping[str, Any] = FITTED) -> dict[str, np.ndarray]:
    """(2, bins) for each kind of site: their density near each bin as a left and a right anchor, over its mean.

    The more sites a file has, the less each of them therefore says.
    """
    densities, observed = {}, band.bias > 0
    centres, spread = (np.arange(band.first, band.last) + 0.5) * band.resolution, spread_at(band.resolution, fitted)
    for name, track in tracks.given.items():
        sites = track.on(band.chrom)
        bins, near = sites_near(sites, centres, REACH_SPREADS * spread)
        nearness = np.exp(-(((sites["position"][near] - centres[bins]) / spread) ** 2) / 2)
        for kind, amounts in site_amounts(name, sites[near], fitted).items():
            sums = np.stack([np.bincount(bins, nearness * side, len(centres)) for side in amounts])
            mean = sums[:, observed].sum() / max(2 * observed.sum(), 1)
            densities[kind] = sums / mean if mean else np.ones(sums.shape)
    return densities


def site_amounts(name: str, sites: np.ndarray, fitted: Mapping[str, Any] = FITTED) -> dict[str, np.ndarray]:
    """(2, sites) for each kind that the `motifs` or the `peaks` have: what a site counts for at either anchor."""
    bound = sites["strength"] ** fitted["rank_power"]
    if name == "peaks":
        return {"peaks": np.stack([bound, bound])}
    facing = sites["strand"] == FACING
    return {"motifs": facing * 1.0, "bound motifs": facing * bound}


def spread_at(resolution: float | np.ndarray, fitted: Mapping[str, Any] = FITTED) -> np.ndarray:
    """The standard deviation in bp of the distance from the middle of an anchor's bin to its site."""
    return np.hypot(fitted["spread_bp"], SPREAD_BINS * resolution)


def _trust(density: np.ndarray, enriched: Scored, first: int) -> np.ndarray:
    """(2, bins) from 0 to 1: how clearly the enriched pixels have their anchors at these sites.

    Sites are compared with the bins around them, because a track of another assembly is still dense in the right
    megabases. A bin's trust leaves out its own stretch and the two beside it, so that the weight of a test never
    depends on the tested window.
    """
    bins, anchors = density.shape[1], np.stack([enriched.rows, enriched.columns]) - first
    padded = np.pad(density, ((0, 0), (STRETCH_BINS // 2,) * 2), mode="reflect")
    contrast = density - sliding_window_view(padded, STRETCH_BINS + 1, axis=1).mean(2)
    votes = enriched.scores * np.take_along_axis(contrast, anchors, axis=1).sum(0)
    trust = np.zeros(density.shape)
    for side in range(2):
        by_stretch = np.bincount(anchors[side] // STRETCH_BINS, votes, bins // STRETCH_BINS + 1)
        total, squares = (_sums_elsewhere(each) for each in (by_stretch, by_stretch**2))
        zscores = total / np.sqrt(squares + 1e-9)
        trust[side] = np.interp(zscores, [NO_FIT_ZSCORE, FULL_FIT_ZSCORE], [0, 1]).repeat(STRETCH_BINS)[:bins]
    return trust


def _sums_elsewhere(values: np.ndarray) -> np.ndarray:
    """For each entry, the sum of all but itself and its two neighbours."""
    before, after = np.cumsum(np.pad(values, (2, 0)))[:-2], np.cumsum(np.pad(values, (0, 2))[::-1])[::-1][2:]
    return before + after
