from types import SimpleNamespace

import cooler
import numpy as np
import pandas as pd
import pytest
from evaluation.made_up import BIN, loops_at, marks_in

from chromaloop.contacts.simulate import simulate_counts
from chromaloop.loops.table import write_loops


@pytest.fixture(scope="session")
def sample(tmp_path_factory):
    """A map of 12 Mb with 30 known loops. Their anchors have convergent motifs and are a promoter and an enhancer."""
    folder = tmp_path_factory.mktemp("sample")
    true = [(20 + 36 * number, 35 + 36 * number + number % 15) for number in range(30)]
    counts = simulate_counts(np.random.default_rng(0), 1200, 120, loops=true, strength=5)
    rows, offsets = np.nonzero(counts)
    pixels = pd.DataFrame({"bin1_id": rows, "bin2_id": rows + offsets, "count": counts[rows, offsets].astype(int)})
    bins = cooler.binnify(pd.Series({"chr1": 1200 * BIN, "chr2": 100 * BIN}), BIN)
    cooler.create_cooler(str(folder / "map.cool"), bins, pixels)
    write_loops(loops_at(true), folder / "true.bedpe")
    return SimpleNamespace(
        map=folder / "map.cool",
        file=folder / "true.bedpe",
        true=loops_at(true),
        false=loops_at([(row + 7, column + 30) for row, column in true[:12]]),
        marks=marks_in(*[mark for row, column in true for mark in ((row, "TssA", "+"), (column, "EnhA", "-"))]),
    )
