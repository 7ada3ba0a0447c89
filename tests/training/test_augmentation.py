import numpy as np
import pytest

from chromaloop.contacts.band import unsheared
from chromaloop.contacts.load import make_band
from chromaloop.contacts.simulate import simulate_counts
from chromaloop.training.maps import shapes
from chromaloop.training.maps.augment import add_duplicates, multiply, rebalance
from chromaloop.training.maps.labels import LoopList, soft_labels
from chromaloop.training.maps.simulated import simulated_map


@pytest.fixture(scope="module")
def band():
    return make_band("chr1", 10_000, 0, simulate_counts(np.random.default_rng(0), 400, 80, depth=20))


def test_a_sharp_dot_fills_one_pixel_or_is_shared_by_those_that_it_touches():
    planted = shapes.Dots(np.array([[20.5, 50.5], [60.0, 90.5]]), np.array([9.0, 9.0]), width=0.15, halo=0)
    matrix = unsheared(shapes.dots((100, 60), planted) - 1)
    assert np.argwhere(matrix > 0.1).tolist() == [[20, 50], [59, 90], [60, 90]]
    assert matrix[matrix > 0.1] == pytest.approx([8, 4, 4], rel=0.01)


@pytest.mark.parametrize("factor", [0.3, 3.0])
def test_multiplying_a_band_changes_its_mean_and_keeps_poisson_noise(band, factor):
    counts = multiply(band, np.random.default_rng(1), np.full(band.counts.shape, factor)).counts
    seen = band.expected() > 0
    counts, mean = counts[seen], factor * band.expected()[seen]
    assert counts.sum() / mean.sum() == pytest.approx(1, abs=0.01)
    assert np.mean((counts - mean) ** 2 / mean) == pytest.approx(1, abs=0.05)


def test_duplicates_add_noise_to_pixels_that_have_contacts_and_to_no_others(band):
    copies = [add_duplicates(band, np.random.default_rng(seed)) for seed in range(5)]
    for each in copies:
        np.testing.assert_array_equal(each.counts > 0, band.counts > 0)
        assert each.depth / band.depth == pytest.approx(each.counts.sum() / band.counts.sum(), rel=1e-3)
    assert max(each.dispersion for each in copies) > 2 * band.dispersion


@pytest.mark.parametrize("pulled_down", [False, True])
def test_a_simulated_map_is_enriched_where_its_targets_are_high(pulled_down):
    rng, by_target = np.random.default_rng(0), np.zeros((2, 2))
    for _ in range(8):
        band, lists = simulated_map(rng, pulled_down)
        band = rebalance(band, pulled_down)
        rows, offsets = np.nonzero(band.expected() > 1)
        high = soft_labels(lists, rows, rows + offsets, band.resolution) > 0.4
        enrichment = band.counts[rows, offsets] / band.expected()[rows, offsets]
        by_target += [[enrichment[which].sum(), which.sum()] for which in (high, ~high)]
    at_loops, elsewhere = by_target[:, 0] / by_target[:, 1]
    assert at_loops > 2 * elsewhere


def test_targets_equal_a_search_of_every_loop():
    rng = np.random.default_rng(0)
    centres = np.stack([np.arange(20) * 90_000, rng.integers(0, 2_000_000, 20)], axis=1)
    loops = LoopList(np.stack([centres, centres], axis=2), rng.random(20))
    rows, columns = np.mgrid[:400, :400]
    spreads = np.hypot(*((np.stack([rows, columns])[..., None] + 0.5) * 5_000 - centres.T[:, None, None])) / 6_500
    wanted = (loops.strength * np.exp(-(spreads**2) / 2) * (spreads < 2.5)).max(2)
    np.testing.assert_allclose(soft_labels([loops], rows, columns, 5_000), wanted, atol=1e-6)
