"""What the API's page promises of every function."""

import inspect
import os
import pickle
import re
import subprocess
import sys
from pathlib import Path

import bioframe
import cooler
import numpy as np
import pandas as pd
import pytest
from evaluation.made_up import loops_at, marks_in
from maps.map_files import from_bands, planted, write_cool
from matplotlib.figure import Figure

import chromaloop

SOURCE = Path(chromaloop.__file__).parent
LOOPS, NEAR = loops_at([(40, 70), (120, 165)]), loops_at([(41, 71), (122, 165)])
MARKS = marks_in((41, "TssA", "+"), (71, "EnhA", "-"))


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    return write_cool(from_bands({"chr1": planted(200, [(40, 70)])}), tmp_path_factory.mktemp("api") / "map.cool")


@pytest.fixture(scope="module")
def uses_of_a_length(path):
    return lambda bp: [
        chromaloop.call_loops(path, resolution=bp, min_distance=bp, min_score=0, threads=1),
        chromaloop.score_loops(LOOPS, path, resolution=bp, threads=1),
        chromaloop.pile_up(LOOPS, path, resolution=bp, threads=1).scores(),
        chromaloop.support_by_rank(LOOPS, NEAR, bp),
        chromaloop.recovery_efficiency(LOOPS, NEAR, bp),
        chromaloop.overlap_counts({"a": LOOPS, "b": NEAR}, bp, resolution=bp),
        chromaloop.overlap_by_rank(LOOPS, NEAR, bp),
        chromaloop.merge_loops({"a": LOOPS, "b": NEAR}, tolerance=bp),
        chromaloop.motif_orientation(LOOPS, MARKS, bp),
        chromaloop.loop_classes(LOOPS, MARKS, bp),
        chromaloop.anchor_profile(LOOPS, MARKS, bp),
        chromaloop.annotate(LOOPS, peaks=MARKS, padding=bp),
    ]


@pytest.mark.parametrize("length", [np.int64(10_000), 1e4, np.float32(1e4), "10kb"], ids=repr)
def test_a_length_may_be_any_number_or_text(uses_of_a_length, length):
    for table, expected in zip(uses_of_a_length(length), uses_of_a_length(10_000), strict=True):
        assert len(table)
        pd.testing.assert_frame_equal(table, expected)


@pytest.mark.parametrize(
    "analysis",
    [
        lambda loops, marks: chromaloop.support_by_rank(loops, loops, tops=1),
        lambda loops, marks: chromaloop.recovery_efficiency(loops, loops),
        lambda loops, marks: chromaloop.overlap_by_rank(loops, loops),
        lambda loops, marks: chromaloop.overlap_counts({"a": loops, "b": loops}),
        lambda loops, marks: chromaloop.span_classes(loops),
        lambda loops, marks: chromaloop.span_distribution(loops),
        lambda loops, marks: chromaloop.motif_orientation(loops, marks),
        lambda loops, marks: chromaloop.loop_classes(loops, marks),
        lambda loops, marks: chromaloop.anchor_profile(loops, marks),
    ],
)
def test_a_path_or_a_plain_frame_may_stand_for_a_table(analysis, tmp_path):
    plain = MARKS[["chrom", "start", "end", "name", "strand"]]
    chromaloop.write_loops(LOOPS, tmp_path / "loops.bedpe")
    plain.to_csv(tmp_path / "marks.csv", index=False)
    expected = analysis(LOOPS, MARKS)
    pd.testing.assert_frame_equal(analysis(tmp_path / "loops.bedpe", str(tmp_path / "marks.csv")), expected)
    pd.testing.assert_frame_equal(analysis(LOOPS, plain), expected)


def test_a_notebook_shows_the_plot_of_a_region_given_as_a_tuple(path):
    assert chromaloop.plot(path, ("chr1", 100_000, 900_000), threads=1)._repr_png_().startswith(b"\x89PNG")
    assert chromaloop.call_loops(path, region=("chr1", 100_000, 900_000), threads=1).start1.tolist() == [400_000]


def test_what_other_libraries_take_is_refused_in_words(path):
    with pytest.raises(chromaloop.ChromaloopError, match="give 'auto'"):
        chromaloop.call_loops(path, balance=True)
    with pytest.raises(chromaloop.ChromaloopError, match="as a Cooler, not as a ndarray"):
        chromaloop.call_loops(np.ones((5, 5)))
    with pytest.raises(chromaloop.ChromaloopError, match="as a DataFrame"):
        chromaloop.predict_pairs([("ACGT", "ACGT")])


def test_tables_in_a_list_are_refused_for_want_of_names():
    with pytest.raises(chromaloop.ChromaloopError, match="as a dict"):
        chromaloop.merge_loops([LOOPS, NEAR])


def test_a_cooler_stands_for_its_path(path, tmp_path):
    clr = cooler.Cooler(str(path))
    pd.testing.assert_frame_equal(chromaloop.call_loops(clr), chromaloop.call_loops(path))
    pd.testing.assert_frame_equal(chromaloop.score_loops(LOOPS, clr), chromaloop.score_loops(LOOPS, path))
    assert chromaloop.map_info(clr) == chromaloop.map_info(path)
    with pytest.raises(chromaloop.ChromaloopError, match="given twice"):
        chromaloop.call_loops([clr, path])


