"""The `.hic` reader against hictkpy, on files by Juicer and hictk, and on every kind of block."""

import struct
import subprocess
import sys
from pathlib import Path

import hictkpy
import numpy as np
import pytest
from maps.map_files import from_bands, planted, write_hic, write_hic_with_hictkpy

from chromaloop.contacts.load import read_counts
from chromaloop.errors import ChromaloopError
from chromaloop.maps import as_map, hic_blocks


def in_order(rows, columns, values):
    return np.stack([rows, columns, values])[:, np.lexsort([columns, rows])]


def assert_read_as_by_hictkpy(path, requests=6):
    ours, rng, compared = as_map(path), np.random.default_rng(0), 0
    for size in ours.resolutions:
        theirs, origin = hictkpy.File(path, size), 0
        assert theirs.chromosomes() == ours.chromsizes
        for chrom in ours.chromsizes:
            table, bins = theirs.fetch(chrom, count_type="float64").to_df(), ours.bins(chrom, size)
            whole = in_order(table.bin1_id - origin, table.bin2_id - origin, table["count"])
            origin += bins
            occupied = ours.occupied(chrom, size)
            assert ((whole[0] >= occupied.start) & (whole[0] < occupied.stop)).all()
            drawn = [(*sorted(rng.integers(0, bins + 1, 2)), int(bins ** rng.random())) for _ in range(requests)]
            for first, last, width in [(0, bins, bins), *drawn]:
                wanted = whole[:, (whole[0] >= first) & (whole[0] < last) & (whole[1] - whole[0] < width)]
                np.testing.assert_array_equal(in_order(*ours.pixels(chrom, size, first, last, width)), wanted)
                compared += wanted.size
    assert compared


@pytest.fixture(scope="module")
def long():
    return from_bands({"chr1": planted(5_000, width=300, depth=2.0)})


@pytest.mark.parametrize(
    "name",
    [
        "formats/v8_sparse.hic",
        "formats/v8_no_norms_500kb.hic",
        "formats/v9_fly_100kb.hic",
        "maps/test/gm12878_chr22_10kb_shallow.hic",
    ],
)
def test_real_files(shared, name):
    assert_read_as_by_hictkpy(shared / "data" / name, requests=2)


@pytest.mark.parametrize("version", [6, 7, 8, 9])
@pytest.mark.parametrize("dense", [False, True])
@pytest.mark.parametrize("floats", [False, True])
def test_every_version_and_kind_of_block(small, version, dense, floats, tmp_path):
    path = write_hic(small, tmp_path / "map.hic", version, side=17, dense=dense, floats=floats)
    assert_read_as_by_hictkpy(path, requests=30)


def test_blocks_with_wide_positions(small, tmp_path):
    assert_read_as_by_hictkpy(write_hic(small, tmp_path / "map.hic", 9, wide=True))


def test_a_file_by_hictkpy_with_contacts_at_every_distance(tmp_path):
    counts = (np.random.default_rng(0).random((6_000, 6_000), np.float32) < 0.003) & np.tri(6_000, dtype=bool)[::-1]
    assert_read_as_by_hictkpy(write_hic_with_hictkpy(from_bands({"c": counts}), tmp_path / "map.hic"), requests=40)


@pytest.mark.parametrize("version", [8, 9])
def test_a_band_decodes_each_block_once_and_no_distant_one(long, version, tmp_path, monkeypatch):
    opened, decode, decoded = as_map(write_hic(long, tmp_path / "map.hic", version, side=100)), hic_blocks.decode, []

    def noted(block, version):
        pixels = decode(block, version)
        decoded.append((bytes(block), (pixels.columns - pixels.rows).min()))
        return pixels

    monkeypatch.setattr(hic_blocks, "decode", noted)
    read_counts(opened, "chr1", 10_000, range(5_000), 60, threads=8)
    assert len(set(decoded)) == len(decoded) >= 50
    assert max(nearest for _, nearest in decoded) < 60


@pytest.mark.parametrize("version", [8, 9])
@pytest.mark.parametrize(("offset", "length"), [(4, 4), (8, 4), (20, 8), (16, 16)])
def test_zeroed_bytes_in_the_list_of_blocks(small, version, offset, length, tmp_path):
    path = Path(write_hic(small, tmp_path / "map.hic", version))
    whole = path.read_bytes()
    place = whole.index(struct.pack("<ii", 10_000, 64)) + offset
    path.write_bytes(whole[:place] + bytes(length) + whole[place + length :])
    with pytest.raises(ChromaloopError, match="damaged"):
        as_map(path).pixels("chr1", 10_000, 0, 200, 200)


def test_reading_and_writing_maps_needs_no_hictkpy(small, tmp_path):
    code = (
        "import sys; sys.modules['hictkpy'] = None; import chromaloop.maps.write, chromaloop.maps as maps;"
        "print(int(maps.as_map(sys.argv[1]).pixels('chr1', 10_000, 0, 200, 200).values.sum()))"
    )
    total = subprocess.check_output([sys.executable, "-c", code, write_hic(small, tmp_path / "map.hic")])
    assert int(total) == small.dense("chr1").sum()
