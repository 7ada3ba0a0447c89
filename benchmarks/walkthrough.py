"""The real comparisons in docs/benchmarks.md: prints their tables and draws their figures.

python benchmarks/walkthrough.py MAPS_FOLDER docs/images
"""

import io
import sys
from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.colors import LogNorm
from matplotlib.figure import Figure
from PIL import Image
from scipy.ndimage import gaussian_filter

from chromaloop.contacts.load import load_band
from chromaloop.differential.compare import compare_maps
from chromaloop.genome import Region, parse_region
from chromaloop.maps import ContactMap, as_maps
from chromaloop.plotting.heatmaps import CONTACTS, RATIOS
from chromaloop.plotting.style import megabase_ticks, place, styled

CASES = {
    "sox2": ({"B cells": ["mouse_sox2_5kb_B"], "PSC": ["mouse_sox2_5kb_PSC"]}, "Sox2_locus:0-1.5M"),
    "runx1": (
        {
            "Wild type": ["mouse_runx1_2kb_wt"],
            "Both clones": ["mouse_runx1_2kb_ctcf_ko_a", "mouse_runx1_2kb_ctcf_ko_b"],
        },
        "chr16:92.4M-93.66M",
    ),
}
SHOWN = [
    "start1",
    "start2",
    "change",
    "log2_fold_change",
    "log2_low",
    "log2_high",
    "qvalue",
    "log2_contact_change",
    "enrichment_a",
    "enrichment_b",
]
SIDE = 2.9


def picture(maps: list[ContactMap], region: Region, resolution: int) -> np.ndarray:
    """Balanced contacts, scaled to 1 at 100 kb so that maps of any depth share one colour scale."""
    band = load_band(maps, Region(region.chrom, 0, maps[0].chromsizes[region.chrom]), resolution, 3_000_000, "fresh")
    return band.balanced(region.start // resolution, region.end // resolution) / band.depth


def smoothed(matrix: np.ndarray) -> np.ndarray:
    seen = np.isfinite(matrix)
    return gaussian_filter(np.nan_to_num(matrix), 1.2) / np.maximum(gaussian_filter(seen.astype(float), 1.2), 1e-9)


@styled
def draw(pictures: dict[str, np.ndarray], region: Region, loops: pd.DataFrame, path: Path) -> None:
    """Both maps and their ratio, with `loops` ringed and numbered above the diagonal."""
    figure, (a, b) = Figure(figsize=(3 * SIDE + 1.5, SIDE + 1.35)), map(smoothed, pictures.values())
    views = [(title, matrix, CONTACTS, LogNorm(0.125, 4)) for title, matrix in zip(pictures, (a, b), strict=True)]
    views.append(("Second over first", (b + 0.01) / (a + 0.01), RATIOS, LogNorm(1 / 3, 3)))
    for number, (title, matrix, colours, scale) in enumerate(views):
        left, extent = 0.45 + number * (SIDE + 0.45), (region.start, region.end, region.end, region.start)
        panel = place(figure, left, 0.3, SIDE, SIDE)
        image = panel.imshow(np.maximum(matrix, 0.01), colours, scale, extent=extent)
        for rank, loop in enumerate(loops.itertuples(), 1):
            x, y = (loop.start2 + loop.end2) / 2, (loop.start1 + loop.end1) / 2
            panel.plot(x, y, "o", markersize=12, mfc="none", mec="black", mew=0.8)
            panel.annotate(str(rank), (x, y), (0, 8), textcoords="offset points", ha="center", weight="bold")
        panel.set(title=title, xlabel=f"{region.chrom} (Mb)")
        megabase_ticks(panel.xaxis)
        megabase_ticks(panel.yaxis)
        bar = place(figure, left + SIDE / 4, SIDE + 0.9, SIDE / 2, 0.1)
        figure.colorbar(image, cax=bar, orientation="horizontal", ticks=[0.5, 1, 2], format="{x:g}").minorticks_off()
    drawn = io.BytesIO()
    figure.savefig(drawn, format="png", dpi=90)
    Image.open(drawn).convert("RGB").quantize(256, Image.Quantize.FASTOCTREE).save(path, optimize=True)


def main(maps: Path, images: Path) -> None:
    for name, (sides, locus) in CASES.items():
        a, b = (as_maps([maps / f"{stem}.cool" for stem in stems]) for stems in sides.values())
        result = compare_maps(a, b, threads=1)
        print(f"\n{name}, {result.resolution} bp bins: {result.tally_in_words}")
        surest = result.table[result.table.qvalue < 0.05].nsmallest(5, "pvalue")
        gaps = np.abs(surest[["start1", "start2"]].to_numpy()[:, None] - surest[["start1", "start2"]].to_numpy()).max(2)
        surest = surest[~np.tril(gaps < 50_000, -1).any(1)]  # Their circles would overlap.
        print(surest[SHOWN].to_string(index=False))
        print(result.anchors.nsmallest(3, "pvalue").to_string(index=False))
        region = parse_region(locus, a[0].chromsizes)
        pictures = {title: picture(side, region, result.resolution) for title, side in zip(sides, (a, b), strict=True)}
        draw(pictures, region, surest, images / f"compare_{name}.png")


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
