"""Broad dots are proven and seldom repeated, and a long tail of noise raises the variance that is allowed for."""

import numpy as np
import pytest
from maps.map_files import from_bands, write_cool

from chromaloop import call_loops
from chromaloop.contacts.noise import measure_noise

BINS, WIDTH = 1_500, 120


def dots_called_and_planted(tmp_path, depth, fold):
    """Dots with a standard deviation of 2.2 bins, 40 bins from the diagonal, where a pixel has `depth` contacts."""
    rows, offsets = np.indices((BINS, WIDTH))
    centres = np.arange(50, BINS - 100, 45)
    bumps = sum(np.exp(-((rows - at) ** 2 + (rows + offsets - at - 40) ** 2) / (2 * 2.2**2)) for at in centres)
    mean = depth * 40 / np.maximum(offsets, 1) * (1 + (fold - 1) * bumps) * (rows + offsets < BINS)
    path = write_cool(from_bands({"chr1": np.random.default_rng(0).poisson(mean)}), tmp_path / "map.cool")
    called = call_loops(path, fdr=0.1, resolution="10kb", max_distance="1Mb").start1.to_numpy() // 10_000
    return (abs(called - centres[:, None]) <= 5).sum(1)


def test_most_faint_broad_dots_are_proven(tmp_path):
    found = dots_called_and_planted(tmp_path, depth=2, fold=2.6)
    assert (found > 0).mean() >= 0.55


def test_a_strong_broad_dot_is_seldom_listed_twice(tmp_path):
    found = dots_called_and_planted(tmp_path, depth=3, fold=6)
    assert found.all()
    assert found.sum() <= len(found) + 2


@pytest.mark.parametrize("families", [0, 0.01])
def test_a_long_tail_raises_the_noise_beyond_the_variance(families):
    rng, expected = np.random.default_rng(0), np.full((BINS, WIDTH), 4, np.float32)
    counts = (rng.poisson(expected) + 12 * (rng.random(expected.shape) < families)).astype(np.float32)
    allowed = measure_noise(counts, expected[:, :100]).at(np.array(4.0)) / (counts.var() / counts.mean())
    assert allowed > 1.2 if families else allowed == pytest.approx(1, abs=0.05)
