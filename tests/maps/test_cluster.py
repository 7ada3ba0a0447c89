"""Properties of the clustering."""

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from chromaloop.calling.cluster import Scored, density_peaks

PLACES = st.tuples(st.integers(0, 25), st.integers(0, 25))
# Sixteenths add up exactly, and make ties common.
PIXELS = st.dictionaries(PLACES, st.integers(1, 16).map(lambda n: n / 16), min_size=1, max_size=120)
RADII = st.integers(1, 5)


def peaks_of(pixels, radius):
    rows, columns = np.array(list(pixels)).T
    peaks = density_peaks(Scored(rows, columns, np.array(list(pixels.values()), np.float32)), radius)
    return list(zip(peaks.rows.tolist(), peaks.columns.tolist(), strict=True))


def apart(one, other):
    return max(abs(one[0] - other[0]), abs(one[1] - other[1]))


@given(PIXELS, RADII)
def test_peaks_are_never_within_the_radius_and_there_is_always_one(pixels, radius):
    peaks = peaks_of(pixels, radius)
    assert peaks == sorted(set(peaks) & set(pixels)) != []
    assert all(apart(one, other) > min(radius, 3) for one in peaks for other in peaks if one != other)

    long_loops = peaks_of({(row, column + 100): score for (row, column), score in pixels.items()}, radius)
    assert all(apart(one, other) > radius for one in long_loops for other in long_loops if one != other)


@given(PIXELS, RADII)
def test_a_pixel_with_none_near_it_is_a_peak(pixels, radius):
    alone = {one for one in pixels if all(apart(one, other) > radius for other in pixels if other != one)}
    assert alone <= set(peaks_of(pixels, radius))


@given(PIXELS, RADII, st.integers(0, 20_000_000), st.randoms())
def test_peaks_follow_a_shift_and_ignore_the_order(pixels, radius, shift, random):
    moved = [((row + shift, column + shift), score) for (row, column), score in pixels.items()]
    random.shuffle(moved)
    assert peaks_of(dict(moved), radius) == [(i + shift, j + shift) for i, j in peaks_of(pixels, radius)]


@given(PIXELS, PIXELS, RADII)
def test_distant_groups_do_not_affect_each_other(one, other, radius):
    far = {(row, column + 28 + radius): score for (row, column), score in other.items()}
    assert peaks_of(one | far, radius) == sorted(peaks_of(one, radius) + peaks_of(far, radius))


@given(PLACES, RADII, st.floats(0.7, 4))
def test_a_blob_gives_its_centre_alone(centre, radius, spread):
    steps = [(i, j) for i in range(-4, 5) for j in range(-4, 5)]
    blob = {(centre[0] + 4 + i, centre[1] + 4 + j): np.exp(-(i * i + j * j) / spread**2) for i, j in steps}
    assert peaks_of(blob, radius) == [(centre[0] + 4, centre[1] + 4)]
