import os
import subprocess
from itertools import product

import numpy as np
import pandas as pd
import pytest
from evaluation.made_up import BIN, loops_at, marks_in
from hypothesis import given
from hypothesis import strategies as st

from chromaloop import ChromaloopError, compare_maps, evaluate, pile_up, pile_up_groups, read_loops
from chromaloop.figures import groups
from chromaloop.figures.groups import group_loops, site_pairs
from chromaloop.figures.pileup import _enrichment_with_interval
from chromaloop.loops.table import ANCHOR_COLUMNS
from chromaloop.plotting.style import wrapped

COOLPUP = """
import sys, cooler, cooltools, numpy, pandas
from coolpuppy.coolpup import pileup
matrix, loops = cooler.Cooler(sys.argv[1]), pandas.read_csv(sys.argv[2])
controls = {"expected_df": cooltools.expected_cis(matrix)}, {"nshifts": 10, "seed": 0}
piles = [pileup(matrix, loops, "bedpe", flank=100_000, mindist=0, **control) for control in controls]
numpy.save(sys.argv[3], [pile.data.iloc[-1] for pile in piles])
"""


@pytest.mark.skipif("CHROMALOOP_COOLTOOLS_PYTHON" not in os.environ, reason="needs scripts/setup-cooltools")
def test_pile_ups_agree_with_coolpup(shared, tmp_path):
    path, listed, saved = shared / "data/maps/test/k562_chr22_5kb.cool", tmp_path / "loops.csv", tmp_path / "a.npy"
    loops = read_loops(shared / "data/peers/k562_chr22_5kb/chromosight.bedpe")
    loops[ANCHOR_COLUMNS].to_csv(listed, index=False)
    subprocess.run([os.environ["CHROMALOOP_COOLTOOLS_PYTHON"], "-c", COOLPUP, path, listed, saved], check=True)
    for control, theirs in zip(("expected", "shifted"), np.load(saved), strict=True):
        ours = pile_up_groups(loops, {"K562": path}, flank="100kb", control=control).matrices["K562", "all"]
        seen = np.isfinite(theirs)
        assert np.corrcoef(ours[seen], theirs[seen])[0, 1] > 0.99
        # Our expected counts weigh pixels by their coverage, and cooltools' do not: here they are up to 7% apart.
        assert ours[19:22, 19:22].mean() == pytest.approx(theirs[19:22, 19:22].mean(), rel=0.06)


@pytest.mark.parametrize("control", ["expected", "shifted"])
def test_each_group_is_enriched_in_the_samples_that_have_its_loops(experiment, samples, control):
    table = pile_up_groups(experiment.truth, samples, by="change", control=control, flank=5).table
    assert table.group.tolist() == ["gained", "lost", "stable"] * 2
    assert table.piled_up.tolist() == table.loops.tolist() == [2, 2, 6] * 2
    assert (table.enrichment > 2.5).tolist() == [False, True, True, True, False, True]
    assert table.enrichment[[0, 4]].tolist() == pytest.approx([1, 1], abs=0.2)
    stable = table[table.group == "stable"]
    assert ((stable.low > 2) & (stable.low < stable.enrichment) & (stable.enrichment < stable.high)).all()
    assert table.low[table.loops == 2].isna().all()


def test_a_short_loop_is_piled_up_with_the_diagonal_masked(sample):
    matrix = pile_up_groups(loops_at([(300, 304)]), sample.map).matrices["map", "all"]
    rows, columns = np.indices(matrix.shape)
    np.testing.assert_array_equal(np.isnan(matrix), 4 + columns - rows < 2)


def test_one_group_is_the_plain_pile_up_up_to_the_widest_flank(sample):
    grid = pile_up_groups(sample.true, sample.map, flank=50)
    plain = pile_up(sample.true, sample.map, flank=50).matrix(over_expected=True)
    np.testing.assert_allclose(grid.matrices["map", "all"], plain, rtol=0.05)


