"""Which weights are used, and counts back from maps that were saved balanced."""

import cooler
import numpy as np
import pytest
from maps.map_files import from_bands, planted, write_cool, write_hic

from chromaloop.contacts import load
from chromaloop.contacts.band import ahead
from chromaloop.contacts.load import load_band, read_counts
from chromaloop.contacts.recover import recover_counts
from chromaloop.errors import ChromaloopError
from chromaloop.genome import Region
from chromaloop.maps import as_map

BIAS = np.random.default_rng(1).lognormal(0, 0.25, 600)


@pytest.fixture(scope="module")
def contacts():
    return from_bands({"one": planted(300, bias=BIAS[:300]), "two": planted(300, bias=BIAS[300:], seed=1)})


def band_of(path, chrom="one", balance="auto"):
    opened = as_map(path)
    return load_band(opened, Region(chrom, 0, opened.chromsizes[chrom]), 10_000, 1_500_000, balance)


def error(bias, truth):
    return np.log(bias / truth).std()


def balanced(counts, bias):
    return (counts / bias[:, None] * ahead(1 / bias, counts.shape[1]) * 1e-4).astype(np.float32)


@pytest.mark.filterwarnings("ignore:Iteration limit")
def test_fresh_weights_find_the_true_biases_and_agree_with_cooler_away_from_the_ends(tmp_path):
    path = write_cool(from_bands({"one": planted(600, bias=BIAS, width=60)}), tmp_path / "map.cool")
    band, (theirs, _) = band_of(path), cooler.balance_cooler(cooler.Cooler(path), mad_max=0)
    assert band.weights == "fresh"
    assert error(band.bias, BIAS) < 0.04
    assert error(band.bias[100:-100], 1 / theirs[100:-100]) < 0.01


@pytest.mark.parametrize("vector", [np.ones(600), BIAS[::-1], np.zeros(600), np.full(600, np.inf), -BIAS])
def test_a_vector_that_does_not_flatten_the_coverage_is_passed_over(contacts, vector, tmp_path):
    band = band_of(write_cool(contacts, tmp_path / "map.cool", weight=vector, KR=BIAS))
    assert band.weights == "KR"
    assert error(band.bias, BIAS[:300]) < 0.04


@pytest.mark.parametrize("write", [write_cool, write_hic])
@pytest.mark.parametrize("balance", ["auto", "kr"])
def test_a_chromosome_without_its_vector_is_balanced_in_memory(contacts, write, balance, tmp_path):
    path = write(contacts, tmp_path / "map", KR=np.where(np.arange(600) < 300, BIAS, np.nan))
    one, two = (band_of(path, chrom, balance) for chrom in contacts.sizes)
    assert (one.weights, two.weights) == ("KR", "fresh")
    assert error(two.bias, BIAS[300:]) < 0.04


def test_balance_names_a_column_or_none_or_fresh(contacts, tmp_path):
    path = write_cool(contacts, tmp_path / "map.cool", weight=1 / BIAS, mine=BIAS**-0.5)
    assert error(band_of(path, balance="mine").bias, BIAS[:300] ** 0.5) < 1e-6
    assert (band_of(path, balance="none").bias == 1).all()
    assert band_of(path, balance="fresh").weights == "fresh"
    with pytest.raises(ChromaloopError, match=r"no weights 'KR'.*auto, fresh, none, mine, weight"):
        band_of(path, balance="KR")


def test_counts_come_back_exactly_where_pixels_hold_single_contacts():
    counts = planted(600, bias=BIAS, depth=5, width=300)
    values = balanced(counts, BIAS)
    recover_counts(values)
    np.testing.assert_array_equal(values, counts)


@pytest.mark.parametrize("depth", [40, 3000])
@pytest.mark.parametrize("cut_to_domains", [False, True])
def test_without_single_contacts_the_noise_gives_the_depth(depth, cut_to_domains):
    counts = planted(600, bias=BIAS, depth=depth, width=30)
    if cut_to_domains:
        counts *= np.arange(30) < 30 - np.arange(600)[:, None] % 30
    values = balanced(counts, BIAS)
    recover_counts(values)
    assert values.sum() / counts.sum() == pytest.approx(1, abs=0.25)


def test_a_balanced_map_read_at_coarser_bins_gives_the_coarser_counts(tmp_path, monkeypatch):
    raw = from_bands({"one": planted(600, bias=BIAS, depth=3, width=300)})
    monkeypatch.setattr(load, "CELLS_PER_RECOVERY", 100_000)
    (counts, _), (recovered, was_raw) = (
        read_counts(as_map(write_cool(each, tmp_path / name)), "one", 20_000, range(10, 300), 140)
        for name, each in (("raw", raw), ("balanced", raw.balanced(1 / BIAS)))
    )
    assert not was_raw
    assert np.mean(recovered == counts) > 0.99
