"""What the screen loses, and how calls change with the bin size and with fewer reads. Name parts, or none for all."""

import subprocess
from pathlib import Path
from typing import Any

import cooler
import numpy as np
import pandas as pd
from common import DATA, peer, run_parts, show, supported

from chromaloop import call_loops, write_loops
from chromaloop.loops.table import ANCHOR_COLUMNS, read_loops

GM, K562, SHALLOW = (
    DATA / "maps/test" / name
    for name in ("gm12878_chr22_10kb.cool", "k562_chr22_5kb.cool", "gm12878_chr22_10kb_shallow.hic")
)
GM_CTCF = DATA / "loops/gm12878_ctcf_chiapet.hg19.bedpe.gz"
MODELS = ("default", "cgloop")


def saved(loops: pd.DataFrame, scratch: Path) -> Path:
    write_loops(loops, scratch / "calls.bedpe")
    return scratch / "calls.bedpe"


def thinning(scratch: Path) -> None:
    whole, path = cooler.Cooler(str(GM)), scratch / "thin.cool"
    bins, pixels = whole.bins().fetch("chr22")[["chrom", "start", "end"]], whole.pixels().fetch("chr22")
    pixels[["bin1_id", "bin2_id"]] -= whole.offset("chr22")
    bins = bins.astype({"chrom": str}).reset_index(drop=True)
    results = []
    for share, seed in [(1, 0)] + [(share, seed) for share in (2, 4, 8) for seed in range(3)]:
        thin = pixels.assign(count=np.random.default_rng(seed).binomial(pixels["count"], 1 / share))
        cooler.create_cooler(str(path), bins, thin[thin["count"] > 0])
        cooler.balance_cooler(cooler.Cooler(str(path)), store=True)
        calls = {model: call_loops(path, model=model, min_score=0) for model in MODELS} | _other_callers(path, scratch)
        results.append(
            {"Reads": f"1/{share}"} | {name: supported(saved(each, scratch), GM_CTCF) for name, each in calls.items()}
        )
    show(
        "GM12878 chr22 thinned: mean of three",
        pd.DataFrame(results).groupby("Reads").mean().round(1).reset_index().to_dict("records"),
    )


def _other_callers(path: Path, scratch: Path) -> dict[str, pd.DataFrame]:
    """With thresholds loosened for long lists."""
    sight = [peer("chromosight"), "detect", "--no-plotting", "--min-dist", "30000", "--max-dist", "3000000"]
    loose = {
        "Chromosight": [*sight, "--pearson", "0.22", "--perc-zero", "60", path, scratch / "Chromosight"],
        "Mustache": [peer("mustache"), "-f", path, "-r", "10kb", "-pt", "0.9", "-st", "0.1", "-d", "3000000", "-p", "1",
                     "-o", scratch / "Mustache.tsv"],
    }  # fmt: skip
    for name, command in loose.items():
        # Chromosight writes no file when it finds nothing.
        (scratch / f"{name}.tsv").write_text("")
        subprocess.run(command, check=True, capture_output=True)
    return {name: read_loops(scratch / f"{name}.tsv") for name in loose}


def screen(scratch: Path) -> None:
    rows = []
    for path in (GM, K562, SHALLOW):
        row: dict[str, Any] = {"Map": path.name}
        for model in MODELS:
            every, screened = (call_loops(path, model=model, min_score=0, exhaustive=each) for each in (True, False))
            best = every.nlargest(200, "score")
            same = len(best.merge(screened, on=ANCHOR_COLUMNS))
            row[model] = f"{200 - _shared(best, screened, best.resolution.max())} lost, {200 - same} lost or moved"
        rows.append(row)
    show("Of the best 200 when every pixel is scored", rows)


def resolutions(scratch: Path) -> None:
    rows = []
    other = DATA / "maps/other"
    for path, sizes, top in (
        (K562, (5, 10, 15, 25), 200),
        (GM, (10, 20), 200),
        (other / "mouse_runx1_2kb_wt.cool", (2, 4, 6, 10), 20),
        (other / "hffc6_microc_chr17_5kb.cool", (5, 10, 25), 10),
    ):
        calls = {size: call_loops(path, resolution=size * 1000, min_score=0) for size in sizes}
        for size in sizes[1:]:
            fine, coarse = (calls[each].nlargest(top, "score") for each in (sizes[0], size))
            agreed = _shared(fine, coarse, max(1.5 * size * 1000, 10_000))
            rows.append({"Map": path.name, "kb": f"{sizes[0]} and {size}", "Shared": f"{agreed} of the best {top}"})
    show("Agreement between resolutions, within 1.5 coarser bins or 10 kb", rows)


def _shared(calls: pd.DataFrame, others: pd.DataFrame, slack: float) -> int:
    ours, theirs = (
        each[["start1", "start2"]].to_numpy() + each[["resolution"]].to_numpy() / 2 for each in (calls, others)
    )
    return int((np.abs(ours[:, None] - theirs).max(2).min(1) <= slack).sum())


def main() -> None:
    run_parts([screen, resolutions, thinning], __doc__)


if __name__ == "__main__":
    main()
