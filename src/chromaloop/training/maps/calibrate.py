"""Calibration: a network's logits become probabilities, on stretches that it never trained on."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from scipy.special import logit
from sklearn.linear_model import LogisticRegression

from chromaloop.calling.candidates import find_candidates
from chromaloop.calling.cluster import local_maxima
from chromaloop.calling.evidence import dot_radius
from chromaloop.calling.final_score import as_logits, coarseness
from chromaloop.calling.scorers import Scorer, scorer_for
from chromaloop.errors import ChromaloopError
from chromaloop.models.file import Model
from chromaloop.training.maps.augment import coarsen, rebalance, thin
from chromaloop.training.maps.labels import supported
from chromaloop.training.maps.sources import offsets_at
from chromaloop.training.maps.views import SHALLOWEST, Part, View

CALLS_PER_MB = 20
"""Only so many of the best candidates are fitted. The many weaker ones would pull the fit towards very low scores."""
RANKED_PER_MB = 6
MIN_SCORE = 0.5
GATE_SCORE = 0.12
"""In a deep map, the gate turns away a block if it expects the block's best pixel to score less than this."""
GATE_KEEPS, GATE_STEPS = 0.9, 12
SCORE_RANGES = ((0.2, 0.4), (0.4, 0.6), (0.6, 0.8), (0.8, 1.0), (0.85, 0.95), (MIN_SCORE, 1.0))
FEWEST_OF_A_KIND = 3


class Candidates(NamedTuple):
    """A view's best peaks, best first.

    scores: (n,) the network's scores.
    listed: (lists, n) bool, which of the view's lists have each peak.
    megabases: the length of the part of the view in which the peaks were sought.
    """

    scores: np.ndarray
    listed: np.ndarray
    megabases: float
    resolution: int


def calibrated(model: Model, views: Sequence[View], part: Part) -> Model:
    """Make the model's score the chance that a call is in one of the views' lists, and add the figures to its card."""
    scorer = scorer_for(_with(model, calibration=[1.0, 0.0], gate_logit=-np.inf))
    found = [_candidates(view, scorer, part) for view in _as_users_have_them(views, np.random.default_rng(0))]
    truth = np.concatenate([each.listed.any(0) for each in found])
    if min(truth.sum(), (~truth).sum()) < FEWEST_OF_A_KIND:
        raise ChromaloopError(
            "too few validation calls match the lists to calibrate the scores; train for more `epochs` or on more "
            "loops, and check that the maps and the lists are of one assembly"
        )
    terms = np.array([(each, coarseness(view.resolution)) for view in found for each in as_logits(view.scores)])
    fitted = LogisticRegression(C=100, max_iter=1_000).fit(terms, truth)
    slope, for_coarse_bins, intercept = np.append(fitted.coef_[0], fitted.intercept_).round(4).tolist()
    # A network that has barely learnt may get a slope below 0, which would turn its ranking upside down.
    slope, scores = max(slope, 0.1), fitted.predict_proba(terms)[:, 1]
    # Short lists support few calls at any rank, and then even the best scores are low.
    min_score = round(min(MIN_SCORE, 0.6 * float(np.quantile(scores, 0.99))), 2)
    model = _with(model, calibration=[slope, intercept], coarseness=for_coarse_bins, min_score=min_score)
    if "gate" in model.graphs:
        model = _with_gate(model, views, part, round((float(logit(GATE_SCORE)) - intercept) / slope, 4))

    best = np.concatenate([each.listed[0, : round(RANKED_PER_MB * each.megabases) + 1] for each in found])
    figures: dict[str, Any] = {
        f"validation: share of the best {RANKED_PER_MB} calls per Mb in the first list": round(float(best.mean()), 4),
        "validation: calls in any list, by score": _by_score(scores, truth),
    }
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
    peaks = found.maxima.where(local_maxima(found.maxima, dot_radius(band.resolution)))
    peaks = peaks.where(part(peaks.rows * band.resolution, peaks.columns * band.resolution))
    bins = np.arange(band.first, band.last)[band.bias > 0] * band.resolution
    megabases = part(bins, bins).sum() * band.resolution / 1e6
    peaks = peaks.where(np.argsort(-peaks.scores, kind="stable")[: max(round(CALLS_PER_MB * megabases), 20)])
    centres = (np.stack([peaks.rows, peaks.columns], axis=1) + 0.5) * band.resolution
    listed = np.array([supported(centres, each.centres) for each in view.lists])
    return Candidates(peaks.scores, listed, megabases, band.resolution)


def _with_gate(model: Model, views: Sequence[View], part: Part, gate_logit: float) -> Model:
    """Set the gate's threshold. After a short training the gate is poor, and is opened until it loses few calls."""

    def calls(least: float) -> int:
        scorer = scorer_for(_with(model, gate_logit=least))
        return sum(int((_candidates(view, scorer, part).scores >= MIN_SCORE).sum()) for view in views)

    wanted = GATE_KEEPS * calls(-np.inf)
    steps = [gate_logit - step for step in range(GATE_STEPS)]
    return _with(model, gate_logit=next((least for least in steps if calls(least) >= wanted), steps[-1]))


def _by_score(scores: np.ndarray, truth: np.ndarray) -> dict[str, str]:
    inside = {f"{low:g} to {high:g}": truth[(scores >= low) & (scores <= high)] for low, high in SCORE_RANGES}
    return {name: f"{hits.sum()} of {len(hits)}" for name, hits in inside.items()}