def test_every_report_gives_the_enrichment_of_the_pileup_command(sample, tmp_path):
    expected = pile_up_groups(sample.true, sample.map).table.enrichment.item()
    assert pile_up(sample.true, sample.map).scores().enrichment.iloc[-1] == pytest.approx(expected, rel=0.01)
    result = evaluate(sample.true, sample.map, tmp_path)
    found = result.tables["summary"].enrichment.iloc[-1]
    assert found == pytest.approx(expected, rel=0.01)
    assert f"enrichment {found:.2f}" in (tmp_path / "figures/pile_up.svg").read_text()


def test_a_comparison_gives_the_enrichment_of_the_pileup_command(experiment, samples):
    result = compare_maps(*samples.values(), loops=experiment.truth, threads=1)
    table = pile_up_groups(experiment.truth, samples, by="change").table
    for change, rows in table.groupby("group"):
        piled = result.experiment.pile_up((experiment.truth.change == change).to_numpy())
        assert piled.enrichment == pytest.approx(rows.enrichment.to_numpy(), rel=0.02)


def test_the_interval_covers_the_truth_although_neighbours_are_alike():
    rng, covered = np.random.default_rng(0), 0
    for _ in range(400):
        strengths = np.repeat(rng.gamma(4, 0.5, 40), 5)
        centres = np.full((200, 2, 2), 9.0)
        centres[:, 0, 0] = rng.poisson(9 * strengths)
        _, low, high = _enrichment_with_interval(centres)
        covered += low < 2 < high
    assert 0.9 < covered / 400 < 0.98


SITES = st.lists(st.tuples(st.sampled_from(["a", "b"]), st.integers(0, 400)), min_size=1, max_size=25)


