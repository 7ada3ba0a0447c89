import json
import shutil

import cooler
import numpy as np
import pandas as pd
import pytest
from evaluation.made_up import BIN, loops_at, write_bigwig
from playwright.sync_api import sync_playwright

from chromaloop import pile_up, plot
from chromaloop.calling.call import call_map
from chromaloop.errors import ChromaloopError
from chromaloop.evaluation.evaluate import default_top, evaluate, report_calls
from chromaloop.html import page

MARKUP = "=<img src=x> $\\oops$"
FIGURES = {
    *("support", "recovery_efficiency", "pile_up", "apa_by_rank", "motifs", "classes", "heat_maps", "gallery"),
    *("overlap_top", "overlap_all", "overlap_by_rank", "profiles_top", "profiles_all"),
    "span_distribution",
}


@pytest.fixture(scope="module")
def full(sample, tmp_path_factory):
    folder = tmp_path_factory.mktemp("full")
    signal = write_bigwig(folder / "a.bw", 1200 * BIN, [(at, at + BIN, 2.0) for at in sample.true.start1])
    return evaluate(
        {"true": sample.file, MARKUP: sample.false.assign(score=np.nan), "empty": sample.true[:0]},
        sample.map,
        folder / "report",
        references={MARKUP: sample.true},
        peaks={MARKUP: signal},
        motifs=sample.marks,
        states=sample.marks,
        provenance={"model": "<b>mine</b>"},
        top=20,
    )


@pytest.fixture
def undrawn(monkeypatch):
    """Figures are made but not rendered, which is most of the time that a report takes."""
    monkeypatch.setattr(page, "render", lambda figure, target, file_format: None)


def test_true_loops_pass_every_test_and_false_ones_none(full):
    metrics = json.loads((full.page.parent / "metrics.json").read_text(), parse_constant=pytest.fail)
    rows = {(row["call_set"], row["scope"]): row for row in metrics["summary"]}
    true, false, support = rows["true", "top"], rows[MARKUP, "top"], f"supported_by_{MARKUP}"
    assert (true["calls"], true[support], true["convergent"], rows["true", "all"][support]) == (20, 20, 1, 30)
    assert (false["calls"], false[support], rows["empty", "top"]["apa"]) == (12, 0, None)
    assert (true["apa_oe"], false["apa_oe"]) == pytest.approx((5, 1), rel=0.25)
    assert [row["short"] for row in metrics["call_sets"]] == [False, True, True]
    classes = full.tables["classes"].query("call_set == 'true' and share > 0")
    assert classes["class"].tolist() == ["E-P", "E-P"]


def test_every_figure_and_table_is_a_file(full):
    folder = full.page.parent
    for suffix in ("pdf", "svg"):
        assert {file.stem for file in folder.glob(f"figures/*.{suffix}")} == FIGURES
    written = {file.stem: pd.read_csv(file, sep="\t") for file in folder.glob("tables/*.tsv")}
    assert written.keys() >= full.tables.keys() - {"summary"}
    assert set(written["support"].reference) == {"'" + MARKUP}


def test_the_page_in_a_browser(full, tmp_path):
    chromium = shutil.which("chromium")
    if not chromium:
        pytest.skip("needs chromium")
    alone = tmp_path / "sent.html"
    shutil.copy(full.page, alone)
    requests, errors = [], []
    with sync_playwright() as playwright:
        tab = playwright.chromium.launch(executable_path=chromium).new_page()
        tab.on("request", lambda request: requests.append(request.url))
        tab.on("console", lambda message: errors.append(message.text))
        tab.on("pageerror", lambda error: errors.append(error))
        tab.goto(alone.as_uri())
        shown = tab.evaluate("[...document.images].map(image => image.naturalWidth > 0 && image.height > 50)")
        text = tab.inner_text("body")
    assert shown == [True] * len(FIGURES)
    assert errors == []
    assert [url for url in requests if not url.startswith("data:")] == [alone.as_uri()]
    for words in (f"{MARKUP}*", "model: <b>mine</b>", "Fewer than 20 calls", "random sample", "true.bedpe"):
        assert words in text


