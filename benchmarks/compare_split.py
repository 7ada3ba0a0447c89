"""`compare` on real maps whose contacts are split at random, so that nothing has changed.

python benchmarks/compare_split.py MAP.cool...
"""

import logging
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import cooler
import numpy as np
import pandas as pd
from compare_data import write_like

from chromaloop.differential.compare import compare_maps
from chromaloop.study.run import run_study

SEEDS = 5


def figures(table: pd.DataFrame) -> dict[str, float]:
    return {
        "loops": table.qvalue.count(),
        "at_q_0.05": (table.qvalue < 0.05).sum(),
        "median_log2": table.log2_fold_change.median(),
        "mean_log2": table.log2_fold_change.mean(),
        "median_log2_contacts": table.log2_contact_change.median(),
    }


def main(paths: list[str], folder: Path) -> None:
    rows = []
    for path in paths:
        source = cooler.Cooler(path)
        counts = source.pixels()["count"][:].to_numpy()
        for parts, seed in np.ndindex(2, SEEDS):
            share = (1 / 4, 1 / 10)[parts]
            drawn = np.random.default_rng(seed).binomial(counts, share)
            a = write_like(folder / f"a{len(rows)}.cool", source, drawn)
            b = write_like(folder / f"b{len(rows)}.cool", source, counts - drawn)
            case = {"map": Path(path).stem, "split": f"1:{1 / share - 1:.0f}"}
            rows.append(case | {"command": "compare"} | figures(compare_maps(a, b, threads=1).table))
            if seed == 0:
                sheet = pd.DataFrame({"sample": ["a", "b"], "condition": ["a", "b"], "map": [a, b]})
                run_study(sheet, folder / "study", threads=1)
                table = pd.read_table(folder / "study/comparisons/b_vs_a.tsv")
                rows.append(case | {"command": "study"} | figures(table))
    runs = pd.DataFrame(rows).groupby(["command", "split", "map"])
    print("Loops are summed over the splits; each log2 is that of the split furthest from zero.")
    worst = runs[["median_log2", "mean_log2", "median_log2_contacts"]].agg(lambda values: max(values, key=abs))
    print(
        pd.concat(
            [runs.size().rename("splits"), runs[["loops", "at_q_0.05"]].sum(), worst.round(3)], axis=1
        ).to_string()
    )


if __name__ == "__main__":
    logging.disable(logging.WARNING)
    with TemporaryDirectory() as scratch:
        main(sys.argv[1:], Path(scratch))
