"""Things that look like loops and are not, and values that are not counts."""

import re
import shutil

import cooler
import numpy as np
import pytest
from planted import found
from structured import structured_counts

from chromaloop import ChromaloopError, call_loops, compare_maps, map_info
from chromaloop.contacts.load import make_band, read_counts
from chromaloop.contacts.noise import dispersion
from chromaloop.contacts.simulate import simulate_counts
from chromaloop.maps import as_map
from chromaloop.maps.write import write_cool

GM, K562 = "data/maps/test/gm12878_chr22_10kb.cool", "data/maps/test/k562_chr22_5kb.cool"


def rewritten(source, path, change):
    """The map with `change(pixels)` for its counts, and no weights."""
    clr = cooler.Cooler(str(source))
    pixels = clr.pixels()[:]
    pixels["count"] = change(pixels)
    bins, dtypes = clr.bins()[["chrom", "start", "end"]][:], {"count": pixels["count"].dtype}
    cooler.create_cooler(str(path), bins, pixels[pixels["count"] > 0], dtypes=dtypes, h5opts={"compression": None})
    return path


def places(calls):
    return set(zip(calls.start1, calls.start2, strict=True))


def test_a_hot_pixel_changes_no_call(shared):
    hot, clean = (call_loops(shared / f"data/hard/hot_pixel{name}.cool") for name in ("", "_clean"))
    assert places(hot) == places(clean) != set()


