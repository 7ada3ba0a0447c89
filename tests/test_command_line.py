"""The command line: it passes its options on by name, and a mistake in it never ends in a wrong result."""

import inspect
from pathlib import Path

import pandas as pd
import pytest
import typer
from evaluation.made_up import loops_at
from maps.map_files import from_bands, planted, write_cool

import chromaloop
from chromaloop import ChromaloopError, compare_maps, read_bed, read_loops, write_loops
from chromaloop.cli import console
from chromaloop.cli.app import build_app
from chromaloop.genome import Region, parse_region

LOOPS = loops_at([(40, 70), (120, 165)])


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    return write_cool(from_bands({"chr1": planted(200, [(40, 70)])}), tmp_path_factory.mktemp("maps") / "map.cool")


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("call m -o x --chromosomes 21 --chromosomes=22", "--chromosomes is given twice; give it once. Use only"),
        ("call m -o x --output y", "--output is given twice"),
        ("yy1 annotate l --genome g --peaks a --peaks b -o x", "--peaks is given twice"),
        ("evaluate calls --map m --reference a b -o x", "repeat it before b"),
        ("evaluate --reference a calls --map m -o x", "cannot read the map m"),
        ("compare -a m n -b o p -o x", "cannot read the map m"),
        ("compare --a m --a --b o -o x", "--a has no value"),
        ("call m -ox -o y", "--output is given twice"),
        ("yy1 train p --without=q ./r -o x", "repeat it before ./r"),
        ("yy1 train p --ablations -o x", "add --architecture capsnet and --folds 10"),
        ("yy1 evaluate a b --train c -o x", "give --train one for each"),
        ("call m -o results/", "is not a file name"),
        ("call m -o other.mcool", "writes no .mcool files"),
        ("merge l -o loops.xlsx", "writes no .xlsx files"),
        ("yy1 train p --exclude q -o x", ". See `chromaloop yy1 train --help`"),
    ],
)
def test_a_mistake_is_refused_before_any_work(refused, tmp_path, line, message):
    assert message in refused(*line.split(), cwd=tmp_path)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("words", "functions", "own"),
    [
        ("annotate", "annotate", ""),
        ("links", "find_links", ""),
        ("call", "call_loops", "output pool report"),
        ("compare", "compare_maps", ""),
        ("evaluate", "evaluate", ""),
        ("export", "export_loops", ""),
        ("hubs", "find_hubs", ""),
        ("merge", "merge_loops", ""),
        ("pileup", "pile_up_groups", ""),
        ("plot", "plot", ""),
        ("score", "score_loops", ""),
        ("study", "run_study", ""),
        ("train", "train_model LabelledMap", ""),
        ("yy1 annotate", "annotate_yy1", ""),
        ("yy1 dataset", "make_dataset", ""),
        ("yy1 evaluate", "evaluate_yy1", ""),
        ("yy1 explain", "explain_yy1", "second"),
        ("yy1 predict", "predict_pairs", "output second"),
        ("yy1 train", "train_yy1", ""),
    ],
)
def test_parameters_are_named_as_the_python_arguments(words, functions, own):
    command = typer.main.get_command(build_app())
    for word in words.split():
        command = command.commands[word]
    names = {name for each in functions.split() for name in inspect.signature(getattr(chromaloop, each)).parameters}
    assert {each.name for each in command.params} - names <= set(own.split())


@pytest.mark.parametrize(
    "line",
    [
        "--a w1 w2 --b k1 k2 -o x",
        "-o x -a w1 w2 -b k1 k2",
        "--a=w1 w2 -ox -bk1 k2",
        "--a w1 --b k1 k2 --no-report --a w2 --output=x",
    ],
)
def test_an_option_with_several_values_can_be_written_in_any_usual_way(line):
    compare = typer.main.get_command(build_app(("compare",))).commands["compare"]
    given = compare.make_context("compare", line.split()).params
    assert (list(given["a"]), list(given["b"]), given["output"]) == (["w1", "w2"], ["k1", "k2"], Path("x"))


