import cooler
import numpy as np
import pandas as pd
import pytest
from compare_data import as_loops
from hypothesis import given
from hypothesis import strategies as st

from chromaloop import find_hubs, merge_loops
from chromaloop.calling.call import call_loops
from chromaloop.calling.score import score_loops
from chromaloop.errors import ChromaloopError
from chromaloop.evaluation.overlap import overlap_by_rank, overlap_counts
from chromaloop.evaluation.support import recovery_efficiency, support_by_rank
from chromaloop.loops.consensus import consensus
from chromaloop.loops.table import ANCHOR_COLUMNS, read_loops, write_loops
from chromaloop.maps import named_maps

call_lists = st.lists(st.sets(st.tuples(st.integers(0, 6), st.integers(20, 26)), max_size=8), min_size=1, max_size=4)


def as_lists(pixels):
    frames = (as_loops(*np.array(sorted(each), int).reshape(-1, 2).T).assign(score=1.0) for each in pixels)
    return {f"s{number}": frame for number, frame in enumerate(frames)}


def test_a_call_keeps_its_score_also_from_a_bin_away(experiment):
    calls = call_loops(experiment.wt1, threads=1)
    scores = score_loops(calls, experiment.wt1, threads=1)
    assert len(calls) >= 8
    np.testing.assert_allclose(scores.wt1_score, calls.score, atol=2e-6)
    strong = calls.nlargest(8, "score")
    beside = strong.assign(start1=strong.start1 + 10_000, end1=strong.end1 + 10_000)
    np.testing.assert_allclose(score_loops(beside, experiment.wt1).wt1_score, strong.score, atol=2e-6)


def test_a_window_without_a_loop_is_not_enriched(plain_map):
    rows = np.arange(10, 150, 3)
    loops = pd.concat([as_loops(rows, rows + span, chrom) for span in (20, 40, 60) for chrom in ("chr1", "chr2")])
    assert score_loops(loops, {"x": plain_map("x.cool")}).x_enrichment.mean() == pytest.approx(1, abs=0.05)


def test_a_consensus_one_bin_from_a_call_invents_no_loss_at_sox9(shared):
    maps = {name: shared / f"data/maps/other/mouse_sox9_10kb_{name}.5.cool" for name in ("E10", "E13")}
    scores = score_loops(as_loops([11_153, 11_154], [11_277, 11_277], "chr11"), maps)
    assert (scores[["E10_enrichment", "E13_enrichment"]] > 1.6).all(axis=None)
    assert scores.E13_score.nunique() == 1


@pytest.mark.parametrize(("size", "bins"), [(5_000, 2), (10_000, 1), (20_000, 1), (25_000, 1)])
def test_the_default_tolerance_is_a_bin_and_at_least_10_kb(size, bins):
    def loops(shift):
        one, two = (np.array([100, 100, 200]) + shift) * size, np.array([200, 300, 300]) * size
        return pd.DataFrame(dict(zip(ANCHOR_COLUMNS, ["chr1", one, one + size, "chr1", two, two + size], strict=True)))

    for shift, shared in ((bins, 3), (bins + 1, 0)):
        a, b = loops(0), loops(shift)
        assert (merge_loops({"a": a, "b": b}).n_samples == 2).sum() == shared
        assert support_by_rank(a, b).supported.iloc[-1] == recovery_efficiency(a, b).recovered.iloc[-1] == shared
        assert overlap_by_rank(a, b).shared.iloc[-1] == 6 - overlap_counts({"a": a, "b": b}).loops.sum() == shared
        assert find_hubs(pd.concat([a[:1], b[1:2]])).attrs["graph"]["anchors"] == (3 if shared else 4)
    assert merge_loops({"a": loops(0), "b": loops(1)}, tolerance=0).n_samples.max() == 1


