"""Files written by commit 26f84ed, the first release, open whole. Never regenerate them.

`study.tar.xz` holds four simulated maps of one 1.6 Mb chromosome, their sample sheet, and the folder that
`chromaloop study samples.tsv -o study` wrote. `calls.bedpe` is from `call wt1.cool`, `changes.tsv` from
`compare --a wt1.cool wt2.cool --b ko1.cool ko2.cool`, and `released.model` was the default model. `format2.model` was
the default model of commit feaee83.
"""

import json
import tarfile
import zipfile
from dataclasses import asdict
from pathlib import Path

import pandas as pd
import pytest

import chromaloop as cl
from chromaloop.models.file import save_model

HERE = Path(__file__).parent
PLANTED = [(150_000, 400_000), (500_000, 800_000), (950_000, 1_200_000), (1_250_000, 1_450_000)]


@pytest.fixture
def unpacked(tmp_path):
    with tarfile.open(HERE / "study.tar.xz") as archive:
        archive.extractall(tmp_path, filter="data")
    return tmp_path


def starts(loops):
    return list(zip(loops.start1, loops.start2, strict=True))


def assert_opens_whole(path):
    written = pd.read_table(path).rename(columns={"#chrom1": "chrom1"})
    written = written.loc[:, (written != ".").any()]
    pd.testing.assert_frame_equal(cl.read_loops(path)[written.columns], written, check_dtype=False)


@pytest.mark.parametrize("name", ["calls.bedpe", "changes.tsv"])
def test_a_table_keeps_every_row_and_column(name):
    assert_opens_whole(HERE / name)


def test_a_model_keeps_its_card_and_calls_the_planted_loops(unpacked):
    model = cl.load_model(HERE / "released.model")
    with zipfile.ZipFile(HERE / "released.model") as archive:
        written = json.loads(archive.read("card.json"))
    assert written.pop("format_version") == 1
    card = asdict(model.card)
    assert all(value in card["settings"].values() for value in written.pop("settings").values())
    assert written.items() <= card.items()
    assert starts(cl.call_loops(unpacked / "wt1.cool", model=model)) == PLANTED[:3]


def test_a_model_whose_card_names_ranking_terms_scores_by_its_network_and_can_be_saved_again(unpacked):
    model = cl.load_model(HERE / "format2.model")
    with zipfile.ZipFile(HERE / "format2.model") as archive:
        written = json.loads(archive.read("card.json"))["settings"]
    del written["ranking"]
    assert model.card.settings == {"coarseness": written.pop("scale")["coarseness"], **written}
    assert starts(cl.call_loops(unpacked / "wt1.cool", model=model)) == PLANTED[:3]
    save_model(model, unpacked / "again.model")
    assert cl.load_model(unpacked / "again.model").card == model.card


def test_a_study_opens_and_reruns_into_its_folder(unpacked):
    folder = unpacked / "study"
    tables = [*folder.glob("calls/*"), folder / "consensus.bedpe", folder / "scores.tsv", *folder.glob("comparisons/*")]
    assert len(tables) == 7
    for table in tables:
        assert_opens_whole(table)
    (folder / "notes.txt").write_text("mine")

    assert cl.run_study(unpacked / "samples.tsv", folder, threads=1).tasks_run > 0
    assert all(table.exists() for table in tables)
    changes = cl.read_loops(folder / "comparisons/ko_vs_wt.tsv")
    assert starts(changes) == PLANTED
    assert changes.change.tolist() == ["stable", "stable", "lost", "gained"]
    assert (folder / "notes.txt").read_text() == "mine"
