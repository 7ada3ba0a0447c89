"""Every page and figure, on no loops, on one loop, and on a map with almost no contacts."""

import html
import re

import cooler
import numpy as np
import pandas as pd
import pytest
from evaluation.made_up import BIN, loops_at
from typer.main import get_command

from chromaloop import compare_maps, evaluate, plot, run_study
from chromaloop.calling.call import call_map
from chromaloop.cli.app import build_app
from chromaloop.evaluation.evaluate import report_calls
from chromaloop.html import page
from chromaloop.plotting import charts

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning", "error::UserWarning")


@pytest.fixture(autouse=True)
def laid_out_only(monkeypatch):
    """An axis without data fails when its ticks are placed, and that needs no file."""

    def place_ticks(figure, target, file_format):
        for panel in figure.axes:
            panel.get_xticks(), panel.get_yticks()

    monkeypatch.setattr(page, "render", place_ticks)


@pytest.fixture(scope="module")
def maps(sample, tmp_path_factory):
    """`half` has half of the sample's contacts. `bare` has contacts beside the diagonal and one in each loop."""
    folder, source = tmp_path_factory.mktemp("maps"), cooler.Cooler(str(sample.map))
    pixels = source.pixels()[:]
    in_loop = pd.MultiIndex.from_frame(pixels[["bin1_id", "bin2_id"]]).isin(
        list(zip(sample.true.start1 // BIN, sample.true.start2 // BIN, strict=True))
    )
    counts = {
        "half": np.random.default_rng(0).binomial(pixels["count"], 0.5),
        "bare": (in_loop | (pixels.bin2_id - pixels.bin1_id <= 3)).astype(int),
    }
    for name, count in counts.items():
        cooler.create_cooler(str(folder / f"{name}.cool"), source.bins()[:], pixels.assign(count=count)[count > 0])
    return {name: folder / f"{name}.cool" for name in counts} | {"whole": sample.map}


def paragraphs(path):
    body = path.read_text().partition("</style>")[2]
    texts = [html.unescape(re.sub(r"<[^>]*>", " ", part)) for part in re.split(r"</(?:p|figcaption|div)>", body)]
    assert not re.search(r"\b(nan|inf|None)\b", " ".join(texts))
    return texts


def says(path, words):
    return any(words in text for text in paragraphs(path))


def test_a_log_axis_survives_a_curve_without_values():
    table = pd.DataFrame({"call_set": "a", "calls": [1, 2], "apa": np.nan})
    charts.curves(
        {"": table}, "calls", "apa", {"a": "red"}, ("x", "y"), log_x=True, baseline=1
    ).draw_without_rendering()


@pytest.mark.parametrize("count", [1, 30])
def test_a_near_empty_map_gets_no_apa_score_and_the_reason(sample, maps, tmp_path, count):
    result = evaluate(sample.true[:count], maps["bare"], tmp_path, balance="none", resolution=BIN)
    assert result.tables["apa"].piled_up.tolist() == [count] * 2
    assert result.tables["apa"].apa.isna().all()
    assert says(result.page, "There is no APA score")


@pytest.mark.parametrize("counts", [(1,), (0, 1), (1, 0)])
def test_every_analysis_takes_empty_and_one_loop_lists(sample, tmp_path, counts):
    lists = {f"list{place}": sample.true[:count] for place, count in enumerate(counts)}
    marks = {"peaks": sample.marks, "motifs": sample.marks, "states": sample.marks}
    result = evaluate(lists, sample.map, tmp_path, references=sample.true, **marks)
    assert result.tables["support"].query("scope == 'all'").supported.tolist() == list(counts)
    assert says(result.page, "calls in all")


@pytest.mark.parametrize("count", [0, 1])
def test_a_comparison_of_nothing_does_not_report_that_nothing_changed(sample, maps, tmp_path, count):
    compare_maps(maps["whole"], maps["half"], loops=sample.true[:count], report=tmp_path, resolution=BIN)
    assert says(tmp_path / "report.html", "No loop could be tested") == (count == 0)
    assert says(tmp_path / "report.html", "Stronger in") == (count == 1)


def test_a_comparison_of_loops_without_coverage_says_so(maps, tmp_path):
    compare_maps(maps["whole"], maps["half"], loops=loops_at([(10, 60), (20, 60)], "chr2"), report=tmp_path)
    assert says(tmp_path / "report.html", "all 2 lie where a map has no coverage")


def test_a_study_without_loops(maps, tmp_path):
    sheet = pd.DataFrame(
        {"sample": ["a", "b"], "map": [str(maps["whole"]), str(maps["half"])], "condition": ["x", "y"]}
    )
    result = run_study(sheet, tmp_path, min_score=1, threads=1)
    assert result.consensus.empty
    assert not says(result.page, "Stronger in")


@pytest.mark.parametrize("count", [0, 1])
def test_a_near_empty_map_is_plotted(sample, maps, tmp_path, count):
    figure = plot(maps["bare"], "chr1:0-1M", tmp_path / "a.png", loops=sample.true[:count])
    assert sum(len(rings.get_offsets()) for rings in figure.axes[0].collections) == count


@pytest.mark.parametrize("min_score", [None, 1])
def test_the_report_of_call_advises_only_options_that_the_named_command_takes(sample, tmp_path, min_score):
    commands = get_command(build_app())
    texts = paragraphs(report_calls(call_map(sample.map, min_score=min_score), [sample.map], tmp_path))
    assert any(("There are no calls" if min_score else "needs motifs") in text for text in texts)
    for text in texts:
        command = commands.get_command(None, "evaluate" if "chromaloop evaluate" in text else "call")
        assert set(re.findall(r"--[a-z-]+", text)) <= {name for option in command.params for name in option.opts}
