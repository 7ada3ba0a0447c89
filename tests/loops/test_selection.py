import logging

import pandas as pd
import pytest
from evaluation.conftest import sample  # noqa: F401
from evaluation.made_up import loops_at, marks_in

from chromaloop import ChromaloopError, export_loops, find_hubs, find_links, pile_up_groups, plot
from chromaloop.loops.selection import only_in_lists, only_loops

LOOPS = loops_at([(10, 50), (20, 60), (30, 70), (40, 80), (45, 90)]).assign(
    evidence=["dot", "Dot", "stripe", "inferred", None], change=["gained", "stable", "LOST", "lost", "stable"]
)


@pytest.mark.parametrize(
    ("only", "rows"),
    [(None, [0, 1, 2, 3, 4]), ("DOT", [0, 1]), ("gained, Lost", [0, 2, 3]), (["dot", "stripe", "lost"], [2])],
)
def test_labels_of_one_column_are_alternatives_and_both_columns_must_match(only, rows):
    assert only_loops(LOOPS, only).start1.tolist() == LOOPS.start1[rows].tolist()


def test_what_is_dropped_is_counted_and_a_list_without_the_column_stays_whole(caplog):
    caplog.set_level(logging.INFO, "chromaloop")
    assert [len(loops) for loops in only_in_lists([LOOPS, LOOPS.drop(columns="evidence")], "stripe")] == [1, 5]
    assert "kept 1 of 5 loops as stripe; dropped 2 dot, 1 inferred, 1 without evidence" in caplog.text
    assert "has no evidence, so none of its loops are dropped" in caplog.text


@pytest.mark.parametrize(
    ("only", "cause"),
    [("dots", "no label 'dots'; choose from dot, stripe"), (",", "no label ''"), ("lost", "chromaloop compare")],
)
def test_an_unknown_label_or_a_missing_column_is_refused(only, cause):
    with pytest.raises(ChromaloopError, match=cause):
        only_loops(LOOPS.drop(columns="change"), only)


def test_every_command_keeps_the_same_loops(sample, tmp_path):  # noqa: F811
    genes = marks_in(*((at, f"gene{at}", "+") for at in (50, 60, 70, 80, 90)))
    assert find_links(LOOPS, genes=genes, only="lost").gene.tolist() == ["gene70", "gene80"]
    assert export_loops(LOOPS, tmp_path / "a.bedpe", to="higlass", only="lost") == 2
    assert pd.read_table(tmp_path / "a.bedpe", header=None)[1].tolist() == [300_000, 400_000]
    assert pile_up_groups(LOOPS, sample.map, only="lost").table.loops.tolist() == [2]
    arcs = plot(sample.map, "chr1:0-1M", loops=LOOPS, only="lost", arcs=True).axes[1].collections
    assert sorted(arc[0, 0] for each in arcs for arc in each.get_segments()) == [305_000, 405_000]
    with pytest.raises(ChromaloopError, match="has those labels"):
        pile_up_groups(LOOPS, sample.map, only="untested")


def test_artefacts_are_no_loops_to_analyse_unless_they_are_named(sample):  # noqa: F811
    loops = sample.true.assign(evidence=["spike"] * 4 + ["dot"] * 26, change="untested")
    for only, count in ((None, 26), ("untested", 26), ("spike", 4), ("dot,spike", 30)):
        assert pile_up_groups(loops, sample.map, only=only).table.loops.sum() == count
    assert set(find_links(loops, genes=sample.marks).evidence) == {"dot"}
    triangle = loops_at([(10, 50), (50, 90), (10, 90)])
    assert len(find_hubs(triangle.assign(evidence="dot"))) == 1
    assert find_hubs(triangle.assign(evidence=["dot", "dot", "junction"])).empty
