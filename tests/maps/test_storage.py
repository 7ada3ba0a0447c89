"""Unusual ways to store a map give the same contacts, or an error that names the true cause."""

import errno
import os
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import h5py
import hdf5plugin
import numpy as np
import pandas as pd
import pytest
from maps.map_files import from_bands, planted, write_cool, write_hic, write_hicpro

from chromaloop.contacts.load import read_counts
from chromaloop.errors import ChromaloopError
from chromaloop.maps import as_map, binary


def counts(source, resolution=10_000):
    opened = as_map(source)
    return read_counts(opened, "chr1", resolution, range(opened.bins("chr1", resolution)), 50)[0]


def run_python(code, *arguments):
    return subprocess.run([sys.executable, "-c", code, *arguments], capture_output=True, text=True, check=False)


WRITERS = {
    "cool": lambda contacts, folder: write_cool(contacts, folder / "map.cool"),
    "hic 6": lambda contacts, folder: write_hic(contacts, folder / "map.hic", 6),
    "hic 9": lambda contacts, folder: write_hic(contacts, folder / "map.hic", 9),
    "HiC-Pro": lambda contacts, folder: write_hicpro(contacts, folder / "s.matrix", folder / "s_abs.bed"),
}


@pytest.mark.parametrize("form", WRITERS)
def test_a_pixel_stored_in_parts_is_their_sum(small, small_cool, form, tmp_path):
    third = small.pixels["count"] // 3 * (small.pixels.index % 3 == 0)
    parts = pd.concat([small.with_counts(part).pixels for part in (third, third, small.pixels["count"] - 2 * third)])
    parts = parts[parts["count"] > 0]
    path = WRITERS[form](replace(small, pixels=parts.sort_values("bin1_id", kind="stable")), tmp_path)
    for resolution in (10_000, 20_000):
        np.testing.assert_array_equal(counts(path, resolution), counts(small_cool, resolution))


def test_the_example_with_split_pixels_equals_its_clean_twin(shared):
    split, clean = (counts(shared / f"data/hard/split_pixels{end}.cool") for end in ("", "_clean"))
    np.testing.assert_array_equal(split, clean)


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces a limit on address space")
def test_a_hic_file_larger_than_the_address_space(small, tmp_path):
    path = write_hic(small, tmp_path / "map.hic", 9)
    os.truncate(path, 20_000_000_000)
    code = (
        "import resource, sys; from chromaloop.maps import as_map; resource.setrlimit(resource.RLIMIT_AS, [2**33] * 2);"
        "print(int(as_map(sys.argv[1]).pixels('chr1', 10_000, 0, 200, 200).values.sum()))"
    )
    run = run_python(code, path)
    assert run.stdout.strip() == str(int(small.dense("chr1").sum())), run.stderr


@pytest.mark.parametrize(("form", "words"), [("hic 9", "shrank"), ("cool", "truncated")])
def test_a_file_that_shrinks_once_it_is_open(small, form, words, tmp_path):
    opened = as_map(path := WRITERS[form](small, tmp_path))
    os.truncate(path, 100)
    with pytest.raises(ChromaloopError, match=words):
        opened.pixels("chr1", 10_000, 0, 200, 200)


def test_a_failing_disk_is_not_blamed_on_the_file(small, tmp_path, monkeypatch):
    def fail(*arguments):
        raise OSError(errno.EIO, "")

    opened = as_map(write_hic(small, tmp_path / "map.hic"))
    monkeypatch.setattr(os, "pread", fail)
    with pytest.raises(ChromaloopError, match="Input/output error"):
        opened.pixels("chr1", 10_000, 0, 200, 200)


def test_a_hic_file_on_a_system_without_pread(small, small_cool, tmp_path, monkeypatch):
    monkeypatch.delattr(os, "pread")
    np.testing.assert_array_equal(counts(write_hic(small, tmp_path / "map.hic")), counts(small_cool))


@pytest.mark.parametrize("buffer_bytes", [24, 25, 31, 64])
def test_values_of_a_hic_file_may_straddle_the_read_buffer(buffer_bytes, tmp_path, monkeypatch):
    contacts = from_bands({"scaffold" * number: planted(30) for number in range(1, 13)} | {"chr1": planted(60)})
    path = write_hic(contacts, tmp_path / "map.hic", KR=np.arange(1.0, 421))
    expected = counts(path)
    monkeypatch.setattr(binary, "READ_AHEAD_BYTES", buffer_bytes)
    assert as_map(path).chromsizes == contacts.sizes
    np.testing.assert_array_equal(as_map(path).weights("chr1", 10_000, "KR"), np.arange(361, 421))
    np.testing.assert_array_equal(counts(path), expected)


def test_a_cooler_compressed_with_zstd(small, tmp_path):
    with h5py.File(path := write_cool(small, tmp_path / "map.cool"), "r+") as file:
        for name in ("pixels/count", "pixels/bin2_id", "indexes/bin1_offset"):
            values = file.pop(name)[:]
            file.create_dataset(name, data=values, **hdf5plugin.Zstd())
    code = (
        "import sys; from chromaloop.maps import as_map;"
        "print(as_map(sys.argv[1]).pixels('chr1', 10_000, 0, 200, 200).values.sum())"
    )
    assert int(run_python(code, path).stdout) == small.dense("chr1").sum()
    without_plugin = run_python(f"import sys; sys.modules['hdf5plugin'] = None; {code}", path)
    assert "compressed with zstd, which needs a plugin; `pip install hdf5plugin`" in without_plugin.stderr


def test_an_mcool_of_links_to_other_files(small, small_cool, tmp_path):
    write_cool(small, tmp_path / "fine.cool")
    write_cool(from_bands({"chr1": planted(40)}, 50_000), tmp_path / "coarse.cool")
    with h5py.File(path := tmp_path / "map.mcool", "w") as file:
        file["resolutions/10000"] = h5py.ExternalLink("fine.cool", "/")
        file["resolutions/50000"] = h5py.ExternalLink("coarse.cool", "/")
    assert as_map(path).resolutions == (10_000, 50_000)
    for source in (path, f"{path}::/resolutions/10000"):
        np.testing.assert_array_equal(counts(source), counts(small_cool))

    (tmp_path / "fine.cool").unlink()
    for source in (path, f"{path}::/resolutions/10000"):
        with pytest.raises(ChromaloopError, match=r"links to fine\.cool::/, which is missing"):
            as_map(source)


def test_zeroed_bytes_anywhere_in_a_cooler_are_harmless_or_called_damage(small, tmp_path):
    def contents(path):
        opened = as_map(path)
        weights = [opened.weights("chr1", 10_000, name).tolist() for name in opened.weight_names(10_000)]
        return opened.resolutions, opened.chromsizes, weights, counts(path).tolist()

    write_cool(small, f"{tmp_path}/map.mcool::/resolutions/10000", weight=np.linspace(1, 2, 330))
    write_cool(replace(small, resolution=5_000), f"{tmp_path}/map.mcool::/resolutions/5000")
    whole, expected, refusals = (tmp_path / "map.mcool").read_bytes(), contents(tmp_path / "map.mcool"), []
    for start in range(8, len(whole) - 4_096, 2_048):
        path = Path(tmp_path, f"{start}.mcool")
        path.write_bytes(whole[:start] + bytes(4_096) + whole[start + 4_096 :])
        try:
            assert contents(path) == expected, start
        except ChromaloopError as error:
            refusals.append(str(error))
    assert refusals
    assert [message for message in refusals if "damaged" not in message] == []
