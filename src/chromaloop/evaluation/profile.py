"""Peaks or signal around loop anchors."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from chromaloop.annotation.anchors import track_chromosomes
from chromaloop.contacts.pileup import ratio
from chromaloop.genome import Length, parse_length
from chromaloop.io.bigwig import BigWig
from chromaloop.io.tracks import Track, TrackSource, read_track
from chromaloop.loops.matching import midpoints
from chromaloop.loops.table import LoopSource, as_loops

FLANK_STEPS = 10
CELLS_IN_A_STEP = 10
CELLS_IN_A_READ = 500


def anchor_profile(loops: LoopSource, track: TrackSource | BigWig, step: Length = 10_000) -> pd.DataFrame:
    """Average peaks or signal around loop anchors.

    Parameters
    ----------
    loops, track : path or DataFrame
        The loops, and peaks or a bigWig. Chromosomes that the track lacks are left out.
    step : int or str
        The width of each of the 21 bins.

    Returns
    -------
    DataFrame
        The mean `value` at each `offset` in bp from the midpoints of the distinct `anchors`: peak summits per
        anchor, or a bigWig's mean signal.

    Examples
    --------
    >>> profile = chromaloop.anchor_profile("planted.bedpe", "peaks.bed")
    >>> int(profile.offset[profile.value.idxmax()])
    0
    """
    return anchor_profiles([as_loops(loops, ranked=False)], read_track(track), parse_length(step))[0]


def anchor_profiles(lists: Sequence[pd.DataFrame], track: Track, step: int = 10_000) -> list[pd.DataFrame]:
    """`anchor_profile` for several lists, in one pass over the track."""
    loops = pd.concat(lists)
    anchors = pd.DataFrame(
        {
            "owner": np.tile(np.repeat(np.arange(len(lists)), [len(each) for each in lists]), 2),
            "chrom": np.tile(track_chromosomes(loops, track).to_numpy(object), 2),
            "middle": np.concatenate(midpoints(loops)),
        }
    )
    anchors = anchors.dropna().drop_duplicates()
    offsets = np.arange(-FLANK_STEPS, FLANK_STEPS + 1) * step
    sums, counts = np.zeros((2, len(lists), len(offsets)))
    summits = {} if isinstance(track, BigWig) else dict(list(track.summit.groupby(track.chrom)))
    for chrom, group in anchors.groupby("chrom"):
        starts = group.middle.to_numpy()[:, None] + offsets - step // 2
        if isinstance(track, BigWig):
            values = _signal(track, str(chrom), starts, step)
        else:
            positions = np.sort(summits[chrom])
            values = np.searchsorted(positions, starts + step) - np.searchsorted(positions, starts)
        np.add.at(sums, group.owner.to_numpy(), np.nan_to_num(values))
        np.add.at(counts, group.owner.to_numpy(), np.isfinite(values))
    means = ratio(sums, counts)
    return [
        pd.DataFrame({"offset": offsets, "value": mean, "anchors": int((anchors.owner == owner).sum())})
        for owner, mean in enumerate(means)
    ]


def _signal(track: BigWig, chrom: str, starts: np.ndarray, step: int) -> np.ndarray:
    """The mean signal in [start, start + step), with each start rounded to a tenth of a step.

    The windows of nearby anchors overlap heavily, so the file is read once onto a grid, and the means come from that.
    """
    cell = step / CELLS_IN_A_STEP
    first = np.rint(starts / cell).astype(np.int64)
    reads = np.unique([first // CELLS_IN_A_READ, (first + CELLS_IN_A_STEP - 1) // CELLS_IN_A_READ])
    edges = (np.array([reads, reads + 1]) * CELLS_IN_A_READ * step) // CELLS_IN_A_STEP
    grid = track.means(chrom, edges[0], edges[1], CELLS_IN_A_READ).ravel()
    places = np.searchsorted(reads, first // CELLS_IN_A_READ) * CELLS_IN_A_READ + first % CELLS_IN_A_READ
    return np.mean([grid[places + cell] for cell in range(CELLS_IN_A_STEP)], axis=0)
