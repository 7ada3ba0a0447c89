"""The same contacts give the same loops, whichever way they are stored."""

from dataclasses import replace
from types import SimpleNamespace

import cooler
import h5py
import numpy as np
import pandas as pd
import pytest
from maps.map_files import (
    Contacts,
    best,
    from_bands,
    planted,
    write_cool,
    write_dump,
    write_hic,
    write_hic_with_hictkpy,
    write_hicpro,
)

from chromaloop.calling.call import call_loops


def call(source, **options):
    return call_loops(source, min_score=0, threads=1, **options)


def real(shared):
    stored = cooler.Cooler(str(shared / "data/maps/test/gm12878_chr22_10kb.cool"))
    return Contacts(stored.chromsizes.to_dict(), 10_000, stored.pixels()[:]), stored.bins()["weight"][:].to_numpy()


def simulated():
    rng = np.random.default_rng(0)
    loops = [(row, row + int(rng.integers(8, 60))) for row in range(20, 520, 5)]
    bias = rng.lognormal(0, 0.3, 600)
    return from_bands({"chr22": planted(600, loops, depth=10, bias=bias)}), 1 / bias


@pytest.fixture(scope="module")
def original(request, tmp_path_factory):
    """GM12878's chr22, or a simulated map where the real data is not at hand."""
    try:
        contacts, weights = real(request.getfixturevalue("shared"))
    except pytest.skip.Exception:
        contacts, weights = simulated()
    # Version 9 keeps divisors as float32, so the weights are ones that it can hold.
    weights = 1 / (1 / weights).astype(np.float32).astype(np.float64)
    path = write_cool(contacts, tmp_path_factory.mktemp("original") / "map.cool", weight=weights)
    loops, with_stored_weights = call(path), call(path, balance="auto")
    assert len(loops) >= 100
    assert not loops.equals(with_stored_weights)
    return SimpleNamespace(contacts=contacts, weights=weights, loops=loops, with_stored_weights=with_stored_weights)


def mcool(c, w, folder):
    path = str(folder / "map.mcool")
    write_cool(replace(c, resolution=50_000, pixels=c.pixels[:0]), f"{path}::/resolutions/50000")
    write_cool(c, f"{path}::/resolutions/10000", weight=w)
    with h5py.File(path, "r+") as file:
        file.attrs.update({"format": "HDF5::MCOOL", "format-version": 2})
    return path


def without_attributes(c, w, folder):
    write_cool(c, f"{folder}/map.mcool::/resolutions/10000", weight=w)
    with h5py.File(folder / "map.mcool", "r+") as file:
        file["resolutions/10000"].attrs.clear()
    return folder / "map.mcool"


def bins_from_the_first_contact(c, w, folder):
    padded = replace(c, sizes={"chr22": c.sizes["chr22"] + 500_000})
    first, last = c.pixels.bin1_id.min(), c.pixels.bin2_id.max() + 1
    pixels = c.pixels.assign(bin1_id=c.pixels.bin1_id - first, bin2_id=c.pixels.bin2_id - first)
    bins = padded.bins[first:last].reset_index(drop=True)
    return write_cool(replace(c, pixels=pixels), folder / "map.cool", bins=bins, weight=w[first:last])


def among_scaffolds(c, w):
    """A third of the scaffolds have a contact; one in fifty is long and empty."""
    scaffolds = {f"scaffold_{number}": 8_000 if number % 50 else 900_000 for number in range(5_000)}
    wider = replace(c, sizes=c.sizes | scaffolds)
    tiny = np.flatnonzero(wider.bins.end == 8_000)[::3]
    pixels = pd.concat([c.pixels, pd.DataFrame({"bin1_id": tiny, "bin2_id": tiny, "count": 3})])
    return replace(wider, pixels=pixels), np.append(w, np.full(len(wider.bins) - len(w), np.nan))


def scaffolds_cool(c, w, folder):
    c, w = among_scaffolds(c, w)
    return write_cool(c, folder / "map.cool", weight=w)


def scaffolds_hic(c, w, folder):
    c, w = among_scaffolds(c, w)
    return write_hic(c, folder / "map.hic", KR=1 / w)


