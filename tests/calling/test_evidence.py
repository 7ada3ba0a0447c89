"""The q-values keep their promise, and find dots."""

import numpy as np
import pandas as pd
import pytest
from planted import as_table, planted_map
from scipy import stats
from structured import structured_counts

from chromaloop import call_loops, load_model, score_loops
from chromaloop.calling.caller import BandCaller
from chromaloop.calling.dots import dot_tests
from chromaloop.calling.evidence import WeightedFdr
from chromaloop.calling.plan import Plan, Search
from chromaloop.calling.scorers import scorer_for
from chromaloop.contacts.band import ahead
from chromaloop.contacts.load import make_band
from chromaloop.contacts.simulate import simulate_counts
from chromaloop.maps.write import write_cool

GM, K562 = "data/maps/test/gm12878_chr22_10kb.cool", "data/maps/test/k562_chr22_5kb.cool"


def dots_in(counts, resolution=10_000):
    band = make_band("chr1", resolution, 0, counts)
    search = Search(resolution, 3 * resolution, 149 * resolution, dots_only=True)
    calls = BandCaller(band, Plan((search,), scorer_for(load_model("default"))), search).calls[0]
    calls = calls[calls["artefact"] == 0]
    return np.stack([calls["row"], calls["column"]], axis=1)[calls["qvalue"] < 0.1]


@pytest.mark.parametrize("depth", [0.5, 5, 100])
@pytest.mark.parametrize("noise", [0, 0.3])
def test_p_values_are_no_smaller_than_uniform_where_there_is_nothing(depth, noise):
    rng = np.random.default_rng(0)
    mean = depth * 10 / np.arange(1, 161) * np.ones((1_500, 1))
    counts = rng.poisson(mean * (rng.gamma(noise**-2, noise**2, mean.shape) if noise else 1)).astype(np.float32)
    rows = rng.integers(20, 1_300, 10_000)
    tests = dot_tests(make_band("chr1", 10_000, 0, counts), rows, rows + rng.integers(5, 100, len(rows)), max_shift=0)
    for level in (0.05, 0.005):
        assert (tests.pvalue < level).mean() <= level


@pytest.mark.parametrize(("depth", "noise"), [(1, 0), (10, 0), (20, 0.3), (100, 0), (100, 0.3)])
def test_domains_stripes_and_compartments_are_not_dots(depth, noise):
    assert len(dots_in(structured_counts(np.random.default_rng(depth), 3_000, 10_000, depth, 0, noise, 200)[0])) <= 1


def test_at_most_a_tenth_of_the_dots_are_false():
    shares, found = [], 0
    for depth, noise in [(1, 0), (3, 0), (10, 0), (10, 0.3), (100, 0), (100, 0.3)]:
        counts, planted = structured_counts(np.random.default_rng(depth), 2_000, 10_000, depth, 0.5, noise, 200)
        true = abs(dots_in(counts)[:, None] - planted).max(2).min(1) <= 2
        shares.append(1 - true.mean())
        found += true.sum() / len(planted) / 6
    assert np.mean(shares) <= 0.1
    assert found > 0.4


def test_q_values_among_given_pairs_are_benjamini_hochbergs():
    rng = np.random.default_rng(0)
    rows = np.arange(20, 1_900, 20)
    counts = simulate_counts(rng, 2_000, 100, depth=5, loops=[(row, row + 30) for row in rows[::3]], strength=3)
    tests = dot_tests(make_band("chr1", 10_000, 0, counts), rows, rows + 30, max_shift=0)
    expected = stats.false_discovery_control(tests.pvalue)
    assert (expected < 0.1).sum() > 5
    np.testing.assert_allclose(
        WeightedFdr.of_pairs(lambda rows, _: np.ones(len(rows)), tests, 2).qvalues(tests), expected, rtol=1e-9
    )


@pytest.mark.parametrize(("name", "least"), [(GM, 45), (K562, 300)])
def test_real_maps_have_many_dots_and_all_are_in_the_default_list(shared, name, least):
    default, proven = call_loops(shared / name), call_loops(shared / name, fdr=0.1)
    assert list(default.columns[-5:]) == ["window_observed", "window_expected", "pvalue", "qvalue", "evidence"]
    assert set(default.evidence) == {"dot", "stripe", "inferred"}
    assert len(proven) >= least
    pd.testing.assert_frame_equal(proven, default[default.evidence == "dot"].reset_index(drop=True))
    assert (proven.window_observed > proven.window_expected).all()
    assert (default.qvalue >= default.pvalue).all()


def test_a_dot_that_the_network_doubts_is_called(tmp_path):
    counts = simulate_counts(np.random.default_rng(0), 400, 130, 25_000, depth=200)
    counts[200, 20] *= 8
    write_cool(counts, "chr1", 25_000, tmp_path / "map.cool")
    calls = call_loops(tmp_path / "map.cool")
    assert calls[["start1", "start2", "evidence"]].to_numpy().tolist() == [[5_000_000, 5_500_000, "dot"]]


