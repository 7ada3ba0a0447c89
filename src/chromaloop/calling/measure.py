"""Reading one map under a list of loops, a piece of a chromosome at a time."""

import logging

import numpy as np
import pandas as pd
from numpy.lib.stride_tricks import sliding_window_view

from chromaloop.calling.cluster import NEIGHBOUR_WEIGHT
from chromaloop.calling.scorers import Scorer
from chromaloop.calling.table import SCORE_DIGITS
from chromaloop.contacts.enrichment import local_background, peak_radius
from chromaloop.contacts.scan import LoopsInBand
from chromaloop.genome import format_length
from chromaloop.io.coordinates import match_chromosomes
from chromaloop.loops.matching import TOLERANCE, spans
from chromaloop.loops.table import LoopSource, read_loops
from chromaloop.maps import ContactMap

log = logging.getLogger(__name__)

SCORE_COLUMNS = ("score", "observed", "expected", "enrichment")


def scores_in(stretch: LoopsInBand, scorer: Scorer, threads: int) -> np.ndarray:
    """(n, 4) in the order of SCORE_COLUMNS; NaN for a loop whose central pixel the map does not observe.

    Contacts are summed over a square that the bin size alone sets. One pixel would miss a dot that sits a bin away in
    this map, and the map's own highest pixel would show enrichment in mere noise.
    """
    band, _, rows, columns = stretch
    radius = window_radius(band.resolution)
    counts, usual = band.windows(rows - radius, columns - radius, 2 * radius + 1)
    centre = np.where(usual[:, radius, radius] > 0, usual[:, radius, radius], np.nan)
    level = local_background(band, rows, columns)[1] / centre
    observed, expected = counts.sum((1, 2), dtype=np.float64), level * usual.sum((1, 2), dtype=np.float64)
    scores = _call_scores(stretch, radius, scorer, threads).round(SCORE_DIGITS)
    values = np.column_stack([scores, np.rint(observed), expected.round(3), (observed / expected).round(3)])
    return np.where(np.isnan(centre)[:, None], np.nan, values)


def window_radius(resolution: int) -> int:
    """In bins: as far as `merge` moves a call by default, but short of the background ring."""
    return int(np.clip(TOLERANCE // resolution, 1, peak_radius(resolution)))


def _call_scores(stretch: LoopsInBand, radius: int, scorer: Scorer, threads: int) -> np.ndarray:
    """(n,) the model's score of the pixel within `radius` bins at which calling would put the loop: the densest."""
    band, _, rows, columns = stretch
    down, across = np.mgrid[-radius - 1 : radius + 2, -radius - 1 : radius + 2]
    i, j = rows[:, None, None] + down, columns[:, None, None] + across
    scores = scorer.score(band, i.ravel(), j.ravel(), threads).astype(np.float64).reshape(i.shape)
    weights = NEIGHBOUR_WEIGHT ** (down**2 + across**2)[radius : radius + 3, radius : radius + 3]
    density = (sliding_window_view(np.nan_to_num(scores), (3, 3), axis=(1, 2)) * weights).sum((3, 4))
    inner = scores[:, 1:-1, 1:-1].reshape(len(rows), -1)
    densest = np.where(np.isnan(inner), -1, density.reshape(inner.shape)).argmax(1)
    return inner[np.arange(len(rows)), densest]


def score_columns(name: str, values: np.ndarray) -> pd.DataFrame:
    table = pd.DataFrame(values, columns=list(SCORE_COLUMNS))
    return table.astype({"observed": "Int64"}).add_prefix(f"{name}_")


def loops_on(source: LoopSource, contact_map: ContactMap, drop_out_of_bounds: bool) -> pd.DataFrame:
    """The list under the map's chromosome names. Loops on chromosomes that the map lacks keep their rows."""
    loops = match_chromosomes(
        read_loops(source, ranked=False), contact_map.bounds, drop_out_of_bounds=drop_out_of_bounds, keep_others=True
    )
    return loops.reset_index(drop=True)


def explain_missing(loops: pd.DataFrame, missing: np.ndarray, max_distance: int, outcome: str) -> None:
    """Say why some loops have no values."""
    long = missing & (spans(loops) > max_distance)
    if long.any():
        limit = format_length(max_distance)
        log.warning("%s loops span over %s and %s; raise `max_distance`", f"{long.sum():,}", limit, outcome)
    if other := (missing & ~long).sum():
        log.info("%s loops lie on the diagonal or where a map has no coverage, and %s", f"{other:,}", outcome)
