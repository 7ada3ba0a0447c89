"""Giving scores their meaning, on stretches that the networks never trained on."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from scipy.special import expit, logit
from sklearn.linear_model import LogisticRegression

from chromaloop.calling.caller import find_peaks
from chromaloop.calling.cluster import Scored
from chromaloop.calling.scorers import Scorer, scorer_for
from chromaloop.contacts.band import Band
from chromaloop.errors import ChromaloopError
from chromaloop.models.file import Model
from chromaloop.training.maps.labels import supported
from chromaloop.training.maps.sources import offsets_at
from chromaloop.training.maps.views import Part, View

CALLS_PER_MB = 20
"""The candidates that calibration is fitted to. The many weaker ones would bend it where nobody reads it."""
RANKED_PER_MB = 6
MIN_SCORE = 0.5
GATE_SCORE = 0.12
"""The gate turns away blocks whose best pixel it expects to score less than this."""
GATE_KEEPS, GATE_STEPS = 0.9, 12
SCORE_RANGES = ((0.2, 0.4), (0.4, 0.6), (0.6, 0.8), (0.8, 1.0), (0.85, 0.95), (MIN_SCORE, 1.0))
FEWEST_OF_A_KIND = 3


def calibrated(model: Model, views: Sequence[View], part: Part) -> Model:
    """The model with scores that estimate the chance that a call is in one of the views' lists, and with figures."""
    raw = replace(model.card, settings=model.card.settings | {"calibration": [1.0, 0.0], "gate_logit": -np.inf})
    scorer = scorer_for(replace(model, card=raw))
    scores, listed, leading = [], [], []
    for view in views:
        band = view.band
        peaks = _peaks(band, scorer, part)
        bins = np.arange(band.first, band.last)[band.bias > 0] * band.resolution
        megabases = part(bins, bins).sum() * band.resolution / 1e6
        peaks = peaks.where(np.argsort(-peaks.scores, kind="stable")[: max(round(CALLS_PER_MB * megabases), 20)])
        centres = (np.stack([peaks.rows, peaks.columns], axis=1) + 0.5) * band.resolution
        hits = np.array([supported(centres, each.centres) for each in view.lists])
        scores.append(peaks.scores)
        listed.append(hits.any(0))
        leading.append(hits[0, : max(round(RANKED_PER_MB * megabases), 1)])
    logits, truth = logit(np.concatenate(scores).astype(np.float64).clip(1e-7, 1 - 1e-7)), np.concatenate(listed)
    if min(truth.sum(), (~truth).sum()) < FEWEST_OF_A_KIND:
        raise ChromaloopError(
            "too few validation calls match the lists to calibrate the scores; train for more `epochs` or on more "
            "loops, and check that the maps and the lists are of one assembly"
        )
    line = LogisticRegression(C=100).fit(logits[:, None], truth)
    slope, intercept = max(float(line.coef_[0, 0]), 0.1), float(line.intercept_[0])
    figures: dict[str, Any] = {
        f"validation: share of the best {RANKED_PER_MB} calls per Mb in the first list": round(
            float(np.concatenate(leading).mean()), 4
        ),
        "validation: calls in any list, by score": _by_score(expit(slope * logits + intercept), truth),
    }
    slope, intercept = round(slope, 4), round(intercept, 4)
    settings: dict[str, Any] = model.card.settings | {"calibration": [slope, intercept], "min_score": MIN_SCORE}
    if "gate" in model.graphs:
        settings["gate_logit"] = round((float(logit(GATE_SCORE)) - intercept) / slope, 4)
        # A gate that has not caught up with the network, as after a short training, is opened until it does no harm.
        wanted = GATE_KEEPS * (expit(slope * logits + intercept) >= MIN_SCORE).sum()
        for _ in range(GATE_STEPS):
            if _calls(replace(model, card=replace(raw, settings=settings)), views, part) >= wanted:
                break
            settings["gate_logit"] -= 1
    return replace(model, card=replace(raw, settings=settings, figures=raw.figures | figures))


def _peaks(band: Band, scorer: Scorer, part: Part) -> Scored:
    peaks = find_peaks(band, scorer, offsets_at(band.resolution))
    return peaks.where(part(peaks.rows * band.resolution, peaks.columns * band.resolution))


def _calls(model: Model, views: Sequence[View], part: Part) -> int:
    scorer = scorer_for(model)
    return sum(int((_peaks(view.band, scorer, part).scores >= MIN_SCORE).sum()) for view in views)


def _by_score(scores: np.ndarray, truth: np.ndarray) -> dict[str, str]:
    inside = {f"{low:g} to {high:g}": truth[(scores >= low) & (scores <= high)] for low, high in SCORE_RANGES}
    return {name: f"{hits.sum()} of {len(hits)}" for name, hits in inside.items()}
