"""A report does not pass off as a check what the caller was told."""

import pytest

from chromaloop import compare_maps, evaluate, write_loops
from chromaloop.calling.call import call_map
from chromaloop.evaluation.evaluate import report_calls
from chromaloop.evaluation.methods import NOT_INDEPENDENT


@pytest.fixture(autouse=True)
def no_pictures(monkeypatch):
    monkeypatch.setattr("chromaloop.html.page.render", lambda *_: None)


def test_the_summary_and_the_methods_say_that_the_checks_are_not_independent(sample, tmp_path):
    calls = call_map(sample.map, motifs=sample.marks)
    assert report_calls(calls, [sample.map], tmp_path / "call").read_text().count(NOT_INDEPENDENT) == 2

    write_loops(calls.loops, tmp_path / "told.bedpe")
    lists = {"plain": sample.file, "told": tmp_path / "told.bedpe"}
    page = evaluate(lists, sample.map, tmp_path / "both", motifs=sample.marks).page.read_text()
    assert page.count(NOT_INDEPENDENT) == 2
    assert "told was called with motifs as evidence" in page


def test_the_methods_of_a_comparison_name_the_tracks(sample, tmp_path):
    sample.marks.to_csv(tmp_path / "ctcf.bed", sep="\t", index=False)
    copy = tmp_path / "copy.cool"
    copy.write_bytes(sample.map.read_bytes())
    compare_maps(sample.map, copy, report=tmp_path / "report", peaks=tmp_path / "ctcf.bed")
    page = (tmp_path / "report/report.html").read_text()
    assert "peaks (ctcf.bed)" in page
    assert NOT_INDEPENDENT in page
