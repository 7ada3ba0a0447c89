import json
import shutil

import numpy as np
import pandas as pd
import pytest
from compare_data import Planted, as_loops, band_map, real_band

from chromaloop import compare_maps, map_info, pile_up_groups, score_loops
from chromaloop.contacts import scan
from chromaloop.contacts.band import ahead
from chromaloop.contacts.simulate import simulate_counts
from chromaloop.differential import changes
from chromaloop.errors import ChromaloopError

OTHER = "data/maps/other"


def compare_bands(a, b, rows, columns):
    a, b = ({f"{side}{k}": band_map(band) for k, band in enumerate(bands)} for side, bands in (("a", a), ("b", b)))
    return compare_maps(a, b, loops=as_loops(rows, columns), threads=1)


def test_replicates_hold_the_false_discovery_rate_and_find_twofold_changes():
    rng = np.random.default_rng(0)
    planted, fold = Planted.at_random(rng, 400), np.tile([2, 1, 1, 1, 1, 0.5, 1, 1, 1, 1], 40)
    a, b = ([planted.sample(rng, 50 * each, 0.2) for _ in range(3)] for each in (np.ones(400), fold))
    result = compare_bands(a, b, planted.rows, planted.columns)
    found, right = result.table.qvalue < 0.05, result.table.log2_fold_change * np.log(fold) > 0
    assert (~right[found]).mean() <= 0.1
    assert (found & right)[fold != 1].mean() >= 0.4
    assert result.variation == pytest.approx(0.2, abs=0.02)
    estimates = result.table.log2_fold_change
    assert estimates.groupby(fold).median().tolist() == pytest.approx([-1, 0, 1], abs=0.15)
    covered = (result.table.log2_low < np.log2(fold)) & (np.log2(fold) < result.table.log2_high)
    assert covered.mean() == pytest.approx(0.95, abs=0.03)
    assert not (result.table.change == "stable")[fold != 1].any()


def test_stable_takes_enough_reads():
    rng, loops = np.random.default_rng(7), np.array([(100, 130), (200, 230)])
    for depth, verdict in ((2, "inconclusive"), (500, "stable")):
        a, b = (simulate_counts(rng, 400, 120, depth=depth, loops=loops) for _ in "ab")
        assert set(compare_bands([a], [b], *loops.T).table.change) == {verdict}


def test_a_loop_that_is_much_of_its_anchors_coverage_keeps_its_whole_change():
    rng, loops = np.random.default_rng(8), np.array([(row, row + 12) for row in range(100, 3000, 700)])
    a, b = (simulate_counts(rng, 3200, 120, depth=1000, loops=loops, strength=8) for _ in "ab")
    down, across = np.mgrid[-1:2, -1:2].reshape(2, 9, 1)
    cells = loops[:, 0] + down, 12 + across - down
    b[cells] = rng.binomial(b[cells].astype(int), 0.4)
    assert compare_bands([a], [b], *loops.T).table.log2_fold_change.mean() == pytest.approx(np.log2(0.4), abs=0.07)


def test_variation_between_replicates_is_not_taken_for_change():
    rng = np.random.default_rng(1)
    planted = Planted.at_random(rng, 150)
    a, b = ([planted.sample(rng, np.full(150, 100), 0.7) for _ in range(2)] for _ in "ab")
    assert (compare_bands(a, b, planted.rows, planted.columns).table.qvalue < 0.05).sum() <= 1
    assert (compare_bands([sum(a)], [sum(b)], planted.rows, planted.columns).table.qvalue < 0.05).sum() > 10


