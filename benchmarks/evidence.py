"""Is the score honest as reads are removed, and are cooltools' q-values valid? Name parts, or none for all."""

import logging
import subprocess
import sys
from pathlib import Path

import cooler
import numpy as np
import pandas as pd
from common import DATA, ROOT, peer, run_parts, show
from panel_rows import GM

from chromaloop import call_loops, read_loops
from chromaloop.loops.matching import midpoints
from chromaloop.maps.write import write_cool

sys.path.append(str(ROOT / "tests"))
from structured import structured_counts

GM_MAP = DATA / "maps/test/gm12878_chr22_10kb.cool"
GM_SITES = DATA / "tracks/gm12878_rad21.hg19.narrowPeak.gz"


def near(calls: pd.DataFrame, others: np.ndarray, slack: float) -> np.ndarray:
    """Which calls have both midpoints within `slack` bp of one of the (n, 2) `others`."""
    gaps = np.abs(np.array(midpoints(calls)).T[:, None] - others).max(2).astype(float)
    return gaps.min(1, initial=np.inf) <= slack


def cooltools_dots(path: Path, scratch: Path) -> pd.DataFrame:
    expected, dots = scratch / "expected.tsv", scratch / "dots.tsv"
    dots.write_text("")
    subprocess.run([peer("cooltools"), "expected-cis", "-o", expected, path], check=True, capture_output=True)
    command = [
        peer("cooltools"),
        "dots",
        "--fdr",
        "0.1",
        "--max-loci-separation",
        "3000000",
        "-o",
        dots,
        path,
        expected,
    ]
    subprocess.run(command, check=False, capture_output=True)  # It fails when it finds nothing.
    return read_loops(dots, ranked=False)


def peer_validity(scratch: Path) -> None:
    rows, path = [], scratch / "map.cool"
    for depth in (3, 30):
        counts, pixels = structured_counts(np.random.default_rng(100), 3_000, 10_000, depth, dots=0.5)
        planted = (pixels + 0.5) * 10_000
        write_cool(counts, "chr1", 10_000, path)
        cooler.balance_cooler(cooler.Cooler(str(path)), store=True)
        lists = {"chromaloop": call_loops(path, fdr=0.1), "cooltools": cooltools_dots(path, scratch)}
        errors = {name: f"{(~near(each, planted, 20_000)).sum()} of {len(each)}" for name, each in lists.items()}
        rows.append({"Depth": depth, **errors})
    show("False calls at a nominal 10%, on one simulated map at 10 kb", rows)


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
    run_parts([honesty, peer_validity], __doc__)


if __name__ == "__main__":
    main()
