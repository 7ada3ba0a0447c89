"""Time `chromaloop evaluate` on 30,000 calls, 100,000 reference loops and a simulated 2.9 Gb genome at 10 kb.

python benchmarks/evaluate_speed.py FOLDER

The inputs are made in FOLDER on the first run, and kept. Exits with 1 if the run takes a minute or 2 GB.
"""

import argparse
import multiprocessing
import os
import sys
import time
from collections.abc import Iterator
from pathlib import Path

CALLS, REFERENCE = 30_000, 100_000
RESOLUTION, WIDTH = 10_000, 300
SIZES = {f"chr{number}": (248 - 10 * number) * 1_000_000 for number in range(1, 24)}
MOST_SECONDS, MOST_BYTES = 60, 2e9


def make_inputs(folder: Path) -> None:
    import cooler
    import numpy as np
    import pandas as pd

    from chromaloop.contacts.simulate import simulate_counts
    from chromaloop.loops.table import write_loops

    rng = np.random.default_rng(0)
    bins = cooler.binnify(pd.Series(SIZES), RESOLUTION)
    rows = rng.choice(bins.index[bins.end + WIDTH * RESOLUTION < bins.chrom.map(SIZES).astype(int)], 2 * REFERENCE)
    columns = rows + rng.lognormal(np.log(25), 0.8, len(rows)).astype(int).clip(3, WIDTH - 1)
    pixels = pd.DataFrame({"row": rows, "column": columns}).drop_duplicates()
    calls, reference = pixels[:CALLS], pixels[CALLS // 2 :][:REFERENCE]
    for name, loops in (("calls", calls), ("reference", reference)):
        sides = [
            bins.loc[loops[side]].reset_index(drop=True).add_suffix(n) for side, n in (("row", "1"), ("column", "2"))
        ]
        write_loops(pd.concat(sides, axis=1).assign(score=rng.random(len(loops))), folder / f"{name}.bedpe")

    def chromosomes() -> Iterator[pd.DataFrame]:
        for _, own in bins.groupby("chrom", observed=True):
            first = own.index[0]
            loops = calls[calls.row.between(first, own.index[-1])].to_numpy() - first
            counts = simulate_counts(rng, len(own), WIDTH, depth=10, loops=loops.tolist())
            i, offset = np.nonzero(counts)
            yield pd.DataFrame(
                {"bin1_id": first + i, "bin2_id": first + i + offset, "count": counts[i, offset].astype(int)}
            )

    cooler.create_cooler(str(folder / "draft.cool"), bins, chromosomes(), ordered=True, dupcheck=False)
    (folder / "draft.cool").rename(folder / "map.cool")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path)
    folder = parser.parse_args().folder
    if not (folder / "map.cool").exists():
        folder.mkdir(parents=True, exist_ok=True)
        # In a process of its own, because a child's peak memory starts from its parent's.
        maker = multiprocessing.Process(target=make_inputs, args=(folder,))
        maker.start()
        maker.join()
    command = [sys.executable, "-m", "chromaloop", "evaluate", folder / "calls.bedpe", "--map", folder / "map.cool"]
    command += ["--reference", folder / "reference.bedpe", "-o", folder / "report"]
    started = time.monotonic()
    _, status, usage = os.wait4(os.posix_spawn(sys.executable, command, os.environ), 0)
    seconds, peak = time.monotonic() - started, usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    if status:
        sys.exit("the evaluation failed")
    print(f"{CALLS:,} calls against {REFERENCE:,} reference loops: {seconds:.1f} s, {peak / 1e9:.2f} GB")
    sys.exit(seconds >= MOST_SECONDS or peak >= MOST_BYTES)


if __name__ == "__main__":
    main()