@pytest.mark.parametrize("margin", [0, 1, 3, 15], ids=lambda bins: f"{bins} bins from the corner")
def test_a_domain_that_doubles_with_its_loop_is_no_changed_loop(margin):
    rng, loops = np.random.default_rng(3), np.array([(300, 340), (600, 640)])
    a, b, extra = (simulate_counts(rng, 1500, 120, depth=4000, loops=loops, bias=np.ones(1500)) for _ in range(3))
    rows, offsets = np.indices(a.shape)
    b += extra * ((rows >= 300 - margin) & (rows + offsets <= 340 + margin))
    b[599:602, 39:42] += extra[599:602, 39:42]
    table = compare_bands([a], [b], *loops.T).table
    assert (table.qvalue[0] > 0.05, table.change[1]) == (True, "gained")
    assert table.log2_low[0] < 0 < table.log2_high[0]
    assert table.log2_contact_change[0] > 0.45
    assert list(table.with_domain) == [True, False]
    assert (table.contact_qvalue < 0.01).all()


def test_depth_decay_and_biases_are_no_change_and_swapping_sides_flips_the_sign():
    rng = np.random.default_rng(4)
    loops = np.array([(row, row + rng.integers(8, 60)) for row in range(10, 900, 15)])
    a = simulate_counts(rng, 1000, 120, depth=60, loops=loops, slope=-0.7, bias=rng.lognormal(0, 0.4, 1000))
    b = simulate_counts(rng, 1000, 120, depth=400, loops=loops, slope=-1.4, bias=rng.lognormal(0, 0.4, 1000))
    forward, backward = compare_bands([a], [b], *loops.T).table, compare_bands([b], [a], *loops.T).table
    assert (forward.qvalue > 0.05).all()
    np.testing.assert_allclose(forward.log2_fold_change, -backward.log2_fold_change, atol=1e-3)
    np.testing.assert_allclose(forward.pvalue, backward.pvalue, rtol=1e-3)


def test_depth_alone_moves_no_loop_with_its_domain():
    rng, loops = np.random.default_rng(4), np.array([(row, row + 30) for row in range(10, 400, 15)])
    a, b = (simulate_counts(rng, 500, 120, depth=depth, loops=loops, bias=np.ones(500)) for depth in (60, 400))
    result = compare_bands([a], [b], *loops.T)
    assert (result.moved_with_domain, result.table.contact_qvalue.min() > 0.05) == (0, True)


def test_a_row_that_one_map_lacks_is_no_change():
    rng, loops = np.random.default_rng(5), np.array([(100, 130), (200, 230)])
    a, b = (simulate_counts(rng, 400, 120, depth=2000, loops=loops, strength=8) for _ in "ab")
    rows, offsets = np.indices(b.shape)
    b[np.isin(rows, [101, 200]) | np.isin(rows + offsets, [101, 200])] = 0
    table = compare_bands([a], [b], *loops.T).table
    assert list(table.change) == ["stable", "untested"]
    assert table.iloc[1][["log2_fold_change", "pvalue", "qvalue"]].isna().all()


def test_a_given_loop_in_one_pixel_is_counted_with_all_its_contacts():
    rng = np.random.default_rng(11)
    a, b = (simulate_counts(rng, 400, 120, depth=100, bias=np.ones(400)) for _ in "ab")
    a[100, 20], b[100, 20] = 3000, 150
    table = compare_bands([a], [b], [100], [120]).table
    assert (table.observed_a[0], table.observed_b[0], table.change[0]) == (3000, 150, "lost")