def test_spikes_are_not_called_and_leave_the_other_calls(shared, tmp_path):
    spiked = []

    def change(pixels):
        near = pixels.index[(pixels.bin2_id - pixels.bin1_id).between(5, 100)]
        chosen = np.random.default_rng(0).choice(near, 22, replace=False)
        spiked.extend(pixels.loc[chosen, ["bin1_id", "bin2_id"]].to_numpy())
        pixels.loc[chosen, "count"] += np.array([100] * 20 + [20_000, 200_000], np.int32)
        return pixels["count"]

    calls = call_loops(rewritten(shared / GM, tmp_path / "spiked.cool", change))
    clean = call_loops(shared / GM, balance="fresh")
    bins = np.array(spiked) - cooler.Cooler(str(shared / GM)).offset("chr22")
    assert not (found(bins, calls) & ~found(bins, clean)).any()
    for some, others in ((clean, calls), (calls, clean)):
        assert found(list(np.array(list(places(some[some.score > 0.6]))) // 10_000), others).all()


def test_a_blob_of_huge_counts_leaves_the_decay_and_the_biases():
    counts = simulate_counts(np.random.default_rng(0), 800, 200, depth=5)
    clean = make_band("chr1", 10_000, 0, counts.copy())
    counts[300, 40:42] = counts[301, 39:41] = 50_000
    band = make_band("chr1", 10_000, 0, counts)
    assert np.allclose(band.decay, clean.decay, rtol=0.01)
    assert np.allclose(band.bias, clean.bias, rtol=0.05)


@pytest.mark.parametrize("resolution", [10_000, 25_000])
def test_sharp_real_dots_at_coarse_bins_are_no_spikes(shared, resolution):
    opened = as_map(shared / "data/maps/other/hffc6_microc_chr17_5kb.cool")
    rows = range(62_500_000 // resolution, 63_500_000 // resolution)
    assert not len(
        make_band("chr17", resolution, 0, read_counts(opened, "chr17", resolution, rows, len(rows))[0]).spikes.rows
    )
    counts = simulate_counts(np.random.default_rng(0), 400, 130, 25_000, depth=200)
    counts[200, 20] *= 6
    assert not len(make_band("chr1", 25_000, 0, counts).spikes.rows)


def test_a_map_too_shallow_for_any_bins_is_told_what_it_needs(shared, tmp_path, caplog):
    thin = rewritten(
        shared / GM, tmp_path / "thin.cool", lambda p: np.random.default_rng(0).binomial(p["count"], 0.005)
    )
    for path in (thin, shared / "data/hard/near_empty_fly.cool"):
        caplog.clear()
        assert call_loops(path).empty
        assert "too shallow for any bin size: it needs about" in caplog.text


def test_a_comparison_of_maps_too_shallow_is_told_so_too(shared, tmp_path, caplog):
    def thinned(seed):
        rng = np.random.default_rng(seed)
        return rewritten(shared / GM, tmp_path / f"{seed}.cool", lambda pixels: rng.binomial(pixels["count"], 0.002))

    assert compare_maps(thinned(0), thinned(1)).table.empty
    assert "too shallow for any bin size" in caplog.text


def test_every_call_has_contacts_in_its_window(shared, tmp_path):
    thin = rewritten(shared / GM, tmp_path / "thin.cool", lambda p: np.random.default_rng(0).binomial(p["count"], 0.03))
    calls, matrix = call_loops(thin, resolution="10kb", min_score=0), cooler.Cooler(str(thin)).matrix(balance=False)
    matrix = matrix.fetch("chr22")
    assert len(calls) > 100
    assert all(matrix[i - 1 : i + 2, j - 1 : j + 2].any() for i, j in np.array(list(places(calls))) // 10_000)


def test_viewpoint_capture_is_refused_and_tiled_capture_is_not(shared, tmp_path):
    viewpoints = shared / "data/hard/viewpoint_capture.cool"
    copy = shutil.copy(viewpoints, tmp_path / "copy.cool")
    for job in (call_loops, lambda path: compare_maps(path, copy)):
        with pytest.raises(ChromaloopError, match="viewpoint capture"):
            job(viewpoints)
    assert len(call_loops(shared / "data/maps/other/mouse_runx1_2kb_wt.cool")) > 10


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda counts: np.log1p(counts), r"are log\(1 \+ count\)"),
        (lambda counts: np.log2(1 + counts), r"are log2\(1 \+ count\)"),
        (lambda counts: np.sqrt(counts), "logarithm or a root"),
        (lambda counts: np.rint(100 * np.log1p(counts)).astype(int), "logarithm or a root"),
    ],
)
def test_transformed_values_are_refused(shared, tmp_path, change, cause):
    with pytest.raises(ChromaloopError, match=cause):
        call_loops(rewritten(shared / GM, tmp_path / "map.cool", lambda pixels: change(pixels["count"])))


def test_sparse_observed_over_expected_is_refused(shared):
    with pytest.raises(ChromaloopError, match="observed over expected"):
        call_loops(shared / "data/hard/obs_exp_sparse.cool")


@pytest.mark.parametrize("depth", [0.5, 5, 100])
@pytest.mark.parametrize("unit", [1, 3, 10])
def test_dispersion_is_the_value_of_one_contact(depth, unit):
    counts = simulate_counts(np.random.default_rng(0), 2_000, 140, depth=depth, borders=range(0, 2_000, 50))
    assert dispersion(unit * counts).value == pytest.approx(unit, rel=0.05)


@pytest.mark.parametrize("factor", [10, 1.4, 3.7])
def test_scaled_halves_of_one_map_do_not_differ(shared, tmp_path, factor):
    def half(second):
        def change(pixels):
            first = np.random.default_rng(0).binomial(pixels["count"], 0.5)
            return np.rint(factor * (pixels["count"] - first if second else first)).astype(int)

        return rewritten(shared / K562, tmp_path / f"{second}.cool", change)

    tally = compare_maps(half(False), half(True)).tally
    assert tally["gained"] + tally["lost"] == 0 < tally["stable"]


def test_a_deep_and_noisy_map_keeps_its_counts(tmp_path):
    counts = structured_counts(np.random.default_rng(0), 1_000, 10_000, 100, noise=0.3, width=200)[0]
    write_cool(counts, "chr1", 10_000, tmp_path / "map.cool")
    read, raw = read_counts(as_map(tmp_path / "map.cool"), "chr1", 10_000, range(1_000), 200)
    assert raw
    np.testing.assert_array_equal(read, counts)


def test_info_reads_bins_of_500_bp(shared):
    assert map_info(shared / "data/hard/short_loops_500bp.cool").depths[500] > 0


@pytest.mark.parametrize("share", [0.001, 0.0002])
def test_the_depth_that_a_near_empty_map_needs_follows_its_reads(shared, tmp_path, caplog, share):
    thin = rewritten(shared / GM, tmp_path / "t.cool", lambda p: np.random.default_rng(0).binomial(p["count"], share))
    assert call_loops(thin).empty
    times = int(re.search(r"needs about (\d+) times", caplog.text)[1])
    # The whole map has 20 contacts in a pixel of 20 kb, which needs 0.4.
    assert 0.5 < times * share * 20 / 0.4 < 2
