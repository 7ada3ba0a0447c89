"""Forms that we do not read are refused with a command. Those whose tools are at hand are run."""

import gzip
import os
import subprocess
import sys
from pathlib import Path

import cooler
import h5py
import hictkpy
import numpy as np
import pandas as pd
import pytest
from maps.map_files import from_bands, planted

from chromaloop.contacts.load import read_counts
from chromaloop.errors import ChromaloopError
from chromaloop.maps import as_map
from chromaloop.maps.write import write_cool

BAND = planted(40, width=40)
MATRIX = from_bands({"chr1": BAND}).dense("chr1")
SQUARE = pd.DataFrame(MATRIX + np.triu(MATRIX, 1).T)
NAMES = [f"chr1:{start}" for start in range(0, 400_000, 10_000)]


def advice(path):
    with pytest.raises(ChromaloopError) as caught:
        as_map(path)
    assert "\n" not in str(caught.value)
    return str(caught.value).split("`")[1]


def save(path, text):
    path.write_bytes(gzip.compress(text.encode()) if path.suffix == ".gz" else text.encode())


def follow_advice(path, text):
    save(path, text)
    environment = os.environ | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    subprocess.run(advice(path), shell=True, cwd=path.parent, env=environment, check=True, capture_output=True)


DENSE = {
    "chr1.txt": SQUARE.replace(0, np.nan).to_csv(sep="\t", header=False, index=False),
    "plain matrix.txt": SQUARE.to_csv(sep=" ", header=False, index=False),
    "windows.txt.gz": SQUARE.to_csv(sep="\t", header=False, index=False, lineterminator="\r\n"),
    "numbered.csv": SQUARE.to_csv(),
    "named.matrix": "# made by hand\n" + SQUARE.set_axis(NAMES).set_axis(NAMES, axis=1).to_csv(sep="\t"),
    "topdom.txt": SQUARE.set_index([np.repeat("chr1", 40), SQUARE.index * 10_000, SQUARE.index * 10_000 + 10_000])
    .replace(0, np.nan)
    .to_csv(sep="\t", header=False, na_rep="NA"),
}


@pytest.mark.parametrize("name", DENSE)
def test_a_dense_matrix_is_refused_with_a_tool_and_no_shell_line(name, tmp_path):
    save(tmp_path / name, DENSE[name])
    assert advice(tmp_path / name) == "cooler.create.ArrayLoader"


def test_the_manuals_recipe_converts_a_dense_matrix_with_empty_cells(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    save(tmp_path / "chr1.txt", DENSE["chr1.txt"])
    manual = (Path(__file__).parents[2] / "docs/maps.md").read_text()
    exec(next(block for block in manual.split("```") if "ArrayLoader(" in block).removeprefix("python"), {})
    assert np.array_equal(read_counts(as_map("chr1.cool"), "chr1", 10_000, range(40), 40)[0], BAND)


def test_advice_never_writes_to_a_file_that_exists(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, groups in {"map.cool": ["matrix", "intervals"], "map2.cool": ["meta_information", "edges"]}.items():
        with h5py.File(name, "w") as file:
            for group in groups:
                file.create_group(group)
    save(tmp_path / "s.pairs", "r\tchr1\t7000\tchr1\t31000\t+\t-\n")
    assert {advice(name).split()[-1] for name in ("map.cool", "map2.cool", "s.pairs")} == {"map3.cool"}


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("reads.txt.gz", "## pairs format v1.0\n" + "r\tchr1\t7000\tchr1\t31000\t+\t-\n" * 3),
        ("s.allValidPairs", "r\tchr1\t7000\t+\tchr1\t31000\t-\t300\n" * 3),
    ],
    ids=["pairs", "HiC-Pro"],
)
def test_read_pairs_convert_to_a_map(name, text, tmp_path):
    (tmp_path / "genome.chrom.sizes").write_text("chr1\t100000\n")
    follow_advice(tmp_path / name, text)
    assert np.stack(as_map(tmp_path / "map.cool").pixels("chr1", 5_000, 0, 20, 20)).tolist() == [[1], [6], [3]]


@pytest.mark.parametrize(
    ("name", "groups", "start"),
    [
        ("map.h5", ["matrix", "intervals"], "hicConvertFormat -m"),
        ("map.hic", ["meta_information", "regions", "edges"], "fanc to-cooler --uncorrected"),
    ],
)
def test_the_hdf5_files_of_other_tools(name, groups, start, tmp_path):
    with h5py.File(tmp_path / name, "w") as file:
        for group in groups:
            file.create_group(group)
    assert advice(tmp_path / name).startswith(start)


def test_other_tools_read_the_coolers_that_we_write(tmp_path):
    write_cool(BAND, "chr1", 10_000, path := str(tmp_path / "map.cool"))
    assert np.array_equal(cooler.Cooler(path).matrix(balance=False).fetch("chr1"), SQUARE)
    assert np.array_equal(hictkpy.File(path).fetch("chr1").to_numpy(), SQUARE)
    assert cooler.Cooler(path).bins()[:].iloc[-1].tolist() == ["chr1", 390_000, 400_000]
