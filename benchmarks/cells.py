"""Call an `.scool` of 2,000 cells and its summed cooler, and compare the calls and the CPU time.

The cells are the contacts of the pooled HAP1 map, dealt at random. Writing them takes a few minutes.
"""

import resource
import subprocess
import sys
from pathlib import Path

import cooler
import numpy as np
import pandas as pd
from common import DATA, run_parts, show

CELLS = 2_000


def deal(pixels: pd.DataFrame, cells: int, seed: int = 0) -> list[pd.DataFrame]:
    """Give each contact in cooler's table of pixels to one of the cells, at random."""
    contacts = pixels.loc[pixels.index.repeat(pixels["count"]), ["bin1_id", "bin2_id"]]
    owners = np.random.default_rng(seed).integers(cells, size=len(contacts))
    return [own.value_counts().sort_index().reset_index() for _, own in contacts.groupby(owners)]


def write_scool(path: Path, bins: pd.DataFrame, cells: dict[str, pd.DataFrame], **options: object) -> Path:
    cooler.create_scool(str(path), bins, cells, ordered=True, **options)
    return path


def cpu_seconds(*arguments: object, runs: int = 3) -> float:
    """The least CPU time that the command takes in some runs."""
    times = []
    for _ in range(runs):
        before = resource.getrusage(resource.RUSAGE_CHILDREN)
        subprocess.run([sys.executable, "-m", "chromaloop", *map(str, arguments)], check=True, capture_output=True)
        after = resource.getrusage(resource.RUSAGE_CHILDREN)
        times.append(after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime)
    return round(min(times), 2)


def hap1(folder: Path) -> None:
    summed = DATA / "maps/test/hap1_single_cells_chr16_17_10kb.cool"
    source = cooler.Cooler(str(summed))
    cells = {f"cell{number}": each for number, each in enumerate(deal(source.pixels()[:], CELLS))}
    scool = write_scool(folder / "cells.scool", source.bins()[["chrom", "start", "end"]][:], cells)
    rows = []
    for path in (summed, scool):
        output = folder / f"{path.suffix[1:]}.bedpe"
        seconds = cpu_seconds("call", path, "-o", output)
        same = output.read_bytes() == (folder / "cool.bedpe").read_bytes()
        rows.append({"file": path.suffix, "CPU s": seconds, "loops": len(pd.read_table(output)), "same bytes": same})
    show(f"{len(cells):,} cells with {source.info['sum']:,} contacts", rows)


if __name__ == "__main__":
    run_parts([hap1], __doc__)
