"""Reading one map under a list of loops, a piece of a chromosome at a time."""

import logging

import numpy as np
import pandas as pd
from numpy.lib.stride_tricks import sliding_window_view

from chromaloop.calling.caller import Survey
from chromaloop.calling.cluster import NEIGHBOUR_WEIGHT, Scored
from chromaloop.calling.dots import dot_tests
from chromaloop.calling.evidence import EVIDENCE_COLUMNS, Family, dot_radius, evidence_columns, on_stripe
from chromaloop.calling.ranking import final_scores
from chromaloop.calling.scorers import Scorer
from chromaloop.calling.strip import Strips
from chromaloop.calling.table import SCORE_DIGITS
from chromaloop.contacts.enrichment import local_background, peak_radius
from chromaloop.contacts.scan import LoopsInBand
from chromaloop.genome import format_length
from chromaloop.io.coordinates import match_chromosomes
from chromaloop.loops.matching import TOLERANCE, spans
from chromaloop.loops.table import LoopSource, read_loops
from chromaloop.maps import ContactMap

log = logging.getLogger(__name__)

SCORE_COLUMNS = ("score", "observed", "expected", "enrichment", *EVIDENCE_COLUMNS)


def scores_in(
    stretch: LoopsInBand, scorer: Scorer, found: Survey, threads: int, independent: bool = False
) -> np.ndarray:
    """(n, 9) in the order of SCORE_COLUMNS, with 1 for a stripe as the last; NaN for a loop that is not observed.

    Contacts are summed over a square that the bin size alone sets. One pixel would miss a dot that sits a bin away in
    this map, and the map's own highest pixel would show enrichment in mere noise. The q-values are over all pixels of
    the band's survey, `found`, or over these loops alone if they are `independent`.
    """
    band, _, rows, columns = stretch
    if not band.depth:
        return np.full((len(rows), len(SCORE_COLUMNS)), np.nan)
    radius = window_radius(band.resolution)
    counts, usual = band.windows(rows - radius, columns - radius, 2 * radius + 1)
    centre = np.where(usual[:, radius, radius] > 0, usual[:, radius, radius], np.nan)
    level = local_background(band, rows, columns)[1] / centre
    observed, expected = counts.sum((1, 2), dtype=np.float64), level * usual.sum((1, 2), dtype=np.float64)

    peaks = _peaks_near(stretch, radius, scorer, found.strips, threads)
    at_peaks = dot_tests(band, peaks.rows, peaks.columns)
    scores = final_scores(scorer.settings, band, peaks.scores, at_peaks, found.prior, found.family.qvalues(at_peaks))
    tests = dot_tests(band, rows, columns, slack=0 if independent else 1)
    family = Family.of_pairs(found.prior, tests, dot_radius(band.resolution)) if independent else found.family
    qvalues = family.qvalues(tests)
    values = [scores.round(SCORE_DIGITS), np.rint(observed), expected.round(3), (observed / expected).round(3)]
    values += [tests.observed, tests.expected, tests.pvalue, qvalues, on_stripe(tests)]
    return np.where(np.isnan(centre)[:, None], np.nan, np.column_stack(values))


def window_radius(resolution: int) -> int:
    """In bins: as far as `merge` moves a call by default, but short of the background ring."""
    return int(np.clip(TOLERANCE // resolution, 1, peak_radius(resolution)))


def _peaks_near(stretch: LoopsInBand, radius: int, scorer: Scorer, strips: Strips, threads: int) -> Scored:
    """For each loop, the pixel within `radius` bins at which calling would put it, with the network's score."""
    _, _, rows, columns = stretch
    down, across = np.mgrid[-radius - 1 : radius + 2, -radius - 1 : radius + 2]
    i, j = rows[:, None, None] + down, columns[:, None, None] + across
    scores = scorer.score(strips, i.ravel(), j.ravel(), threads).astype(np.float64).reshape(i.shape)
    weights = NEIGHBOUR_WEIGHT ** (down**2 + across**2)[radius : radius + 3, radius : radius + 3]
    density = (sliding_window_view(np.nan_to_num(scores), (3, 3), axis=(1, 2)) * weights).sum((3, 4))
    inner = scores[:, 1:-1, 1:-1].reshape(len(rows), -1)
    densest = np.where(np.isnan(inner), -1, density.reshape(inner.shape)).argmax(1)
    down, across = np.array(np.divmod(densest, 2 * radius + 1)) - radius
    return Scored(rows + down, columns + across, np.nan_to_num(inner[np.arange(len(rows)), densest]))


def score_columns(name: str, values: np.ndarray) -> pd.DataFrame:
    """The result of `scores_in` as a table, with `name` before each column's."""
    observed, expected, pvalues, qvalues, stripes = np.nan_to_num(values[:, -len(EVIDENCE_COLUMNS) :]).T
    table = pd.DataFrame(values, columns=list(SCORE_COLUMNS))
    table = table.assign(**evidence_columns(observed, expected, pvalues, qvalues, stripes > 0)).where(table.notna())
    return table.astype({"observed": "Int64", "window_observed": "Int64"}).add_prefix(f"{name}_")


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
