"""Files and requests that cannot work are refused with their true reason."""

import gzip
import os
import tracemalloc
from dataclasses import replace
from pathlib import Path

import h5py
import numpy as np
import pytest
from maps.map_files import from_bands, planted, write_cool, write_dump, write_hic

from chromaloop.calling.call import call_loops
from chromaloop.contacts.summary import map_info
from chromaloop.errors import ChromaloopError
from chromaloop.maps import as_map, as_maps
from chromaloop.models.file import BUNDLED


def reason(source, **options):
    with pytest.raises(ChromaloopError) as caught:
        call_loops(source, threads=1, **options)
    assert "\n" not in str(caught.value)
    return str(caught.value)


@pytest.mark.parametrize(
    ("name", "content", "words"),
    [
        ("map.cool", b"", "is empty"),
        ("map.hic", b"<html>Not found</html>", "neither a cooler nor a .hic"),
        ("map.mcool.gz", gzip.compress(b"\x89HDF", mtime=0), "gunzip"),
        ("map.hic", b"HIC\0\x0a\0\0\0" + bytes(100), "version 10"),
        ("signal.bw", b"\x26\xfc\x8f\x88\x04\0\0\0", "not a contact map"),
        ("loops.bedpe", b"chr1\t0\t10\tchr1\t50\t60\n", "not a contact map"),
    ],
)
def test_empty_and_foreign_files(name, content, words, tmp_path):
    (tmp_path / name).write_bytes(content)
    assert words in reason(tmp_path / name)


