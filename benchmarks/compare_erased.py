"""`compare` on two halves of a real map, in one of which some loops are levelled to their surroundings.

python benchmarks/compare_erased.py k562_chr22_5kb.cool
"""

import logging
import sys

import numpy as np
from common import show
from compare_data import band_map, real_band

from chromaloop import call_loops, compare_maps
from chromaloop.contacts.enrichment import ring_level
from chromaloop.contacts.load import make_band

ERASED, FIRST_RANK, SHORTEST, SEEDS = 48, 60, 75_000, 3


def main(path: str) -> None:
    whole, size = real_band(path, 650)
    calls = call_loops(band_map(whole, resolution=size), resolution=size, threads=1)
    calls = calls.sort_values("score", ascending=False, kind="stable")[FIRST_RANK - 1 :]
    gone = calls[calls.start2 - calls.start1 >= SHORTEST][["start1", "start2"]].to_numpy()[:ERASED]
    rows, columns = gone.T // size
    band = make_band("chr1", size, 0, whole.astype(np.float32))
    expected = band.windows(rows - 2, columns - 2, 5)[1]
    level = expected * ring_level(band, rows, columns)[:, None, None]
    down, across = np.mgrid[-2:3, -2:3]
    i, j = rows[:, None, None] + down, columns[:, None, None] + across

    results = []
    for seed in range(SEEDS):
        rng = np.random.default_rng(seed)
        a = rng.binomial(whole, 0.5)
        b = whole - a
        b[i, j - i] = rng.poisson(level / 2)
        result = compare_maps(band_map(a, resolution=size), band_map(b, resolution=size), threads=1)
        table = result.table
        near = np.abs(table[["start1", "start2"]].to_numpy()[:, None] - gone).max(2) <= 2 * size
        results.append(
            {
                "Seed": seed,
                "Tested": near.any(0).sum(),
                "Found lost": near[table.change == "lost"].any(0).sum(),
                "Called stable": near[table.change == "stable"].any(0).sum(),
                "Other loops changed": f"{(table.qvalue < 0.05)[~near.any(1)].sum()} of {(~near.any(1)).sum()}",
            }
        )
    show(f"{len(gone)} loops erased", results)


if __name__ == "__main__":
    logging.disable(logging.WARNING)
    main(sys.argv[1])
