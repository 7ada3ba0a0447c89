"""Functions that read a map or write a file give the same result from paths as from Coolers and DataFrames.

loops/test_frames_and_files.py does the same for those that only analyse tables.
"""

from pathlib import Path
from types import SimpleNamespace

import cooler
import numpy as np
import pandas as pd
import pytest
from evaluation.made_up import loops_at, marks_in
from maps.map_files import from_bands, write_cool

import chromaloop as cl
from chromaloop.contacts.simulate import simulate_counts


def written(write):
    def run(given):
        write(given, "out.bedpe")
        return Path("out.bedpe").read_text()

    return run


def drawn(given):
    figure = cl.plot(given.a, "chr1:0-2M", loops={"x": given.loops}, peaks={"x": given.marks}, genes=given.marks)
    return [figure.axes[0].images[0].get_array().data, *(line.get_xydata() for line in figure.axes[0].lines)]


def evaluated(given):
    named = {"references": {"r": given.loops}, "peaks": {"p": given.marks}}
    tables = cl.evaluate({"x": given.loops}, given.a, motifs=given.marks, states=given.marks, **named).tables
    return [table for name, table in tables.items() if name != "inputs"]  # That one names the files.


USES = {
    "map_info": lambda given: cl.map_info(given.a),
    "call_loops": lambda given: cl.call_loops([given.a, given.b], threads=1),
    "score_loops": lambda given: cl.score_loops(given.loops, given.a).reset_index(drop=True),
    "pile_up": lambda given: cl.pile_up(given.loops, given.a).sums,
    "compare_maps": lambda given: cl.compare_maps(given.a, given.b, loops=given.loops).table,
    "evaluate": evaluated,
    "plot": drawn,
    "find_hubs": lambda given: cl.find_hubs(given.loops),
    "read_bed": lambda given: cl.read_bed(given.marks),
    "find_links": lambda given: cl.find_links(given.loops, genes=given.marks, elements=given.marks),
    "read_genes": lambda given: cl.read_genes(given.marks),
    "read_track": lambda given: cl.read_track(given.marks),
    "export_loops": written(lambda given, path: cl.export_loops(given.loops, path, to="juicebox")),
    "run_study": lambda given: cl.run_study(given.sheet, given.study, threads=1).consensus,
}


@pytest.fixture(scope="module", params=range(2), ids="seed {}".format)
def files_and_objects(request, tmp_path_factory):
    rng, folder = np.random.default_rng(request.param), tmp_path_factory.mktemp("inputs")
    anchors = np.sort(rng.choice(np.arange(20, 180, 15), 5, replace=False))
    pairs = [(one, two) for one in anchors for two in anchors if one < two]
    loops = loops_at(rng.permuted(pairs, axis=1)).drop(columns="score").assign(fdr=rng.uniform(0, 0.1, len(pairs)))
    loops.loc[0, "chrom2"] = "chr2"
    marks = marks_in(*((at, rng.choice(["TssA", "Enh"]), rng.choice(["+", "-"])) for at in anchors))
    maps = {
        name: write_cool(
            from_bands({"chr1": simulate_counts(rng, 200, 180, depth=30, loops=pairs)}), folder / f"{name}.cool"
        )
        for name in "ab"
    }
    tables = {
        "loops": loops.sample(frac=1, random_state=rng),
        "marks": marks[["chrom", "start", "end", "name", "strand"]],
        "sheet": pd.DataFrame({"sample": list(maps), "map": map(str, maps.values()), "condition": "wt"}),
    }
    for name, table in tables.items():
        table.to_csv(folder / f"{name}.csv", index=False)
    files = maps | {name: folder / f"{name}.csv" for name in tables}
    objects = {name: cooler.Cooler(str(path)) for name, path in maps.items()} | tables
    return SimpleNamespace(**files, study="from_files"), SimpleNamespace(**objects, study="from_objects")


@pytest.mark.parametrize("name", USES)
def test_files_and_objects_give_equal_results(name, files_and_objects, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    results = [USES[name](given) for given in files_and_objects]
    for one, other in zip(*(each if isinstance(each, list) else [each] for each in results), strict=True):
        if isinstance(one, pd.DataFrame):
            assert len(one)
            pd.testing.assert_frame_equal(one, other)
        else:
            np.testing.assert_equal(one, other)


@pytest.mark.parametrize(
    "use",
    [
        lambda loops, peaks, pairs: cl.annotate_yy1(loops, "genome.fa", peaks, threads=1),
        lambda loops, peaks, pairs: cl.make_dataset(loops, peaks, "genome.fa"),
        lambda loops, peaks, pairs: cl.explain_yy1(pairs).mutations,
    ],
    ids=["annotate_yy1", "make_dataset", "explain_yy1"],
)
def test_yy1_functions_give_equal_results(use, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rng = np.random.default_rng(0)
    sites = ["GGCCGCCATCTTG".join("".join(rng.choice(list("ACGT"), size)) for size in (494, 493)) for _ in range(4)]
    Path("genome.fa").write_text(">chr1\n" + "".join(sites) + "\n")
    left = {"chrom1": "chr1", "start1": [400, 1400], "end1": [600, 1600]}
    tables = {
        "loops.csv": pd.DataFrame(left | {"chrom2": "chr1", "start2": 3400, "end2": 3600, "confidence": [1, 0]}),
        "peaks.csv": pd.DataFrame({"chrom": "chr1", "start": [450, 3450], "end": [550, 3550]}),
        "pairs.csv": pd.DataFrame({"seq1": [sites[0][247:753]], "seq2": [sites[3][247:753]]}),
    }
    for name, table in tables.items():
        table.to_csv(name, index=False)
    from_files = use(*tables)
    assert len(from_files)
    pd.testing.assert_frame_equal(use(*tables.values()), from_files)
