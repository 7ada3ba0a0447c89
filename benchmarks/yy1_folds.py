"""Ten-fold cross-validation of CapsNetYY1 and its two ablations on both lines of the DeepYY1 benchmark.

    python benchmarks/yy1_folds.py WORK_FOLDER [--epochs 8] [--ablation-folds 10]

Prints the YY1 tables of docs/benchmarks.md. Run again with the same folder, it resumes.
"""

import argparse
import sys
from itertools import chain, islice
from pathlib import Path

import pandas as pd

sys.path.insert(0, str(Path(__file__).parents[1] / "recipes"))

from yy1_benchmark import LINES, training_pairs

from chromaloop.io.tables import write_table
from chromaloop.training.yy1.recipe import CAPSNETS, Recipe
from chromaloop.training.yy1.train import cross_validate

FOLDS = 10


def main(folder: Path, epochs: int, ablation_folds: int) -> None:
    def runs(line: str, architecture: str, count: int):
        (folder / line).mkdir(parents=True, exist_ok=True)
        folds = cross_validate(pairs[line], Recipe(architecture, epochs, bfloat16=True), FOLDS, folder / line)
        return ({"line": line} | fold for fold in islice(folds, count))

    pairs = {line: training_pairs(line) for line in LINES}
    whole = [runs(line, CAPSNETS[0], FOLDS) for line in LINES]
    ablated = [runs(line, architecture, ablation_folds) for architecture in CAPSNETS[1:] for line in LINES]
    rows = []
    for row in chain(*whole, chain.from_iterable(zip(*ablated, strict=True))):
        rows.append(row)
        write_table(pd.DataFrame(rows), folder / "folds.tsv")
    summarise(pd.DataFrame(rows), ablation_folds)


def summarise(table: pd.DataFrame, ablation_folds: int) -> None:
    folds = table.set_index(["architecture", "line", "fold"])[["accuracy", "auc"]]
    print(folds.loc[CAPSNETS[0]].groupby("line").agg(["mean", "std"]).round(4), end="\n\n")
    folds = folds.query("fold <= @ablation_folds")
    print(folds.groupby(["line", "architecture"]).mean().round(4), end="\n\n")
    print("Change from the whole network, fold by fold, with its standard error")
    changes = pd.concat({name: folds.loc[name] - folds.loc[CAPSNETS[0]] for name in CAPSNETS[1:]}, names=["ablation"])
    print(changes.groupby(["line", "ablation"]).agg(["mean", "sem"]).round(4))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--epochs", type=int, default=8)
    parser.add_argument("--ablation-folds", type=int, default=FOLDS)
    main(**vars(parser.parse_args()))
