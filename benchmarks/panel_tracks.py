"""The panel's rows with motifs and peaks: the right ones, and ones that do not fit the map."""

from dataclasses import replace
from functools import cache
from typing import Any

import cooler
import numpy as np
import pandas as pd
from panel_rows import GROUPS, HICHIP, TRACKS, Row
from panel_yardsticks import Figures, measure_simulation, simulation

from chromaloop import read_bed

MOTIFS = {assembly: TRACKS / f"ctcf_motifs.{assembly}.bed.gz" for assembly in ("hg19", "hg38")}
GM_PEAKS, K562_PEAKS = TRACKS / "gm12878_ctcf.hg19.narrowPeak.gz", TRACKS / "k562_ctcf.hg38.narrowPeak.gz"
ASSEMBLY_AND_PEAKS = {
    "gm12878-chr22": ("hg19", GM_PEAKS),
    "gm12878-chr22/hic": ("hg19", GM_PEAKS),
    "gm12878-chr22/deep-locus": ("hg19", GM_PEAKS),
    "gm12878-chr22/thinned-locus": ("hg19", GM_PEAKS),
    "gm12878-chr21": ("hg19", GM_PEAKS),
    "k562-chr22": ("hg38", K562_PEAKS),
    "hap1": ("hg19", GM_PEAKS),
    "foxp1/gm12878": ("hg38", K562_PEAKS),
    "ctcf-hichip": ("hg38", HICHIP / "gm12878_ctcf.narrowPeak.gz"),
    "h3k27ac-hichip": ("hg38", K562_PEAKS),
}
SIMULATED_TRACKS = ("true sites", "shuffled sites")
ANCHORS_WITH_A_SITE, BINS_PER_DECOY = 0.7, 15


def shuffled(sites: pd.DataFrame) -> pd.DataFrame:
    """Each site moved to a random place between its chromosome's first site and its last."""
    starts = sites.groupby("chrom").start
    moves = np.random.default_rng(0).integers(starts.transform("min"), starts.transform("max") + 1) - sites.start
    return sites.assign(start=sites.start + moves, end=sites.end + moves, summit=sites.summit + moves)


def track_rows() -> list[Row]:
    """Each map alone, and then with each choice of tracks. A pattern such as 'hap1 + *' selects some of them."""
    rows, read = [], cache(lambda path: shuffled(read_bed(path)))
    for row in (row for group in GROUPS.values() for row in group if row.name in ASSEMBLY_AND_PEAKS):
        assembly, peaks = ASSEMBLY_AND_PEAKS[row.name]
        motifs, wrong = MOTIFS[assembly], MOTIFS["hg38" if assembly == "hg19" else "hg19"]
        choices = {
            "": {},
            " + motifs": {"motifs": motifs},
            " + peaks": {"peaks": peaks},
            " + both": {"motifs": motifs, "peaks": peaks},
            " + both, shuffled": {"motifs": read(motifs), "peaks": read(peaks)},
            " + another assembly's motifs": {"motifs": wrong},
        }
        rows += [replace(row, name=row.name + name, options=options, peers={}) for name, options in choices.items()]
    return rows


def measure_with_sites(seed: int, kind: str, options: dict[str, Any]) -> Figures:
    """A simulated map's figures, given sites at most of its dots' anchors and at random places, as motifs and peaks."""
    path, truth = simulation(seed)
    rng, source = np.random.default_rng(seed), cooler.Cooler(str(path))
    anchors = np.reshape(truth["dots"], -1).astype(np.int64)
    decoys = rng.integers(source.chromsizes.iloc[0], size=source.shape[0] // BINS_PER_DECOY)
    kept = rng.random(len(anchors)) < ANCHORS_WITH_A_SITE
    strands = [*np.resize(["+", "-"], len(anchors))[kept], *rng.choice(["+", "-"], len(decoys))]
    starts = np.concatenate([anchors[kept], decoys])
    sites = read_bed(pd.DataFrame({"chrom": "chr1", "start": starts, "end": starts + 1, "strand": strands}))
    sites = shuffled(sites) if kind == "shuffled sites" else sites
    return measure_simulation(seed, options | {"motifs": sites, "peaks": sites})[1]
