"""Read files whole and do nothing with them: maps with hictkpy, within chromosomes, and text with pandas."""

import sys


def read(path: str) -> None:
    if path.endswith((".cool", ".mcool", ".hic")):
        import hictkpy

        finest = None if path.endswith(".cool") else min(hictkpy.MultiResFile(path).resolutions())
        contact_map = hictkpy.File(path, finest)
        for chrom in contact_map.chromosomes():
            contact_map.fetch(chrom).sum()
    else:
        import pandas as pd

        pd.read_csv(path, sep="\t", header=None, low_memory=False)


if __name__ == "__main__":
    for name in sys.argv[1:]:
        read(name)
