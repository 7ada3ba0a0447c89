"""Properties of the band and its tiles, against dense matrices and cooler."""

from dataclasses import replace

import cooler
import hictkpy
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from maps.map_files import from_bands, write_cool, write_dump, write_hic, write_hic_with_hictkpy, write_hicpro

from chromaloop.calling.strip import BLOCK, MARGIN, Strips
from chromaloop.contacts import load
from chromaloop.contacts.balance import Sums
from chromaloop.contacts.band import IGNORED_DIAGONALS
from chromaloop.contacts.load import load_band, make_band, read_counts
from chromaloop.genome import Region
from chromaloop.maps import as_map, as_maps, cool

SEEDS = st.integers(0, 2**32 - 1)
BINS = {"a": 37, "empty": 12, "b": 90}


def sheared(matrix, width):
    return np.stack([np.pad(np.diagonal(matrix, d), (0, min(d, len(matrix)))) for d in range(width)], axis=1)


def random_band(seed, bins, width):
    rng = np.random.default_rng(seed)
    alive = rng.random(bins) > rng.choice([0, 0.05, 0.5])
    matrix = np.triu(rng.poisson(rng.choice([0.02, 1, 30]), (bins, bins))) * np.outer(alive, alive)
    return sheared(matrix, width).astype(np.float32)


def dense(counts):
    matrix = np.zeros((len(counts), sum(counts.shape)))
    for row, values in enumerate(counts):
        matrix[row, row : row + len(values)] = values
    return matrix[:, : len(counts)]


@pytest.fixture(scope="module")
def genome():
    """Cis and trans contacts at every distance."""
    sizes = {name: bins * 1_000 - 300 for name, bins in BINS.items()}
    contacts = from_bands(sizes, 1_000)
    filled = (contacts.bins.chrom != "empty").to_numpy()
    matrix = np.triu(np.random.default_rng(0).poisson(0.8, (len(filled),) * 2)) * np.outer(filled, filled)
    i, j = np.nonzero(matrix)
    return replace(contacts, pixels=pd.DataFrame({"bin1_id": i, "bin2_id": j, "count": matrix[i, j]}))


def uncompressed(contacts, folder):
    cooler.create_cooler(str(folder / "map.cool"), contacts.bins, contacts.pixels, h5opts={"compression": None})
    return folder / "map.cool"


def small_chunks(contacts, folder):
    options = {"chunks": (3,), "compression": "gzip", "shuffle": True}
    cooler.create_cooler(str(folder / "map.cool"), contacts.bins, contacts.pixels, h5opts=options)
    return folder / "map.cool"


WRITERS = {
    "small chunks": small_chunks,
    "uncompressed": uncompressed,
    "square": lambda c, d: write_cool(c.square(), d / "map.cool", square=True),
    "hic 8": lambda c, d: write_hic(c, d / "map.hic"),
    "hic 9": lambda c, d: write_hic_with_hictkpy(c, d / "map.hic"),
    "HiC-Pro": lambda c, d: write_hicpro(c.square(), d / "s.matrix", d / "s_abs.bed"),
}


@pytest.fixture(scope="module", params=WRITERS)
def stored(request, genome, tmp_path_factory):
    return as_map(WRITERS[request.param](genome, tmp_path_factory.mktemp("genome")))