def test_things_that_are_not_map_files(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    h5py.File(tmp_path / "cells.h5", "w").close()
    assert "No such file" in reason(tmp_path / "missing.cool")
    assert "a folder" in reason(tmp_path)
    assert "a pipe" in reason(tmp_path / "pipe")
    assert "no cooler in it" in reason(tmp_path / "cells.h5")
    assert "download" in reason("https://maps.invalid/map.hic")


WRITERS = {
    "map.cool": write_cool,
    "8.hic": lambda contacts, path: write_hic(contacts, path, 8, KR=np.ones(330)),
    "9.hic": lambda contacts, path: write_hic(contacts, path, 9, KR=np.ones(330)),
    "chr1.txt.gz": write_dump,
}


@pytest.mark.parametrize("name", WRITERS)
def test_a_file_cut_short_anywhere(small, name, tmp_path):
    whole = Path(WRITERS[name](small, tmp_path / name)).read_bytes()
    for length in (10, 40, len(whole) // 2, len(whole) - 2_800, len(whole) - 1_400, len(whole) - 1):
        (tmp_path / f"{length}.{name}").write_bytes(whole[:length])
        assert "damaged" in reason(tmp_path / f"{length}.{name}", balance="auto")


@pytest.mark.parametrize("name", WRITERS)
def test_a_download_that_reserved_its_space_and_broke_off(small, name, tmp_path):
    whole = Path(WRITERS[name](small, tmp_path / name)).read_bytes()
    (tmp_path / f"half.{name}").write_bytes(whole[: len(whole) // 2].ljust(len(whole), b"\0"))
    assert "damaged" in reason(tmp_path / f"half.{name}")


@pytest.mark.parametrize("version", [8, 9])
def test_zeroed_bytes_in_a_hic_header(small, version, tmp_path):
    whole = Path(write_hic(small, tmp_path / "map.hic", version)).read_bytes()
    chr1, resolution = whole.index(b"chr1"), whole.index((10_000).to_bytes(4, "little"), whole.index(b"chr2"))
    fields = {"version": (4, 4), "footer": (8, 8), "half of footer": (9, 1), "name": (chr1, 4), "size": (chr1 + 5, 4)}
    fields |= {"count": (resolution - 4, 4), "resolution": (resolution, 4), "half of resolution": (resolution, 1)}
    for name, (place, length) in fields.items():
        (tmp_path / f"{name}.hic").write_bytes(whole[:place] + bytes(length) + whole[place + length :])
        assert "damaged" in reason(tmp_path / f"{name}.hic")


def test_damage_among_the_pixels(small, tmp_path):
    with h5py.File(write_cool(small, tmp_path / "map.cool")) as file:
        chunk = file["pixels/count"].id.get_chunk_info(0).byte_offset
    for path, place in ((tmp_path / "map.cool", chunk + 50), (Path(write_hic(small, tmp_path / "map.hic")), 1_000)):
        with path.open("r+b") as file:
            file.seek(place)
            file.write(bytes(100))
        assert "damaged" in reason(path)


def test_what_the_file_lacks_is_answered_with_what_it_has(small_cool):
    assert "it has 10 kb" in reason(small_cool, resolution="5kb")
    assert "choose from chr1, chr2" in reason(small_cool, chromosomes="chr3")
    assert "it holds /" in reason(f"{small_cool}::/resolutions/5000")


def test_several_coolers_in_one_file_are_listed(small, tmp_path):
    for group in ("1", "2"):
        write_cool(small, f"{tmp_path}/all.h5::/replicates/{group}")
    assert "several maps (/replicates/1, /replicates/2)" in reason(tmp_path / "all.h5")
    assert as_map(f"{tmp_path}/all.h5::replicates/2").chromsizes == small.sizes


def test_bins_of_varying_width_are_refused_unless_regular_ones_lie_beside_them(small, tmp_path):
    bins = small.bins
    bins.loc[5, "end"] = bins.loc[6, "start"] = 63_000
    path = tmp_path / "map.mcool"
    write_cool(small, f"{path}::/resolutions/1", bins=bins)
    assert "varying width" in reason(path)
    write_cool(small, f"{path}::/resolutions/10000")
    assert as_map(path).resolutions == (10_000,)


def test_bins_that_are_too_coarse_or_off_the_grid(small, small_cool, tmp_path):
    assert "100 kb are too coarse" in reason(write_cool(from_bands({"c": planted(50)}, 100_000), tmp_path / "a.cool"))
    assert "50 kb are too coarse" in reason(small_cool, resolution="50kb")
    shifted = small.bins.assign(start=small.bins.start + 1_234_567, end=small.bins.end + 1_234_567)
    assert "do not start at multiples" in reason(write_cool(small, tmp_path / "b.cool", bins=shifted))


def test_values_that_are_not_contacts(small, tmp_path):
    counts = small.pixels["count"]
    ratio = counts / counts.groupby(small.pixels.bin2_id - small.pixels.bin1_id).transform("mean")
    assert "observed over expected" in reason(write_cool(small.with_counts(ratio), tmp_path / "oe.cool"))
    assert "negative" in reason(write_cool(small.with_counts(np.log(ratio)), tmp_path / "log.cool"))
    lower = replace(small, pixels=small.lower().pixels.sort_values(["bin1_id", "bin2_id"]))
    assert "only the lower triangle" in reason(write_cool(lower, tmp_path / "lower.cool", square=True))


def test_maps_of_two_assemblies_are_not_pooled(small_cool, tmp_path):
    for bands, words in (({"1": 2_500_000}, "chr1 has 2,500,000 bp in"), ({"2L": 9_000}, "no chromosome in common")):
        with pytest.raises(ChromaloopError, match=words):
            as_maps([small_cool, write_hic(from_bands(bands), tmp_path / f"{words[:2]}.hic")])


def test_a_damaged_model(small_cool, tmp_path):
    (tmp_path / "cut.model").write_bytes((BUNDLED / "default.model").read_bytes()[:5_000])
    assert "is damaged" in reason(small_cool, model=tmp_path / "cut.model")


@pytest.mark.parametrize(
    ("resolution", "longest", "words"), [(100, "3Mb", "the limit is 12,000"), (10, "50kb", "the limit is 20,000,000")]
)
def test_limits_are_refused_before_anything_large_is_allocated(small_cool, resolution, longest, words, tmp_path):
    contacts = replace(from_bands({"c": planted(30)}, resolution), sizes={"c": 250_000_000})
    path = write_hic(contacts, tmp_path / "map.hic")
    call_loops(small_cool, threads=1)
    tracemalloc.start()
    try:
        assert words in reason(path, resolution=resolution, max_distance=longest)
        assert tracemalloc.get_traced_memory()[1] < 20_000_000
    finally:
        tracemalloc.stop()


def test_the_command_gives_one_line_and_no_output(refused, small_cool, tmp_path):
    (tmp_path / "cut.cool").write_bytes(Path(small_cool).read_bytes()[:20_000])
    assert "truncated" in refused("call", tmp_path / "cut.cool", "-o", tmp_path / "loops.bedpe")
    assert "--output" in refused("call", small_cool)
    assert list(tmp_path.iterdir()) == [tmp_path / "cut.cool"]


def test_info_describes_a_map_even_if_it_is_too_coarse(cli, tmp_path):
    path = write_hic(from_bands({"2L": planted(50)}, 100_000), tmp_path / "map.hic", KR=np.ones(50))
    result = cli("info", path)
    assert result.returncode == 0
    for words in (".hic version 8", "1: 2L", "100 kb, weights: KR", "too coarse"):
        assert words in result.stdout


def test_every_real_map_is_read_or_is_too_coarse(shared):
    files = [path for path in (shared / "data").rglob("*") if path.suffix in (".cool", ".mcool", ".hic")]
    infos = {path.name: map_info(path) for path in files}
    coarse = {name for name, info in infos.items() if "too coarse" in info.reason}
    assert coarse == {"fly_100kb.mcool", "v8_no_norms_500kb.hic", "v9_fly_100kb.hic"}
    assert all(min(info.depths.values()) > 0 for name, info in infos.items() if name not in coarse)


def test_the_fly_contacts_are_the_same_in_their_mcool_and_their_hic(shared):
    cool, hic = (as_map(shared / "data/formats" / name) for name in ("fly_100kb.mcool", "v9_fly_100kb.hic"))
    assert cool.chromsizes == hic.chromsizes
    for chrom in cool.chromsizes:
        one, other = (sorted(zip(*each.pixels(chrom, 100_000, 0, 400, 30), strict=True)) for each in (cool, hic))
        assert one == other
