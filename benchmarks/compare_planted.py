"""`compare` on planted changes: simulated replicates, and a deep real map with loops removed.

python benchmarks/compare_planted.py DEEP_MAP.cool
"""

import logging
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import cooler
import numpy as np
import pandas as pd
from compare_data import Planted, write_bands, write_like

from chromaloop.calling.call import call_loops
from chromaloop.differential.compare import compare_maps

LOOPS, CONTACTS, VARIATION, SEEDS = 1_000, 50, 0.2, 3
FOLDS = (1.5, 2, 3, 4)
EACH_WAY = 25
REMOVED = 10


def replicates(folder: Path, count: int, variation: str, seed: int) -> pd.DataFrame:
    """A fifth of the loops change. Half of those rise from 50 contacts, and half fall from 50."""
    rng = np.random.default_rng(seed)
    planted, fold = Planted.at_random(rng, LOOPS), np.ones(LOOPS)
    changes = np.repeat([*FOLDS, *(1 / np.array(FOLDS))], EACH_WAY)
    fold[rng.choice(LOOPS, len(changes), replace=False)] = changes
    spread = VARIATION * (rng.lognormal(0, 0.5, LOOPS) if variation == "uneven" else 1)
    a, b = (
        [
            write_bands(
                folder / f"{side}{count}{variation}{seed}_{k}.cool", {"chr1": planted.sample(rng, mean, spread)}
            )
            for k in range(count)
        ]
        for side, mean in (("a", np.full(LOOPS, CONTACTS)), ("b", CONTACTS * fold))
    )
    result = compare_maps(a, b, loops=planted.loops, threads=1)
    return result.table.assign(fold=fold, variation=result.variation)


def simulated(folder: Path) -> None:
    for count, variation in ((3, "even"), (2, "even"), (3, "uneven")):
        table = pd.concat(replicates(folder, count, variation, seed) for seed in range(SEEDS))
        found, right = table.qvalue < 0.05, table.log2_fold_change * np.log(table.fold) > 0
        print(
            f"\n{count} replicates a side, {variation} variation (estimated {table.variation.mean():.2f}): "
            f"{(found & ~right).sum()} false among {found.sum()} found, FDR {(~right[found]).mean():.3f}"
        )
        by_fold = table.assign(power=found & right)[table.fold != 1].groupby("fold")
        print(by_fold.agg(power=("power", "mean"), median_log2=("log2_fold_change", "median")).T.round(2).to_string())


def removed(path: str, folder: Path) -> None:
    """Halve the map at random. In one half, thin the 3×3 pixels of the best loops to the level of those around."""
    source, rng = cooler.Cooler(path), np.random.default_rng(0)
    pixels = source.pixels()[:]
    a = rng.binomial(pixels["count"], 0.5)
    b = pixels["count"].to_numpy() - a
    gone = call_loops(path, resolution=int(source.binsize), threads=1).nlargest(REMOVED, "score")
    bias = source.matrix(balance=False, sparse=True)[:].sum(0).A1
    usual = bias[pixels.bin1_id] * bias[pixels.bin2_id] / (pixels.bin2_id - pixels.bin1_id).clip(lower=1).to_numpy()
    for loop in gone.itertuples():
        row, column = (source.offset((loop.chrom1, start, start + 1)) for start in (loop.start1, loop.start2))
        away = np.maximum(abs(pixels.bin1_id - row), abs(pixels.bin2_id - column)).to_numpy()
        ring, core = (away > 1) & (away <= 3), away <= 1
        level = usual[core] * b[ring].sum() / usual[ring].sum()
        b[core] = np.minimum(b[core], rng.poisson(level))
    halves = write_like(folder / "whole.cool", source, a), write_like(folder / "removed.cool", source, b)
    table = compare_maps(*halves, threads=1).table
    gaps = np.abs(table[["start1", "start2"]].to_numpy()[:, None] - gone[["start1", "start2"]].to_numpy()).max(2)
    lost, near = (table.change == "lost").to_numpy(), gaps <= source.binsize
    others = table[~near.any(1)]
    print(f"\nremoved loops found as lost: {near[lost].any(0).sum()} of {len(gone)}")
    print(f"other loops found as changed: {(others.qvalue < 0.05).sum()} of {len(others)}")


if __name__ == "__main__":
    logging.disable(logging.WARNING)
    with TemporaryDirectory() as scratch:
        simulated(Path(scratch))
        removed(sys.argv[1], Path(scratch))