def test_given_sites_have_more_power_and_only_their_pairs_are_called(shared):
    peaks = shared / "data/tracks/gm12878_rad21.hg19.narrowPeak.gz"
    everywhere, at_sites = (call_loops(shared / GM, fdr=0.1, anchors=each) for each in (None, peaks))
    sites = pd.read_csv(peaks, sep="\t", header=None)
    sites = sites[sites[0] == "chr22"]
    assert len(at_sites) > len(everywhere)
    assert set(at_sites.start1) | set(at_sites.start2) <= set((sites[1] + sites[9]) // 10_000 * 10_000)


def test_score_gives_a_call_its_own_evidence_and_less_doubt_only_if_told(tmp_path):
    planted = planted_map(tmp_path / "map.cool", depth=2)
    calls = call_loops(tmp_path / "map.cool")
    scores = score_loops(calls, {"m": tmp_path / "map.cool"})
    assert np.isclose(scores.m_qvalue, calls.qvalue).mean() > 0.9
    assert (scores.m_evidence == calls.evidence).mean() > 0.9
    usual, told = (score_loops(as_table(planted), {"m": tmp_path / "map.cool"}, independent=it) for it in (False, True))
    assert (told.m_evidence == "dot").sum() > (usual.m_evidence == "dot").sum()


def test_a_stripe_is_not_a_row_of_loops(shared):
    calls = call_loops(shared / "data/maps/other/hffc6_microc_chr17_5kb.cool")
    along = calls[calls.start1.between(62_700_000, 62_710_000)]
    assert (along.evidence == "stripe").sum() <= 2
    assert (along.evidence != "dot").sum() <= 5


def test_yeast_is_called_at_fine_bins_between_cohesin_peaks(shared):
    calls = call_loops(shared / "data/maps/other/yeast_mitotic_2kb.cool")
    peaks = pd.read_csv(shared / "data/tracks/yeast_cohesin.bed.gz", sep="\t", header=None, comment="#")
    middles, same = ((peaks[1] + peaks[2]) / 2).to_numpy(), calls.chrom1.to_numpy()[:, None] == peaks[0].to_numpy()
    near = [(same & (abs(calls[[side]].to_numpy() + 1_000 - middles) <= 3_000)).any(1) for side in ("start1", "start2")]
    assert set(calls.resolution) == {2_000}
    assert (near[0] & near[1]).sum() >= max(35, 0.5 * len(calls))
    in_g1 = call_loops(shared / "data/maps/other/yeast_g1_2kb.cool")
    assert len(in_g1) < len(calls) / 2
    assert (in_g1.evidence == "dot").sum() < (calls.evidence == "dot").sum() / 2


@pytest.mark.parametrize(("name", "bins"), [("hard/yeast_1kb", "1kb"), ("maps/other/mouse_sox2_5kb_PSC", "5kb")])
def test_a_small_locus_is_not_a_small_genome(shared, name, bins):
    assert call_loops(shared / f"data/{name}.cool").attrs["settings"]["resolution"] == bins


def test_short_loops_of_a_deep_map_are_found_at_finer_bins(shared):
    calls = call_loops(shared / "data/hard/short_loops_500bp.cool")
    planted = np.array([(100, 140), (300, 440), (600, 700)]) * 500
    np.testing.assert_allclose(calls[["start1", "start2"]], planted, atol=1_000)


def test_distances_that_only_the_finer_bins_resolve_are_left_to_them(shared):
    calls = call_loops(shared / "data/hard/short_loops_500bp.cool", min_distance="46kb", max_distance="49kb")
    assert calls.attrs["settings"]["resolution"] == "1kb"


def test_one_chromosome_at_fine_bins_has_the_calls_of_a_whole_run(shared):
    path = shared / "data/maps/other/yeast_g1_2kb.cool"
    whole = call_loops(path)
    for chrom in ("chr5", "chr11"):
        own = whole[whole.chrom1 == chrom].reset_index(drop=True)
        pd.testing.assert_frame_equal(call_loops(path, chromosomes=chrom), own)


def test_a_looser_fdr_keeps_every_dot(shared):
    strict, loose = (call_loops(shared / GM, fdr=fdr) for fdr in (0.1, 0.5))
    pd.testing.assert_frame_equal(loose[loose.evidence == "dot"].reset_index(drop=True), strict)


def test_corners_of_small_nested_domains_in_a_deep_noisy_map_are_not_dots():
    rng = np.random.default_rng(0)
    mean, borders = 1_000 / np.arange(200).clip(0.6) * np.ones((3_000, 1)), rng.random(3_000)
    for length in (90, 30, 12):
        domain = np.cumsum(borders < 1 / length) + 1
        mean *= np.where(domain[:, None] == ahead(domain, 200), 1, 1 / rng.uniform(1.3, 2, 3_000)[domain, None])
    assert len(dots_in(rng.poisson(mean * rng.gamma(25, 1 / 25, mean.shape)).astype(np.float32))) <= 1