@given(st.lists(SITES, min_size=1, max_size=2), st.integers(0, 150), st.integers(0, 300))
def test_the_pairs_of_one_or_two_sets_of_sites_are_those_of_a_double_loop(sets, shortest, longest):
    pairs = site_pairs([pd.DataFrame(sites, columns=["chrom", "summit"]) for sites in sets], 10, shortest, longest)
    wanted = {
        (chrom, *sorted([a // 10 * 10, b // 10 * 10]))
        for (chrom, a), (other, b) in product(sets[0], sets[-1])
        if chrom == other and max(shortest, 1) <= 10 * abs(b // 10 - a // 10) <= longest
    }
    assert sorted(zip(pairs.chrom1, pairs.start1, pairs.start2, strict=True)) == sorted(wanted)


def test_one_set_of_sites_is_paired_with_another(sample, cli, tmp_path):
    for name, sites in (("left", sample.marks[::2]), ("right", sample.marks[1::2])):
        sites[["chrom", "start", "end"]].to_csv(tmp_path / f"{name}.bed", sep="\t", header=False, index=False)
    options = "--with", "right.bed", "--by", "None", "--max-distance", "300kb", "--resolution", BIN
    assert cli("pileup", "left.bed", sample.map, *options, "-o", "a.png", cwd=tmp_path).returncode == 0
    [row] = pd.read_table(tmp_path / "a.enrichment.tsv").itertuples()
    apart = np.abs(np.subtract.outer(*(sample.marks.start[side::2].to_numpy() // BIN for side in (0, 1))))
    assert (row.group, row.loops) == ("all", np.sum((apart >= 3) & (apart <= 30)))
    assert row.low > 1.2


def test_yeasts_cohesin_sites_show_their_loops_without_options(shared):
    inputs = shared / "data/tracks/yeast_cohesin.bed.gz", shared / "data/maps/other/yeast_mitotic_2kb.cool"
    table = pile_up_groups(*inputs).table.set_index("group")
    assert table.enrichment["20–50 kb"] == pytest.approx(1.12, abs=0.02)
    assert table.low["20–50 kb"] > 1


def test_stranded_sites_pair_up_by_orientation(sample, tmp_path):
    sites = sample.marks[["chrom", "start", "end", "name", "score", "strand"]]
    sites.to_csv(tmp_path / "sites.bed", sep="\t", header=False, index=False, na_rep="0")
    for source in (sites, tmp_path / "sites.bed"):
        table = pile_up_groups(source, sample.map, by="orientation", max_distance="300kb", resolution=BIN).table
        assert table.group[0] == "convergent"
        assert table.loops[0] == 30
        assert table.low[0] > 2 > 1.2 > table.enrichment[1:].max()


def test_loops_are_grouped_by_distance_by_numbers_and_by_motifs():
    loops = loops_at([(10, 12), (20, 25), (30, 40), (50, 150), (60, 260), (70, 75), (80, 85), (90, 95)])
    loops["kind"] = [7, "a", None, "a", "a", "a", "a", "a"]

    def counted(by, edges=None, motifs=None):
        return list(group_loops(loops, by, edges, motifs, 0).value_counts().items())

    assert counted("Distance", "50kb,100kb,1Mb") == [("50–100 kb", 4), ("100 kb–1 Mb", 2)]
    assert counted("distance")[0] == ("< 50 kb", 1)
    assert counted("distance")[-1] == ("≥ 1 Mb", 2)
    assert counted("score", "0,0.6,1") == [("score 0 to 0.6", 2), ("score 0.6 to 1", 6)]
    assert [count for _, count in counted("score")] == [2, 2, 1, 3]
    assert counted("KIND") == [("7", 1), ("a", 6), ("no KIND", 1)]
    assert counted("orientation", motifs=marks_in((30, ".", "+"), (40, ".", "-"))) == [("convergent", 1), ("none", 7)]


@pytest.mark.parametrize(("width", "by"), [(89, "change"), (None, "distance"), (None, None)])
def test_the_grid_has_one_scale_and_no_label_collides(experiment, samples, collisions, width, by):
    grid = pile_up_groups(experiment.truth, samples, by=by)
    figure = grid.plot(vmax=4, cmap="PuOr", width=width)
    images = [image for panel in figure.axes for image in panel.images]
    assert [(each.norm.vmin, each.norm.vmax, each.cmap.name) for each in images] == [(0.25, 4, "PuOr")] * len(
        grid.table
    )
    assert collisions(figure) == []


def test_the_command_writes_a_figure_with_its_numbers(experiment, cli, tmp_path):
    experiment.truth.to_csv(tmp_path / "changes.tsv", sep="\t", index=False)
    maps = f"WT={experiment.wt1},{experiment.wt2}", f"KO={experiment.ko1}"
    assert cli("pileup", "changes.tsv", *maps, "--by", "change", "-o", "changes.svg", cwd=tmp_path).returncode == 0
    table, windows = (pd.read_table(tmp_path / f"changes.{name}.tsv") for name in ("enrichment", "windows"))
    centres = windows.query("abs(offset1) <= @BIN and abs(offset2) <= @BIN").groupby(["sample", "group"], sort=False)
    assert centres.value.mean().tolist() == pytest.approx(table.enrichment.tolist(), abs=1e-3)
    assert f">{table.enrichment[2]:.2f} ({table.low[2]:.2f}–" in (tmp_path / "changes.svg").read_text()


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"by": "colour"}, "choose from distance, orientation"),
        ({"by": "orientation"}, "needs `motifs`"),
        ({"by": "score", "edges": "low,high"}, "must be numbers"),
        ({"by": "distance", "edges": "2Mb,3Mb"}, "within the `edges`"),
        ({"by": "distance", "edges": "2Mb"}, "from 2 to 13"),
        ({"partners": "promoters.bed"}, "give two BED files"),
        ({"edges": "1,2"}, "give that too"),
        ({"control": "random"}, "expected, shifted"),
        ({"min_distance": "1Mb"}, "no pair"),
        ({"vmin": 3, "vmax": 2}, "from 3 to 2"),
        ({"width": 7}, "in mm"),
    ],
)
def test_refusals(sample, tmp_path, options, cause):
    with pytest.raises(ChromaloopError, match=cause):
        pile_up_groups(sample.true, sample.map, tmp_path / "a.pdf", **options)
    assert list(tmp_path.iterdir()) == []


def test_too_many_pairs_are_refused_before_they_are_made(sample, monkeypatch):
    monkeypatch.setattr(groups, "MAX_PAIRS", 100)
    with pytest.raises(ChromaloopError, match="over 100 pairs"):
        pile_up_groups(sample.marks[["chrom", "start", "end"]], sample.map)


def test_a_long_column_name_does_not_cost_a_group_its_numbers():
    assert wrapped("log2_fold_change -0.148 to 0.0351", 17) == "log2_fold_change\n-0.148 to 0.0351"
