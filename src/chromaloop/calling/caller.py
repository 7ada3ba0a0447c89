"""From bands to the rows of a loop table."""

from collections.abc import Sequence

import numpy as np

from chromaloop.calling.cluster import Scored, density_peaks, join, radius_in_bins
from chromaloop.calling.scorers import Scorer
from chromaloop.calling.strip import Strips
from chromaloop.contacts.band import Band
from chromaloop.contacts.enrichment import local_background
from chromaloop.genome import format_length
from chromaloop.parallel import Progress, in_order, no_progress

CALL = np.dtype(
    [("row", "i8"), ("column", "i8"), ("resolution", "i8"), ("score", "f8"), ("observed", "f8"), ("background", "f8")]
)
"""One call on a chromosome; `row` and `column` are bins of `resolution` bp."""
SAME_LOOP_BINS = 1.5


def find_peaks(
    band: Band,
    scorer: Scorer,
    offsets: range,
    threads: int = 1,
    exhaustive: bool = False,
    progress: Progress = no_progress,
) -> Scored:
    """Every density peak of the band at these distances from the diagonal with a contact in its 3 × 3 pixels."""
    strips = Strips(band, offsets, scorer.limits)
    parts = []
    for part in in_order(lambda first: scorer.screened(strips.cut(first), exhaustive), strips.starts, threads):
        parts.append(part)
        progress(format_length(band.resolution), len(parts) / len(strips.starts))
    peaks = density_peaks(join(parts), radius_in_bins(band.resolution))
    return peaks.where(band.windows(peaks.rows - 1, peaks.columns - 1, 3)[0].sum((1, 2)) > 0)


def describe(band: Band, peaks: Scored) -> np.ndarray:
    """The peaks as an array of CALL."""
    calls = np.zeros(len(peaks.rows), CALL)
    calls["row"], calls["column"], calls["score"] = peaks
    calls["resolution"] = band.resolution
    calls["observed"], calls["background"] = local_background(band, peaks.rows, peaks.columns)
    return calls


def merge_resolutions(finest_first: Sequence[np.ndarray]) -> np.ndarray:
    """One array of CALL from several. A loop found in more than one has the finest position and the highest score."""
    merged = finest_first[0].copy()
    for coarser in finest_first[1:]:
        alone = np.ones(len(coarser), bool)
        if len(merged) and len(coarser):
            from scipy.spatial import KDTree

            reach, own_scores = SAME_LOOP_BINS * coarser["resolution"][0], merged["score"].copy()
            for index, near in enumerate(KDTree(_centres(merged)).query_ball_point(_centres(coarser), reach, p=np.inf)):
                if near:
                    best = near[np.argmax(own_scores[near])]
                    merged["score"][best] = max(merged["score"][best], coarser["score"][index])
                    alone[index] = False
        merged = np.concatenate([merged, coarser[alone]])
    return merged


def _centres(calls: np.ndarray) -> np.ndarray:
    return (np.stack([calls["row"], calls["column"]], axis=1) + 0.5) * calls["resolution"][:, None]
