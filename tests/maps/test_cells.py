import cooler
import h5py
import numpy as np
import pandas as pd
import pytest
from cells import deal, write_scool
from maps.map_files import write_cool

from chromaloop import call_loops, score_loops
from chromaloop.errors import ChromaloopError
from chromaloop.maps import as_map, as_maps, scool

NAMES = ["007", "7", "AAC-1", "AAG-1", "ACC-1", "AGG-1"]
TABLE = pd.DataFrame({"cell": NAMES, "cell_type": ["L2/3"] * 3 + ["glia"] * 3, "animal": [1, 2, 2, 1, 1, 2]})


@pytest.fixture(scope="module")
def cells(small):
    return dict(zip(NAMES, deal(small.pixels, len(NAMES)), strict=True))


@pytest.fixture(scope="module")
def path(small, cells, tmp_path_factory):
    folder = tmp_path_factory.mktemp("cells")
    TABLE.to_csv(folder / "cells.tsv", sep="\t", index=False)
    return write_scool(folder / "all.scool", small.bins, cells)


def dense(contact_map, chrom, width=1_000):
    bins = contact_map.bins(chrom, 10_000)
    rows, columns, values = contact_map.pixels(chrom, 10_000, 0, bins, width)
    matrix = np.zeros((bins, bins))
    np.add.at(matrix, (rows, columns), values)
    return matrix


def test_an_scool_gives_the_calls_of_its_summed_cooler_and_reads_each_cell_once(path, small_cool, monkeypatch):
    read, read_cell = [], scool._read_cell
    monkeypatch.setattr(scool, "_read_cell", lambda cells, name: read.append(name) or read_cell(cells, name))
    monkeypatch.setattr(scool, "PIXELS_PER_SUM", 20_000)
    loops = call_loops(path, min_score=0)
    assert len(loops) >= 3
    pd.testing.assert_frame_equal(loops, call_loops(small_cool, min_score=0))
    assert sorted(read) == NAMES


def test_contacts_beyond_the_usual_reach_are_read_when_asked_for(path, small, monkeypatch):
    monkeypatch.setattr(scool, "KEPT_BP", 200_000)
    pooled, whole = as_map(path), small.dense("chr2")
    assert (dense(pooled, "chr2", 10) == whole - np.triu(whole, 10)).all()
    assert (dense(pooled, "chr2") == whole).all()


def test_trans_contacts_and_a_lower_triangle_stay_out_of_the_sum(small, tmp_path):
    pixels = pd.DataFrame({"bin1_id": [3, 5, 199], "bin2_id": [5, 3, 201], "count": [2, 2, 9]})
    path = write_scool(
        tmp_path / "a.scool", small.bins, {"a": pixels, "b": pixels[:0]}, symmetric_upper=False, triucheck=False
    )
    assert [dense(as_map(path), chrom).sum() for chrom in ("chr1", "chr2")] == [2, 0]


@pytest.mark.parametrize(
    ("part", "chosen"),
    [
        ("/cells", NAMES),
        ("cells.tsv::cell_type=L2/3", NAMES[:3]),
        ("cells.tsv::Cell Type=GLIA::animal=1.0", NAMES[3:5]),
        ("cells.tsv::cell=007::cell=AGG-1", ["007", "AGG-1"]),
    ],
)
def test_a_group_is_the_sum_that_cooler_makes_of_its_cells(path, part, chosen):
    group = as_map(f"{path}::{part}")
    assert list(group.cells) == chosen
    matrices = [cooler.Cooler(f"{path}::/cells/{name}").matrix(balance=False).fetch("chr2") for name in chosen]
    assert (dense(group, "chr2") == np.triu(sum(matrices))).all()


@pytest.mark.parametrize(
    ("text", "choice"),
    [
        ("007\r\n\r\nAAG-1\r\n", ""),
        ("Barcode\nAAG-1\n007\n007\n", ""),
        ('"","kind"\n"007","a"\n"7","b"\n"AAG-1","a"\n', "::kind=a"),
        ("kind;id\na;007\nb;7\na; AAG-1\n", "::kind=a"),
    ],
)
def test_lists_and_tables_of_cells_as_people_save_them(path, tmp_path, text, choice):
    (tmp_path / "group.txt").write_text(text)
    assert as_map(f"{path}::{tmp_path}/group.txt{choice}").cells == ("007", "AAG-1")


def test_listed_cells_that_the_file_lacks_are_counted_aloud(path, tmp_path, caplog):
    (tmp_path / "group.txt").write_text("AAC-1\nTTT-1\nGGG-1\n")
    assert as_map(f"{path}::{tmp_path}/group.txt").cells == ("AAC-1",)
    assert "left out 2 cells" in caplog.text


def test_one_cell_is_still_a_cooler(path, cells):
    assert (
        sum(dense(as_map(f"{path}::/cells/7"), chrom).sum() for chrom in ("chr1", "chr2")) == cells["7"]["count"].sum()
    )


def test_groups_need_no_names_and_their_table_is_never_overwritten(path):
    loops, groups = call_loops(path), [f"{path}::cells.tsv::animal=1", f"second={path}::cells.tsv::animal=2"]
    assert "second_score" in score_loops(loops, groups)
    with pytest.raises(ChromaloopError, match="is one of the inputs"):
        score_loops(loops, groups, output=path.with_name("cells.tsv"))


@pytest.mark.parametrize(
    ("parts", "message"),
    [
        (["/cells/TTT-1"], "has no cell ::/cells/TTT-1, and there is no such table"),
        (["cells.tsv::tissue=liver"], "has no column 'tissue'"),
        (["cells.tsv::cell_type=neuron"], "has the cell_type 'neuron'; it has L2/3, glia"),
        (["cells.tsv::cell=007::animal=2"], "no cell of .* fits"),
        (["cells.tsv::animal=1", "cells.tsv::cell_type=glia"], "share cells, such as AAG-1"),
    ],
)
def test_a_bad_choice_of_cells_is_refused(path, parts, message):
    with pytest.raises(ChromaloopError, match=message):
        as_maps([f"{path}::{part}" for part in parts])


def test_a_damaged_cell_is_reported(small, cells, tmp_path):
    path = write_scool(tmp_path / "a.scool", small.bins, {name: cells[name] for name in NAMES[:2]})
    with h5py.File(path, "r+") as file:
        del file["cells/7/pixels/count"]
    with pytest.raises(ChromaloopError, match="truncated or damaged"):
        call_loops(path)


def test_a_map_lists_the_files_that_it_links_to(small, tmp_path):
    target = write_cool(small, tmp_path / "target.cool")
    with h5py.File(tmp_path / "links.mcool", "w") as file:
        file["resolutions/10000"] = h5py.ExternalLink("target.cool", "/")
    assert as_map(tmp_path / "links.mcool").files() == [target]
