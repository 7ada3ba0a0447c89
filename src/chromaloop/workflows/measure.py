"""Reading one map under a list of loops, a piece of a chromosome at a time."""

import logging
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.lib.stride_tricks import sliding_window_view

from chromaloop.analysis.counting import Counts, count_loops
from chromaloop.analysis.pairs import TOLERANCE, midpoints, spans
from chromaloop.calling.cluster import NEIGHBOUR_WEIGHT
from chromaloop.calling.plan import offsets_between, pieces_of
from chromaloop.calling.scorers import Scorer
from chromaloop.calling.table import SCORE_DIGITS
from chromaloop.contacts.band import Band
from chromaloop.contacts.enrichment import local_background, peak_radius
from chromaloop.contacts.load import load_band
from chromaloop.genome import Region, format_length
from chromaloop.io.maps import ContactMap
from chromaloop.parallel import Progress, no_progress

log = logging.getLogger(__name__)

SCORE_COLUMNS = ("score", "observed", "expected", "enrichment")
# Stored weights were made in different ways for different files, which would pass for a change.
BALANCE_FOR_COMPARING = "fresh"


class Stretch(NamedTuple):
    """A band, the places in the list of the loops that it holds, and their bins."""

    band: Band
    which: np.ndarray
    rows: np.ndarray
    columns: np.ndarray


def stretches(
    contact_map: ContactMap,
    loops: pd.DataFrame,
    resolution: int,
    max_distance: int,
    balance: str,
    threads: int,
    progress: Progress = no_progress,
) -> Iterator[Stretch]:
    """The same bands as calling reads, so that a call keeps its score. Bands without a loop are not read."""
    rows, columns = np.array(midpoints(loops)) // resolution
    offsets, done = offsets_between(0, max_distance, resolution), 0
    for chrom, places in loops.groupby("chrom1", sort=False).indices.items():
        if chrom not in contact_map.chromsizes:
            continue
        region = Region(str(chrom), 0, contact_map.chromsizes[str(chrom)])
        i, j = rows[places], columns[places]
        for piece in pieces_of([contact_map], region, resolution, offsets):
            own = (i >= piece.rows.start) & (i < piece.rows.stop) & (j - i < offsets.stop)
            if own.any():
                progress(region.chrom, done / len(loops))
                done += own.sum()
                band = load_band(contact_map, piece.region, resolution, piece.reach, balance, threads)
                yield Stretch(band, np.asarray(places)[own], i[own], j[own])


def scores_in(stretch: Stretch, scorer: Scorer, threads: int) -> np.ndarray:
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


def _call_scores(stretch: Stretch, radius: int, scorer: Scorer, threads: int) -> np.ndarray:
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


def counts_in(stretch: Stretch) -> Counts:
    return count_loops(stretch.band, stretch.rows, stretch.columns)


def explain_missing(loops: pd.DataFrame, missing: np.ndarray, max_distance: int, outcome: str) -> None:
    """Say why some loops have no values."""
    long = missing & (spans(loops) > max_distance)
    if long.any():
        limit = format_length(max_distance)
        log.warning("%s loops span over %s and %s; raise --max-distance", f"{long.sum():,}", limit, outcome)
    if other := (missing & ~long).sum():
        log.info("%s loops lie on the diagonal or where a map has no coverage, and %s", f"{other:,}", outcome)
