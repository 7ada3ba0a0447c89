"""Fixtures with the maps of a small experiment."""

from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from compare_data import as_loops, write_bands

from chromaloop.contacts.simulate import simulate_counts

BINS = 260
SHARED = [(20, 45), (60, 100), (120, 150)]
ONLY_WT, ONLY_KO = (165, 200), (210, 240)


@pytest.fixture(scope="session")
def experiment(tmp_path_factory):
    """Two replicates each of wt and ko, on two chromosomes that each have three shared loops, one lost, one gained."""
    folder, rng, maps = tmp_path_factory.mktemp("experiment"), np.random.default_rng(0), {}
    for name in ("wt1", "wt2", "ko1", "ko2"):
        loops = [*SHARED, ONLY_WT if name.startswith("wt") else ONLY_KO]
        bands = {
            chrom: simulate_counts(rng, BINS, 120, depth=30, loops=loops, strength=7) for chrom in ("chr1", "chr2")
        }
        maps[name] = write_bands(folder / f"{name}.cool", {k: v.astype(int) for k, v in bands.items()}, assembly="hg38")
    bins = np.array([*SHARED, ONLY_WT, ONLY_KO]).T
    truth = pd.concat([as_loops(*bins, chrom) for chrom in ("chr1", "chr2")], ignore_index=True)
    truth["change"] = ["stable", "stable", "stable", "lost", "gained"] * 2

    def verdicts(table):
        """What a table of changes says of each true loop."""
        found = []
        for loop in truth.itertuples():
            gap = np.maximum(abs(table.start1 - loop.start1), abs(table.start2 - loop.start2))
            found.append("/".join(sorted(set(table.change[(table.chrom1 == loop.chrom1) & (gap <= 10_000)]))))
        return found

    return SimpleNamespace(maps=maps, truth=truth, verdicts=verdicts, **maps)


@pytest.fixture
def plain_map(tmp_path):
    """Writes a map without loops."""

    def write(name, bins=BINS, resolution=10_000, scale=1, chromosomes=("chr1", "chr2"), **options):
        rng = np.random.default_rng(1)
        bands = {chrom: simulate_counts(rng, bins, 120, resolution).astype(int) * scale for chrom in chromosomes}
        return write_bands(tmp_path / name, bands, resolution, dtypes={"count": type(scale)}, **options)

    return write
