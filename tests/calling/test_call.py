import logging
import subprocess
import sys
from pathlib import Path

import bioframe
import cooler
import numpy as np
import pandas as pd
import pytest
from planted import found, planted_map

from chromaloop import ChromaloopError, call_loops, read_loops, write_loops
from chromaloop.contacts.simulate import domains_with_corner_loops, simulate_counts
from chromaloop.loops.table import ANCHOR_COLUMNS
from chromaloop.maps.write import write_cool

MODELS = ["default", "cgloop"]


@pytest.fixture(scope="module")
def planted(tmp_path_factory):
    path = tmp_path_factory.mktemp("planted") / "map.cool"
    return path, planted_map(path)


def anchors(calls):
    return set(calls[ANCHOR_COLUMNS].itertuples(index=False, name=None))


@pytest.mark.parametrize("model", MODELS)
def test_planted_loops_are_found_with_few_others(planted, model):
    path, loops = planted
    calls = call_loops(path, model=model)
    assert found(loops, calls).mean() > 0.9
    assert len(calls) < {"default": 1.2, "cgloop": 1.5}[model] * len(loops)


@pytest.mark.parametrize("depth", [0.5, 5, 100])
def test_a_map_without_loops_has_at_most_one_call_per_10_mb(tmp_path, depth):
    write_cool(simulate_counts(np.random.default_rng(7), 2_000, 320, depth=depth), "chr1", 10_000, tmp_path / "m.cool")
    assert len(call_loops(tmp_path / "m.cool", resolution="10kb")) <= 2


