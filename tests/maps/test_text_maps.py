"""Juicer's dump and HiC-Pro's matrix."""

import numpy as np
import pytest
from maps.map_files import from_bands, planted, write_hicpro, write_text

from chromaloop.contacts.load import read_counts
from chromaloop.errors import ChromaloopError
from chromaloop.maps import as_map, text

DUMP = "100000\t100000\t9.0\n100000\t105000\t4.0\n105000\t105000\tNaN\n100000\t115000\t2.0\n110000\t115000\t7.0\n"
BINS = "".join(f"chr1\t{start}\t{start + 10}\t{start // 10 + 1}\n" for start in range(0, 40, 10))


def saved(path, content):
    path.write_text(content, newline="")
    return str(path)


@pytest.mark.parametrize(
    "content",
    [
        DUMP,
        DUMP.rstrip(),
        "\ufeff" + DUMP.replace("\n", "\r\n"),
        "x,y,counts\n" + DUMP.replace("\t", ","),
        "INFO: reading the map\n" + DUMP + "\n\n",
        DUMP.replace("\t", " "),
        DUMP.replace("100000", "1e+05"),
        DUMP.replace("000\t", "001\t"),
        DUMP.replace("0000\t", "2500\t").replace("5000\t", "7500\t"),
    ],
    ids=["plain", "no last newline", "Windows", "CSV", "log line", "spaces", "R", "one-based", "middles"],
)
def test_a_dump_however_it_was_saved(content, tmp_path):
    opened = as_map(saved(tmp_path / "chr7.txt", content))
    assert (opened.chromsizes, opened.resolutions) == ({"chr7": 120_000}, (5_000,))
    counts, _ = read_counts(opened, "chr7", 5_000, range(20, 24), 4)
    np.testing.assert_array_equal(counts, [[9, 4, 0, 2], [0, 0, 0, 0], [0, 7, 0, 0], [0, 0, 0, 0]])


@pytest.mark.parametrize(
    ("file", "part", "asked", "name"),
    [
        ("GM12878_chrX_5kb.RAWobserved", "", None, "chrX"),
        ("chr2L.chr2L.txt", "", None, "chr2L"),
        ("chr22.txt", "", "chr21", "chr22"),
        ("chromatin.txt", "", "21", "21"),
        ("chr22.txt", "::HLA-A*01:01", None, "HLA-A*01:01"),
    ],
)
def test_a_dumps_chromosome(file, part, asked, name, tmp_path):
    assert list(as_map(saved(tmp_path / file, DUMP) + part, asked).chromsizes) == [name]


@pytest.mark.parametrize(
    ("file", "content", "reason"),
    [
        ("dump.txt", DUMP, r"which chromosome.*dump\.txt::chr1"),
        ("chr1_chr2.txt", DUMP, "which chromosome"),
        ("chr1.txt", DUMP + "115000\t110000\t3.0\n", "two values for the pixel at 110000 and 115000"),
        ("chr1.txt", DUMP + "110000\t115000\t7.0\n", "two values for the pixel at 110000 and 115000"),
        ("chr1.txt", DUMP + "115000\t12", "truncated"),
        ("chr1.txt", DUMP + "115000\tx\t1\n", "line 6: column 2 holds 'x'"),
        ("chr1.txt", DUMP + "115000\t120000\t-0.3\n", "line 6: a number is negative"),
        ("chr1.txt", DUMP + f"115000\t{10**15}\t1\n", "line 6: a position is past the limit"),
        ("chr1.txt", "".join(f"0\t{n * 5000}\t1\n" for n in range(50)) + "0\t12500\t1\n", "such as 12500"),
        ("chr1.txt", "0\t0\t5\n", "single bin"),
        ("chr1.txt", "1 2 3 4\n" * 4, "3 columns, and this table has 4"),
        ("chr1.bed", "chr1\t100\t200\n", "not a contact map"),
        ("chr1.txt", "\n\n", "no rows"),
        ("s.matrix", "1\t1\t5\n1\t2\t3\n", r"bin numbers.*s\.matrix::"),
    ],
)
def test_text_that_is_refused(file, content, reason, tmp_path):
    with pytest.raises(ChromaloopError, match=reason):
        as_map(saved(tmp_path / file, content))


