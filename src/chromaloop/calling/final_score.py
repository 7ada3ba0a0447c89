"""The score that users see: the network's calibrated score, adjusted for coarse bins, motifs, peaks and coverage."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from chromaloop.calling.cluster import Scored
from chromaloop.calling.prior import DotPrior
from chromaloop.contacts.band import Band


def final_scores(settings: Mapping[str, Any], band: Band, pixels: Scored, prior: DotPrior) -> np.ndarray:
    """(n,) from 0 to 1: the chance that another experiment lists each loop, to within 10 kb.

    `pixels` hold the network's scores, and `settings` are those of the model's card.
    """
    logits = as_logits(pixels.scores) + settings["coarseness"] * coarseness(band.resolution)
    return prior.tracks.rescored(pixels._replace(scores=1 / (1 + np.exp(-logits))))


def coarseness(resolution: int) -> float:
    """0 for bins of up to 10 kb, and growing beyond, where a bin's centre is less often within 10 kb of its loop."""
    return float(np.log(max(resolution / 10_000, 1)))


def as_logits(scores: np.ndarray) -> np.ndarray:
    """The log odds of scores from 0 to 1, kept finite."""
    scores = scores.astype(np.float64).clip(1e-7, 1 - 1e-7)
    return np.log(scores / (1 - scores))