def test_a_plain_run_says_which_options_would_add_more(sample, cli, tmp_path):
    result = cli("evaluate", f"mine={sample.file}", "--map", sample.map, "--min-score", "0.7", "-o", tmp_path / "out")
    assert result.returncode == 0, result.stderr
    text = (tmp_path / "out/report.html").read_text()
    assert all(f"(needs {what}" in text for what in ("a reference", "motifs", "states", "peaks"))
    (row,) = json.loads((tmp_path / "out/metrics.json").read_text())["call_sets"]
    assert (row["call_set"], row["calls"], row["below_min_score"]) == ("mine", 18, 12)
    assert "Just below threshold" in (tmp_path / "out/figures/gallery.svg").read_text()


def test_one_list_gets_no_chart_of_one_bar_and_no_table_that_repeats_the_cards(sample, tmp_path, undrawn):
    marks = {"references": sample.true, "motifs": sample.marks, "states": sample.marks}
    text = evaluate(sample.true, sample.map, tmp_path, **marks).page.read_text()
    figures = {file.stem for file in tmp_path.glob("figures/*.svg")}
    assert figures == {"support", "pile_up", "apa_by_rank", "heat_maps", "gallery", "span_distribution"}
    assert "<table>" not in text
    assert "E-P (100%)" in text
    assert all(f"tables/{file.name}" in text for file in tmp_path.glob("tables/*.tsv"))


def test_the_report_of_call_counts_the_calls_that_a_false_discovery_rate_selects(sample, tmp_path, undrawn):
    calls = call_map(sample.map, fdr=float(call_map(sample.map).loops.qvalue.median()))
    report_calls(calls, [sample.map], tmp_path)
    [row] = json.loads((tmp_path / "metrics.json").read_text())["call_sets"]
    assert 0 < row["calls"] == len(calls.loops) < len(calls.candidates)


@pytest.mark.parametrize(
    ("loops", "words"),
    [
        (loops_at([]), "There are no calls"),
        (loops_at([(100, 105), (200, 201)]), "A pile-up uses the map"),
        (loops_at([(10, 60)], "chr2"), "No call could be piled up"),
    ],
    ids=["no_calls", "only_near_the_diagonal", "on_an_empty_chromosome"],
)
def test_lists_with_little_to_show_still_get_a_report(sample, tmp_path, undrawn, loops, words):
    assert words in evaluate({"a": loops}, sample.map, tmp_path).page.read_text()


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"references": {"a": loops_at([(1, 20)], "chr2")}}, "no chromosome in common"),
        ({"references": {"a": loops_at([(1, 2000)])}}, "different assemblies"),
        ({"references": {"a": loops_at([])}}, "holds no loops"),
        ({"references": dict.fromkeys("abcdefghijklm", "absent")}, "at most 12"),
        ({"chromosomes": ["2"]}, "no chromosome in common"),
        ({"min_distance": "2Mb"}, "no loop in"),
        ({"min_distance": "4Mb"}, "swap them"),
        ({"resolution": "15kb"}, "cannot be read at 15 kb"),
        ({"tolerance": "5Mb"}, "`tolerance`"),
        ({"balance": "KR"}, "no weights"),
        ({"show_region": "chr7"}, "no chromosome"),
        ({"top": 0}, "`top`"),
    ],
)
def test_bad_input_is_refused_and_nothing_is_written(sample, tmp_path, options, cause):
    with pytest.raises(ChromaloopError, match=cause):
        evaluate({"a": sample.file}, sample.map, tmp_path / "out", **options)
    assert list(tmp_path.iterdir()) == []


