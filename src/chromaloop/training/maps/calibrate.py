"""Giving scores their order and their meaning, on stretches that the networks never trained on."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from scipy.special import expit, logit
from sklearn.linear_model import LogisticRegression

from chromaloop.calling.candidates import find_candidates
from chromaloop.calling.cluster import Scored, local_maxima
from chromaloop.calling.dots import dot_tests
from chromaloop.calling.evidence import dot_radius
from chromaloop.calling.ranking import calibration_terms, ranking_terms, weighted_sum
from chromaloop.calling.scorers import Scorer, scorer_for
from chromaloop.contacts.band import Band
from chromaloop.errors import ChromaloopError
from chromaloop.models.file import Model
from chromaloop.training.maps.augment import coarsen, rebalance, thin
from chromaloop.training.maps.labels import supported
from chromaloop.training.maps.sources import offsets_at
from chromaloop.training.maps.views import SHALLOWEST, Part, View

CALLS_PER_MB = 20
"""The candidates that calibration is fitted to. The many weaker ones would bend it where nobody reads it."""
RANKED_PER_MB = 6
MIN_SCORE = 0.5
GATE_SCORE = 0.07
"""The gate turns away blocks whose best pixel it expects the network to score less than this."""
GATE_KEEPS, GATE_STEPS = 0.9, 12
SCORE_RANGES = ((0.2, 0.4), (0.4, 0.6), (0.6, 0.8), (0.8, 1.0), (0.85, 0.95), (MIN_SCORE, 1.0))
FEWEST_OF_A_KIND = 3
UNSEEN_READS_SHARE = 0.5
"""How much the ranking aims at dots in reads that it has not seen, and not at the lists."""


class Candidates(NamedTuple):
    """A view's best peaks, best first; their `ranking_terms`; and (lists, n) bool: which lists have them."""

    band: Band
    peaks: Scored
    terms: dict[str, np.ndarray]
    listed: np.ndarray
    megabases: float


def calibrated(model: Model, views: Sequence[View], part: Part) -> Model:
    """The model with scores that estimate the chance that a call is in one of the views' lists, and with figures."""
    rng = np.random.default_rng(0)
    ungated = _with(model, calibration=[1.0, 0.0], gate_logit=-np.inf)
    scorer = scorer_for(ungated)
    found = [_candidates(view, scorer, part) for view in _as_users_have_them(views, rng)]
    truth = np.concatenate([each.listed.any(0) for each in found])
    if min(truth.sum(), (~truth).sum()) < FEWEST_OF_A_KIND:
        raise ChromaloopError(
            "too few validation calls match the lists to calibrate the scores; train for more `epochs` or on more "
            "loops, and check that the maps and the lists are of one assembly"
        )
    ranking = _fit_ranking(views, scorer, part, rng)
    terms = [calibration_terms(each.band, weighted_sum(each.terms, ranking)) for each in found]
    scale = _fit(terms, truth, 100)
    scale["rank"] = max(scale["rank"], 0.1)
    scores = [expit(weighted_sum(each, scale)) for each in terms]
    best = [
        each.listed[0, np.argsort(-own)[: round(RANKED_PER_MB * each.megabases) + 1]]
        for each, own in zip(found, scores, strict=True)
    ]
    figures: dict[str, Any] = {
        f"validation: share of the best {RANKED_PER_MB} calls per Mb in the first list": round(
            float(np.concatenate(best).mean()), 4
        ),
        "validation: calls in any list, by score": _by_score(np.concatenate(scores), truth),
    }

    # The network's own scores find the peaks, so they too are put on the scale of a probability.
    line = _fit(
        [{"constant": 0 * each.terms["network"] + 1, "network": each.terms["network"]} for each in found], truth, 100
    )
    slope, intercept = max(line["network"], 0.1), line["constant"]
    scale["constant"] = round(scale["constant"] - scale["rank"] * intercept / slope, 4)
    ranking["network"] = round(1 / slope, 4)
    # Short lists support few calls at any rank, and then even the best scores are low.
    min_score = round(min(MIN_SCORE, 0.6 * float(np.quantile(np.concatenate(scores), 0.99))), 2)
    model = _with(model, calibration=[slope, intercept], ranking=ranking, scale=scale, min_score=min_score)
    if "gate" in model.graphs:
        model = _with_gate(model, views, part, round((float(logit(GATE_SCORE)) - intercept) / slope, 4))
    return replace(model, card=replace(model.card, figures=model.card.figures | figures))