def test_several_regions_may_be_a_list_or_a_view(tmp_path):
    loops = [(40, 70), (190, 220), (320, 350)]
    path = write_cool(from_bands({"chr1": planted(400, loops)}), tmp_path / "map.cool")
    arms = bioframe.make_viewframe([("chr1", 0, 2_000_000, "p"), ("chr1", 2_000_000, 4_000_000, "q")])
    for regions in (arms, ["chr1:0-2M", ("chr1", "2Mb", "4Mb")], ["chr1:0-2M", "chr1:0-1M", "1:2M-4M"]):
        assert chromaloop.call_loops(path, region=regions).start1.tolist() == [400_000, 3_200_000]
    assert chromaloop.plot(path, arms[:1]).axes
    with pytest.raises(chromaloop.ChromaloopError, match="2 regions were given"):
        chromaloop.plot(path, arms)


def test_overlapping_regions_list_a_loop_once_though_they_place_it_a_bin_apart(shared):
    path, regions = shared / "data/maps/test/k562_chr22_5kb.cool", ["chr22:26M-36M", "chr22:30M-42M"]
    together, *alone = (
        chromaloop.call_loops(path, region=each)[["start1", "start2"]].to_numpy() for each in (regions, *regions)
    )
    assert (abs(together[:, None] - together).max(2) <= 5_000).sum() == len(together)
    assert (abs(np.concatenate(alone)[:, None] - together).max(2).min(1) <= 5_000).all()


def test_a_flank_is_in_bins_unless_it_has_a_unit(path):
    matrices = [chromaloop.pile_up(LOOPS, path, flank=flank).matrix() for flank in (10, "100kb")]
    assert matrices[0].shape == (21, 21)
    np.testing.assert_array_equal(*matrices)


FUNCTIONS = [name for name in dir(chromaloop) if name.islower()]


@pytest.mark.parametrize("name", FUNCTIONS)
def test_a_public_function_is_plain_and_picklable(name):
    function = getattr(chromaloop, name)
    assert inspect.isfunction(function)
    assert pickle.loads(pickle.dumps(function)) is function
    assert all(
        each.kind not in (each.VAR_POSITIONAL, each.VAR_KEYWORD)
        for each in inspect.signature(function).parameters.values()
    )


def test_evaluate_without_an_output_gives_the_same_tables_and_draws_nothing(path, tmp_path):
    LOOPS.to_csv(tmp_path / "loops.csv", index=False)
    script = f"""
import sys, chromaloop
result = chromaloop.evaluate("loops.csv", {str(path)!r}, references="loops.csv")
assert result.page is None and not {{"matplotlib", "jinja2"}} & set(sys.modules)
print(*(table.to_csv() for table in result.tables.values()), end="")
"""
    printed = subprocess.run(
        [sys.executable, "-c", script], cwd=tmp_path, stdout=subprocess.PIPE, text=True, check=True
    )
    assert [file.name for file in tmp_path.iterdir()] == ["loops.csv"]
    drawn = chromaloop.evaluate(tmp_path / "loops.csv", path, tmp_path / "out", references=tmp_path / "loops.csv")
    assert printed.stdout == " ".join(table.to_csv() for table in drawn.tables.values())


def test_figures_go_into_the_callers_axes(path):
    figure = Figure()
    left, right = figure.subplots(1, 2)
    assert chromaloop.plot(path, "chr1:0-1M", loops=LOOPS, ax=left) is figure
    assert left.collections[0].get_offsets().tolist() == [[705_000, 405_000]]
    piled = chromaloop.pile_up(LOOPS, path)
    assert piled.plot(ax=right) is right
    np.testing.assert_allclose(right.images[0].get_array(), piled.matrix(over_expected=True), atol=1e-3)
    assert right.get_xlim() == (-55, 55)


def test_mypy_sees_the_type_of_every_public_name(tmp_path):
    names = dir(chromaloop)
    (tmp_path / "user.py").write_text(
        "import chromaloop\n" + "".join(f"reveal_type(chromaloop.{name})\n" for name in names)
    )
    # Leaving other libraries unread saves a minute, and makes only their own types Any.
    command = [
        sys.executable,
        "-m",
        "mypy",
        "--config-file=",
        "--no-site-packages",
        "--follow-imports=silent",
        "user.py",
    ]
    environment = os.environ | {"MYPYPATH": str(SOURCE.parent)}
    report = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True).stdout
    revealed = dict(zip(names, re.findall(r'Revealed type is "(.*)"', report), strict=True))
    assert [name for name, kind in revealed.items() if not kind.startswith("def (")] == []
    assert revealed["evaluate"].endswith(".Evaluation")
    assert (SOURCE / "py.typed").exists()


@pytest.mark.parametrize("name", FUNCTIONS)
def test_a_public_function_documents_its_parameters_result_and_an_example(name):
    function = getattr(chromaloop, name)
    sections = set(re.findall(r"(?m)^(\w+)\n-{3,}$", inspect.getdoc(function)))
    assert {"Parameters", "Examples"} <= sections
    assert "Returns" in sections or inspect.signature(function).return_annotation in (None, "None")


def test_only_the_command_line_names_flags():
    ours = set(re.findall(r"--[a-z][\w-]*", (SOURCE.parents[1] / "docs/commands.md").read_text()))
    assert "--min-score" in ours
    files = [file for file in SOURCE.rglob("*.py") if file.relative_to(SOURCE).parts[0] != "cli"]
    assert [(file.name, flag) for file in files for flag in ours & set(re.findall(r"--[\w-]+", file.read_text()))] == []
