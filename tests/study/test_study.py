import json
import shutil
import subprocess
import sys
from contextlib import ExitStack

import pandas as pd
import pytest

from chromaloop import call_loops, run_study
from chromaloop.calling.score import score_loops
from chromaloop.contacts import scan
from chromaloop.differential.compare import compare_maps
from chromaloop.errors import ChromaloopError
from chromaloop.evaluation.evaluate import evaluate
from chromaloop.loops.table import read_loops
from chromaloop.study import results
from chromaloop.study.folder import claim, describe_inputs
from chromaloop.study.sample_sheet import read_sample_sheet

TASKS = 2


def sheet_of(maps):
    return pd.DataFrame({"sample": list(maps), "condition": [name[:2] for name in maps], "map": list(maps.values())})


def outputs(folder):
    files = (file for file in folder.rglob("*") if file.is_file() and file.parent.name != "work")
    return {file.relative_to(folder).as_posix(): file.read_bytes() for file in files}


@pytest.fixture(scope="module")
def local(experiment, tmp_path_factory):
    folder = tmp_path_factory.mktemp("local")
    assert run_study(sheet_of(experiment.maps), folder, threads=1).tasks_run == TASKS
    return folder


@pytest.fixture
def no_figures(monkeypatch):
    """Drawing takes most of a small study's time."""
    for name in (
        "differential.report.samples_apart",
        "differential.report.plots_of_changes",
        "study.report.anchor_figures",
        "study.report._clusters",
    ):
        monkeypatch.setattr(f"chromaloop.{name}", lambda *_: [])


def test_a_study_agrees_with_the_truth_and_with_the_single_commands(experiment, local):
    table, loops = pd.read_table(local / "comparisons/ko_vs_wt.tsv"), read_loops(local / "consensus.bedpe")
    assert experiment.verdicts(table) == list(experiment.truth.change)
    assert "wt1,wt2" in set(loops.samples[table.change == "lost"])
    alone = compare_maps([experiment.wt1, experiment.wt2], [experiment.ko1, experiment.ko2], names="wt,ko")
    files = {"comparisons/ko_vs_wt": alone.table, "anchors/ko_vs_wt": alone.anchors}
    for name, expected in (files | {"counts": alone.counts, "expected": alone.expected}).items():
        pd.testing.assert_frame_equal(pd.read_table(local / f"{name}.tsv"), expected, check_dtype=False)
    own = call_loops(experiment.ko1)
    pd.testing.assert_frame_equal(read_loops(local / "calls/ko1.bedpe")[own.columns], own, check_dtype=False)
    scores = score_loops(loops, experiment.maps)
    pd.testing.assert_frame_equal(pd.read_table(local / "scores.tsv"), scores, check_dtype=False)


def test_a_second_run_does_nothing(experiment, local, monkeypatch):
    monkeypatch.setattr(results.Results, "write", lambda *_, **__: pytest.fail("written again"))
    again = run_study(sheet_of(experiment.maps), local)
    assert (again.tasks_run, again.tasks_reused) == (0, TASKS)
    assert again.comparisons[0].startswith("ko against wt: ")


def test_an_interrupted_run_resumes_to_the_same_bytes(experiment, local, tmp_path):
    def interrupt(doing, share):
        if doing == "comparing":
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        run_study(sheet_of(experiment.maps), tmp_path, progress=interrupt)
    assert outputs(tmp_path) == {}
    damaged = min((tmp_path / "work").glob("*.npz"))
    damaged.write_bytes(damaged.read_bytes()[:100])
    assert run_study(sheet_of(experiment.maps), tmp_path).tasks_reused == 1
    assert outputs(tmp_path) == outputs(local)


