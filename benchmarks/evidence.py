"""Whether the score keeps its meaning as reads are removed."""

import logging
from pathlib import Path

import cooler
import numpy as np
import pandas as pd
from common import DATA, run_parts, show
from panel_rows import GM

from chromaloop import call_loops, read_loops
from chromaloop.loops.matching import midpoints

GM_MAP = DATA / "maps/test/gm12878_chr22_10kb.cool"
GM_SITES = DATA / "tracks/gm12878_rad21.hg19.narrowPeak.gz"


def near(calls: pd.DataFrame, others: np.ndarray, slack: float) -> np.ndarray:
    """Which calls have both midpoints within `slack` bp of one of the (n, 2) `others`."""
    gaps = np.abs(np.array(midpoints(calls)).T[:, None] - others).max(2).astype(float)
    return gaps.min(1, initial=np.inf) <= slack


def honesty(scratch: Path) -> None:
    lists = [read_loops(each, ["chr22"], ranked=False) for each in GM]
    known, whole, path = np.array(midpoints(pd.concat(lists))).T, cooler.Cooler(str(GM_MAP)), scratch / "thin.cool"
    rows, pixels = [], whole.pixels()[:]
    for share in (1, 0.3, 0.1, 0.03, 0.01):
        calls, between = [], 0
        for seed in range(3):
            thin = pixels.assign(count=np.random.default_rng(seed).binomial(pixels["count"], share))
            cooler.create_cooler(str(path), whole.bins()[["chrom", "start", "end"]][:], thin[thin["count"] > 0])
            calls.append(call_loops(path))
            between += len(call_loops(path, fdr=0.1, anchors=GM_SITES))
        pooled = pd.concat(calls)
        row = {"Reads": f"{share:.0%}", "Calls": [len(each) for each in calls]}
        row |= {"Dots": f"{(pooled.evidence == 'dot').sum() / 3:.0f}", "Between sites": f"{between / 3:.0f}"}
        if len(pooled):
            row |= {"Mean score": f"{pooled.score.mean():.2f}", "Listed": f"{near(pooled, known, 10_000).mean():.2f}"}
        rows.append(row)
    show("Default calls on GM12878's chr22, three thinnings", rows)


def main() -> None:
    logging.disable(logging.WARNING)
    run_parts([honesty], __doc__)


if __name__ == "__main__":
    main()
