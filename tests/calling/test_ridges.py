"""Calls on ridges across the diagonal are set aside, and dots are not."""

import numpy as np
import pytest
from structured import add_dot

from chromaloop import call_loops
from chromaloop.calling.ridges import on_ridge
from chromaloop.contacts.load import make_band

CENTRE = 200
ROWS, OFFSETS = np.ogrid[:400, :120]


def plain(depth):
    return np.ones((400, 1)) * 10 * depth / np.maximum(OFFSETS, 1)


def jet(depth, spread=1.0, tilt=0.0):
    """A threefold ridge that leaves the diagonal at CENTRE, `tilt` degrees from a right angle, and the pixels on it."""
    slope, offsets = np.tan(np.radians(tilt)), np.arange(16, 80, 4)
    ridge = np.exp(-((ROWS + OFFSETS / 2 - CENTRE - slope * OFFSETS / 2) ** 2) / (2 * spread**2))
    rows = np.rint(CENTRE + (slope - 1) * offsets / 2).astype(int)
    return plain(depth) * (1 + 2 * ridge), rows, rows + offsets


def labelled(mean, rows, columns, dots=False):
    counts = np.random.default_rng(0).poisson(mean).astype(np.float32)
    band = make_band("chr1", 10_000, 0, counts)
    return on_ridge(band, np.asarray(rows), np.asarray(columns), np.full(len(rows), dots))


@pytest.mark.parametrize("tilt", [0, 10, -18])
@pytest.mark.parametrize(("depth", "spread"), [(10, 1), (10, 2), (100, 0.5), (100, 3)])
def test_the_pixels_of_a_ridge_are_labelled_and_those_beside_it_are_not(depth, spread, tilt):
    mean, rows, columns = jet(depth, spread, tilt)
    assert labelled(mean, rows, columns).mean() > 0.8
    assert not labelled(mean, rows + 60, columns + 60).any()


def test_a_faint_ridge_counts_only_where_other_dots_lie_on_clear_ones():
    clear, rows, columns = jet(10)
    mean = clear + 0.15 * np.roll(clear - plain(10), 100, axis=0)
    alone = labelled(mean, rows + 100, columns + 100, dots=True)
    together = labelled(mean, np.append(rows, rows + 100), np.append(columns, columns + 100), dots=True)[len(rows) :]
    assert alone.mean() < 0.2 < 0.4 < together.mean()


def test_a_dot_on_a_ridge_is_kept():
    mean, rows, columns = jet(50)
    add_dot(mean, rows[5], columns[5], 1, 4)
    assert labelled(mean, rows[[5, 12]], columns[[5, 12]]).tolist() == [False, True]


def test_a_weak_dot_between_two_strong_ones_is_on_no_ridge():
    mean, rows, columns = plain(100), [166, 170, 174], [234, 230, 226]
    for row, column, fold in zip(rows, columns, (12, 3, 12), strict=True):
        add_dot(mean, row, column, 1.2, fold)
    assert not labelled(mean, rows, columns).any()


def test_a_stripe_and_a_step_are_no_ridge():
    stripe, step = plain(100), plain(100) * np.where(ROWS + OFFSETS / 2 > CENTRE, 3, 1)
    stripe[170:173, :100] *= 3
    assert not labelled(stripe, [171], [220]).any()
    assert not labelled(step, [178, 180, 182], [224, 226, 228]).any()


def test_jets_leave_at_most_three_dots(shared):
    calls = call_loops(shared / "data/hard/jets.cool", artefacts=True)
    assert (calls.evidence == "dot").sum() <= 3
    assert (calls.evidence == "ridge").sum() == calls.attrs["artefacts"]["ridge"] > 10
