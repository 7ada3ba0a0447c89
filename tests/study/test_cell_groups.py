import shutil

import cooler
import h5py
import pandas as pd
import pytest
from cells import deal, write_scool

from chromaloop import run_study
from chromaloop.errors import ChromaloopError
from chromaloop.maps import as_map, scool
from chromaloop.study.checkpoints import fingerprint
from chromaloop.study.sample_sheet import read_sample_sheet

SHEET = """sample,condition,map,cells,cell_type,animal
wt1,wt,all.scool,cells.csv,wt,1
wt2,wt,all.scool,cells.csv,wt,2
ko1,ko,all.scool,cells.csv,ko,1
ko2,ko,all.scool,cells.csv,ko,2
"""


@pytest.fixture(scope="module")
def folder(experiment, tmp_path_factory):
    """The experiment's four maps as three cells each, in one file, with a table of the cells and a sheet."""
    folder, cells = tmp_path_factory.mktemp("cells"), {}
    for name, path in experiment.maps.items():
        source = cooler.Cooler(str(path))
        cells |= {f"{name}_{number}": each for number, each in enumerate(deal(source.pixels()[:], 3))}
    write_scool(folder / "all.scool", source.bins()[:], cells)
    table = pd.DataFrame(
        {"cell_type": [name[:2] for name in cells], "animal": [name[2] for name in cells]}, list(cells)
    )
    table.to_csv(folder / "cells.csv")
    (folder / "samples.csv").write_text(SHEET)
    return folder


@pytest.fixture(autouse=True)
def no_report(monkeypatch):
    monkeypatch.setattr("chromaloop.study.report.write_study", lambda *_, **__: None)


def tables(folder):
    return [(folder / name).read_bytes() for name in ("counts.tsv", "comparisons/ko_vs_wt.tsv", "calls/ko2.bedpe")]


def test_groups_of_cells_give_the_study_of_their_sums_here_and_on_dask(experiment, folder, tmp_path, monkeypatch):
    from distributed import LocalCluster

    sums = pd.read_csv(folder / "samples.csv")[["sample", "condition"]].assign(map=list(experiment.maps.values()))
    run_study(sums, tmp_path / "sums", threads=1)
    read, read_cell = [], scool._read_cell
    monkeypatch.setattr(scool, "_read_cell", lambda cells, name: read.append(name) or read_cell(cells, name))
    run_study(folder / "samples.csv", tmp_path / "here", threads=1)
    assert tables(tmp_path / "here") == tables(tmp_path / "sums")
    assert len(read) == len(set(read)) == 12

    # The worker is a thread of this process, so any cell that it read would be counted too.
    local = {"host": "127.0.0.1", "protocol": "tcp", "dashboard_address": "127.0.0.1:0"}
    with LocalCluster(n_workers=1, threads_per_worker=1, processes=False, **local) as cluster:
        run_study(folder / "samples.csv", tmp_path / "dask", scheduler=cluster.scheduler_address)
    assert tables(tmp_path / "dask") == tables(tmp_path / "sums")
    assert len(read) == 24


def test_the_fingerprint_changes_with_a_groups_cells_and_not_with_other_edits(folder, tmp_path):
    def stamp(table):
        table.to_csv(tmp_path / "cells.csv", index=False)
        source = f"{folder}/all.scool::{tmp_path}/cells.csv::cell_type=wt"
        return fingerprint(source, as_map(source))

    table = pd.read_csv(folder / "cells.csv")
    assert stamp(table) == stamp(table[::-1].assign(note="checked")) != stamp(table[1:])


def test_the_fingerprint_changes_with_a_file_that_the_map_links_to(experiment, tmp_path):
    source = str(tmp_path / "links.mcool")
    with h5py.File(source, "w") as file:
        file["resolutions/10000"] = h5py.ExternalLink("target.cool", "/")
    stamps = []
    for target in (experiment.wt1, experiment.ko1):
        shutil.copy(target, tmp_path / "draft").replace(tmp_path / "target.cool")
        stamps.append(fingerprint(source, as_map(source)))
    assert stamps[0] != stamps[1]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("cell_type,animal", "cell_type,mouse", "line 3: an earlier row has the same cells"),
        ("cells.csv,ko,2", "cells.csv,ko,", "share cells"),
        ("cells.csv,ko,2", "other.csv,ko,2", "line 5: there is no file"),
    ],
)
def test_a_sheet_with_bad_groups_is_refused(folder, tmp_path, old, new, message):
    (folder / "bad.csv").write_text(SHEET.replace(old, new))
    with pytest.raises(ChromaloopError, match=message):
        run_study(folder / "bad.csv", tmp_path / "study")


def test_a_note_called_cells_does_not_change_a_sheet_of_bulk_maps(experiment):
    sheet = pd.DataFrame({"sample": ["a"], "condition": ["wt"], "map": [experiment.wt1], "cells": ["K562"]})
    assert read_sample_sheet(sheet)[0].map == str(experiment.wt1)