def test_arguments_in_a_message_are_shown_as_the_running_commands_flags(monkeypatch, capsys):
    flags = {"min_score": "--min-score", "resolution": "--resolution", "drop_out_of_bounds": "--drop-out-of-bounds"}
    monkeypatch.setattr(console, "FLAGS", flags)
    console.say('`min_score`, `resolution="10kb"` or `drop_out_of_bounds=True`, not `seq1` or `top=3`')
    assert capsys.readouterr().err == "--min-score, --resolution 10kb or --drop-out-of-bounds, not `seq1` or `top=3`\n"


def test_a_dash_is_stdout(cli, path, tmp_path):
    lines = cli("call", path, "-o", "-", "--threads", 1, cwd=tmp_path).stdout.splitlines()
    assert [line.split("\t")[1] for line in lines] == ["start1", "400000"]
    assert not list(tmp_path.iterdir())


def test_a_csv_has_commas(cli, path, tmp_path):
    cli("call", path, "-o", tmp_path / "calls.csv", "--threads", 1)
    write_loops(read_loops(tmp_path / "calls.csv").assign(name="a,b"), tmp_path / "again.CSV.gz")
    assert pd.read_csv(tmp_path / "calls.csv").start2.tolist() == [700_000]
    assert pd.read_csv(tmp_path / "again.CSV.gz").name.tolist() == ["a,b"]
    assert read_loops(tmp_path / "again.CSV.gz").name.tolist() == ["a,b"]


def test_a_run_without_loops_still_writes_its_report(cli, path, tmp_path):
    assert cli("call", path, "-o", tmp_path / "l.bedpe", "--min-score", 1, "--report", "--threads", 1).returncode == 0
    assert (tmp_path / "l_report/report.html").exists()


def test_a_region_needs_a_unit_on_each_end():
    sizes = {"chr1": 50_000_000}
    for text, message in (("1:31-33Mb", "its own unit"), ("1:1.5-3M", "its own unit"), ("1:31-33", "only 2 bp")):
        with pytest.raises(ChromaloopError, match=message):
            parse_region(text, sizes)
    assert parse_region("1:0-3Mb", sizes) == Region("chr1", 0, 3_000_000)
    assert parse_region("1:500000-3Mb", sizes) == Region("chr1", 500_000, 3_000_000)


def test_loops_and_intervals_are_not_taken_for_each_other(tmp_path):
    write_loops(LOOPS, tmp_path / "loops")
    (tmp_path / "motifs").write_text("chr1\t10\t29\tCTCF\t7\t+\n")
    with pytest.raises(ChromaloopError, match="holds loops"):
        read_bed(tmp_path / "loops")
    with pytest.raises(ChromaloopError, match="holds single intervals"):
        read_loops(tmp_path / "motifs")


def test_an_empty_list_is_pointed_out(tmp_path, caplog):
    write_loops(LOOPS[:0], tmp_path / "loops")
    assert read_loops(tmp_path / "loops").empty
    assert "holds no loops" in caplog.text


def test_compare_refuses_what_could_have_no_effect(path):
    with pytest.raises(ChromaloopError, match="given twice"):
        compare_maps(path, path)
    with pytest.raises(ChromaloopError, match="either them or `loops`"):
        compare_maps(path, "other.cool", loops=LOOPS, min_score=0.9)


def test_the_methods_claim_no_replicates_that_were_not_there(path, tmp_path):
    (tmp_path / "b.cool").write_bytes(Path(path).read_bytes())
    compare_maps(path, tmp_path / "b.cool", tmp_path / "changes.tsv", report=True, threads=1)
    page = (tmp_path / "changes_report/report.html").read_text()
    assert "without replicates cover counting noise only" in page
    assert "quasi-likelihood" not in page
