"""The report of `call` must show and describe the run that was made."""

import pandas as pd
import pytest

from chromaloop import evaluate, pile_up_groups
from chromaloop.calling.call import call_map
from chromaloop.evaluation.evaluate import report_calls
from chromaloop.evaluation.methods import assay_in_words


def test_loops_that_only_fine_bins_show_are_judged_at_those_bins(shared):
    path = shared / "data/hard/fine_loops_200bp.cool"
    calls = call_map(path)
    assert calls.settings["resolution"] == "1kb,5kb"
    tables = evaluate(path, held_out=True).tables
    assert tables["held_out"].confirmed.iloc[-1] > 100
    alone = pile_up_groups(calls.loops, path).table.enrichment[0]
    assert tables["apa"].enrichment.iloc[-1] == pytest.approx(alone, rel=0.02)


def test_the_assay_that_the_user_names_holds_in_every_analysis(shared):
    path = shared / "data/hichip/either_end_a.cool"
    loops = shared / "data/hichip/either_end_loops.bedpe"
    as_hic, as_found = (evaluate(loops, path, held_out=True, assay=assay).tables for assay in ("hi-c", "auto"))
    assert as_hic["held_out"].calls[0] < 10 < as_found["held_out"].calls[0]
    piled = pile_up_groups(loops, path, assay="hi-c").table.enrichment[0]
    assert as_hic["apa"].enrichment.iloc[-1] == pytest.approx(piled, rel=0.02)
    assert as_found["apa"].enrichment.iloc[-1] != pytest.approx(piled, rel=0.02)


def test_the_methods_say_where_loops_were_sought_and_how_many_were_excluded(sample, tmp_path, caplog):
    whole = call_map(sample.map, region="chr1:0-3M").loops
    blacklist = pd.DataFrame({"chrom": ["chr1"], "start": [0], "end": [1_000_000]})
    with caplog.at_level("INFO", "chromaloop"):
        calls = call_map(sample.map, region="chr1:0-3M", exclude=blacklist)
    removed = (whole.start1 < 1_000_000).sum()
    assert removed == len(whole) - len(calls.loops) > 0
    assert f"left out {removed} loops" in caplog.text
    page = report_calls(calls, [sample.map], tmp_path).read_text()
    assert "limited to chr1:0-3M." in page
    assert f"Of those, {removed} had an anchor in the excluded" in page


def test_the_methods_say_that_peaks_take_the_place_of_a_pull_downs_coverage():
    used = {"assay": "pull-down", "model": "default"}
    assert "given peaks" not in " ".join(assay_in_words(used))
    assert "where the given peaks did not agree" in " ".join(assay_in_words(used | {"peaks": "ctcf.bed"}))
