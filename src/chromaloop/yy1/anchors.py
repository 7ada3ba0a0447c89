"""The anchors of a loop list, and the peaks in them."""

import bioframe
import numpy as np
import pandas as pd

from chromaloop.errors import ChromaloopError
from chromaloop.io.tables import source_of
from chromaloop.loops.table import LoopSource, read_loops
from chromaloop.yy1.sequences import MAX_ANCHOR_BP

INTERVAL = ["chrom", "start", "end"]


def anchors_of(loops: pd.DataFrame) -> pd.DataFrame:
    """A table of `chrom start end` with all first anchors followed by all second anchors, indexed from 0."""
    sides = [loops[[f"{name}{side}" for name in INTERVAL]].set_axis(INTERVAL, axis=1) for side in "12"]
    return pd.concat(sides, ignore_index=True)


def read_narrow_loops(source: LoopSource) -> pd.DataFrame:
    """Read a list of loops. Refuse it if it is empty, or if an anchor is too wide to search."""
    loops = read_loops(source, ranked=False)
    if loops.empty:
        raise ChromaloopError(f"{source_of(loops)} holds no loops within a chromosome; check that it is the right file")
    wide = np.maximum(loops.end1 - loops.start1, loops.end2 - loops.start2) > MAX_ANCHOR_BP
    if wide.any():
        loop = loops[wide].iloc[0]
        raise ChromaloopError(
            f"{source_of(loops)}: the loop at {loop.chrom1}:{loop.start1:,} has an anchor over {MAX_ANCHOR_BP:,} bp "
            "wide; call loops at a finer resolution"
        )
    return loops


def peaks_in(anchors: pd.DataFrame, peaks: pd.DataFrame) -> pd.DataFrame:
    """A row for each overlap of an anchor with a peak: the `anchor`, the overlap's interval, and the `summit`."""
    peaks = peaks.drop_duplicates(INTERVAL)[[*INTERVAL, "summit"]]
    met = bioframe.overlap(anchors.assign(anchor=anchors.index), peaks, how="inner", suffixes=("", "_peak"))
    met = met.assign(start=np.maximum(met.start, met.start_peak), end=np.minimum(met.end, met.end_peak))
    met = met.rename(columns={"summit_peak": "summit"})[["anchor", *INTERVAL, "summit"]]
    return met.astype(dict.fromkeys(["anchor", "start", "end", "summit"], int)).reset_index(drop=True)
