"""PyDESeq2 on the counts, and diffMustache on the maps, of the first experiment of `compare_planted.py`.

python benchmarks/compare_peers.py PYTHON_WITH_PYDESEQ2
"""

import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import cooler
import numpy as np
import pandas as pd
from common import peer, show
from compare_data import RESOLUTION, write_bands
from compare_planted import Trial, power, trial

DESEQ = """
import sys, pandas as pd
from pydeseq2.dds import DeseqDataSet
from pydeseq2.ds import DeseqStats
counts = pd.read_table(sys.argv[1]).T
samples = pd.DataFrame({"condition": counts.index.str[0]}, index=counts.index)
data = DeseqDataSet(counts=counts, metadata=samples, design="~condition", n_cpus=1, quiet=True)
data.deseq2()
stats = DeseqStats(data, contrast=["condition", "b", "a"], n_cpus=1, quiet=True)
stats.summary()
stats.results_df.to_csv(sys.argv[1], sep="\\t")
"""


def pydeseq2(python: str, counts: pd.DataFrame, folder: Path) -> pd.DataFrame:
    counts.round().astype(int).to_csv(folder / "counts.tsv", sep="\t", index=False)
    subprocess.run([python, "-c", DESEQ, folder / "counts.tsv"], check=True, capture_output=True)
    return pd.read_table(folder / "counts.tsv").rename(columns={"padj": "qvalue", "log2FoldChange": "log2_fold_change"})


def diff_mustache(case: Trial, folder: Path) -> pd.DataFrame:
    """It takes no replicates, so each side is summed. A loop is found if a differential one lies within two bins."""
    maps = [write_bands(folder / f"{k}.cool", {"chr1": sum(side)}) for k, side in enumerate(case.bands)]
    for path in maps:
        cooler.balance_cooler(cooler.Cooler(str(path)), store=True)
    command = [peer("python"), next(peer("python").parents[1].glob("lib/*/site-packages/mustache/diff_mustache.py"))]
    command += ["-f1", maps[0], "-f2", maps[1], "-r", "10kb", "-ch", "chr1", "-o", folder / "out", "-p", "1"]
    subprocess.run([*command, "-pt", "0.1", "-pt2", "0.05", "-st", "0.6"], check=True, capture_output=True)
    sign, places = np.zeros(len(case.fold)), np.column_stack([case.planted.rows, case.planted.columns])
    for side, direction in ((1, -1), (2, 1)):
        found = pd.read_table(folder / f"out.diffloop{side}")[["BIN1_START", "BIN2_START"]].to_numpy() // RESOLUTION
        near = np.abs(places[:, None] - found).max(2) <= 2
        sign[near.any(1)] = direction
        called = len(pd.read_table(folder / f"out.loop{side}"))
        print(f"diffMustache, map {side}: {called} loops; {(~near.any(0)).sum()} differential ones are no planted loop")
    return pd.DataFrame({"qvalue": np.where(sign != 0, 0, 1), "log2_fold_change": sign})


def main(python: str, folder: Path) -> None:
    case = trial(3, False, 0)
    counts, expected = (each[case.result.samples["sample"]] for each in (case.result.counts, case.result.expected))
    # PyDESeq2 takes one size factor a sample, so factors by loop have to be divided out beforehand.
    factors = expected.div(np.exp(np.log(expected).mean(axis=1)), axis=0)
    tables = {
        "`compare`": case.result.table,
        "Oracle": case.oracle,
        "PyDESeq2, counts": pydeseq2(python, counts, folder),
        "PyDESeq2, counts over relative expected": pydeseq2(python, counts / factors, folder),
        "diffMustache": diff_mustache(case, folder),
    }
    show("Power for gains / losses", [{"Test": name} | power(table, case.fold) for name, table in tables.items()])


if __name__ == "__main__":
    with TemporaryDirectory() as scratch:
        main(sys.argv[1], Path(scratch))