WITH_WEIGHTS = {
    "mcool": mcool,
    "mcool with its resolution": lambda c, w, d: mcool(c, w, d) + "::/resolutions/10000",
    "mcool with no attributes": without_attributes,
    "group": lambda c, w, d: write_cool(c, f"{d}/all.h5::/cells/gm", weight=w).partition("::")[0],
    "hic 8": lambda c, w, d: write_hic(c, d / "map.hic", 8, KR=1 / w),
    "hic 9": lambda c, w, d: write_hic(c, d / "map.hic", 9, everything="ALL", SCALE=1 / w),
    "KR divides": lambda c, w, d: write_cool(c, d / "map.cool", KR=1 / w),
    "KR multiplies": lambda c, w, d: write_cool(c, d / "map.cool", KR=w),
    "weight divides": lambda c, w, d: write_cool(c, d / "map.cool", weight=1 / w),
    "weights scaled": lambda c, w, d: write_cool(c, d / "map.cool", weight=w * 3e7),
    "weight all NaN beside VC": lambda c, w, d: write_cool(c, d / "map.cool", weight=np.nan, VC=1 / w),
    "square": lambda c, w, d: write_cool(c.square(), d / "map.cool", square=True, weight=w),
    "float counts": lambda c, w, d: write_cool(c.with_counts(c.pixels["count"] * 1.0), d / "map.cool", weight=w),
    "bins from the first contact": bins_from_the_first_contact,
    "5,000 scaffolds in a cooler": scaffolds_cool,
    "5,000 scaffolds in a hic": scaffolds_hic,
}

WITHOUT_WEIGHTS = {
    "no weights": lambda c, w, d: write_cool(c, d / "map.cool"),
    "weights all NaN": lambda c, w, d: write_cool(c, d / "map.cool", weight=np.nan),
    "hic 8": lambda c, w, d: write_hic(c, d / "map.hic"),
    "hic 9 by hictkpy": lambda c, w, d: write_hic_with_hictkpy(c, d / "map.hic"),
    "dump": lambda c, w, d: write_dump(c, d / "chr22_10kb.RAWobserved"),
    "dump, gzipped, both triangles": lambda c, w, d: write_dump(c.square(), d / "dump.txt.gz") + "::chr22",
    "HiC-Pro": lambda c, w, d: write_hicpro(c, d / "s_10000.matrix", d / "s_10000_abs.bed"),
    "HiC-Pro, gzipped, lower": lambda c, w, d: write_hicpro(c.lower(), d / "m.gz", d / "b.gz") + f"::{d}/b.gz",
}


def finite(c):
    return c.where(c.pixels["count"].notna())


ALTERED = {
    "balanced cooler": lambda c, w, d: write_cool(finite(c.balanced(w)), d / "map.cool"),
    "balanced dump with NaN": lambda c, w, d: write_dump(c.balanced(w / np.nanmean(w)), d / "chr22.txt"),
    "first diagonals removed": lambda c, w, d: write_cool(
        c.where(c.pixels.bin2_id - c.pixels.bin1_id > 1), d / "map.cool", weight=w
    ),
    "a diagonal past 2^31": lambda c, w, d: write_cool(
        c.with_counts(c.pixels["count"] + (c.pixels.bin1_id == c.pixels.bin2_id) * 2**33), d / "map.cool", weight=w
    ),
}


def assert_most_shared(loops, reference, record_property):
    shared = len(best(loops, 100) & best(reference, 100))
    record_property("shared_of_best_100", shared)
    assert shared >= 90


@pytest.mark.parametrize("form", WITH_WEIGHTS)
def test_forms_that_keep_counts_and_weights_give_identical_loops(original, form, tmp_path):
    source = WITH_WEIGHTS[form](original.contacts, original.weights, tmp_path)
    pd.testing.assert_frame_equal(call(source, balance="auto"), original.with_stored_weights, check_exact=True)


@pytest.mark.parametrize("form", WITHOUT_WEIGHTS)
def test_forms_that_keep_the_counts_give_identical_loops(original, form, tmp_path):
    loops = call(WITHOUT_WEIGHTS[form](original.contacts, original.weights, tmp_path))
    pd.testing.assert_frame_equal(loops, original.loops, check_exact=True)


@pytest.mark.parametrize("form", ALTERED)
def test_forms_with_altered_values_share_the_best_loops(original, form, tmp_path, record_property):
    loops = call(ALTERED[form](original.contacts, original.weights, tmp_path))
    assert_most_shared(loops, original.loops, record_property)


def test_a_map_of_one_region_gives_that_regions_loops(original, tmp_path, record_property):
    c, pixels = original.contacts, original.contacts.pixels
    first, last = pixels.bin1_id.quantile([0.02, 0.95]).astype(int)
    loops = call(write_cool(c.where((pixels.bin1_id >= first) & (pixels.bin2_id < last)), tmp_path / "map.cool"))
    whole = original.loops
    inside = whole[(whole.start1 >= first * c.resolution) & (whole.start2 < last * c.resolution)]
    assert_most_shared(loops, inside, record_property)
