"""The input files of the speed benchmark, by name. Each is made on first use, from a seed, and kept."""

import os
import sys
import tempfile
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path

import cooler
import numpy as np
import pandas as pd
from common import DATA, ROOT
from simulated_maps import GENOME, Simulation
from tiled_maps import DEEP, HICHIP, K562, SCAFFOLDS, SHALLOW

CACHE = Path(os.environ.get("CHROMALOOP_BENCHMARK_INPUTS", ROOT / "build")).absolute()
SIZES = {"small": 1, "large": 10}
TILED = {"small": replace(K562, chromosomes=2, length=K562.length // 5), "large": K562}
SAMPLES = ("a1", "a2", "b1", "b2")
SIMULATED = {"small": Simulation([10], 12, reach=10_000_000), "large": Simulation([50, 50], 12, reach=10_000_000)}
"""For training, which no copy of a test chromosome may reach, and for the commands that need a genome's sequence."""
MOTIF = b"GGCCGCCATCTTG"
REAL = {
    "k562-chr22.cool": DATA / "maps/test/k562_chr22_5kb.cool",
    "gm12878-chr22.cool": DATA / "maps/test/gm12878_chr22_10kb.cool",
}


def input_file(name: str) -> Path:
    path = REAL.get(name, CACHE / name)
    if not path.exists():
        print(f"making {path}", file=sys.stderr)
        CACHE.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=CACHE) as drafts:
            MAKERS[name](Path(drafts, name))
            for draft in Path(drafts).iterdir():
                draft.replace(CACHE / draft.name)
    return path


def as_hic(path: Path) -> None:
    """The contacts of the `.cool` of the same name. hictkpy stores no weights."""
    import hictkpy

    source = cooler.Cooler(str(input_file(f"{path.stem}.cool")))
    sizes = source.chromsizes.to_dict()
    writer = hictkpy.hic.FileWriter(path, sizes, source.binsize, tmpdir=path.parent, compression_lvl=6)
    writer.add_pixels(source.pixels()[:], validate=False)
    writer.finalize()


def sample_sheet(size: str, path: Path) -> None:
    rows = [{"sample": name, "condition": name[0], "map": input_file(f"{name}-{size}.cool")} for name in SAMPLES]
    pd.DataFrame(rows).to_csv(path, index=False)


def first_rows(source: str, share: float, path: Path) -> None:
    """A real list or track, from the start of the genome, so that a share of it is as dense as the whole."""
    table = pd.read_csv(DATA / source, sep="\t", header=None, comment="#").sort_values([0, 1])
    _write_bed(table[: round(share * len(table))], path)


def genes(size: str, path: Path) -> None:
    """Made-up genes of 30 kb, one at every other CTCF motif."""
    motifs = pd.read_csv(input_file(f"motifs-{size}.bed"), sep="\t", header=None)[::2]
    motifs[2], motifs[3] = motifs[1] + 30_000, "gene" + motifs.index.astype(str)
    _write_bed(motifs, path)


def planted(simulation: Simulation, path: Path) -> None:
    _write_bed(simulation.loops(), path)


def random_loops(count: int, simulation: Simulation, path: Path) -> None:
    """Scored loops of usual lengths. A longer list begins with a shorter one's loops."""
    bins = cooler.binnify(simulation.sizes, simulation.resolution)
    first = np.random.default_rng(0).choice(bins.index[bins.chrom == bins.chrom.shift(-600)], count)
    second = first + np.random.default_rng(1).lognormal(np.log(50), 0.8, count).astype(int).clip(7, 590)
    sides = [bins.loc[side].reset_index(drop=True) for side in (first, second)]
    _write_bed(pd.concat(sides, axis=1).assign(name=".", score=np.random.default_rng(2).uniform(1, 99, count)), path)


def anchor_peaks(size: str, path: Path) -> None:
    """A peak of 400 bp in each anchor of the simulated loops."""
    loops = pd.read_csv(input_file(f"random-{size}.bedpe"), sep="\t", header=None)
    starts = pd.concat([loops[side].set_axis(["chrom", "start"], axis=1) for side in ([0, 1], [3, 4])])
    _write_bed(starts.drop_duplicates().assign(start=lambda t: t.start + 2_000, end=lambda t: t.start + 400), path)


def genome_sequence(simulation: Simulation, path: Path) -> None:
    rng = np.random.default_rng(0)
    with path.open("wb") as file:
        for chrom, size in simulation.sizes.items():
            lines = np.pad(_random_bases(rng, size // 50, 50), [(0, 0), (0, 1)], constant_values=ord("\n"))
            file.write(f">{chrom}\n".encode() + lines.tobytes())


def sequence_pairs(count: int, length: int, path: Path) -> None:
    """Labelled pairs of distinct random sequences, each with a YY1 motif in its middle."""
    bases = _random_bases(np.random.default_rng(0), 2 * count, length)
    bases[:, length // 2 - 7 :][:, : len(MOTIF)] = list(MOTIF)
    first, second = bases.view(f"S{length}").astype(str).reshape(2, count)
    pd.DataFrame({"label": np.arange(count) % 2, "seq1": first, "seq2": second}).to_csv(path, sep="\t", index=False)


def _random_bases(rng: np.random.Generator, rows: int, length: int) -> np.ndarray:
    return np.frombuffer(b"ACGT", np.uint8)[rng.integers(4, size=(rows, length), dtype=np.uint8)]


def _write_bed(table: pd.DataFrame, path: Path) -> None:
    table.to_csv(path, sep="\t", header=False, index=False)


MAKERS: dict[str, Callable[[Path], None]] = {
    "deep.cool": DEEP.write,
    "deep.hic": as_hic,
    "shallow.cool": SHALLOW.write,
    "shallow.hic": as_hic,
    "hichip.cool": HICHIP.write,
    "k562-motifs.bed": partial(K562.write_track, "tracks/ctcf_motifs.hg38.bed.gz"),
    "scaffolds.cool": SCAFFOLDS.write,
    "scaffolds-joined.cool": replace(SCAFFOLDS, chromosomes=20, length=125_000_000, contig=SCAFFOLDS.length).write,
    "fine.mcool": partial(Simulation([20], 12 / 25, resolution=1_000).write, coarser=[5_000]),
    "genome.mcool": partial(GENOME.write, coarser=[10_000, 25_000]),
    "genome.planted.bedpe": partial(planted, GENOME),
    "genome-calls.bedpe": partial(random_loops, 30_000, GENOME),
    "genome-reference.bedpe": partial(random_loops, 100_000, GENOME),
}
for size, share in {"tiny": 0.001, "small": 0.1, "large": 1}.items():
    MAKERS |= {
        f"ctcf-{size}.bedpe": partial(first_rows, "loops/gm12878_ctcf_chiapet.hg19.bedpe.gz", share),
        f"rad21-{size}.bedpe": partial(first_rows, "loops/gm12878_rad21_chiapet.hg19.bedpe.gz", share),
        f"ctcf-{size}.narrowPeak": partial(first_rows, "tracks/gm12878_ctcf.hg19.narrowPeak.gz", share),
        f"motifs-{size}.bed": partial(first_rows, "tracks/ctcf_motifs.hg19.bed.gz", share),
        f"genes-{size}.bed": partial(genes, size),
    }
for size, times in SIZES.items():
    for seed, name in enumerate(SAMPLES):
        MAKERS[f"{name}-{size}.cool"] = replace(TILED[size], share=0.8, seed=seed).write
    MAKERS |= {
        f"k562-{size}.cool": TILED[size].write,
        f"k562-{size}.hic": as_hic,
        f"samples-{size}.csv": partial(sample_sheet, size),
        f"calls-{size}.bedpe": partial(TILED[size].write_track, "peers/k562_chr22_5kb/mustache.bedpe"),
        f"reference-{size}.bedpe": partial(TILED[size].write_track, "loops/k562_ctcf_chiapet.hg38.bedpe.gz"),
        f"simulated-{size}.cool": SIMULATED[size].write,
        f"random-{size}.bedpe": partial(random_loops, 200 * times, SIMULATED[size]),
        f"peaks-{size}.bed": partial(anchor_peaks, size),
        f"genome-{size}.fa": partial(genome_sequence, SIMULATED[size]),
        f"pairs-{size}.tsv": partial(sequence_pairs, 4_000 * times, 700),
        f"labelled-{size}.tsv": partial(sequence_pairs, 100 * times, 506),
    }