def test_only_what_changed_is_redone(experiment, local, tmp_path, no_figures):
    folder = shutil.copytree(local, tmp_path / "study")
    maps = experiment.maps | {"ko2": shutil.copy(experiment.ko2, tmp_path / "ko2.cool")}
    assert run_study(sheet_of(maps), folder).tasks_run == TASKS
    maps["ko2"].touch()
    assert run_study(sheet_of(maps), folder).tasks_run == TASKS

    (folder / "calls/mine.txt").write_text("mine")
    renamed = sheet_of(maps).replace({"ko1": "../k/o", "ko": "=mutant"})
    assert run_study(renamed, folder, fdr=0.01).tasks_run == 0
    names = {file.name.partition("-")[0] for part in ("calls", "comparisons") for file in (folder / part).iterdir()}
    assert names == {"_._k_o", "_mutant", "ko2.bedpe", "mine.txt", "wt1.bedpe", "wt2.bedpe"}

    (folder / "scores.tsv").unlink()
    assert run_study(renamed, folder, fdr=0.01).tasks_run == 0
    assert (folder / "scores.tsv").exists()
    assert run_study(renamed, folder, max_distance="1Mb").tasks_run == TASKS


@pytest.mark.parametrize("record", ["inputs.json", "metrics.json alone"])
def test_another_sheet_is_refused_and_the_first_study_stays(experiment, local, plain_map, tmp_path, record):
    folder, first = shutil.copytree(local, tmp_path / "study"), sheet_of(experiment.maps)
    others = {"wt1, wt2": sheet_of({"aa": plain_map("a.cool"), "bb": plain_map("b.cool")}), "for ko2 ": first[:3]}
    first.replace({"ko": "mutant"}).to_csv(tmp_path / "regrouped.csv", index=False)
    others["for ko1, ko2"] = tmp_path / "regrouped.csv"
    if record == "inputs.json":
        others["wt1, wt2, "] = sheet_of({name: plain_map(f"{name}.cool") for name in experiment.maps})
    else:
        (folder / "inputs.json").unlink()
    before = outputs(folder)
    for lost, sheet in others.items():
        with pytest.raises(ChromaloopError, match=f"holds another study.*{lost}"):
            run_study(sheet, folder)
    with pytest.raises(ChromaloopError, match="holds a study"):
        evaluate(folder / "consensus.bedpe", experiment.wt1, folder)
    assert outputs(folder) == before
    with claim(folder, describe_inputs(first, read_sample_sheet(first))):
        assert outputs(folder) == before


def test_a_sample_can_be_given_up_and_a_report_is_not_overwritten(experiment, local, tmp_path, no_figures):
    folder = shutil.copytree(local, tmp_path / "study")
    (folder / "calls/ko2.bedpe").unlink()
    assert run_study(sheet_of(experiment.maps)[:3], folder).consensus.n_samples.max() == 3
    (tmp_path / "metrics.json").write_text('{"files": []}')
    with pytest.raises(ChromaloopError, match="not a study's"):
        run_study(sheet_of(experiment.maps), tmp_path)


def test_a_second_run_at_once_is_refused_and_the_first_finishes(experiment, tmp_path):
    sheet, refusals = sheet_of({"wt1": experiment.wt1}), []

    def intrude(doing, share):
        with pytest.raises(ChromaloopError, match="another study is running"):
            run_study(sheet, tmp_path)
        refusals.append(doing)

    assert run_study(sheet, tmp_path, progress=intrude).tasks_run == TASKS
    assert refusals[-1] == "comparing"
    assert run_study(sheet, tmp_path).tasks_run == 0


def test_the_tolerance_follows_the_bins(experiment, tmp_path):
    run_study(sheet_of({"wt1": experiment.wt1}), tmp_path, resolution="20kb")
    assert json.loads((tmp_path / "metrics.json").read_text())["settings"]["tolerance"] == 20_000


def test_bad_samples_are_reported_and_cost_the_others_nothing(experiment, local, plain_map, refused, tmp_path):
    bad = {
        "wt_missing": tmp_path / "nowhere.cool",
        "wt_longer": plain_map("longer.cool", bins=300),
        "xx_coarse": plain_map("coarse.cool", bins=26, resolution=100_000),
    }
    sheet_of(bad | experiment.maps).to_csv(tmp_path / "sheet.csv", index=False)
    assert "xx has no usable sample" in refused("study", tmp_path / "sheet.csv", "-o", tmp_path / "study")
    written = outputs(tmp_path / "study")
    for name in ("consensus.bedpe", "scores.tsv", "comparisons/ko_vs_wt.tsv"):
        assert written[name] == (local / name).read_bytes()
    assert all(f"sample {name} was left out" in written["report.html"].decode() for name in bad)


