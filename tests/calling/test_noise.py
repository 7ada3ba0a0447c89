"""Whether a lone pixel is an artefact depends on the library, and dots come in more than one width."""

import cooler
import numpy as np
import pytest
from planted import as_table, found

from chromaloop import call_loops, read_loops, score_loops
from chromaloop.calling.dots import dot_tests
from chromaloop.contacts.load import make_band
from chromaloop.contacts.simulate import simulate_counts
from chromaloop.loops.matching import midpoints, spans
from chromaloop.maps.write import write_cool

HARD = "data/hard"


def test_families_of_duplicates_are_spikes_and_not_dots(shared):
    calls = call_loops(shared / HARD / "duplicates.cool", artefacts=True)
    assert (calls.evidence == "dot").sum() <= 2
    assert (calls.evidence == "spike").sum() > 50


@pytest.mark.parametrize(("families", "evidence"), [(0, "dot"), (1_500, "inferred")])
def test_two_high_pixels_are_a_dot_only_in_a_library_with_few_lone_ones(tmp_path, families, evidence):
    rng = np.random.default_rng(0)
    counts = simulate_counts(rng, 1_000, 160, depth=10)
    counts[rng.integers(0, 800, families), rng.integers(5, 150, families)] += 30
    counts[900, 40:42] += 30
    write_cool(counts, "chr1", 10_000, tmp_path / "map.cool")
    assert score_loops(as_table([(900, 940)]), {"m": tmp_path / "map.cool"}).m_evidence[0] == evidence


def test_no_hot_pixel_is_a_dot_whatever_chance_puts_beside_it():
    rng = np.random.default_rng(0)
    counts, rows = simulate_counts(rng, 3_000, 100, depth=10), np.arange(20, 2_900, 20)
    counts[rows, 30] += 5_000
    assert dot_tests(make_band("chr1", 10_000, 0, counts), rows, rows + 30).spike.all()


def test_sharp_loops_are_called_if_they_have_shoulders_and_are_measured_whole(shared):
    path, planted = shared / HARD / "sharp_loops.cool", read_loops(shared / HARD / "sharp_loops.bedpe", ranked=False)
    bins, calls = np.array(midpoints(planted)).T // 10_000, call_loops(path, artefacts=True)
    assert found(bins, calls[calls.evidence == "dot"]).sum() >= 40
    assert found(bins, calls).sum() >= 58
    matrix = cooler.Cooler(str(path)).matrix(balance=False)[:]
    stored = [matrix[row - 1 : row + 2, column - 1 : column + 2].sum() for row, column in bins]
    assert score_loops(planted, {"m": path}).m_observed.tolist() == stored


def test_a_faint_broad_dot_is_significant():
    down, across = np.mgrid[-6:7, -6:7]
    mean, rows = 50 / np.arange(1, 161) * np.ones((2_000, 1)), np.arange(50, 1_800, 50)
    for row in rows:
        mean[row + down, 60 + across - down] *= 1 + 2 * np.exp(-(down**2 + across**2) / (2 * 2.2**2))
    band = make_band("chr1", 10_000, 0, np.random.default_rng(0).poisson(mean).astype(np.float32))
    # The narrow window alone gives about 2.
    assert np.median(dot_tests(band, rows, rows + 60, max_shift=0).zscore) > 2.6


def test_a_map_without_its_low_counts_is_not_taken_for_a_noisy_one(shared):
    assert len(call_loops(shared / "data/maps/test/gm12878_chr21_10kb.cool", fdr=0.1)) >= 42


def test_fine_bins_are_searched_as_far_as_they_have_contacts(shared):
    planted = read_loops(shared / HARD / "fine_loops_200bp.bedpe", ranked=False)
    long = np.array(midpoints(planted[spans(planted) > 150_000])).T
    calls = np.array(midpoints(call_loops(shared / HARD / "fine_loops_200bp.cool"))).T
    assert (abs(long[:, None] - calls).max(2).min(1) <= 2_000).sum() >= 90
