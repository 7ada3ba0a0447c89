import gzip

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from chromaloop.errors import ChromaloopError
from chromaloop.io import tables
from chromaloop.io.named import named_files
from chromaloop.io.tables import read_table, write_table
from chromaloop.io.tracks import read_bed
from chromaloop.loops.table import ANCHOR_COLUMNS, read_loops, write_loops

HEADER = [*ANCHOR_COLUMNS, "name", "score"]
ROW = "chr1\t1000\t2000\tchr1\t8000\t9000\t.\t0.5\n"

anchors = st.lists(st.tuples(st.integers(0, 10**4), st.integers(1, 300)), min_size=1, max_size=8, unique=True)
habits = st.fixed_dictionaries(
    {
        "separator": st.sampled_from(["\t", ",", ";", " ", "   ", ", "]),
        "newline": st.sampled_from(["\n", "\r\n", "\r"]),
        "header": st.sampled_from([None, str, str.upper, str.title, "commented"]),
        "above": st.sampled_from(["", "track name=loops", "# made on Monday", "Table S2", "browser position chr1:1-9"]),
        "position": st.sampled_from(["{}", "{}.0", "{:e}"]),
        "chrom": st.sampled_from(["chr1", "1", "Chr1"]),
    }
    | dict.fromkeys(["bom", "gzip", "empty_rows", "quoted", "last_newline"], st.booleans())
)


def save(path, header, rows, habit):
    def line(cells):
        cells = [habit["position"].format(cell) if isinstance(cell, int) else str(cell) for cell in cells]
        return habit["separator"].join(f'"{cell}"' if habit["quoted"] else cell for cell in cells)

    lines = [habit["above"]] if habit["above"] else []
    if habit["header"] == "commented":
        lines.append("#" + habit["separator"].join(header))
    elif habit["header"]:
        lines.append(line(map(habit["header"], header)))
    for row in rows:
        lines += [line(row), *["", habit["separator"] * (len(row) - 1)] * habit["empty_rows"]]
    text = habit["newline"].join(lines) + habit["newline"] * habit["last_newline"]
    data = text.encode("utf-8-sig" if habit["bom"] else "utf-8")
    path.write_bytes(gzip.compress(data) if habit["gzip"] else data)
    return path


@given(anchors, habits)
def test_loops_are_the_same_however_they_were_saved(tmp_path_factory, anchors, habit):
    spots = [(5000 * at, 5000 * (at + span), 0.75 - at / 2**14) for at, span in anchors]
    rows = [(habit["chrom"], a, a + 5000, habit["chrom"], b, b + 5000, ".", score) for a, b, score in spots]
    loops = read_loops(save(tmp_path_factory.mktemp("t") / "loops", HEADER, rows, habit), {"chr1": 10**8})
    assert list(zip(loops.start1, loops.start2, loops.score, strict=True)) == spots
    assert set(loops.chrom1) == set(loops.chrom2) == {"chr1"}


@given(anchors, habits)
def test_intervals_are_the_same_however_they_were_saved(tmp_path_factory, anchors, habit):
    spots = [(100 * at, 100 * (at + span), "+-"[span % 2]) for at, span in anchors]
    rows = [(habit["chrom"], start, end, "CTCF", 0.5, strand) for start, end, strand in spots]
    header = ["chrom", "start", "end", "name", "score", "strand"]
    bed = read_bed(save(tmp_path_factory.mktemp("t") / "bed", header, rows, habit), ["chr1"])
    assert list(zip(bed.start, bed.end, bed.strand, strict=True)) == spots


@pytest.mark.parametrize("first", ["control,none", "#DIV/0!,0", "#N/A,#N/A", "track 1,x", "browser a,x"])
def test_every_line_under_a_header_is_a_row(tmp_path, first):
    (tmp_path / "a.csv").write_text(f"dose,hours\n{first}\n# a comment\n1,6\n2,12\n3,24\n")
    for expect in (["dose"], [] if first.startswith("#") else ["hours"]):
        table = read_table(tmp_path / "a.csv", expect)
        assert table.iloc[0].tolist() == first.split(",")
        assert table.index.tolist() == [2, 4, 5, 6]