@given(st.sampled_from(list(BINS)), st.integers(1, 4), st.integers(1, 100), st.integers(1, 50), st.data())
def test_a_band_holds_the_diagonals_of_the_dense_matrix(genome, stored, chrom, factor, width, rows_per_read, data):
    matrix = genome.dense(chrom)
    bins = -(-len(matrix) // factor)
    matrix = np.pad(matrix, (0, bins * factor - len(matrix))).reshape(bins, factor, bins, factor).sum((1, 3))
    first = data.draw(st.integers(0, bins - 1))
    last = data.draw(st.integers(first + 1, bins))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(load, "ROWS_PER_READ", rows_per_read)
        patch.setattr(cool, "PIXELS_PER_READ", 200)
        counts, raw = read_counts(stored, chrom, 1_000 * factor, range(first, last), width, threads=2)
    assert raw
    np.testing.assert_array_equal(counts, sheared(matrix[first:last, first:last], width))


@pytest.mark.parametrize("version", [8, 9])
def test_vectors_of_a_hic_are_those_that_hictkpy_reads(genome, version, tmp_path):
    kr = np.where(genome.bins.chrom == "a", np.nan, np.random.default_rng(0).random(len(genome.bins)))
    path = write_hic(genome, tmp_path / "map.hic", version, KR=kr, VC=np.arange(len(kr)) + 1.0)
    ours, theirs = as_map(path), hictkpy.File(path, 1_000)
    assert list(ours.chromsizes) == list(BINS)
    assert ours.weight_names(1_000) == theirs.avail_normalizations() == ["KR", "VC"]
    assert [bool(ours.occupied(chrom, 1_000)) for chrom in BINS] == [True, False, True]
    for name in ("KR", "VC"):
        np.testing.assert_array_equal(ours.weights("b", 1_000, name), theirs.weights(name)[-BINS["b"] :])
    assert np.isnan(ours.weights("a", 1_000, "KR")).all()


def test_a_table_of_bins_with_holes_keeps_its_coordinates(genome, tmp_path):
    kept = np.flatnonzero((genome.bins.index % 7 != 3) & (genome.bins.index > 4) | (genome.bins.end % 1_000 > 0))
    full = genome.where(genome.pixels.bin1_id.isin(kept) & genome.pixels.bin2_id.isin(kept))
    pixels = full.pixels.assign(**{side: np.searchsorted(kept, full.pixels[side]) for side in ("bin1_id", "bin2_id")})
    bins = genome.bins.iloc[kept].reset_index(drop=True)
    opened = as_map(write_cool(replace(full, pixels=pixels), tmp_path / "map.cool", bins=bins, weight=kept + 1.0))
    counts, _ = read_counts(opened, "a", 1_000, range(37), 9)
    np.testing.assert_array_equal(counts, sheared(full.dense("a"), 9))
    numbers = np.arange(37)
    expected = np.where(np.isin(numbers, kept), numbers + 1, np.nan)
    np.testing.assert_array_equal(opened.weights("a", 1_000, "weight"), expected)


def test_pooled_maps_may_differ_in_form_spelling_and_chromosomes(small, small_cool, tmp_path):
    second = from_bands({"X": 500_000, "2": sheared(small.dense("chr2"), 130)})
    dump = write_dump(from_bands({"2": sheared(small.dense("chr2")[:100, :100], 100)}), tmp_path / "chr2.txt")
    maps = as_maps([small_cool, write_hic(second, tmp_path / "map.hic"), dump])
    assert [each.chromsizes for each in maps] == [small.sizes | {"X": 500_000}] * 3
    for chrom, copies in (("chr1", 1), ("chr2", 2)):
        expected = small.dense(chrom) * copies
        expected[:100, :100] += small.dense(chrom)[:100, :100] * (chrom == "chr2")
        band = load_band(maps, Region(chrom, 0, small.sizes[chrom]), 10_000, 490_000)
        np.testing.assert_array_equal(band.counts, sheared(expected, 50))


@settings(max_examples=100)
@given(SEEDS, st.integers(1, 60), st.integers(1, 70), st.integers(0, 500), st.data())
def test_a_tile_anywhere_is_a_cut_from_the_dense_matrices(seed, bins, width, first, data):
    counts = random_band(seed, bins, width)
    original = dense(counts)
    band = make_band("c", 10_000, first, counts)
    assert np.isfinite(band.bias).all()
    assert not band.decay[:IGNORED_DIAGONALS].any()
    expected = dense(np.tile(band.decay, (bins, 1))) * np.outer(band.bias, band.bias)
    row, column = (data.draw(st.integers(-30, bins + 5)) for _ in range(2))
    height, length = (data.draw(st.integers(1, 40)) for _ in range(2))
    cut = np.s_[row + 50 : row + 50 + height, column + 50 : column + 50 + length]
    tile = band.tile(first + row, first + column, height, length)
    np.testing.assert_array_equal(tile[0], np.pad(original * (expected > 0), 50)[cut])
    np.testing.assert_allclose(tile[1], np.pad(expected, 50)[cut], rtol=1e-5)


@given(SEEDS, st.integers(3, 600), st.integers(3, 40))
def test_coverage_is_the_symmetric_matrix_times_the_weights(seed, bins, width):
    counts, weights = random_band(seed, bins, width), np.random.default_rng(seed).random(bins)
    upper = np.triu(dense(counts), IGNORED_DIAGONALS)
    np.testing.assert_allclose(Sums(counts, threads=2).coverage(weights), (upper + upper.T) @ weights, rtol=1e-4)


@given(SEEDS, st.integers(5, 500), st.integers(0, 9), st.integers(2, 6), st.integers(1, 30))
def test_strips_offer_each_observed_pixel_in_range_once(seed, bins, first, shortest, span):
    band = make_band("c", 10_000, first, random_band(seed, bins, 40))
    offered = np.zeros((bins, bins))
    for strip in Strips(band, range(shortest, shortest + span)):
        i, j = np.indices(np.multiply(strip.blocks, BLOCK))
        i, j = (each[strip.eligible(i + strip.first, j + strip.first)] for each in (i, j))
        origin = strip.first - first
        np.add.at(offered, (i + origin, j + origin), 1)
        np.testing.assert_array_equal(strip.pixels[0, i + MARGIN, j + MARGIN], band.counts[i + origin, j - i])
    observed = dense(band.expected()) > 0
    np.testing.assert_array_equal(offered, np.tril(np.triu(observed, shortest), shortest + span - 1))
