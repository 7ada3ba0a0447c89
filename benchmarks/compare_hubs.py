"""`hubs` on cliques planted among random loops, on the same loops shuffled, and on real lists.

python benchmarks/compare_hubs.py [LOOPS...]
"""

import sys
import time
from pathlib import Path

import numpy as np
from compare_data import RESOLUTION, as_loops, holds, pairs_of, planted_cliques, scattered_loops, shuffled

from chromaloop import find_hubs
from chromaloop.loops.table import read_loops

BINS, SEEDS, SHUFFLES = 10_000, 5, 200
SIZES = [3, 4, 5] * 5


def significant(table) -> str:
    return ", ".join(f"{rows.significant.sum()} of {len(rows)} {kind}s" for kind, rows in table.groupby("kind"))


def planted(background: int) -> None:
    found, by_chance = dict.fromkeys(SIZES, 0), 0
    for seed in range(SEEDS):
        rng = np.random.default_rng(seed)
        cliques = planted_cliques(rng, SIZES, BINS)
        pairs = np.concatenate([scattered_loops(rng, background, BINS), pairs_of(cliques)])
        table = find_hubs(as_loops(*pairs.T)).query("significant and kind == 'clique'")
        for clique in cliques:
            found[len(clique)] += holds(table, clique)
        by_chance += sum(not any(holds(table[k : k + 1], each) for each in cliques) for k in range(len(table)))
    shares = ", ".join(f"{count}/{SEEDS * SIZES.count(size)} of size {size}" for size, count in found.items())
    print(f"among {background} loops in 100 Mb: {shares}; {by_chance} others")


def shuffles() -> None:
    lists = 0
    for seed in range(SHUFFLES):
        rng = np.random.default_rng(seed)
        cliques = planted_cliques(rng, [4, 5] * 3, BINS // 2)
        pairs = np.concatenate([scattered_loops(rng, 400, BINS // 2), pairs_of(cliques)])
        lists += find_hubs(as_loops(*shuffled(rng, pairs).T)).significant.any()
    print(f"shuffled lists with any significant clique or hub: {lists} of {SHUFFLES}")


def real(path: str) -> None:
    loops, started = read_loops(path), time.process_time()
    table = find_hubs(loops)
    print(f"{Path(path).name}: {significant(table)} in {time.process_time() - started:.0f} s; {table.attrs['graph']}")
    rng = np.random.default_rng(0)
    for _, rows in loops.groupby("chrom1"):
        pairs = shuffled(rng, rows[["start1", "start2"]].to_numpy())
        loops.loc[rows.index, ["start2", "end2"]] = pairs[:, 1:] + [0, RESOLUTION]
    print(f"  shuffled: {significant(find_hubs(loops)) or 'no candidates'}")


if __name__ == "__main__":
    for count in (200, 600, 1_500):
        planted(count)
    shuffles()
    for each in sys.argv[1:]:
        real(each)