@pytest.mark.parametrize("cell", ["NA", "#VALUE!", "."])
def test_a_first_row_without_its_numbers_is_no_header(tmp_path, cell):
    (tmp_path / "a.bed").write_text(f"chr1\t{cell}\t{cell}\n" + "chr1\t10\t20\n" * 3)
    with pytest.raises(ChromaloopError, match="line 1: column 2 holds"):
        read_bed(tmp_path / "a.bed")


def test_lines_that_are_passed_over_by_their_looks_are_named(tmp_path, caplog):
    (tmp_path / "a.bed").write_text("# a comment\nchrom\tstart\tend\n" + "chr1\t10\t20\n" * 3)
    assert (len(read_bed(tmp_path / "a.bed")), caplog.text) == (3, "")
    (tmp_path / "a.bed").write_text("chr1\nchr1\tten\ttwenty\n" + "chr1\t10\t20\n" * 3)
    assert len(read_bed(tmp_path / "a.bed")) == 3
    assert "took line 1, 2 for a title or header" in caplog.text


def test_a_european_spreadsheet(tmp_path):
    (tmp_path / "a.csv").write_text(";".join(HEADER) + "\nchr1;1000;2000;chr1;8000;9000;a;−0,25\n", encoding="utf-8")
    assert read_loops(tmp_path / "a.csv").score.tolist() == [-0.25]


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        (ROW.replace("1000", "1OOO"), "'1OOO'"),
        (ROW.replace("1000", "1000.5"), "whole number"),
        (ROW.replace("1000", "-5"), "not an interval"),
        (ROW.replace("1000", "3000"), "not an interval"),
        (ROW.replace("0.5", "#DIV/0!"), "#DIV/0!"),
        (ROW.replace("chr1", "#REF!", 1), "'#REF!' is not a chromosome"),
        (ROW.replace("0.5", "0.5\tspare"), "stray separator"),
        (ROW.replace(".\t", '"open\t'), "quote"),
        (ROW[4:], "chromosome is missing"),
        ("chr1\t1000\t2000\n", "missing"),
    ],
)
@pytest.mark.parametrize("chunk", [tables.CHUNK_BYTES, 150])
def test_a_bad_row_is_named_by_file_and_line(tmp_path, monkeypatch, row, cause, chunk):
    monkeypatch.setattr(tables, "CHUNK_BYTES", chunk)
    (tmp_path / "bad.bedpe").write_text("# a comment\n\n" + ROW * 9 + "\n" + row + ROW)
    with pytest.raises(ChromaloopError, match=r"bad\.bedpe, line 13: ") as error:
        read_loops(tmp_path / "bad.bedpe")
    assert cause in str(error.value)


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (ROW.encode("utf-16"), "not UTF-8"),
        (b"PK\x03\x04\x00\x00", "not UTF-8"),
        (gzip.compress(ROW.encode() * 50, mtime=0)[:-9], "incomplete compressed"),
        (b"\xfd7zXZ\x00" + bytes(50), "damaged"),
        (b"\x28\xb5\x2f\xfd" + b"\xff" * 50, "damaged"),
        (b"a\ta\n1\t2\n", "two columns called"),
        (ROW.replace("000", ".000").encode(), "may separate thousands"),
        (b"1\t" * 3000, "at most 2,000"),
        (ROW.replace("0.5", "(0.5)").encode(), r"holds '\(0.5\)'"),
    ],
    ids=["utf-16", "workbook", "cut-off", "xz", "zstd", "same-names", "thousands", "too-wide", "accountant"],
)
def test_a_file_that_cannot_be_read_gets_its_reason(tmp_path, data, cause):
    (tmp_path / "file").write_bytes(data)
    with pytest.raises(ChromaloopError, match=cause):
        read_loops(tmp_path / "file")


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_a_table_past_the_limit_is_refused_even_if_it_packs_small(tmp_path, monkeypatch, pack):
    monkeypatch.setattr(tables, "MAX_TABLE_BYTES", 10_000)
    (tmp_path / "big").write_bytes(pack(ROW.encode() * 1000))
    with pytest.raises(ChromaloopError, match="filter or split"):
        read_table(tmp_path / "big")


