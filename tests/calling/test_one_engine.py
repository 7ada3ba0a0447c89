"""`call`, `score`, `compare` and `study` give the same answers about the same map, with no options."""

import shutil

import pandas as pd
import pytest

from chromaloop import call_loops, compare_maps, run_study, score_loops, write_loops

COARSE, FINE, TWO_SIZES = "test/k562_chr22_5kb", "other/yeast_g1_2kb", "other/mouse_runx1_2kb_wt"


@pytest.fixture(autouse=True)
def no_report(monkeypatch):
    """Drawing takes most of a small study's time."""
    monkeypatch.setattr("chromaloop.study.report.write_study", lambda *_: None)


@pytest.mark.parametrize("name", [COARSE, FINE, TWO_SIZES])
def test_a_study_of_a_map_and_its_copy_and_score_repeat_its_calls(shared, tmp_path, name):
    path = shared / f"data/maps/{name}.cool"
    calls = call_loops(path)
    assert calls.resolution.nunique() == (2 if name == TWO_SIZES else 1)
    write_loops(calls, tmp_path / "calls.bedpe")
    maps = [path, shutil.copy(path, tmp_path / "copy.cool")]
    run_study(pd.DataFrame({"sample": ["map", "copy"], "map": maps, "condition": ["a", "b"]}), tmp_path / "study")
    for sample in ("map", "copy"):
        assert (tmp_path / f"study/calls/{sample}.bedpe").read_text() == (tmp_path / "calls.bedpe").read_text()

    scores = score_loops(tmp_path / "calls.bedpe", {"own": path})
    for column in ("score", "enrichment", "window_observed", "pvalue", "qvalue", "evidence"):
        assert scores[f"own_{column}"].tolist() == calls[column].tolist()


@pytest.mark.parametrize(
    "names",
    [
        {"a": ["yeast_g1_2kb"], "b": ["yeast_mitotic_2kb"]},
        {"a": ["mouse_runx1_2kb_wt"], "b": ["mouse_runx1_2kb_ctcf_ko_a", "mouse_runx1_2kb_ctcf_ko_b"]},
    ],
    ids=["yeast", "runx1"],
)
def test_compare_is_a_study_of_two_conditions_and_has_the_enrichment_of_score(shared, tmp_path, names):
    maps = {side: [shared / f"data/maps/other/{name}.cool" for name in each] for side, each in names.items()}
    rows = [{"sample": path.stem, "map": path, "condition": side} for side, paths in maps.items() for path in paths]
    run_study(pd.DataFrame(rows), tmp_path)
    changes = compare_maps(maps["a"], maps["b"]).table
    pd.testing.assert_frame_equal(pd.read_table(tmp_path / "comparisons/b_vs_a.tsv"), changes, check_dtype=False)

    scores = pd.read_table(tmp_path / "scores.tsv")
    pd.testing.assert_series_equal(scores[f"{names['a'][0]}_enrichment"], changes.enrichment_a, check_names=False)