def test_scores_follow_the_maps(experiment, cli, tmp_path):
    loops = pd.concat([experiment.truth, as_loops([1], [20], "chr9")], ignore_index=True)
    write_loops(loops, tmp_path / "loops.bedpe")
    run = cli("score", tmp_path / "loops.bedpe", experiment.wt1, f"ko={experiment.ko1}", "-o", tmp_path / "out.tsv")
    assert run.returncode == 0, run.stderr
    table, lost = pd.read_table(tmp_path / "out.tsv"), loops.change == "lost"
    matrix = cooler.Cooler(str(experiment.ko1)).matrix(balance=False).fetch("chr1")
    bins = zip(loops.start1[:5] // 10_000, loops.start2[:5] // 10_000, strict=True)
    assert list(table.ko_observed[:5]) == [matrix[i - 1 : i + 2, j - 1 : j + 2].sum() for i, j in bins]
    assert (table.wt1_score > table.ko_score)[lost].all()
    assert (table.wt1_enrichment[lost] > 3).all()
    np.testing.assert_allclose(table.ko_observed / table.ko_expected, table.ko_enrichment, atol=0.01)
    assert table.iloc[-1, -8:].isna().all()


def test_maps_are_named_after_their_files():
    sources = ["a.mcool::/resolutions/5000", "b.mcool::resolutions/5000", "x=c.hic"]
    assert named_maps(sources) == {"a": sources[0], "b": sources[1], "x": "c.hic"}


@given(call_lists)
def test_every_call_belongs_to_one_merged_loop_nearby(pixels):
    lists = as_lists(pixels)
    merged = consensus(lists, 10_000)
    for name, loops in lists.items():
        own = merged[merged[f"{name}_called"] == 1]
        assert len(own) == len(loops)
        for loop in own.itertuples():
            assert np.maximum(abs(loops.start1 - loop.start1), abs(loops.start2 - loop.start2)).min() <= 10_000
    assert not merged.duplicated(ANCHOR_COLUMNS).any()


@given(call_lists)
def test_merging_ignores_the_order_of_lists_and_a_list_merges_into_itself(pixels):
    lists = as_lists(pixels)
    forward, backward = consensus(lists, 10_000), consensus(dict(reversed(lists.items())), 10_000)
    pd.testing.assert_frame_equal(forward.drop(columns="samples"), backward.drop(columns="samples"), check_like=True)
    twice = consensus({"x": lists["s0"], "y": lists["s0"]}, 10_000, min_samples=2)
    assert twice[ANCHOR_COLUMNS].to_numpy().tolist() == lists["s0"][ANCHOR_COLUMNS].to_numpy().tolist()


def test_merge_takes_the_middle_call_whatever_the_chromosomes_spelling(cli, tmp_path):
    lists = {"a": as_loops([10, 80], [40, 99]), "b": as_loops([11], [40], "1"), "c": as_loops([12], [40])}
    for score, (name, loops) in enumerate(lists.items()):
        write_loops(loops.assign(score=score), tmp_path / f"{name}.bedpe")
    assert cli("merge", *sorted(tmp_path.glob("*.bedpe")), "-o", tmp_path / "out.txt").returncode == 0
    merged = read_loops(tmp_path / "out.txt")[["chrom1", "start1", "score", "n_samples", "samples"]]
    assert merged.to_numpy().tolist() == [["chr1", 110_000, 2, 3, "a,b,c"], ["chr1", 800_000, 0, 1, "a"]]
    assert len(merge_loops(lists, min_samples=2)) == 1
    with pytest.raises(ChromaloopError, match="`min_samples`"):
        merge_loops(lists, min_samples=4)


def test_a_merged_loop_has_the_strongest_evidence_of_its_calls():
    one = as_loops([10, 100, 200], [50, 150, 250]).assign(evidence=["inferred", "dot", "inferred"])
    two = as_loops([11, 100], [50, 150]).assign(evidence=["stripe", "inferred"])
    other = as_loops([200, 300], [250, 350]).assign(evidence="ChIA-PET")
    merged = merge_loops({"one": one, "two": two, "other": other})
    assert merged.evidence.fillna("none").tolist() == ["stripe", "dot", "inferred", "none"]
    assert "evidence" not in merge_loops({"other": other})