def test_the_bins_of_an_iced_matrix_are_found_in_hicpros_folders(small, tmp_path):
    for folder in ("raw", "iced"):
        (tmp_path / folder / "10000").mkdir(parents=True)
    path = write_hicpro(small, tmp_path / "iced/10000/s_10000_iced.matrix", tmp_path / "raw/10000/s_10000_abs.bed")
    assert as_map(path).chromsizes == small.sizes


def write_iced(folder, first, empty_bins=slice(0, 0), name="s_iced.matrix"):
    """Writes a raw matrix, its bins, and a balanced one numbered from `first`. Returns the last, and its pixels."""
    contacts = from_bands({"chr1": planted(200, depth=3.0)})
    write_hicpro(contacts, folder / "s.matrix", folder / "s_abs.bed")
    weights = np.linspace(0.5, 1.5, 200)
    weights[empty_bins] = np.nan
    pixels = contacts.balanced(weights).pixels.dropna()
    path = write_text(pixels.assign(bin1_id=pixels.bin1_id + first, bin2_id=pixels.bin2_id + first), folder / name)
    return path, set(zip(pixels.bin1_id, pixels.bin2_id, strict=True))


def places(source):
    rows, columns, _ = as_map(source).pixels("chr1", 10_000, 0, 800, 800)
    return set(zip(rows, columns, strict=True))


@pytest.mark.parametrize("first", [0, 1])
def test_the_raw_matrix_settles_how_an_iced_one_is_numbered(first, tmp_path, monkeypatch):
    monkeypatch.setattr("chromaloop.io.tables.CHUNK_BYTES", 20_000)
    path, expected = write_iced(tmp_path, first, empty_bins=[0, 1, 198, 199])
    assert places(path) == expected


@pytest.mark.parametrize("first", [0, 1])
def test_a_first_or_last_bin_with_contacts_settles_it_too(first, tmp_path):
    path, expected = write_iced(tmp_path, first)
    (tmp_path / "s.matrix").unlink()
    assert places(path) == expected


@pytest.mark.parametrize("first", [0, 1])
@pytest.mark.parametrize("name", ["s_iced.matrix", "s.matrix.gz"])
def test_a_numbering_that_nothing_settles_must_be_stated(first, name, tmp_path):
    path, expected = write_iced(tmp_path, first, empty_bins=[0, 199], name=name)
    (tmp_path / "s.matrix").unlink()
    with pytest.raises(ChromaloopError, match=r"numbered from 0 or from 1.*::from1"):
        as_map(path)
    assert places(f"{path}::from{first}") == places(f"{path}::s_abs.bed::from{first}") == expected


def test_the_iced_example_lies_on_the_pixels_of_its_raw_matrix(shared):
    folder = shared / "data/hard/hicpro"
    assert places(folder / "iced/10000/s_10000_iced.matrix") == places(folder / "raw/10000/s_10000.matrix")


@pytest.mark.parametrize(
    ("bins", "reason"),
    [
        (BINS[: BINS.index("chr1\t30")], r"s\.matrix, line 2: a bin is not in"),
        (BINS.replace("\t20\t", "\t23\t"), "varying width"),
        (BINS.replace("\t4\n", "\t3\n"), r"bins\.bed, line 4: .* a number of its own"),
        ("chr1\t0\t10\n", "not HiC-Pro's bins file"),
        (None, r"cannot read .*bins\.bed"),
    ],
)
def test_bins_that_do_not_fit(bins, reason, tmp_path):
    if bins:
        saved(tmp_path / "bins.bed", bins)
    with pytest.raises(ChromaloopError, match=reason):
        as_map(saved(tmp_path / "s.matrix", "1\t1\t5\n2\t4\t3\n") + "::bins.bed")


def test_the_limits_of_text(tmp_path, monkeypatch):
    with (tmp_path / "chr1.txt").open("w") as file:
        file.write(DUMP * 10)
        file.truncate(text.MAX_FILE_BYTES + 1)
    with pytest.raises(ChromaloopError, match=r"over 20 GB.*cooler load"):
        as_map(tmp_path / "chr1.txt")
    monkeypatch.setattr(text, "MAX_PIXELS", 4)
    with pytest.raises(ChromaloopError, match="over 4 cis pixels"):
        as_map(saved(tmp_path / "chr1.txt", DUMP))
