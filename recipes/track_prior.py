"""Fits the numbers by which motifs and peaks count as evidence: `python recipes/track_prior.py`.

It reads the training maps and the hg19 tracks, and writes `calling/track_prior.json`. Run it after retraining the
default model. There are two steps:

1. Where do anchors lie? The shares of each kind of site are fitted to the dots that the maps prove without any track.
2. How much should that move a score? The maps are thinned to several depths, and the tracks' term is fitted to the
   candidates. Half of the target is whether the reads left over confirm a call, and half whether a loop list has it.
"""

import json
from collections.abc import Iterator
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from maps import DATA, HELD_OUT, labelled_maps
from scipy.optimize import brentq, minimize
from scipy.special import expit, log_expit, logit, softmax

from chromaloop.calling.caller import BandCaller
from chromaloop.calling.dots import dot_tests
from chromaloop.calling.evidence import DOT_FDR
from chromaloop.calling.plan import Plan, Search
from chromaloop.calling.scorers import scorer_for
from chromaloop.calling.table import positions_of
from chromaloop.calling.track_prior import FITTED_FILE, anchor_weights, depth_at_10kb, site_densities, with_term
from chromaloop.calling.tracks import Tracks, read_tracks
from chromaloop.contacts.band import Band
from chromaloop.contacts.resolution import LONGEST_BP, SHORTEST_BP
from chromaloop.models.file import load_model
from chromaloop.training.maps.augment import coarsen, rebalance, thin
from chromaloop.training.maps.labels import supported
from chromaloop.training.maps.sources import Chromosome, load_chromosomes
from chromaloop.training.maps.views import stretch

KINDS = {"motifs": ["motifs"], "peaks": ["peaks"], "both": ["motifs", "peaks", "bound motifs"]}
CANDIDATES_PER_MB = 12
SHALLOWEST = 0.3
"""The lowest `depth_at_10kb` that maps are thinned to."""
COARSEN_BELOW = 1.5


class Candidates(NamedTuple):
    """The best calls of a thinned map, as an array of CALL, and their (n,) targets from 0 to 1."""

    band: Band
    calls: np.ndarray
    targets: np.ndarray


def calls_in(band: Band) -> np.ndarray:
    """The band's candidates without any track, best first."""
    search = Search(band.resolution, SHORTEST_BP, LONGEST_BP)
    calls, _ = BandCaller(band, Plan((search,), scorer_for(load_model("default", "map"))), search).calls
    return calls[np.argsort(-calls["score"], kind="stable")]


def log_weights(densities: dict[str, np.ndarray], shares: dict[str, float]) -> np.ndarray:
    return np.log(anchor_weights(densities, shares)).sum(0)


def densities_at(band: Band, calls: np.ndarray, tracks: Tracks, fitted: dict[str, Any]) -> dict[str, np.ndarray]:
    """(2, n) for each kind of site: its density at the calls' two anchors."""
    bins = np.stack([calls["row"], calls["column"]]) - band.first
    return {kind: np.take_along_axis(each, bins, 1) for kind, each in site_densities(band, tracks, fitted).items()}


def fit_anchors(bands: list[Band], tracks: Tracks) -> dict[str, Any]:
    """The spread, the power of a peak's rank and each model's shares, by maximum likelihood of the dots' anchors."""
    dots = [calls[calls["qvalue"] < DOT_FDR] for calls in map(calls_in, bands)]
    print(f"{sum(map(len, dots)):,} dots")

    def shares_given(fitted: dict[str, Any], kinds: list[str]) -> tuple[dict[str, float], float]:
        parts = [densities_at(band, calls, tracks, fitted) for band, calls in zip(bands, dots, strict=True)]
        densities = {kind: np.concatenate([each[kind] for each in parts], axis=1) for kind in kinds}

        def shares(free: np.ndarray) -> dict[str, float]:
            return dict(zip(kinds, softmax([*free, 0])[:-1].tolist(), strict=True))

        best = minimize(lambda free: -log_weights(densities, shares(free)).mean(), np.zeros(len(kinds)))
        return {kind: round(share, 3) for kind, share in shares(best.x).items()}, best.fun

    grid = [{"spread_bp": bp, "rank_power": power} for bp in range(1_000, 8_001, 1_000) for power in range(6)]
    fitted = min(grid, key=lambda each: shares_given(each, KINDS["both"])[1])
    return fitted | {"models": {name: {"shares": shares_given(fitted, kinds)[0]} for name, kinds in KINDS.items()}}


