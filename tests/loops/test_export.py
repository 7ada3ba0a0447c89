import gzip
import re
import shlex

import numpy as np
import pytest
from compare_data import as_loops

from chromaloop.errors import ChromaloopError
from chromaloop.loops.lists import export_loops
from chromaloop.loops.table import ANCHOR_COLUMNS, read_loops, write_loops

LOOPS = as_loops([30, 10], [50, 90], "7").assign(name=["a b\t<i>", None], score=[0.25, 1.0])
# The 18 fields of UCSC's interact.as.
INTERACT = re.compile(
    r"(chr\w+)\t(\d+)\t(\d+)\t\S+\t(1000|\d{1,3})\t-?[\d.]+\t\S+\t\d+,\d+,\d+"
    r"\t\1\t\2\t\d+\t\S+\t[-+.]\t\1\t\d+\t\3\t\S+\t[-+.]"
)


@pytest.fixture
def exported(tmp_path):
    def run(to, loops=LOOPS, **options):
        export_loops(loops, tmp_path / "out.bedpe", to=to, **options)
        return (tmp_path / "out.bedpe").read_text().splitlines()

    return run


@pytest.mark.parametrize("to", ["juicebox", "igv", "higlass"])
def test_bedpe_formats_read_back(exported, tmp_path, to):
    exported(to)
    back = read_loops(tmp_path / "out.bedpe")[[*ANCHOR_COLUMNS, "score"]]
    assert back.to_numpy().tolist() == LOOPS[::-1][[*ANCHOR_COLUMNS, "score"]].to_numpy().tolist()


def test_juicebox_has_a_header_as_wide_as_its_rows_and_colour_in_column_11(exported):
    rows = [line.split("\t") for line in exported("juicebox")]
    assert [row[10:] for row in rows] == [["color"], ["0,0,0"], ["0,0,0"]]


def test_ucsc_follows_the_schema_and_a_name_cannot_leave_its_quotes(exported):
    track, *rows = exported("ucsc", name='x" url=http://e\ntrack')
    settings = dict(word.split("=", 1) for word in shlex.split(track)[1:])
    assert settings.keys() == {"type", "name", "description", "visibility", "maxHeightPixels", "useScore"}
    assert [INTERACT.fullmatch(row).groups() for row in rows] == [
        ("chr7", "100000", "910000", "1000"),
        ("chr7", "300000", "510000", "250"),
    ]
    assert "<" not in rows[1]


@pytest.mark.parametrize(("to", "column"), [("juicebox", 11), ("igv", 11), ("higlass", 8), ("ucsc", 6), ("washu", 6)])
def test_every_format_carries_the_evidence(exported, tmp_path, to, column):
    lines = [line for line in exported(to, LOOPS.assign(evidence=["stripe", "dot"])) if not line.startswith("track")]
    rows = [line.split("\t") for line in lines if not line.startswith("#")]
    assert [row[column] for row in rows[:2]] == ["dot", "stripe"]
    assert ("0,158,115" in rows[1]) == (to in ("juicebox", "igv", "ucsc"))
    if to == "ucsc":
        assert all(map(INTERACT.fullmatch, lines))
    else:
        assert read_loops(tmp_path / "out.bedpe").score.tolist() == [1, 0.25]


def test_washu_has_two_sorted_records_for_each_loop(exported):
    assert exported("WashU") == [
        "chr7\t100000\t110000\tchr7:900000-910000,1\t1\t.",
        "chr7\t300000\t310000\tchr7:500000-510000,0.25\t2\t.",
        "chr7\t500000\t510000\tchr7:300000-310000,0.25\t3\t.",
        "chr7\t900000\t910000\tchr7:100000-110000,1\t4\t.",
    ]


@pytest.mark.parametrize("scores", [[np.nan, np.nan], [-3, 5e7], [np.inf, 1e-30], [np.inf, np.inf], [np.nan, 7]])
def test_any_scores_fit_ucsc(exported, scores):
    assert [bool(INTERACT.fullmatch(row)) for row in exported("ucsc", LOOPS.assign(score=scores))[1:]] == [True, True]


def test_changes_get_their_own_colours_and_values(exported):
    changes = LOOPS.drop(columns="score").assign(log2_fold_change=[2.0, -1.5], change=["gained", "lost"])
    lost, gained = (row.split("\t") for row in exported("ucsc", changes)[1:])
    assert (lost[5], gained[5]) == ("-1.5", "2")
    assert lost[7] != gained[7]
    assert "useScore" not in exported("ucsc", changes)[0]
    assert [row.split("\t")[6:] for row in exported("higlass", changes)] == [["lost", "1.5"], ["a_b__i_", "2"]]


@pytest.mark.parametrize(("to", "lines"), [("juicebox", 1), ("ucsc", 1), ("washu", 0), ("igv", 2), ("higlass", 0)])
def test_an_empty_list_gives_only_the_header(exported, to, lines):
    assert len(exported(to, LOOPS[:0])) == lines


def test_gzip_and_refusals(tmp_path, refused):
    export_loops(LOOPS, tmp_path / "out.bedpe.gz", to="higlass")
    assert gzip.decompress((tmp_path / "out.bedpe.gz").read_bytes()).startswith(b"7\t100000")
    with pytest.raises(ChromaloopError, match="bgzip"):
        export_loops(LOOPS, tmp_path / "out.gz", to="washu")
    write_loops(LOOPS, tmp_path / "in.bedpe")
    assert "choose from juicebox" in refused("export", tmp_path / "in.bedpe", "--to", "excel", "-o", tmp_path / "x")
    with pytest.raises(ChromaloopError, match="one of the inputs"):
        export_loops(tmp_path / "in.bedpe", tmp_path / "in.bedpe", to="igv")
