"""Small tables for tests, written as briefly as they can be."""

import numpy as np
import pandas as pd

from chromaloop.io.tracks import read_bed

BIN = 10_000


def loops_at(pixels, chrom="chr1", size=BIN):
    """Loops on these pairs of bins, best first."""
    rows, columns = np.array(pixels, np.int64).reshape(-1, 2).T
    anchors = {"chrom1": chrom, "start1": rows * size, "end1": (rows + 1) * size}
    anchors |= {"chrom2": chrom, "start2": columns * size, "end2": (columns + 1) * size}
    return pd.DataFrame(anchors | {"score": np.linspace(0.99, 0.5, len(rows))})


def marks_in(*marks, chrom="chr1"):
    """A 20 bp interval in the middle of each (bin, name, strand)."""
    rows = [(chrom, at * BIN + 4_990, at * BIN + 5_010, name, strand) for at, name, strand in marks]
    return read_bed(pd.DataFrame(rows, columns=["chrom", "start", "end", "name", "strand"]))


def write_bigwig(path, size, runs, chrom="chr1"):
    import pybigtools

    pybigtools.open(str(path), "w").write({chrom: size}, [(chrom, *run) for run in runs])
    return path
