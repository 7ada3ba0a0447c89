"""Whole processes of `chromaloop pileup` and `coolpup.py`, in turn, on 10,000 loops. Run it on an idle machine.

Both use one core and the stored weights. Ours includes the expected counts and the figure; coolpup.py draws
nothing, and gets its expected counts from `cooltools expected-cis`, which is timed apart.
"""

import argparse
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import h5py
import numpy as np
import pandas as pd
from common import DATA, ROOT, show

from chromaloop import read_loops
from chromaloop.loops.table import ANCHOR_COLUMNS

LOOPS = 10_000
CONTROLS = ("expected", "shifted")
MAP, BIN = DATA / "maps/test/k562_chr22_5kb.cool", 5_000


def write_pairs(path: Path) -> None:
    """Chromosight's calls on the map, filled up with random pairs of their anchors that are 30 kb to 1 Mb apart."""
    calls = read_loops(DATA / "peers/k562_chr22_5kb/chromosight.bedpe")[ANCHOR_COLUMNS]
    anchors = np.unique([calls.start1, calls.start2])
    spans = anchors - anchors[:, None]
    left, right = anchors[np.argwhere((spans >= 30_000) & (spans <= 1_000_000)).T]
    columns = (calls.chrom1[0], left, left + BIN, calls.chrom1[0], right, right + BIN)
    others = pd.DataFrame(dict(zip(ANCHOR_COLUMNS, columns, strict=True))).sample(frac=1, random_state=0)
    pairs = pd.concat([calls, others]).drop_duplicates().head(LOOPS)
    assert len(pairs) == LOOPS
    pairs.to_csv(path, sep="\t", header=False, index=False)


def timed(command: list[object], folder: Path) -> tuple[float, float]:
    """CPU seconds, and seconds on the clock."""
    used, started = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]), time.perf_counter()
    subprocess.run(list(map(str, command)), cwd=folder, check=True, capture_output=True)
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - used, time.perf_counter() - started


def compare(control: str, peers: Path, folder: Path, rounds: int) -> dict[str, object]:
    ours = [sys.executable, "-m", "chromaloop", "pileup", "loops.bedpe", MAP, "--flank", "100kb", "--threads", 1]
    ours += ["--control", control, "-o", "ours.pdf"]
    theirs = [peers / "coolpup.py", MAP, "loops.bedpe", "--features_format", "bedpe", "--flank", 100_000]
    theirs += ["--mindist", 0, "--seed", 0, "-o", f"{control}.clpy"]
    theirs += ["--expected", "expected.tsv"] if control == "expected" else ["--nshifts", 10]
    runs = [[*timed(ours, folder), *timed(theirs, folder)] for _ in range(rounds)]
    our_cpu, our_wall, their_cpu, their_wall = map(statistics.median, zip(*runs, strict=True))
    with h5py.File(folder / f"{control}.clpy") as saved:
        pixels = np.array([pd.read_table(folder / "ours.windows.tsv").value, saved["data"][:].ravel()])
    return {
        "Control": control,
        "chromaloop, CPU s": f"{our_cpu:.1f}",
        "coolpup.py, CPU s": f"{their_cpu:.1f}",
        "Ratio": f"{their_cpu / our_cpu:.1f}",
        "Ratio on the clock": f"{their_wall / our_wall:.1f}",
        "r over pixels": f"{np.corrcoef(pixels[:, np.isfinite(pixels).all(0)])[0, 1]:.4f}",
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--peers", type=Path, default=ROOT / ".venv-cooltools/bin", help="where coolpup.py is")
    parser.add_argument("--controls", nargs="+", choices=CONTROLS, default=CONTROLS, help="shifted takes minutes")
    options = parser.parse_args()
    if not (options.peers / "coolpup.py").exists():
        sys.exit("coolpup.py is missing; run scripts/setup-cooltools")
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        write_pairs(folder / "loops.bedpe")
        expected, _ = timed([options.peers / "cooltools", "expected-cis", MAP, "-o", "expected.tsv"], folder)
        rows = [compare(control, options.peers, folder, options.rounds) for control in options.controls]
    show(f"{LOOPS:,} loops in 41 × 41 windows; expected-cis took {expected:.1f} CPU s more", rows)


if __name__ == "__main__":
    main()