@pytest.mark.parametrize(("name", "pack"), [("loops.txt", gzip.compress), ("loops.gz", bytes), ("a.xz", gzip.compress)])
def test_the_content_and_not_the_name_says_whether_a_file_is_gzipped(tmp_path, name, pack):
    (tmp_path / name).write_bytes(pack(ROW.encode()))
    assert read_loops(tmp_path / name).start2.tolist() == [8000]


def test_a_missing_file_or_a_folder(tmp_path):
    for path in (tmp_path / "absent", tmp_path):
        with pytest.raises(ChromaloopError, match="check the path"):
            read_table(path)


def test_written_text_is_never_a_formula(tmp_path):
    cells = ["=1+1", "@SUM(A1)", "+cmd", "-cmd", "-", "+", "-1.5", "a\tb"]
    write_table(pd.DataFrame({"=name": cells, "number": -1}), tmp_path / "out.tsv")
    written = [line.split("\t") for line in (tmp_path / "out.tsv").read_text().splitlines()]
    assert [row[0] for row in written] == ["'=name", "'=1+1", "'@SUM(A1)", "'+cmd", "'-cmd", "-", "+", "-1.5", "a b"]
    assert {row[1] for row in written[1:]} == {"-1"}


def test_a_failed_write_leaves_the_earlier_file(tmp_path):
    def chunks():
        yield pd.DataFrame({"a": [1]})
        raise OSError(28, "No space left on device")

    (tmp_path / "out.tsv").write_text("earlier")
    with pytest.raises(ChromaloopError, match="No space"):
        write_table(chunks(), tmp_path / "out.tsv")
    assert [file.read_text() for file in tmp_path.iterdir()] == ["earlier"]


@pytest.mark.parametrize("name", ["loops.bedpe", "loops.bedpe.gz"])
def test_written_loops_read_back_the_same(tmp_path, name):
    loops = pd.DataFrame([["2L", 0, 10, "2L", 50, 60, "007", 0.25, 3]], columns=[*HEADER, "observed"])
    write_loops(loops, tmp_path / name)
    assert read_loops(tmp_path / name)[loops.columns].to_dict() == loops.to_dict()


@pytest.mark.parametrize("text", ["=1", "-a", "+b", "@c", "'=d", "'e", "-"])
@pytest.mark.parametrize("name", ["loops.bedpe", "loops.csv"])
def test_text_that_looks_like_a_formula_reads_back(tmp_path, name, text):
    loops = pd.DataFrame([[text, 0, 10, text, 50, 60, text, 0.25, 3]], columns=[*HEADER, f"{text}_peaks"])
    write_loops(loops, tmp_path / name)
    assert read_loops(tmp_path / name)[loops.columns].to_dict() == loops.to_dict()


def test_files_are_named_by_the_user_or_after_themselves(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "fdr=0.1.tsv").touch()
    named = named_files(["A=x=1.bedpe", "rep.1.bedpe.gz", "a/loops.tsv", "b/loops.tsv", "fdr=0.1.tsv"])
    assert list(named) == ["A", "rep.1", "a/loops", "b/loops", "fdr=0.1"]
    assert named["A"].name == "x=1.bedpe"
    for arguments, cause in ((["A=x", "A=y"], "name of its own"), (["A="], "NAME=FILE")):
        with pytest.raises(ChromaloopError, match=cause):
            named_files(arguments)
