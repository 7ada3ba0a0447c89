"""Every format read from eight threads at once, on a deep map: with shallow ones, reads seldom collide."""

import sys
from concurrent.futures import ThreadPoolExecutor

import cooler
import numpy as np
import pandas as pd
import pytest
from maps.map_files import (
    Contacts,
    from_bands,
    planted,
    write_cool,
    write_dump,
    write_hic,
    write_hic_with_hictkpy,
    write_hicpro,
)

from chromaloop.calling.call import call_loops
from chromaloop.contacts.load import read_counts
from chromaloop.maps import as_map, hic_blocks

BINS, WIDTH, ROUNDS = 2_000, 600, 15
WEIGHTS = np.arange(1.0, BINS + 1)
WRITERS = {
    "cool": lambda c, d: write_cool(c, d / "map.cool", KR=WEIGHTS),
    "hic 6": lambda c, d: write_hic(c, d / "map.hic", 6, side=300, KR=WEIGHTS),
    "hic 8": lambda c, d: write_hic(c, d / "map.hic", 8, side=300, KR=WEIGHTS),
    "hic 9": lambda c, d: write_hic(c, d / "map.hic", 9, side=300, KR=WEIGHTS),
    "hic 9 by hictkpy": lambda c, d: write_hic_with_hictkpy(c, d / "map.hic"),
    "dump": lambda c, d: write_dump(c, d / "chr1.txt"),
    "HiC-Pro": lambda c, d: write_hicpro(c, d / "s.matrix", d / "s_abs.bed"),
}


@pytest.fixture(scope="module")
def band():
    return planted(BINS, width=WIDTH, depth=30.0)


@pytest.fixture
def restless():
    """Threads take turns as often as Python lets them."""
    usual = sys.getswitchinterval()
    sys.setswitchinterval(1e-5)
    yield
    sys.setswitchinterval(usual)


@pytest.mark.parametrize("form", WRITERS)
def test_eight_threads_read_what_was_written(band, form, tmp_path, restless, monkeypatch):
    path = WRITERS[form](from_bands({"chr1": band}, 5_000), tmp_path)
    # Too little for the whole map, so blocks are dropped while other threads use them.
    monkeypatch.setattr(hic_blocks, "CACHE_BYTES", 3_000_000)

    def check(first):
        if form in ("cool", "hic 6", "hic 8", "hic 9"):
            np.testing.assert_array_equal(opened.weights("chr1", 5_000, "KR"), WEIGHTS)
        rows, columns, values = opened.pixels("chr1", 5_000, first, first + 250, WIDTH)
        read = np.bincount((rows - first) * WIDTH + columns - rows, values, 250 * WIDTH)
        assert np.array_equal(read, band[first : first + 250].ravel())

    for turn in range(ROUNDS):
        # A newly opened file fills its indexes from all threads at once. A text map has none.
        if not turn or form not in ("dump", "HiC-Pro"):
            opened = as_map(path)
        with ThreadPoolExecutor(8) as pool:
            list(pool.map(check, range(0, BINS, 250)))
        assert np.array_equal(read_counts(opened, "chr1", 5_000, range(BINS), WIDTH, threads=8)[0], band)


def test_k562_as_hic_gives_the_loops_of_its_cooler_on_any_number_of_threads(shared, tmp_path):
    source = shared / "data/maps/test/k562_chr22_5kb.cool"
    whole = cooler.Cooler(str(source))
    contacts = Contacts(whole.chromsizes.to_dict(), whole.binsize, whole.pixels()[:])
    path = write_hic_with_hictkpy(contacts, tmp_path / "k562.hic")
    expected = call_loops(source, balance="fresh", threads=1)
    assert len(expected) > 200
    for threads in (2, 8, 8):
        pd.testing.assert_frame_equal(call_loops(path, threads=threads), expected, check_exact=True)
