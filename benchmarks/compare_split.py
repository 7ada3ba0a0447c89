"""`compare` on real maps whose contacts are split at random, so that nothing has changed.

python benchmarks/compare_split.py MAP.cool...
"""

import logging
import sys
from pathlib import Path

import numpy as np
import pandas as pd
from common import show
from compare_data import band_map, real_band

from chromaloop import compare_maps
from chromaloop.differential.changes import comparisons

SPLITS = 10


def splits(path: str, parts: int) -> dict[str, object]:
    band, resolution = real_band(path, 650)
    tables, anchors = [], []
    for seed in range(SPLITS):
        drawn = np.random.default_rng([seed, parts]).binomial(band, 1 / (1 + parts))
        result = compare_maps(*(band_map(each, resolution=resolution) for each in (drawn, band - drawn)), threads=1)
        one_sided = result.experiment.counts.excess_needed.any(1)
        result.experiment.counts.excess_needed[:] = 0
        [naive] = comparisons(result.experiment, [result.contrast], result.fdr)
        tables.append(
            result.table.assign(split=seed, one_sided=one_sided, naive=naive.table.pvalue).dropna(subset="pvalue")
        )
        anchors.append(result.anchors.qvalue.min())
    table = pd.concat(tables)
    return {
        "Map": Path(path).stem,
        "Split": f"1:{parts}",
        "Loops": len(table),
        "Splits with a loop at q < 0.05": table.split[table.qvalue < 0.05].nunique(),
        "With an anchor": sum(each < 0.05 for each in anchors),
        "p < 0.05": f"{(table.pvalue < 0.05).mean():.3f}",
        "p < 0.01": f"{(table.pvalue < 0.01).mean():.4f}",
        "Not in the sum": len(alone := table[table.one_sided]),
        "Their p < 0.05": f"{(alone.pvalue < 0.05).mean():.3f}",
        "Unconditioned": f"{(alone.naive < 0.05).mean():.3f}",
        "Median log2": f"{table.log2_fold_change.median():+.3f}",
    }


if __name__ == "__main__":
    logging.disable(logging.WARNING)
    show(f"{SPLITS} splits in each row", [splits(path, parts) for path in sys.argv[1:] for parts in (1, 3, 9)])
