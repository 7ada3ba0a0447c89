"""HiChIP: beside FitHiChIP, the H3K27ac map in held-out reads, and loops and changes in simulated pull-downs."""

import logging
import sys
from collections.abc import Iterator
from pathlib import Path

import cooler
import numpy as np
from common import ROOT, SHARED, run_parts, show, supported
from panel_rows import FITHICHIP, GM_CHR21_HG38, HICHIP

from chromaloop import call_loops, compare_maps, score_loops, write_loops

sys.path += [str(ROOT / "tests"), str(SHARED / "tools")]
import held_out
import support
from planted import as_table, found
from pulled_down import PulledDown

DEPTHS = {"0.3 to 2": (0.3, 2), "2 to 10": (2, 10), "10 to 60": (10, 60)}
MAPS_PER_DEPTH = 12
# For each kind of loop: its fold in a, its fold in b, and what its left anchor's pull-down is multiplied by in b.
CHANGES = {
    "Unchanged": (4, 4, 1),
    "A quarter of the binding": (4, 4, 0.25),
    "Threefold gain": (2, 6, 1),
    "Threefold loss": (6, 2, 1),
    "Threefold gain, a quarter of the binding": (2, 6, 0.25),
    "Threefold loss, a quarter of the binding": (6, 2, 0.25),
}


def peers(folder: Path) -> None:
    lists = dict(FITHICHIP)
    for name, peaks in {"chromaloop": None, "chromaloop --peaks": HICHIP / "gm12878_ctcf.narrowPeak.gz"}.items():
        lists[name] = folder / f"{len(lists)}.bedpe"
        write_loops(call_loops(HICHIP / "gm12878_ctcf.mcool", peaks=peaks, min_score=0), lists[name])
    references = dict(zip(("CTCF ChIA-PET", "HiCCUPS"), GM_CHR21_HG38, strict=True))
    show(
        "CTCF HiChIP: supported among the best 200",
        [
            {"Caller": name} | {title: supported(path, reference) for title, reference in references.items()}
            for name, path in lists.items()
        ],
    )


def enhancers(folder: Path) -> None:
    """Most contacts of this map are stored twice, so a plain split puts copies of one contact into both halves."""
    path = HICHIP / "k562_h3k27ac_5kb.cool"
    source = cooler.Cooler(str(path))
    pixels = source.pixels()[:]
    far = pixels["count"][pixels.bin2_id - pixels.bin1_id > 400]
    print(f"\nBeyond 2 Mb, {(far == 1).sum():,} pixels hold one contact, and {(far == 2).sum():,} hold two.")
    pixels["count"] = (pixels["count"] + np.random.default_rng(0).integers(2, size=len(pixels))) // 2
    cooler.create_cooler(str(folder / "halved.cool"), source.bins()[:], pixels[pixels["count"] > 0])
    rows = []
    for name, whole in {"As stored": path, "Counts halved": folder / "halved.cool"}.items():
        calls, seen, unseen = call_loops(whole), str(folder / f"{len(rows)}a.cool"), str(folder / f"{len(rows)}b.cool")
        held_out.split(str(whole), seen, unseen)
        half = call_loops(seen)
        row = {"Map": name, "Calls": len(calls), "Dots": (calls.qvalue < 0.1).sum()}
        row["q < 0.05"] = (calls.qvalue < 0.05).sum()
        for kind, table in {"calls": half, "dots": half[half.qvalue < 0.1]}.items():
            write_loops(table, folder / "half.bedpe")
            confirmed = held_out.confirmed(support.read(str(folder / "half.bedpe"), ranked=True), unseen)
            own = score_loops(table, {"unseen": unseen}, independent=True)
            row[f"Half's {kind}: confirmed; by the dot test"] = (
                f"{len(table)}: {sum(confirmed)}; {(own.unseen_pvalue < 0.05).sum()}"
            )
        row["Those dots' fold in the other half"] = round(
            (own.unseen_window_observed / own.unseen_window_expected).median(), 2
        )
        rows.append(row)
    show("H3K27ac HiChIP", rows)


def genomes(low: float, high: float) -> Iterator[PulledDown]:
    """Genomes with depths in this range, and with every other trait drawn at random."""
    for seed in range(MAPS_PER_DEPTH):
        rng = np.random.default_rng([seed, int(high)])
        depth, density, height = np.exp(rng.uniform(*np.log([[low, 0.02, 3], [high, 0.15, 25]])))
        resolution, both = int(rng.choice([2_000, 5_000, 10_000, 20_000])), rng.choice([0, 0, 0.3, 1])
        # `depth` is for a pixel ten bins from the diagonal, so that it means the same at every bin size.
        at_100kb = depth * resolution / 10_000
        yield PulledDown(seed, 3_000, resolution, at_100kb, density, height, both, rng.uniform(0, 0.2), n_loops=60)


def loops(folder: Path) -> None:
    rows = []
    for name, depths in DEPTHS.items():
        sums = np.zeros(8, int)
        for genome in genomes(*depths):
            stem, size = f"{name}-{genome.seed}", genome.resolution
            path, null = genome.write(folder / f"{stem}.cool"), genome.write(folder / f"{stem}-null.cool", 1, folds=1)
            dots, as_hi_c = (call_loops(path, resolution=size, fdr=0.1, assay=each) for each in ("auto", "hi-c"))
            true, true_as_hi_c = (found(genome.loops, each, size).sum() for each in (dots, as_hi_c))
            recognised = dots.attrs["settings"]["assay"] == "pull-down"
            false = len(dots) - true, len(as_hi_c) - true_as_hi_c, len(call_loops(null, resolution=size, fdr=0.1))
            sums += [1, recognised, len(genome.loops), true, false[0], true_as_hi_c, *false[1:]]
        titles = "Maps", "Recognised", "Planted", "Proven", "False dots", "Proven as Hi-C", "False as Hi-C"
        rows.append({"Depth": name} | dict(zip([*titles, "Dots without loops"], sums.tolist(), strict=True)))
    show("Fourfold loops between peaks, at q < 0.1", rows)


def changes(folder: Path) -> None:
    fold_a, fold_b, binding_b = np.array(list(CHANGES.values())).T
    rows = []
    for name, depths in DEPTHS.items():
        changed, planted = np.zeros((2, len(CHANGES)), int)
        for genome in genomes(*depths):
            kind, binding = np.arange(len(genome.loops)) % len(CHANGES), np.ones(genome.bins)
            binding[genome.loops[:, 0]] = binding_b[kind]
            a = genome.write(folder / f"{name}-{genome.seed}a.cool", 1, folds=fold_a[kind])
            b = genome.write(folder / f"{name}-{genome.seed}b.cool", 2, folds=fold_b[kind], binding=binding)
            size = genome.resolution
            table = compare_maps(a, b, loops=as_table(genome.loops, size), resolution=size).table
            wrong_way = np.where(fold_b > fold_a, "lost", np.where(fold_b < fold_a, "gained", ""))[kind]
            significant = table.change.isin(["gained", "lost"]) & (table.change != wrong_way)
            changed += np.bincount(kind[significant], minlength=len(CHANGES))
            planted += np.bincount(kind, minlength=len(CHANGES))
        row = {"Depth": name} | {each: f"{n} of {of}" for each, n, of in zip(CHANGES, changed, planted, strict=True)}
        rows.append(row | {"False share": f"{changed[fold_a == fold_b].sum() / max(changed.sum(), 1):.1%}"})
    show("Loops reported as changed at q < 0.05, without replicates", rows)


if __name__ == "__main__":
    logging.disable(logging.WARNING)
    run_parts([peers, enhancers, loops, changes], __doc__)