def test_a_second_run_removes_only_what_the_first_wrote(sample, full, tmp_path, undrawn):
    folder = shutil.copytree(full.page.parent, tmp_path / "report")
    shutil.copy(sample.file, folder / "tables/overlap.tsv")
    (folder / "figures/mine.pdf").touch()
    evaluate(folder / "tables/overlap.tsv", sample.map, folder)
    present = {file.relative_to(folder).as_posix() for file in folder.glob("*/*")}
    listed = set(json.loads((folder / "metrics.json").read_text())["files"])
    assert present == listed | {"figures/mine.pdf", "tables/overlap.tsv"}
    assert "tables/apa.tsv" in listed
    assert not [name for name in present if "support" in name]


def test_a_dump_does_not_end_at_its_last_contact(sample, tmp_path, undrawn):
    pixels = cooler.Cooler(str(sample.map)).pixels()[:].query("bin2_id < 600")
    (pixels * [BIN, BIN, 1]).to_csv(tmp_path / "chr1.txt", sep="\t", header=False, index=False)
    tables = evaluate(sample.true, tmp_path / "chr1.txt", tmp_path / "out", references=sample.file).tables
    assert tables["support"].supported.tolist() == [30, 30]
    assert tables["apa"].off_map.tolist() == [(sample.true.start2 >= 605 * BIN).sum()] * 2
    assert plot(tmp_path / "chr1.txt", "chr1:0-1M", loops=sample.true, motifs=sample.marks).axes


def test_a_pile_up_of_its_own_gives_the_scores_of_the_report(sample, full):
    alone = pile_up(sample.file, sample.map, tops=[20], resolution=np.float64(1e4)).scores().iloc[0]
    reported = full.tables["apa"].query("call_set == 'true' and scope == 'top'").iloc[0]
    assert alone.tolist() == pytest.approx(reported[alone.index].tolist(), rel=0.01)


def test_several_maps_are_summed(sample, tmp_path, undrawn):
    maps = [sample.map, shutil.copy(sample.map, tmp_path / "copy.cool")]
    once, twice = (evaluate({"a": sample.true}, maps[:n], tmp_path).tables["pile_ups"] for n in (1, 2))
    np.testing.assert_allclose(twice.contacts, 2 * once.contacts, rtol=1e-3)


@pytest.mark.parametrize("name", ["report.html", "tables/apa.tsv"])
def test_an_input_is_never_replaced(sample, tmp_path, undrawn, name):
    (tmp_path / "tables").mkdir()
    shutil.copy(sample.file, tmp_path / name)
    with pytest.raises(ChromaloopError, match="one of the inputs"):
        evaluate({"a": tmp_path / name}, sample.map, tmp_path)
    assert [file.read_text() for file in tmp_path.rglob("*") if file.is_file()] == [sample.file.read_text()]


def test_a_full_disk_leaves_the_earlier_report(sample, tmp_path, monkeypatch):
    def full_disk(*arguments):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(page, "render", full_disk)
    (tmp_path / "report.html").write_text("earlier")
    with pytest.raises(ChromaloopError, match="No space"):
        evaluate({"a": sample.file}, sample.map, tmp_path)
    assert [file.read_text() for file in tmp_path.iterdir()] == ["earlier"]


def test_one_short_list_does_not_set_the_number_compared():
    assert [default_top(lengths) for lengths in ([137], [3, 274, 900], [640, 9000], [0, 0])] == [137, 200, 500, 0]


def test_the_width_of_a_lists_anchors_does_not_decide_its_motifs_or_classes(sample, tmp_path, undrawn):
    ends = {
        f"{edge}{side}": sample.true[f"start{side}"] + bp
        for side in "12"
        for edge, bp in (("start", 4_000), ("end", 6_000))
    }
    marks = sample.marks.assign(start=sample.marks.start // BIN * BIN + 100, end=sample.marks.start // BIN * BIN + 200)
    lists = {"wide": sample.true, "narrow": sample.true.assign(**ends)}
    result = evaluate(lists, sample.map, tmp_path, motifs=marks, states=marks, resolution=BIN)
    assert result.tables["motifs"].query("scope == 'all'").oriented.tolist() == [30, 30]
    assert result.tables["classes"].query("scope == 'all' and share == 1")["class"].tolist() == ["E-P", "E-P"]
    assert "by 4 kb in narrow" in result.page.read_text()
