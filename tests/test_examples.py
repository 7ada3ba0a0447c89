"""The example in every public docstring runs, in a folder with the demo's files."""

import doctest
import inspect

import numpy as np
import pandas as pd
import pytest

import chromaloop
from chromaloop.demo import BINS, CHROM, RESOLUTION, run_demo

WITH_EXAMPLES = [name for name in dir(chromaloop) if ">>>" in (inspect.getdoc(getattr(chromaloop, name)) or "")]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """The demo, a random `genome.fa`, and tracks with an interval in the anchors of every third planted loop."""
    folder = tmp_path_factory.mktemp("examples") / "demo"
    run_demo(folder)
    planted = chromaloop.read_loops(folder / "planted.bedpe")[::3]  # Neighbours share anchors.
    starts = np.concatenate([planted.start1, planted.start2]) + 4_000
    bed = pd.DataFrame({"chrom": CHROM, "start": starts, "end": starts + 300, "name": ".", "score": 0})
    bed["strand"] = np.repeat(["+", "-"], len(planted))
    tracks = {
        "peaks": bed[["chrom", "start", "end"]].drop_duplicates(),
        "motifs": bed,
        "states": bed.assign(name=bed.strand.map({"+": "TssA", "-": "Enh"})),
        "genes": bed.assign(name=[f"gene{number}" for number in bed.index]),
    }
    for name, track in tracks.items():
        track.sort_values("start").to_csv(folder / f"{name}.bed", sep="\t", header=False, index=False)
    bases = np.random.default_rng(0).choice(np.frombuffer(b"ACGT", np.uint8), BINS * RESOLUTION).reshape(-1, 100)
    (folder / "genome.fa").write_bytes(b"\n".join([f">{CHROM}".encode(), *map(bytes, bases), b""]))
    return folder


@pytest.mark.parametrize("name", WITH_EXAMPLES)
def test_the_example_gives_what_it_shows(name, folder, monkeypatch):
    monkeypatch.chdir(folder)
    member = getattr(chromaloop, name)
    names = {"chromaloop": chromaloop, name: member}
    example = doctest.DocTestParser().get_doctest(inspect.getdoc(member), names, name, None, 0)
    assert not doctest.DocTestRunner(verbose=False, optionflags=doctest.NORMALIZE_WHITESPACE).run(example).failed
