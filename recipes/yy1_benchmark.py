"""The DeepYY1 benchmark's files, for the YY1 recipes. Set CHROMALOOP_SHARED to the folder that holds `data/`."""

import os
from pathlib import Path

import pandas as pd

from chromaloop.yy1.overlap import without_pairs
from chromaloop.yy1.sequences import read_labelled_pairs

DATA = Path(os.environ.get("CHROMALOOP_SHARED", Path(__file__).parents[2] / "shared")) / "data"
LINES = ("hct116", "k562")


def pairs_file(line: str, part: str) -> Path:
    return DATA / "yy1" / f"{line}_{part}.tsv.gz"


def training_pairs(*lines: str) -> pd.DataFrame:
    """The lines' training pairs, less those that are in either line's test set."""
    pairs = pd.concat([read_labelled_pairs(pairs_file(line, "train")) for line in lines], ignore_index=True)
    return without_pairs(pairs, pd.concat([read_labelled_pairs(pairs_file(line, "test")) for line in LINES]))