@pytest.mark.parametrize("depth", [10, 60])
@pytest.mark.parametrize("feature", ["stripes", "domains", "amplified", "gaps"])
def test_features_that_are_not_dots_give_no_run_of_calls(tmp_path, feature, depth):
    rng = np.random.default_rng(3)
    bias = rng.lognormal(0, 0.2, 1_000)
    features = {
        "stripes": {"stripes": [(100, 180), (400, 330), (600, 750), (900, 860)]},
        "domains": {"borders": domains_with_corner_loops(rng, 1_000)[0]},
        "amplified": {"bias": bias * np.where(np.arange(1_000) // 200 == 2, 3, 1)},
        "gaps": {"bias": bias * np.where(np.arange(1_000) % 97 == 0, 0.15, 1) * (np.arange(1_000) // 40 != 12)},
    }
    write_cool(simulate_counts(rng, 1_000, 240, depth=depth, **features[feature]), "chr1", 10_000, tmp_path / "m.cool")
    assert len(call_loops(tmp_path / "m.cool")) <= 2


@pytest.mark.parametrize("resolution", [None, "10kb,20kb"])
def test_lowering_the_threshold_only_adds_rows(planted, resolution):
    everything = call_loops(planted[0], min_score=0, resolution=resolution)
    for threshold in everything.score.quantile([0.3, 0.9]):
        expected = everything[everything.score >= threshold].reset_index(drop=True)
        pd.testing.assert_frame_equal(call_loops(planted[0], min_score=threshold, resolution=resolution), expected)


@pytest.mark.parametrize("model", MODELS)
def test_the_command_writes_the_functions_table_whatever_the_threads(planted, cli, tmp_path, model):
    write_loops(call_loops(planted[0], model=model, min_score=0, threads=2), tmp_path / "expected.bedpe")
    for threads in (1, 3):
        result = cli(
            "call", planted[0], "-o", tmp_path / "l.bedpe", "--model", model, "--min-score", 0, "--threads", threads
        )
        assert "loops at 10kb" in result.stderr
        assert (tmp_path / "l.bedpe").read_bytes() == (tmp_path / "expected.bedpe").read_bytes()


def test_the_output_loads_in_bioframe_and_holds_the_maps_counts(planted, cli, tmp_path):
    cli("call", planted[0], "-o", tmp_path / "l.bedpe.gz")
    loaded = bioframe.read_table(
        tmp_path / "l.bedpe.gz", schema="bedpe", comment="#", usecols=range(8), index_col=False
    )
    calls = read_loops(tmp_path / "l.bedpe.gz")
    assert loaded.score.tolist() == calls.score.tolist() != []
    matrix = cooler.Cooler(str(planted[0])).matrix(balance=False)[:]
    assert calls.observed.tolist() == matrix[calls.start1 // 10_000, calls.start2 // 10_000].tolist()
    # The planted summit is fivefold, which averages to 2.9 over 3 × 3 pixels.
    assert calls.enrichment.median() == pytest.approx(2.9, abs=0.4)


def test_calling_imports_neither_pytorch_nor_scipy(planted, tmp_path):
    command = [sys.executable, "-X", "importtime", "-m", "chromaloop", "call", planted[0], "-o", tmp_path / "l.bedpe"]
    imported = {
        line.split("|")[-1].strip()
        for line in subprocess.run(command, capture_output=True, text=True).stderr.splitlines()
    }
    assert "onnxruntime" in imported
    assert not imported & {"torch", "scipy"}


def test_distances_bound_the_calls(planted):
    path, loops = planted
    calls, spans = call_loops(path, min_distance="200kb", max_distance="0.4Mb"), np.diff(loops).ravel()
    assert (calls.start2 - calls.start1).between(200_000, 400_000).all()
    assert found(loops[(spans > 20) & (spans < 40)], calls).all()


def test_a_region_gives_the_loops_inside_it(planted):
    path, loops = planted
    calls = call_loops(path, region="1:3M-6M")
    assert calls.start1.min() >= 3_000_000 and calls.end2.max() <= 6_000_000
    assert found(loops[(loops[:, 0] > 300) & (loops[:, 1] < 599)], calls).all()


def test_excluded_regions_lose_their_loops_and_no_others(planted, tmp_path):
    everything = call_loops(planted[0])
    start = everything.start2[3]
    blacklist = [(start + 9_999, start + 10_000), (5_000_000, 7_000_000), (5_500_000, 5_600_000)]
    (tmp_path / "x.bed").write_text("".join(f"1\t{a}\t{b}\n" for a, b in blacklist))
    touched = np.any(
        [(everything[f"start{n}"] < b) & (everything[f"end{n}"] > a) for a, b in blacklist for n in "12"], 0
    )
    assert 3 < touched.sum() < len(touched)
    assert anchors(call_loops(planted[0], exclude=tmp_path / "x.bed")) == anchors(everything[~touched])


def test_merged_resolutions_keep_the_finest_position_and_the_highest_score(planted):
    fine, coarse, merged = (call_loops(planted[0], resolution=each) for each in ("10,000", 20_000, "20kb, 10kb"))
    both = fine.merge(merged, on=ANCHOR_COLUMNS)
    assert len(both) == len(fine)
    assert (both.score_y >= both.score_x).all()
    assert merged.score.max() == max(fine.score.max(), coarse.score.max())
    assert len(merged) < len(fine) + len(coarse) / 4


@pytest.mark.parametrize(("depth", "chosen"), [(10, "5kb"), (0.3, "10kb"), (0.02, "20kb")])
def test_the_resolution_follows_the_depth(tmp_path, caplog, depth, chosen):
    planted_map(tmp_path / "m.cool", resolution=5_000, depth=depth)
    with caplog.at_level(logging.INFO, "chromaloop"):
        assert call_loops(tmp_path / "m.cool").attrs["settings"]["resolution"] == chosen
    assert "contacts per pixel" in caplog.text


def test_an_empty_result_says_which_resolution_to_try(tmp_path, caplog):
    write_cool(simulate_counts(np.random.default_rng(0), 900, 200, 5_000, 0.15), "chr1", 5_000, tmp_path / "m.cool")
    assert call_loops(tmp_path / "m.cool", resolution="5kb", min_score=0.9).empty
    assert "try `resolution='10kb'`" in caplog.text


def test_pooling_a_map_with_its_copy_doubles_its_counts(planted, tmp_path):
    copy = tmp_path / "copy.cool"
    copy.write_bytes(Path(planted[0]).read_bytes())
    with pytest.raises(ChromaloopError, match="given twice"):
        call_loops([copy, tmp_path / ".." / tmp_path.name / "copy.cool"])
    both = call_loops(planted[0]).merge(call_loops([planted[0], copy]), on=ANCHOR_COLUMNS)
    assert len(both) > 15
    assert (both.observed_y == 2 * both.observed_x).all()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"min_score": 5}, "from 0 to 1"),
        ({"min_score": float("nan")}, "from 0 to 1"),
        ({"min_distance": "2Mb", "max_distance": "1Mb"}, "raise `max_distance`"),
        ({"region": "chr1:1M-2M", "chromosomes": "chr1"}, "not both"),
        ({"resolution": "15kb"}, "it has 10 kb"),
        ({"resolution": "100kb"}, "too coarse"),
        ({"model": "yy1"}, "not for contact maps"),
        ({"device": "tpu"}, "cpu or cuda"),
    ],
)
def test_impossible_requests_are_refused(planted, options, message):
    with pytest.raises(ChromaloopError, match=message):
        call_loops(planted[0], **options)


def test_the_demo_says_that_it_is_simulated_and_ends_with_a_report(cli, tmp_path):
    result = cli("demo", cwd=tmp_path)
    assert "simulated" in result.stdout and "chromaloop call" in result.stdout
    assert (tmp_path / "chromaloop-demo/report/report.html").is_file()
    calls, planted = (read_loops(tmp_path / f"chromaloop-demo/{name}.bedpe") for name in ("loops", "planted"))
    assert found(planted[["start1", "start2"]] // 10_000, calls).mean() > 0.9


def test_call_can_write_a_report(planted, cli, tmp_path):
    assert cli("call", planted[0], "-o", tmp_path / "l.bedpe", "--report").returncode == 0
    assert "its default convolutional network" in (tmp_path / "l_report/report.html").read_text()
