import gzip

import pytest
from hypothesis import given
from hypothesis import strategies as st

from chromaloop.errors import ChromaloopError
from chromaloop.study.sample_sheet import Sample, file_stem, read_sample_sheet

SHEET = "sample,condition,map,batch\n01,NA,a.cool,1\nwt 2,ko,b.mcool::/resolutions/5000,2\n"


@pytest.mark.parametrize(
    "content",
    [
        SHEET.encode(),
        SHEET.replace(",", "\t").encode(),
        SHEET.replace(",", " ; ").replace("\n", "\r\n").encode("utf-8-sig"),
        ("My study\n\n" + SHEET.replace("sample,condition", "Sample ID,CONDITION") + ",,,\n").encode(),
        gzip.compress(SHEET.encode(), mtime=0),
    ],
    ids=["csv", "tsv", "windows", "title", "gzip"],
)
def test_sheets_as_people_save_them(tmp_path, content):
    (tmp_path / "sheet").write_bytes(content)
    assert read_sample_sheet(tmp_path / "sheet") == [
        Sample("01", "NA", f"{tmp_path}/a.cool", "1"),
        Sample("wt 2", "ko", f"{tmp_path}/b.mcool::/resolutions/5000", "2"),
    ]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("sample,map\na,a.cool\n", "no column condition"),
        ("sample,condition,map,batch\na,x,a.cool,\nb,x,b.cool,1\nc,y,c.cool,1\n", "line 2: the batch is missing"),
        ("sample,condition,map,Batch A,Batch B\na,x,a.cool,1,2\n", "call the one to test with `batch`"),
        ("sample,condition,map\n", "0 samples"),
        ("sample,condition,map\na,x,a.cool\nstart1,x,b.cool\n", "line 3: the results use 'start1' for a column"),
        ("sample,condition,map\nname,x,a.cool\n", "line 2: the results use 'name'"),
        ("sample,condition,map\na,x,a.cool\na_window,x,b.cool\n", "line 3: the results use 'a_window'"),
        ("sample,condition,map\na,x,a.cool\nb,,b.cool\n", "line 3: the condition is missing"),
        ("sample,condition,map\na,x,a.cool\nA,y,b.cool\n", "line 3: the sample 'A' is listed twice"),
        ("sample,condition,map\na,x,a.cool\nb,x,./a.cool\n", "line 3: the map .* is listed twice"),
        ("sample,condition,map\na,WT,a.cool\nb,wt,b.cool\n", "line 3: 'wt' and 'WT' may or may not be one condition"),
        ("sample,condition,map\na,x,a.cool\n#b,x,b.cool\nc,y,c.cool,stray\n", "line 4"),
    ],
)
def test_faulty_sheets_are_refused_by_line(tmp_path, text, message):
    (tmp_path / "sheet.csv").write_text(text)
    with pytest.raises(ChromaloopError, match=message):
        read_sample_sheet(tmp_path / "sheet.csv")


@pytest.mark.parametrize("name", ["Batch ID", "batch_no", "Library batch"])
def test_batches_under_a_longer_name(tmp_path, caplog, name):
    (tmp_path / "sheet.csv").write_text(SHEET.replace("batch", name))
    assert [sample.batch for sample in read_sample_sheet(tmp_path / "sheet.csv")] == ["1", "2"]
    assert not caplog.text


def test_unused_rows_and_columns_are_named(tmp_path, caplog):
    (tmp_path / "sheet.csv").write_text("sample,condition,map,Donor\n#1,x,a.cool,p\n2,x,b.cool,q\n#3,y,c.cool,r\n")
    assert [sample.name for sample in read_sample_sheet(tmp_path / "sheet.csv")] == ["2"]
    assert all(part in caplog.text for part in ("2 ('#1')", "4 ('#3')", "column 'Donor' not used"))


def test_a_first_row_of_words_above_numbers_is_a_sample(tmp_path):
    (tmp_path / "sheet.csv").write_text(
        "Time course\nsample,condition,map\na,control,a.cool\nb,6,b.cool\nc,12,c.cool\n"
    )
    assert [sample.condition for sample in read_sample_sheet(tmp_path / "sheet.csv")] == ["control", "6", "12"]


@given(st.sets(st.text("a./\\_ -é", min_size=1, max_size=4), max_size=20))
def test_names_become_distinct_harmless_file_names(names):
    stems = {file_stem(name) for name in names}
    assert len(stems) == len(names)
    assert not any(set(stem) & set("/\\ ") or stem.startswith((".", "-")) for stem in stems)
