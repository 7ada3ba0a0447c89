import json
import shutil

import cooler
import numpy as np
import pandas as pd
import pytest
from compare_data import Planted, as_loops, write_bands, write_like
from scipy import stats

from chromaloop.contacts.load import make_band, read_counts
from chromaloop.contacts.simulate import simulate_counts
from chromaloop.differential import compare
from chromaloop.differential.changes import design_matrix, differential_loops
from chromaloop.differential.compare import compare_maps
from chromaloop.differential.counts import count_loops, gather
from chromaloop.differential.glm import change_in_odds
from chromaloop.differential.thinning import ThinnedMap
from chromaloop.errors import ChromaloopError
from chromaloop.maps import as_map


def compare_bands(a, b, rows, columns, batches=None):
    def side(name, bands):
        balanced = (make_band("chr1", 10_000, 0, band.astype(np.float32)) for band in bands)
        return gather(
            name, ((f"{name}{k}", count_loops(band, rows, columns)) for k, band in enumerate(balanced)), 10_000
        )

    return differential_loops(as_loops(rows, columns), side("a", a), side("b", b), 10_000, 0.05, batches)


def test_without_replicates_the_test_is_a_g_test_of_a_change_over_a_tenth(monkeypatch):
    table = np.array([[300, 5000], [380, 5000]])
    peak, background = (np.stack([table[:, part], [1, 1]], axis=1)[None].astype(float) for part in (0, 1))
    change = change_in_odds(peak, background, design_matrix(["a"], ["b"]))
    oracle = stats.chi2_contingency(table + 0.5, correction=False, lambda_="log-likelihood")
    error = np.sqrt((1 / table).sum())
    assert change.pvalue[0] == pytest.approx(stats.norm.sf(np.log(380 / 300 / 1.1) / error), rel=0.03)
    assert change.log2[0] == pytest.approx(np.log2(380.5 / 300.5), rel=1e-4)
    monkeypatch.setattr("chromaloop.differential.glm.NEGLIGIBLE", 1)
    plain = change_in_odds(peak, background, design_matrix(["a"], ["b"]))
    assert plain.pvalue[0] == pytest.approx(oracle.pvalue, rel=1e-4)


def test_replicates_hold_the_false_discovery_rate_and_find_fourfold_changes():
    rng = np.random.default_rng(0)
    planted, fold = Planted.at_random(rng, 400), np.tile([4, 1, 1, 1, 1, 0.25, 1, 1, 1, 1], 40)
    a, b = ([planted.sample(rng, 50 * each, 0.2) for _ in range(3)] for each in (np.ones(400), fold))
    result = compare_bands(a, b, planted.rows, planted.columns)
    found, right = result.table.qvalue < 0.05, result.table.log2_fold_change * np.log(fold) > 0
    assert (~right[found]).mean() <= 0.1
    assert (found & right)[fold != 1].mean() >= 0.8
    assert result.variation == pytest.approx(0.2, abs=0.02)
    estimates = result.table.log2_fold_change
    assert estimates.groupby(fold).median().tolist() == pytest.approx([-2, 0, 2], abs=0.15)
    assert (estimates[fold == 1] == 0).mean() < 0.05


def test_variation_between_replicates_is_not_taken_for_change():
    rng = np.random.default_rng(1)
    planted = Planted.at_random(rng, 150)
    a, b = ([planted.sample(rng, np.full(150, 100), 0.7) for _ in range(2)] for _ in "ab")
    assert (compare_bands(a, b, planted.rows, planted.columns).table.qvalue < 0.05).sum() <= 1
    assert (compare_bands([sum(a)], [sum(b)], planted.rows, planted.columns).table.qvalue < 0.05).sum() > 10


def test_a_batch_term_uncovers_changes_that_batches_hide():
    rng = np.random.default_rng(2)
    planted, fold = Planted.at_random(rng, 100), np.tile([3, 1, 1, 1], 25)
    effects = rng.lognormal(0, 0.9, (3, 100))
    a, b = ([planted.sample(rng, 100 * each * effect, 0.05) for effect in effects] for each in (1, fold))
    batches = {f"{side}{k}": str(k) for side in "ab" for k in range(3)}
    with_term, without = (compare_bands(a, b, planted.rows, planted.columns, each).table for each in (batches, None))
    assert (with_term.change == "gained")[fold > 1].sum() >= 22
    assert (with_term.change != "stable")[fold == 1].sum() <= 2
    assert (without.change == "gained").sum() <= 5


@pytest.mark.parametrize("margin", [0, 1, 3, 15], ids=lambda bins: f"{bins} bins from the corner")
def test_a_domain_that_doubles_with_its_loop_is_no_changed_loop(margin):
    rng, loops = np.random.default_rng(3), np.array([(300, 340), (600, 640)])
    a, b, extra = (simulate_counts(rng, 1500, 120, depth=4000, loops=loops, bias=np.ones(1500)) for _ in range(3))
    rows, offsets = np.indices(a.shape)
    b += extra * ((rows >= 300 - margin) & (rows + offsets <= 340 + margin))
    b[599:602, 39:42] += extra[599:602, 39:42]
    table = compare_bands([a], [b], *loops.T).table
    assert list(table.change) == ["stable", "gained"]
    assert abs(table.log2_fold_change[0]) < 0.15
    assert table.log2_contact_change[0] > 0.45


