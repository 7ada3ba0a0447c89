"""Are the q-values valid, how many loops do they prove, and is the score honest? Name parts, or none for all."""

import logging
import subprocess
import sys
from pathlib import Path

import cooler
import numpy as np
import pandas as pd
from common import DATA, ROOT, SHARED, peer, run_parts, show

from chromaloop import call_loops, read_loops
from chromaloop.loops.matching import midpoints
from chromaloop.maps.write import write_cool

sys.path += [str(ROOT / "tests"), str(SHARED / "tools")]
import held_out
from structured import structured_counts

MAPS = {"GM12878": DATA / "maps/test/gm12878_chr22_10kb.cool", "K562": DATA / "maps/test/k562_chr22_5kb.cool"}
SITES = {
    "GM12878": DATA / "tracks/gm12878_rad21.hg19.narrowPeak.gz",
    "K562": DATA / "tracks/k562_ctcf.hg38.narrowPeak.gz",
}
GM_LISTS = ("ctcf_chiapet", "rad21_chiapet", "smc1_hichip", "h3k27ac_hichip", "hiccups")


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


def simulated(path: Path, seed: int, size: int, depth: float, dots: float, noise: float) -> np.ndarray:
    counts, planted = structured_counts(np.random.default_rng(seed), 30_000_000 // size, size, depth, dots, noise)
    write_cool(counts, "chr1", size, path)
    return (planted + 0.5) * size


def validity(scratch: Path) -> None:
    rows, path = [], scratch / "map.cool"
    for depth in (1, 3, 10, 30, 100):
        for noise in (0, 0.3):
            false, found, in_empty = [], [], []
            for seed, size in enumerate((10_000, 10_000, 5_000)):
                planted = simulated(path, 100 + seed, size, depth, 0.5, noise)
                true = near(call_loops(path, resolution=size, fdr=0.1), planted, 2 * size)
                false.append((~true).sum() / max(len(true), 1))
                found.append(true.sum() / len(planted))
                simulated(path, 200 + seed, size, depth, 0, noise)
                in_empty.append(len(call_loops(path, resolution=size, fdr=0.1)))
            row = {"Depth": depth, "Extra noise": noise, "False": f"{np.mean(false):.1%}"}
            rows.append(row | {"Found": f"{np.mean(found):.0%}", "Dots in a map with none": in_empty})
    show("Dots at q < 0.1 in 30 simulated Mb: two maps at 10 kb and one at 5 kb", rows)


def peer_validity(scratch: Path) -> None:
    rows, path = [], scratch / "map.cool"
    for depth in (3, 30):
        planted = simulated(path, 100, 10_000, depth, 0.5, 0)
        cooler.balance_cooler(cooler.Cooler(str(path)), store=True)
        lists = {"chromaloop": call_loops(path, fdr=0.1), "cooltools": cooltools_dots(path, scratch)}
        errors = {name: f"{(~near(each, planted, 20_000)).sum()} of {len(each)}" for name, each in lists.items()}
        rows.append({"Depth": depth, **errors})
    show("False calls at a nominal 10%, on one simulated map at 10 kb", rows)


def power(scratch: Path) -> None:
    rows = [
        {"Map": name, **call_loops(path).evidence.value_counts()}
        | {"Dots between sites": len(call_loops(path, fdr=0.1, anchors=SITES[name]))}
        for name, path in MAPS.items()
    ]
    show("Default calls by evidence", rows)


def unseen_reads(scratch: Path) -> None:
    rows, seen, unseen = [], str(scratch / "seen.cool"), str(scratch / "unseen.cool")
    for name, path in MAPS.items():
        best, dots = [], np.zeros(2, int)
        for seed in range(1, 6):
            held_out.split(str(path), seen, unseen, seed)
            calls = call_loops(seen, min_score=0).sort_values("score", ascending=False, kind="stable")
            points = [(chrom[3:], *pair) for chrom, *pair in zip(calls.chrom1, *midpoints(calls), strict=True)]
            best.append(int(sum(held_out.confirmed(points[:400], unseen))))
            proven = [point for point, kind in zip(points, calls.evidence, strict=True) if kind == "dot"]
            dots += sum(held_out.confirmed(proven, unseen)), len(proven)
        rows.append({"Map": name, "Best 400": f"{np.mean(best):.1f} {best}", "Dots": "{} of {}".format(*dots)})
    show("Called on half of the reads and confirmed in the rest, over five splits", rows)


def honesty(scratch: Path) -> None:
    lists = [read_loops(DATA / f"loops/gm12878_{kind}.hg19.bedpe.gz", ["chr22"], ranked=False) for kind in GM_LISTS]
    known, whole, path = (
        np.array(midpoints(pd.concat(lists))).T,
        cooler.Cooler(str(MAPS["GM12878"])),
        scratch / "t.cool",
    )
    rows, pixels = [], whole.pixels()[:]
    for share in (1, 0.3, 0.1, 0.03, 0.01):
        calls, between = [], 0
        for seed in range(3):
            thin = pixels.assign(count=np.random.default_rng(seed).binomial(pixels["count"], share))
            cooler.create_cooler(str(path), whole.bins()[["chrom", "start", "end"]][:], thin[thin["count"] > 0])
            calls.append(call_loops(path))
            between += len(call_loops(path, fdr=0.1, anchors=SITES["GM12878"]))
        pooled = pd.concat(calls)
        row = {"Reads": f"{share:.0%}", "Calls": [len(each) for each in calls]}
        row |= {"Dots": f"{(pooled.evidence == 'dot').sum() / 3:.0f}", "Between sites": f"{between / 3:.0f}"}
        if len(pooled):
            row |= {"Mean score": f"{pooled.score.mean():.2f}", "Listed": f"{near(pooled, known, 10_000).mean():.2f}"}
        rows.append(row)
    show("Default calls on GM12878's chr22, three thinnings", rows)


def yeast(scratch: Path) -> None:
    peaks = pd.read_csv(DATA / "tracks/yeast_cohesin.bed.gz", sep="\t", header=None, comment="#")
    rows, middles = [], ((peaks[1] + peaks[2]) / 2).to_numpy()
    for stage in ("mitotic", "g1"):
        calls = call_loops(DATA / f"maps/other/yeast_{stage}_2kb.cool")
        same = calls.chrom1.to_numpy()[:, None] == peaks[0].to_numpy()
        left, right = ((same & (abs(side[:, None] - middles) <= 3_000)).any(1) for side in midpoints(calls))
        dots = (calls.evidence == "dot").sum()
        rows.append({"Map": stage, "Calls": len(calls), "Dots": dots, "Between cohesin peaks": (left & right).sum()})
    show("Yeast, with no options", rows)


def main() -> None:
    logging.disable(logging.WARNING)
    run_parts([power, unseen_reads, honesty, yeast, validity, peer_validity], __doc__)


if __name__ == "__main__":
    main()