def test_bins_that_share_a_multiple_are_compared_at_it(experiment, plain_map, tmp_path, no_figures):
    maps = {"wt1": experiment.wt1, "ko1": experiment.ko1, "ko2": plain_map("finer.cool", bins=520, resolution=5_000)}
    assert run_study(sheet_of(maps), tmp_path / "study").problems == []


def test_a_sample_that_fails_late_leaves_the_consensus(experiment, tmp_path, monkeypatch, no_figures):
    def failing(contact_map, region, *arguments, load=scan.read_contacts):
        if contact_map.path.endswith("ko2.cool") and region.chrom == "chr2":
            raise ChromaloopError("damaged")
        return load(contact_map, region, *arguments)

    monkeypatch.setattr(scan, "read_contacts", failing)
    study = run_study(sheet_of(experiment.maps), tmp_path)
    assert study.failed == {"ko2": "damaged"}
    assert study.consensus.n_samples.max() == 3


def test_a_study_without_loops_or_without_a_second_condition(experiment, plain_map, tmp_path):
    empty = run_study(sheet_of({"aa": plain_map("a.cool"), "bb": plain_map("b.cool")}), tmp_path / "e", min_score=1)
    assert empty.comparisons[0].startswith("bb against aa: 0 gained, 0 lost, 0 stable")
    single = run_study(sheet_of({"wt1": experiment.wt1}), tmp_path / "s", chromosomes="2")
    assert (set(single.consensus.chrom1), single.comparisons, single.problems) == ({"chr2"}, [], [])


def test_batches_that_mirror_the_conditions_are_refused_before_any_work(experiment, tmp_path):
    with pytest.raises(ChromaloopError, match="batch effect"):
        run_study(sheet_of(experiment.maps).assign(batch=[1, 1, 2, 2]), tmp_path / "study")
    assert not (tmp_path / "study").exists()


def test_a_bad_scheduler_address_gets_one_line(experiment, tmp_path):
    with pytest.raises(ChromaloopError, match="no Dask scheduler"):
        run_study(sheet_of(experiment.maps), tmp_path, scheduler="tcp://127.0.0.1:port")


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    """The address of a real scheduler on loopback, and the processes of its two workers."""
    from distributed import Client, LocalCluster

    folder = tmp_path_factory.mktemp("dask")
    quiet = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0", "--local-directory", "."]
    with ExitStack() as stack:
        # No scheduler file: a client gives up on one that stays empty for 0.1 s, as it can on a busy machine.
        scheduler = stack.enter_context(LocalCluster(n_workers=0, host="127.0.0.1", dashboard_address="127.0.0.1:0"))
        address, workers = scheduler.scheduler_address, []
        for _ in range(2):
            command = [sys.executable, "-m", "dask", "worker", address, "--nthreads", "1", "--no-nanny", *quiet]
            workers.append(stack.enter_context(subprocess.Popen(command, cwd=folder)))
            stack.callback(workers[-1].kill)
        with Client(address, timeout=120, set_as_default=False) as client:
            client.wait_for_workers(2, timeout=120)
        yield address, workers


@pytest.mark.parametrize("kill", [False, True], ids=["two workers", "one killed half-way"])
def test_dask_writes_the_same_bytes(experiment, local, cluster, tmp_path, monkeypatch, kill):
    address, workers = cluster

    def kill_half_way(doing, share):
        if kill and workers[0].poll() is None:
            workers[0].kill()
            workers[0].wait()

    monkeypatch.delattr("chromaloop.parallel._run_here")
    study = run_study(sheet_of(experiment.maps), tmp_path, scheduler=address, progress=kill_half_way)
    assert [worker.poll() is None for worker in workers] == [not kill, True]
    assert study.tasks_run == TASKS
    assert outputs(tmp_path) == outputs(local)
