"""The score that users see: the network's, weighed with the dot test, and calibrated."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from chromaloop.calling.cluster import Scored
from chromaloop.calling.dots import DotTests
from chromaloop.calling.evidence import DOT_FDR, on_stripe
from chromaloop.calling.prior import DotPrior
from chromaloop.contacts.band import Band

PLAINLY_VISIBLE = 100
"""Contacts in 3 × 3 pixels, among which a twofold dot would not go unseen."""


def ranking_terms(network_scores: np.ndarray, tests: DotTests, prior: DotPrior) -> dict[str, np.ndarray]:
    """(n,) each: what a call is ranked by. A model's card has their weights."""
    scores = network_scores.astype(np.float64).clip(1e-7, 1 - 1e-7)
    return {
        "network": np.log(scores / (1 - scores)),
        "over all backgrounds": np.minimum(tests.over_ring, tests.over_stripes).clip(-3, 6),
        "over the ring": tests.over_ring.clip(-3, 8),
        "prior": np.log(prior.beyond_distance(tests.rows, tests.columns)),
        "expected contacts": np.log1p(tests.expected).clip(max=5),
    }


def calibration_terms(band: Band, ranks: np.ndarray) -> dict[str, np.ndarray]:
    """(n,) each: what the logit of the score is linear in. A coarse bin is less often within 10 kb of the loop."""
    coarseness, ones = np.log(max(band.resolution / 10_000, 1)), np.ones(len(ranks))
    return {"constant": ones, "rank": ranks, "coarseness": coarseness * ones}


def weighted_sum(terms: Mapping[str, np.ndarray], weights: Mapping[str, float]) -> np.ndarray:
    return np.sum([weight * terms[name] for name, weight in weights.items()], axis=0)


def final_scores(
    settings: Mapping[str, Any],
    band: Band,
    network_scores: np.ndarray,
    tests: DotTests,
    prior: DotPrior,
    qvalues: np.ndarray,
) -> np.ndarray:
    """(n,) from 0 to 1. A proven dot reaches the model's threshold, whatever the network makes of it."""
    ranks = weighted_sum(ranking_terms(network_scores, tests, prior), settings["ranking"])
    scores = (1 + np.tanh(weighted_sum(calibration_terms(band, ranks), settings["scale"]) / 2)) / 2
    scores = prior.tracks.rescored(Scored(tests.rows, tests.columns, scores))
    # A likely place is no argument where a dot would be plain to see, and is not there.
    absent = (tests.expected > PLAINLY_VISIBLE) & (tests.zscore < 2.5)
    scores = np.where(absent, np.minimum(scores, network_scores), scores)
    return np.maximum(scores, (qvalues < DOT_FDR) * (settings["min_score"] + DOT_FDR - qvalues))


def repeats_along_stripes(tests: DotTests, scores: np.ndarray) -> np.ndarray:
    """(n,) bool: calls that a stripe explains, and that are not the best such call on either of their anchors."""
    repeats = np.zeros(len(scores), bool)
    taken: set[tuple[int, int]] = set()
    suspects = np.flatnonzero(on_stripe(tests) | ((tests.over_stripes < 0) & (tests.expected > PLAINLY_VISIBLE)))
    for call in suspects[np.argsort(-scores[suspects], kind="stable")].tolist():
        side = int(tests.along_column[call])
        anchor = int((tests.rows, tests.columns)[side][call])
        repeats[call] = (side, anchor) in taken
        if not repeats[call]:
            taken.update((side, anchor + step) for step in (-1, 0, 1))
    return repeats