def test_families_of_duplicates_in_one_library_are_no_change(shared):
    a, b = (shared / f"data/hard/duplicates_{side}.cool" for side in "ab")
    rows, offsets = np.nonzero((real_band(b, 100)[0] - real_band(a, 100)[0])[:-100, 5:] > 10)
    rng, chrom = np.random.default_rng(0), next(iter(map_info(a).chromosomes))
    # Of 3,000 places chosen blindly, about 50 would hold such a family. Here, 30 do.
    rows, offsets = (
        np.append(each[:: len(each) // 30][:30], rng.integers(0, limit, 3_000))
        for each, limit in ((rows, rows.max() - 100), (offsets, 95))
    )
    for loops in (None, as_loops(rows, rows + offsets + 5, chrom)):
        tally = compare_maps(a, b, loops=loops).tally
        assert tally["gained"] + tally["lost"] <= 2


def test_loops_that_one_half_of_a_real_map_calls_are_no_change(shared, monkeypatch):
    band, _ = real_band(shared / "data/maps/test/gm12878_chr22_10kb.cool", 350)
    half = np.random.default_rng(0).binomial(band, 0.5)

    def small_pvalues():
        """A low score lets in much noise, which one half has and the other lacks."""
        result = compare_maps(band_map(half), band_map(band - half), min_score=0.05, threads=1)
        one_sided = result.experiment.counts.excess_needed.any(1)
        assert one_sided.sum() > 100
        return (result.table.pvalue[one_sided] < 0.05).mean(), result.table

    share, table = small_pvalues()
    assert share < 0.05
    assert table.qvalue.min() > 0.05
    assert abs(table.log2_fold_change.median()) <= 0.1
    monkeypatch.setattr(changes, "chance_of_call", lambda model, *_: np.ones(len(model.scale)))
    assert small_pvalues()[0] > 0.075


def test_an_anchor_shows_its_loops_together_and_its_stripe():
    rng = np.random.default_rng(9)
    shared = [(row, row + 30) for row in range(500, 1400, 45)]
    fan, striped = [(100, column) for column in range(120, 170, 8)], (300, 370)
    loops, bias = np.array([*fan, striped, *shared]), rng.lognormal(0, 0.2, 1500)
    strength = np.where(np.arange(len(loops)) < len(fan), 2.7, 4)
    a = simulate_counts(rng, 1500, 120, depth=40, loops=loops, stripes=[striped], bias=bias)
    b = simulate_counts(rng, 1500, 120, depth=40, loops=loops, strength=strength)
    anchors = compare_bands([a], [b], *loops.T).anchors.set_index("start")
    assert set(anchors.index[anchors.qvalue < 0.01]) == {1_000_000, 3_000_000}
    assert (anchors.n_loops[1_000_000], anchors.loops_log2[1_000_000] < -0.2) == (len(fan), True)
    stripe = anchors.loc[3_000_000]
    assert stripe.direction_qvalue < 0.01
    assert stripe.direction_log2 < stripe.downstream_log2 < -0.2


def test_an_anchors_stripes_do_not_depend_on_which_of_its_bins_has_most_loop_ends(shared):
    wt, *clones = (shared / OTHER / f"mouse_runx1_2kb_{name}.cool" for name in ("wt", "ctcf_ko_a", "ctcf_ko_b"))
    partners, found = np.array([93_450_000, 93_546_000, 93_576_000]), []
    for starts in ([92_694_000, 92_694_000, 92_700_000], [92_694_000, 92_700_000, 92_700_000]):
        ends = {"start1": starts, "end1": np.add(starts, 6_000), "start2": partners, "end2": partners + 6_000}
        loops = pd.DataFrame({"chrom1": "chr16", "chrom2": "chr16", **ends})
        found.append(compare_maps(wt, clones, loops=loops, resolution="6kb").anchors.iloc[0])
    assert [each.position for each in found] == [92_697_000, 92_703_000]
    assert found[0].direction_log2 == pytest.approx(found[1].direction_log2, abs=0.03)
    assert max(each.direction_qvalue for each in found) < 0.01


def test_yeast_gains_loops_in_mitosis_and_runx1_changes_at_the_deleted_site(shared):
    tally = compare_maps(shared / OTHER / "yeast_g1_2kb.cool", shared / OTHER / "yeast_mitotic_2kb.cool").tally
    assert tally["gained"] >= max(20, 3 * tally["lost"])
    clones = sorted((shared / OTHER).glob("mouse_runx1_2kb_ctcf_ko_*.cool"))
    anchors = compare_maps(shared / OTHER / "mouse_runx1_2kb_wt.cool", clones).anchors
    assert anchors.position[anchors.pvalue.idxmin()] == pytest.approx(92_700_000, abs=10_000)


def test_balanced_maps_give_the_answer_of_their_counts():
    rng, loops = np.random.default_rng(10), np.array([(row, row + 25) for row in range(50, 700, 60)])
    biases = rng.lognormal(0, 0.3, (2, 800))
    a, b = (
        simulate_counts(rng, 800, 140, depth=30, loops=some, strength=6, bias=bias)
        for some, bias in zip((loops, loops[2:]), biases, strict=True)
    )
    scaled = [
        band / (700 * bias[:, None] * (ahead(bias, 140) + 1e-9)) for band, bias in zip((a, b), biases, strict=True)
    ]
    raw, balanced = (compare_bands([one], [other], *loops.T).table for one, other in ((a, b), scaled))
    assert list(np.flatnonzero(balanced.qvalue < 0.05)) == [0, 1]
    np.testing.assert_allclose(balanced.log2_fold_change, raw.log2_fold_change, atol=0.1)


def test_each_map_is_read_once_and_neither_memory_nor_pieces_change_the_answer(experiment, monkeypatch):
    reads, load = [], scan.read_contacts
    monkeypatch.setattr(scan, "read_contacts", lambda *given: reads.append(given) or load(*given))
    sides = [experiment.wt1, experiment.wt2], [experiment.ko1, experiment.ko2]
    held = compare_maps(*sides, threads=1)
    assert len(reads) == 4 * 2
    monkeypatch.setattr(scan, "CELLS_HELD", 0)
    pd.testing.assert_frame_equal(compare_maps(*sides, threads=2).table, held.table)
    monkeypatch.setattr("chromaloop.contacts.scan.CELLS_PER_PIECE", 1)
    in_pieces = compare_maps(*sides, max_distance="500kb", threads=1).table
    assert experiment.verdicts(in_pieces) == list(experiment.truth.change)
    assert not in_pieces.duplicated(["chrom1", "start1", "start2"]).any()


@pytest.mark.parametrize("given", [False, True], ids=["called", "given"])
def test_evidence_is_the_stronger_of_what_score_finds_in_the_two_conditions(experiment, given):
    loops = pd.concat([experiment.truth, as_loops([30], [90]), as_loops([5], [9], "chr9")]) if given else None
    table = compare_maps(experiment.wt1, experiment.ko1, loops=loops).table
    scores = score_loops(table, {"a": experiment.wt1, "b": experiment.ko1})
    strongest = [
        next((label for label in ("dot", "stripe", "inferred") if label in pair), "")
        for pair in zip(scores.a_evidence, scores.b_evidence, strict=True)
    ]
    assert list(table.evidence.fillna("")) == strongest
    lost = table.change == "lost"
    assert (set(table.evidence[lost]), set(scores.b_evidence[lost])) == ({"dot"}, {"inferred"})
    assert not given or strongest[-2:] == ["inferred", ""]


def test_the_pile_ups_of_pooled_replicates_are_those_of_pileup(experiment):
    sides = {"a": [experiment.wt1, experiment.wt2], "b": [experiment.ko1, experiment.ko2]}
    result = compare_maps(*sides.values())
    lost = (result.table.change == "lost").to_numpy()
    grid = pile_up_groups(result.table[lost], sides, flank=7, balance="fresh")
    np.testing.assert_allclose(result.experiment.pile_up(lost).enrichment, grid.table.enrichment, rtol=1e-6)
    np.testing.assert_allclose(result.pile_ups["lost"], list(grid.matrices.values()), rtol=1e-5)


def test_a_sample_named_like_a_column_is_refused_before_any_work(experiment, monkeypatch):
    monkeypatch.setattr(scan, "read_contacts", lambda *_: pytest.fail("a map was read"))
    with pytest.raises(ChromaloopError, match="uses 'start1' for a column"):
        compare_maps({"start1": experiment.wt1}, experiment.ko1)


def test_the_command_calls_tests_and_reports(experiment, cli, tmp_path):
    out = tmp_path / "changes.tsv"
    maps = experiment.maps
    sides = ["--a", maps["wt1"], maps["wt2"], "--b", maps["ko1"], f"<i>$x$={maps['ko2']}"]
    run = cli("compare", *sides, "--names", "wild type,<i>$ko$", "-o", out)
    assert run.returncode == 0, run.stderr
    assert "counting noise" not in run.stderr
    assert experiment.verdicts(pd.read_table(out)) == list(experiment.truth.change)
    page = (tmp_path / "changes_report/report.html").read_text()
    assert "&lt;i&gt;$x$" in page
    assert "Stronger in &lt;i&gt;$ko$ than in wild type" in page
    assert set(pd.read_table(out).condition_a) == {"wild type"}
    assert "<i>" not in page
    figures = {file.stem for file in (tmp_path / "changes_report/figures").iterdir()}
    assert figures == {"pca", "ma_plot", "pile_ups", "top_changes", "anchor_1", "anchor_2", "anchor_3"}
    assert json.loads((tmp_path / "changes_report/metrics.json").read_text())["loops"]["lost"] == out.read_text().count(
        "lost"
    )


def test_no_report_is_named_after_a_stream(experiment, refused):
    assert "named after" in refused("compare", "--a", experiment.wt1, "--b", experiment.ko1, "-o", "/dev/stdout")


def test_every_given_loop_keeps_its_row_and_no_replicates_is_said(experiment, caplog):
    odd = [as_loops([5], [9], "chr9"), as_loops([50], [50]), as_loops([5], [250])]
    loops = pd.concat([experiment.truth, *odd])[::-1]
    table = compare_maps(experiment.wt1, experiment.ko1, loops=loops, max_distance="1Mb", threads=1).table
    assert list(table.change) == list(loops.change.fillna("untested"))
    assert list(table.start2) == list(loops.start2)
    assert "counting noise only" in caplog.text
    assert "span over 1 Mb" in caplog.text


@pytest.mark.parametrize("loops", [as_loops([], []), as_loops([50], [50])], ids=["none", "untestable"])
def test_nothing_to_test_still_gives_a_table_and_a_page(experiment, tmp_path, loops):
    compare_maps(experiment.wt1, experiment.ko1, tmp_path / "out.tsv", loops=loops, report=tmp_path / "report")
    assert len(pd.read_table(tmp_path / "out.tsv")) == len(loops)
    assert "No loop could be tested" in (tmp_path / "report/report.html").read_text()


@pytest.mark.parametrize("names", ["wt", "wt,wt", ["a", "b", "c"], ["a", " "]])
def test_conditions_need_two_names(experiment, names):
    with pytest.raises(ChromaloopError, match="two different names"):
        compare_maps(experiment.wt1, experiment.ko1, names=names)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"bins": 300}, "one assembly"),
        ({"assembly": "hg19"}, "one assembly"),
    ],
)
def test_maps_that_cannot_be_compared_are_refused(experiment, plain_map, tmp_path, options, message):
    with pytest.raises(ChromaloopError, match=message):
        compare_maps(experiment.wt1, plain_map("other.cool", **options), tmp_path / "out.tsv")
    assert not (tmp_path / "out.tsv").exists()


def test_a_map_is_neither_its_own_replicate_nor_overwritten(experiment, tmp_path):
    with pytest.raises(ChromaloopError, match="given twice"):
        compare_maps({"x": experiment.wt1, "y": experiment.wt1}, experiment.ko1)
    copy = shutil.copy(experiment.ko1, tmp_path / "copy.cool")
    with pytest.raises(ChromaloopError, match="one of the inputs"):
        compare_maps(experiment.wt1, copy, copy)