def _with(model: Model, **settings: Any) -> Model:
    return replace(model, card=replace(model.card, settings=model.card.settings | settings))


def _as_users_have_them(views: Sequence[View], rng: np.random.Generator) -> Iterator[View]:
    """Each view balanced from its own counts, and the shallowest at a third of the reads in bins twice as large."""
    for view in views:
        yield replace(view, band=rebalance(view.band))
        if view.band.depth < 4 * SHALLOWEST and view.band.resolution <= 12_500:
            yield replace(view, band=coarsen(thin(view.band, rng, 1 / 3), 2))


def _candidates(view: View, scorer: Scorer, part: Part) -> Candidates:
    band = view.band
    found = find_candidates(band, scorer, offsets_at(band.resolution))
    peaks = found.peaks.where(local_maxima(found.peaks, dot_radius(band.resolution)))
    peaks = peaks.where(part(peaks.rows * band.resolution, peaks.columns * band.resolution))
    bins = np.arange(band.first, band.last)[band.bias > 0] * band.resolution
    megabases = part(bins, bins).sum() * band.resolution / 1e6
    peaks = peaks.where(np.argsort(-peaks.scores, kind="stable")[: max(round(CALLS_PER_MB * megabases), 20)])
    centres = (np.stack([peaks.rows, peaks.columns], axis=1) + 0.5) * band.resolution
    terms = ranking_terms(peaks.scores, dot_tests(band, peaks.rows, peaks.columns), found.prior)
    return Candidates(
        band, peaks, terms, np.array([supported(centres, each.centres) for each in view.lists]), megabases
    )


def _fit_ranking(views: Sequence[View], scorer: Scorer, part: Part, rng: np.random.Generator) -> dict[str, float]:
    """Weights of the `ranking_terms`, the network's being 1. Half of the reads give the terms, and half the target."""
    terms, targets = [], []
    for view in views:
        seen = thin(view.band, rng, 0.5)
        unseen = rebalance(replace(view.band, counts=(view.band.counts - seen.counts).clip(0)))
        found = _candidates(replace(view, band=rebalance(seen)), scorer, part)
        tests = dot_tests(unseen, found.peaks.rows, found.peaks.columns, slack=0)
        terms.append(found.terms | {"constant": np.ones(len(tests.rows))})
        targets.append(UNSEEN_READS_SHARE * (tests.pvalue < 0.05) + (1 - UNSEEN_READS_SHARE) * found.listed.any(0))
    weights = _fit(terms, np.concatenate(targets), 1)
    unit = max(weights.pop("network"), 0.2)
    return {"network": 1.0} | {
        name: round(max(each, 0) / unit, 4) for name, each in weights.items() if name != "constant"
    }


def _fit(terms: Sequence[Mapping[str, np.ndarray]], targets: np.ndarray, freedom: float) -> dict[str, float]:
    """A logistic regression's weights by name, for targets from 0 to 1. `freedom` is the inverse of the penalty."""
    names = list(terms[0])
    table = np.stack([np.concatenate([each[name] for each in terms]) for name in names], axis=1)
    both = np.concatenate([targets, 1 - targets.astype(float)])
    fitted = LogisticRegression(C=freedom, fit_intercept=False, max_iter=1_000)
    fitted.fit(np.concatenate([table, table]), np.arange(len(both)) < len(table), both)
    return {name: round(float(weight), 4) for name, weight in zip(names, fitted.coef_[0], strict=True)}


def _with_gate(model: Model, views: Sequence[View], part: Part, gate_logit: float) -> Model:
    """A gate that has not caught up with the network, as after a short training, is opened until it does no harm."""

    def calls(least: float) -> int:
        scorer = scorer_for(_with(model, gate_logit=least))
        return sum(int((_candidates(view, scorer, part).peaks.scores >= MIN_SCORE).sum()) for view in views)

    wanted = GATE_KEEPS * calls(-np.inf)
    steps = [gate_logit - step for step in range(GATE_STEPS)]
    return _with(model, gate_logit=next((least for least in steps if calls(least) >= wanted), steps[-1]))


def _by_score(scores: np.ndarray, truth: np.ndarray) -> dict[str, str]:
    inside = {f"{low:g} to {high:g}": truth[(scores >= low) & (scores <= high)] for low, high in SCORE_RANGES}
    return {name: f"{hits.sum()} of {len(hits)}" for name, hits in inside.items()}
