"""Loops are found wherever they lie, and whatever their chromosome is called."""

import numpy as np
import pandas as pd
import pytest
from maps.map_files import best, from_bands, planted, write_cool, write_hic, write_hicpro

from chromaloop.calling import strip
from chromaloop.calling.call import call_loops
from chromaloop.contacts import scan
from chromaloop.errors import ChromaloopError
from chromaloop.genome import Region, parse_length, parse_region

NAMES = ["1", "chr2", "Chr3", "I", "2L", "NC_000001.11", "HLA-A*01:01", "NA", "007"]
WRITERS = {
    "cooler": write_cool,
    "hic": write_hic,
    "HiC-Pro": lambda contacts, path: write_hicpro(contacts, path, path.with_name("map_abs.bed")),
}


def call(source, **options):
    return call_loops(source, **{"min_score": 0, "threads": 1, **options})


def assert_each_found_once(loops, truth):
    """Within one bin, and ahead of every other call."""
    top = np.array(sorted(best(loops, len(truth))))
    assert (np.abs(top[:, None] - np.array(truth)).max(2) <= 1).sum(0).tolist() == [1] * len(truth)
    every = np.stack([loops.start1, loops.start2], axis=1) // 10_000
    assert (np.abs(every[:, None] - np.array(truth)).max(2) <= 1).sum(0).tolist() == [1] * len(truth)


@pytest.mark.parametrize(
    ("bins", "truth"), [(400, [(0, 25), (3, 60), (340, 396), (372, 399)]), (130, [(2, 30), (50, 75), (90, 128)])]
)
def test_loops_at_both_ends_of_a_chromosome(bins, truth, tmp_path):
    contacts = from_bands({"before": 300_000, "c": planted(bins, truth), "after": 300_000})
    loops = call(write_cool(contacts, tmp_path / "map.cool"))
    assert_each_found_once(loops, truth)
    assert loops.end2.max() <= contacts.sizes["c"]


@pytest.fixture(scope="module")
def on_borders(tmp_path_factory):
    """Loops on every row near the borders of strips and, for pieces of 300 rows, of pieces."""
    rows = [edge + step for edge in (strip.ROWS, 300, 2 * strip.ROWS, 600) for step in range(-2, 2)]
    truth = [(row, row + 15 + 14 * (number % 4)) for number, row in enumerate(rows)]
    return write_cool(from_bands({"c": planted(900, truth)}), tmp_path_factory.mktemp("borders") / "map.cool"), truth


def test_the_calls_do_not_depend_on_the_strips_or_the_threads(on_borders, monkeypatch):
    path, truth = on_borders
    loops = call(path)
    assert_each_found_once(loops, truth)
    assert call(path, threads=3).equals(loops)
    # A matrix product's last bit depends on its shape.
    monkeypatch.setattr(strip, "ROWS", 44)
    pd.testing.assert_frame_equal(call(path, threads=3), loops, rtol=2e-3)


def test_a_loop_on_the_border_of_two_pieces_is_called_once(on_borders, monkeypatch):
    path, truth = on_borders
    monkeypatch.setattr(scan, "CELLS_PER_PIECE", 300 * scan.NARROWEST_BAND)
    said = []
    assert_each_found_once(call(path, max_distance="1Mb", progress=lambda doing, share: said.append(share)), truth)
    assert said == sorted(said)
    assert said[-1] == 1


@pytest.mark.parametrize("form", WRITERS)
def test_any_chromosome_name_beside_empty_and_short_ones(form, tmp_path):
    bands = {name: planted(70, [(15, 40)], seed) for seed, name in enumerate(NAMES)}
    bands = {"empty": 2_000_000, "short": planted(8), **bands, "one bin": planted(1)}
    path = WRITERS[form](from_bands(bands), tmp_path / "map")
    loops = call(path)
    assert list(loops.chrom1.unique()) == NAMES
    for _, own in loops.groupby("chrom1"):
        assert_each_found_once(own, [(15, 40)])
    chosen = call(path, chromosomes="chr1,2,CHR3,hla-a*01:01")
    assert list(chosen.chrom1.unique()) == ["1", "chr2", "Chr3", "HLA-A*01:01"]


def test_counts_all_past_two_to_the_31(small, tmp_path):
    loops = call(write_cool(small.with_counts(small.pixels["count"] * 2**31), tmp_path / "map.cool"), chromosomes="1")
    assert_each_found_once(loops, [(40, 70), (120, 165)])
    assert loops.observed.tolist() == list(small.dense("chr1")[loops.start1 // 10_000, loops.start2 // 10_000])


def test_a_map_with_no_contacts_says_so(tmp_path, caplog):
    assert call(write_cool(from_bands({"c": 3_000_000}), tmp_path / "map.cool")).empty
    assert "no contacts" in caplog.text


@pytest.mark.parametrize(("text", "bp"), [("10kb", 10_000), ("1.5M", 1_500_000), ("5,000", 5_000), ("1e+04", 10_000)])
def test_lengths(text, bp):
    assert parse_length(text) == bp


@pytest.mark.parametrize("text", ["", "kb", "-5kb", "1,5Mb", "0.5", "nan", "10 kB x"])
def test_what_is_not_a_length(text):
    with pytest.raises(ChromaloopError, match="not a length"):
        parse_length(text)


def test_regions_on_names_with_colons():
    sizes = {"HLA-A*01:01": 3_000, "chr8": 2_000_000}
    assert parse_region("HLA-A*01:01", sizes) == Region("HLA-A*01:01", 0, 3_000)
    assert parse_region("HLA-A*01:01:1k-2k", sizes) == Region("HLA-A*01:01", 1_000, 2_000)
    assert parse_region("8:1,500,000-3M", sizes) == Region("chr8", 1_500_000, 2_000_000)