def test_depth_decay_and_biases_are_no_change_and_swapping_sides_flips_the_sign():
    rng = np.random.default_rng(4)
    loops = np.array([(row, row + rng.integers(8, 60)) for row in range(10, 900, 15)])
    a = simulate_counts(rng, 1000, 120, depth=60, loops=loops, slope=-0.7, bias=rng.lognormal(0, 0.4, 1000))
    b = simulate_counts(rng, 1000, 120, depth=400, loops=loops, slope=-1.4, bias=rng.lognormal(0, 0.4, 1000))
    forward, backward = compare_bands([a], [b], *loops.T).table, compare_bands([b], [a], *loops.T).table
    assert (forward.change == "stable").all()
    np.testing.assert_allclose(forward.log2_fold_change, -backward.log2_fold_change, atol=1e-3)
    np.testing.assert_allclose(forward.pvalue, backward.pvalue, rtol=1e-3)


def test_a_row_that_one_map_lacks_is_no_change():
    rng, loops = np.random.default_rng(5), np.array([(100, 130), (200, 230)])
    a, b = (simulate_counts(rng, 400, 120, depth=2000, loops=loops, strength=8) for _ in "ab")
    rows, offsets = np.indices(b.shape)
    b[np.isin(rows, [101, 200]) | np.isin(rows + offsets, [101, 200])] = 0
    table = compare_bands([a], [b], *loops.T).table
    assert list(table.change) == ["stable", "untested"]
    assert table.iloc[1][["log2_fold_change", "pvalue", "qvalue"]].isna().all()


def test_a_real_map_split_at_random_shows_no_change(shared, tmp_path):
    source = cooler.Cooler(str(shared / "data/maps/test/gm12878_chr22_10kb.cool"))
    counts = source.pixels()["count"][:].to_numpy()
    quarter = np.random.default_rng(0).binomial(counts, 0.25)
    a, b = write_like(tmp_path / "a.cool", source, quarter), write_like(tmp_path / "b.cool", source, counts - quarter)
    table = compare_maps(a, b, threads=1).table
    assert len(table) > 30
    assert (table.qvalue < 0.05).mean() <= 0.01
    assert abs(table.log2_fold_change.median()) <= 0.15


def test_the_command_calls_tests_and_reports(experiment, cli, tmp_path):
    out = tmp_path / "changes.tsv"
    maps = experiment.maps
    run = cli("compare", "--a", maps["wt1"], maps["wt2"], "--b", maps["ko1"], f"<i>$x$={maps['ko2']}", "-o", out)
    assert run.returncode == 0, run.stderr
    assert "counting noise" not in run.stderr
    assert experiment.verdicts(pd.read_table(out)) == list(experiment.truth.change)
    page = (tmp_path / "changes_report/report.html").read_text()
    assert "&lt;i&gt;$x$" in page
    assert "<i>" not in page
    figures = {file.stem for file in (tmp_path / "changes_report/figures").iterdir()}
    assert figures == {"agreement", "ma_plot", "pile_ups", "top_changes"}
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
    assert "raise --max-distance" in caplog.text


@pytest.mark.parametrize("loops", [as_loops([], []), as_loops([50], [50])], ids=["none", "untestable"])
def test_nothing_to_test_still_gives_a_table_and_a_page(experiment, tmp_path, loops):
    compare_maps(experiment.wt1, experiment.ko1, tmp_path / "out.tsv", loops=loops, report=tmp_path / "report")
    assert len(pd.read_table(tmp_path / "out.tsv")) == len(loops)
    assert "no replicates" in (tmp_path / "report/report.html").read_text()


def test_loops_are_called_on_sides_of_equal_depth(tmp_path, monkeypatch):
    rng, totals = np.random.default_rng(6), []
    a, b1, b2 = (
        write_bands(tmp_path / f"{depth}.cool", {"chr1": simulate_counts(rng, 400, 120, depth=depth).astype(int)})
        for depth in (10, 20, 40)
    )

    def spy(maps, **options):
        totals.extend(read_counts(each, "chr1", 10_000, range(400), 120)[0].sum() for each in maps)
        return as_loops([10], [30])

    monkeypatch.setattr(compare, "call_loops", spy)
    compare_maps(a, [b1, b2])
    assert totals[1] + totals[2] == pytest.approx(totals[0], rel=0.05)


def test_thinning_is_binomial_and_repeatable(experiment):
    whole = as_map(experiment.wt1)
    full, once, again, other = (
        read_counts(each, "chr1", 10_000, range(260), 120)[0]
        for each in (whole, *(ThinnedMap(whole, 0.3, [seed]) for seed in (0, 0, 1)))
    )
    assert (once == again).all()
    assert (once != other).any()
    assert (once <= full).all()
    assert ((once - 0.3 * full) ** 2).sum() == pytest.approx(0.21 * full.sum(), rel=0.15)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"bins": 300}, "one assembly"),
        ({"assembly": "hg19"}, "one assembly"),
        ({"scale": 0.37}, "raw counts"),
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
