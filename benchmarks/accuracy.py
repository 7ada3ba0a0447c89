"""Support for our calls on the held-out chromosome, beside other callers'. Name parts, or none for all."""

import subprocess
from pathlib import Path
from typing import Any

import cooler
import numpy as np
import pandas as pd
from common import DATA, ROOT, peer, run_parts, show, supported

from chromaloop import call_loops, write_loops
from chromaloop.contacts.simulate import simulate_counts
from chromaloop.loops.table import ANCHOR_COLUMNS, read_loops
from chromaloop.maps.write import write_cool

GM, K562, SHALLOW = (
    DATA / "maps/test" / name
    for name in ("gm12878_chr22_10kb.cool", "k562_chr22_5kb.cool", "gm12878_chr22_10kb_shallow.hic")
)
GM_CTCF, K562_CTCF = DATA / "loops/gm12878_ctcf_chiapet.hg19.bedpe.gz", DATA / "loops/k562_ctcf_chiapet.hg38.bedpe.gz"
REFERENCES = {
    "GM12878 CTCF": (GM, GM_CTCF),
    "GM12878 H3K27ac": (GM, DATA / "loops/gm12878_h3k27ac_hichip.hg19.bedpe.gz"),
    "GM12878 RAD21": (GM, DATA / "loops/gm12878_rad21_chiapet.hg19.bedpe.gz"),
    "GM12878 SMC1": (GM, DATA / "loops/gm12878_smc1_hichip.hg19.bedpe.gz"),
    "K562 CTCF": (K562, K562_CTCF),
}
MODELS = ("default", "cgloop")


def saved(loops: pd.DataFrame, scratch: Path) -> Path:
    write_loops(loops, scratch / "calls.bedpe")
    return scratch / "calls.bedpe"


def ranking(scratch: Path) -> None:
    rows = []
    for model in [*MODELS, *sorted((ROOT / "build").glob("default-seed*.model"))]:
        calls = {path: call_loops(path, model=model, min_score=0) for path in (GM, K562)}
        counts = {name: supported(saved(calls[path], scratch), known) for name, (path, known) in REFERENCES.items()}
        rows.append({"Caller": f"chromaloop {Path(model).stem}", **counts})
    for name in ("cgloop_published", "chromosight", "mustache", "peakachu", "cooltools_dots"):
        lists = {path: DATA / "peers" / path.stem / f"{name}.bedpe" for path in (GM, K562)}
        rows.append(
            {"Caller": name, **{key: supported(lists[path], known) for key, (path, known) in REFERENCES.items()}}
        )
    show("Supported among the best 200", rows)


def defaults(scratch: Path) -> None:
    rows = []
    for path, known in ((GM, GM_CTCF), (SHALLOW, GM_CTCF), (K562, K562_CTCF)):
        row: dict[str, Any] = {"Map": path.name}
        for model in MODELS:
            calls = call_loops(path, model=model)
            hits = supported(saved(calls, scratch), known, len(calls))
            row[model] = f"{hits} of {len(calls)} ({hits / len(calls):.0%})"
        rows.append(row)
    show("Supported by CTCF ChIA-PET, with no options", rows)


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


def nulls(scratch: Path) -> None:
    rows = []
    for resolution in (5_000, 10_000):
        row: dict[str, Any] = {"Bins": f"{resolution // 1000} kb"}
        for depth in (0.2, 0.5, 2, 5, 20, 100):
            path, shape = (
                scratch / f"null{resolution}-{depth}.cool",
                (50_000_000 // resolution, 3_200_000 // resolution),
            )
            write_cool(simulate_counts(np.random.default_rng(1), *shape, resolution, depth), "chr1", resolution, path)
            row[str(depth)] = " / ".join(
                str(len(call_loops(path, model=each, resolution=resolution))) for each in MODELS
            )
        rows.append(row)
    show("Calls in 50 Mb without loops, by contacts per pixel at 100 kb (default / cgloop)", rows)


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
    run_parts([ranking, defaults, screen, resolutions, nulls, thinning], __doc__)


if __name__ == "__main__":
    main()