def thinned_candidates(chromosome: Chromosome, band: Band, rng: np.random.Generator) -> Iterator[Candidates]:
    """The map at a half of its reads, a sixth and so on, in wider bins once it is shallow."""
    share = 0.5
    while share * depth_at_10kb(band) >= SHALLOWEST:
        seen = thin(band, rng, share)
        unseen = replace(band, counts=(band.counts - seen.counts).clip(0))
        factor = 2 ** max(int(np.ceil(np.log(COARSEN_BELOW / seen.depth) / np.log(4))), 0)
        seen, unseen = (rebalance(coarsen(each, factor)) for each in (seen, unseen))
        megabases = np.count_nonzero(seen.bias) * seen.resolution / 1e6
        calls = calls_in(seen)[: round(CANDIDATES_PER_MB * megabases)]
        confirmed = dot_tests(unseen, calls["row"], calls["column"], max_shift=0).pvalue < 0.05
        listed = np.any([supported(positions_of(calls), each.centres) for each in chromosome.lists], axis=0)
        yield Candidates(seen, calls, (1.0 * confirmed + listed) / 2)
        share /= 3


def fit_scores(views: list[Candidates], tracks: Tracks, fitted: dict[str, Any]) -> dict[str, Any]:
    """Add each model's slope, and how the slopes fade. The centres keep the candidates' mean score."""
    view = np.repeat(np.arange(len(views)), [len(each.calls) for each in views])
    targets = np.concatenate([each.targets for each in views])
    scores = np.concatenate([each.calls["score"] for each in views]).clip(1e-4, 1 - 1e-4)
    depths = np.array([depth_at_10kb(each.band) for each in views])[view]
    densities = [densities_at(each.band, each.calls, tracks, fitted) for each in views]
    evidence = np.array(
        [
            np.concatenate([log_weights(each, model["shares"]) for each in densities])
            for model in fitted["models"].values()
        ]
    )

    def rescored(own: np.ndarray, slope: float, centre: float, halving: float, doubt_power: float) -> np.ndarray:
        return with_term(scores, slope * (own - 2 * centre) / (1 + depths / halving), doubt_power)

    def centre_for(own: np.ndarray, slope: float, *fading: float) -> float:
        return brentq(lambda centre: (rescored(own, slope, centre, *fading) - scores).mean(), -3, 3)

    def loss(free: np.ndarray) -> float:
        total = 0.0
        for own, slope in zip(evidence, free[2:], strict=True):
            logits = logit(rescored(own, slope, centre_for(own, slope, *free[:2]), *free[:2]))
            total += _loss_of_order(logits, targets, view)
        return total

    bounds = [(1, 200), (0, 1), *[(0.05, 2)] * len(evidence)]
    best = minimize(loss, [10, 0.2, *[0.5] * len(evidence)], method="Powell", bounds=bounds).x.tolist()
    models = {
        name: model | {"slope": round(slope, 2), "centre": round(centre_for(own, slope, *best[:2]), 2)}
        for (name, model), slope, own in zip(fitted["models"].items(), best[2:], evidence, strict=True)
    }
    print(f"{len(targets):,} candidates in {len(views)} thinned maps")
    return fitted | {"halving_depth": round(best[0], 1), "doubt_power": round(best[1], 2), "models": models}


def _loss_of_order(logits: np.ndarray, targets: np.ndarray, view: np.ndarray) -> float:
    """The log loss after fitting one scale, and an intercept for each view, whose targets differ in strictness."""

    def loss_and_gradient(free: np.ndarray) -> tuple[float, np.ndarray]:
        scaled = free[0] * logits + free[1:][view]
        errors = expit(scaled) - targets
        return ((1 - targets) * scaled - log_expit(scaled)).sum(), np.append(errors @ logits, np.bincount(view, errors))

    return minimize(loss_and_gradient, np.append(1, np.zeros(view.max() + 1)), jac=True, method="L-BFGS-B").fun


def main() -> None:
    rng = np.random.default_rng(0)
    chromosomes, _ = load_chromosomes(labelled_maps(), HELD_OUT)
    bands = [rebalance(stretch(each, each.band.first, each.band.last, rng)) for each in chromosomes]
    files = DATA / "tracks/ctcf_motifs.hg19.bed.gz", DATA / "tracks/gm12878_ctcf.hg19.narrowPeak.gz"
    tracks = read_tracks(*files, sorted({band.chrom for band in bands}))
    views = [view for pair in zip(chromosomes, bands, strict=True) for view in thinned_candidates(*pair, rng)]
    text = json.dumps(fit_scores(views, tracks, fit_anchors(bands, tracks)), indent=2)
    FITTED_FILE.write_text(text + "\n", encoding="utf-8")
    print(text)


if __name__ == "__main__":
    main()
