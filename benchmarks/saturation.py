"""Check `evaluate --saturation`: from half of a real map's reads, does it forecast the dots of all of them?

Each half is evaluated with default options, as a user would, and compared with a default `call` on the whole map.
The forecast has no fitted constants, so no map needs to be left out of anything.
"""

import logging
from pathlib import Path

import numpy as np
import pandas as pd
from common import DATA, run_parts, show

from chromaloop.calling.call import call_map
from chromaloop.evaluation.saturation import saturation_table
from chromaloop.maps import as_maps
from chromaloop.maps.memory import MemoryMap
from chromaloop.parallel import no_progress

MAPS = {
    "K562 chr22": "maps/test/k562_chr22_5kb.cool",
    "GM12878 chr22": "maps/test/gm12878_chr22_10kb.cool",
    "GM12878 chr22, .hic": "maps/test/gm12878_chr22_10kb_shallow.hic",
    "GM12878 chr21": "maps/test/gm12878_chr21_10kb.cool",
    "GM12878 chr10": "maps/train/gm12878_chr10_10kb.cool",
    "HAP1 cells": "maps/test/hap1_single_cells_chr16_17_10kb.cool",
    "Mouse cells a": "maps/other/mouse_single_cells_chr1_10kb_a.cool",
    "Mouse cells b": "maps/other/mouse_single_cells_chr1_10kb_b.cool",
    "Fly 2L": "maps/other/fly_s2_2L_10kb.cool",
    "Yeast in mitosis": "maps/other/yeast_mitotic_2kb.cool",
    "CTCF HiChIP": "hichip/gm12878_ctcf.mcool",
    "H3K27ac HiChIP": "hichip/k562_h3k27ac_5kb.cool",
    "CTCF ChIA-PET": "hichip/gm12878_ctcf_chiapet_5kb.cool",
}
FEWEST_DOTS, THINNINGS = 50, 5


def thinned(path: Path, fraction: float, seed: int) -> MemoryMap:
    """The map's finest resolution, with each contact kept at random."""
    whole, rng, parts = as_maps(path)[0], np.random.default_rng(seed), {}
    size = whole.resolutions[0]
    for chrom in whole.chromsizes:
        pixels = whole.pixels(chrom, size, 0, whole.bins(chrom, size), 5_000_000 // size)
        parts[chrom] = [pixels._replace(values=rng.binomial(pixels.values.astype(np.int64), fraction))]
    return MemoryMap(path.name, "thinned", size, whole.chromsizes, parts, sizes_known=True, sum_repeats=True)


def forecast_from(path: Path, factor: int, seed: int) -> dict:
    """The row of the saturation table for `factor` times the reads, of a map with 1 / `factor` of them."""
    maps = [thinned(path, 1 / factor, seed)]
    found = call_map(maps, threads=1)
    table = saturation_table(maps, found, 0, 1, no_progress).set_index("fraction")
    return table.loc[factor].to_dict() | {"now": table.dots[1], "bins": found.settings["resolution"]}


def check(factor: int) -> None:
    rows = []
    for name, file in MAPS.items():
        whole = call_map(DATA / file, threads=1)
        dots, loops = (whole.loops.evidence == "dot").sum(), len(whole.loops)
        if dots <= FEWEST_DOTS:
            continue
        runs = pd.DataFrame([forecast_from(DATA / file, factor, seed) for seed in range(THINNINGS)])
        made = runs.dropna(subset="dots")
        rows.append(
            {
                "map": name,
                "bins, part / whole": f"{', '.join(runs.bins.unique())} / {whole.settings['resolution']}",
                "dots in the part": round(runs.now.mean()),
                "forecast": round(made.dots.mean()) if len(made) else "",
                "dots": dots,
                "error": f"{made.dots.mean() / dots - 1:+.0%}" if len(made) else "",
                "mean size of error": f"{(made.dots / dots - 1).abs().mean():.0%}" if len(made) else "",
                "in the interval": f"{((made.dots_low <= dots) & (dots <= made.dots_high)).sum()} of {len(made)}",
                "error for loops": f"{runs.loops.mean() / loops - 1:+.0%}",
            }
        )
    show(f"Forecasts for {factor} times the reads, as means of {THINNINGS} thinnings", rows)


def halves(_: Path) -> None:
    check(2)


def quarters(_: Path) -> None:
    check(4)


if __name__ == "__main__":
    logging.disable(logging.WARNING)
    run_parts([halves, quarters], __doc__)
