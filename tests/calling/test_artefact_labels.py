"""A call that is set aside keeps its label through every command."""

import numpy as np
import pandas as pd
import pytest
from planted import rearranged_counts

from chromaloop import call_loops, evaluate, merge_loops, run_study, score_loops
from chromaloop.calling.call import call_map
from chromaloop.calling.region import merge_bin_sizes
from chromaloop.calling.table import CALL, Artefact
from chromaloop.cli import call
from chromaloop.contacts.simulate import simulate_counts
from chromaloop.evaluation.evaluate import report_calls
from chromaloop.maps.write import write_cool


@pytest.fixture(scope="module")
def deleted(tmp_path_factory):
    """A map with a deletion and, far from it, one loop."""
    path = tmp_path_factory.mktemp("artefacts") / "deleted.cool"
    counts = rearranged_counts(np.random.default_rng(0), "deletion", 100, 50, bins=400, width=150)
    counts[299:302, 38:43] += np.array([[0, 0, 8, 15, 8], [0, 15, 40, 15, 0], [8, 15, 8, 0, 0]])
    write_cool(counts, "chr1", 10_000, path)
    return path


@pytest.fixture(scope="module")
def labelled(deleted):
    return call_loops(deleted, artefacts=True)


def test_the_default_list_is_the_full_one_without_its_artefacts(deleted, labelled):
    default, at_junction = call_loops(deleted), labelled.evidence == "junction"
    assert at_junction.any() and (default.start1 == 3_000_000).any()
    pd.testing.assert_frame_equal(default, labelled[~at_junction].reset_index(drop=True))
    assert default.attrs["artefacts"] == {"junction": at_junction.sum(), "spike": 0, "ridge": 0}


def test_the_closing_line_counts_them(deleted, labelled, tmp_path, capsys):
    call.command([str(deleted)], tmp_path / "loops.bedpe")
    assert f"set aside {labelled.attrs['artefacts']['junction']} junction" in "".join(capsys.readouterr())


@pytest.mark.parametrize("independent", [False, True])
def test_score_shows_the_label(deleted, labelled, independent):
    scores = score_loops(labelled, {"map": deleted}, independent=independent)
    assert (scores.map_evidence == "junction").tolist() == (labelled.evidence == "junction").tolist()


def test_merge_keeps_the_label_unless_another_sample_has_a_loop_there(labelled):
    assert merge_loops({"a": labelled, "b": labelled}).evidence.tolist() == labelled.evidence.tolist()
    assert set(merge_loops({"a": labelled, "b": labelled.assign(evidence="dot")}).evidence) == {"dot"}


def test_the_reports_count_them(deleted, labelled, tmp_path):
    words = f"{labelled.attrs['artefacts']['junction']} at junctions of rearrangements"
    page = report_calls(call_map(deleted), [deleted], tmp_path / "call").read_text()
    assert f"not counted here: {words}" in page and f"Further calls were set aside as artefacts: {words}" in page
    lists = evaluate(labelled, deleted).tables["call_sets"]
    assert lists.junction.tolist() == [labelled.attrs["artefacts"]["junction"]]


def test_a_study_leaves_them_untested(deleted, tmp_path, monkeypatch):
    monkeypatch.setattr("chromaloop.study.report.write_study", lambda *_: None)
    write_cool(simulate_counts(np.random.default_rng(1), 400, 150, depth=20), "chr1", 10_000, tmp_path / "plain.cool")
    sheet = pd.DataFrame({"sample": ["a", "b"], "map": [tmp_path / "plain.cool", deleted], "condition": ["a", "b"]})
    at_junction = run_study(sheet, tmp_path / "study").consensus.evidence == "junction"
    changes = pd.read_table(tmp_path / "study/comparisons/b_vs_a.tsv")
    assert at_junction.any() and (changes.change == "untested").tolist() == at_junction.tolist()


@pytest.mark.parametrize(
    ("fine", "coarse", "merged"),
    [("NONE", "SPIKE", "NONE"), ("RIDGE", "RIDGE", "RIDGE"), ("NONE", "JUNCTION", "JUNCTION")],
)
def test_one_clean_bin_size_clears_a_call_of_all_but_a_junction(fine, coarse, merged):
    calls = np.zeros(2, CALL)
    calls[["row", "column", "resolution", "artefact"]] = [
        (20, 80, 5_000, Artefact[fine]),
        (10, 40, 10_000, Artefact[coarse]),
    ]
    assert merge_bin_sizes(calls)["artefact"].tolist() == [Artefact[merged]]
