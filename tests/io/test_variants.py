import logging

import pandas as pd
import pytest

from chromaloop.errors import ChromaloopError
from chromaloop.io import tables
from chromaloop.io.elements import read_elements

VCF = "#CHROM POS ID REF ALT QUAL FILTER INFO"
HUMAN = ["chr1", "chr2", "chrX", "chrY", "chrM"]


@pytest.fixture(params=[tables.CHUNK_BYTES, 150], ids=["one_chunk", "several_chunks"])
def read(request, tmp_path, monkeypatch, caplog):
    """Reads lines whose cells are separated by spaces, with `~` for a space inside a cell."""
    caplog.set_level(logging.INFO, "chromaloop")
    monkeypatch.setattr(tables, "CHUNK_BYTES", request.param)

    def read(*lines, genome=HUMAN, separator="\t"):
        (tmp_path / "variants").write_text("\n".join(lines).replace(" ", separator).replace("~", " ") + "\n")
        return read_elements(tmp_path / "variants", genome).iloc[:, :4].to_numpy().tolist()

    return read


@pytest.mark.parametrize(
    ("header", "expected"),
    [("CHR BP SNP", ["X", "Y", "X"]), ("chromosome base_pair_location rsid", ["X", "Y", "MT"])],
    ids=["plink", "gwas_ssf"],
)
def test_numbered_sex_chromosomes(read, caplog, header, expected):
    assert [row[0] for row in read(header, "23 10 a", "24 10 b", "25 10 c")] == expected
    assert "23 as X" in caplog.text


@pytest.mark.parametrize(("genome", "other"), [(["chr23", "chrX"], "1"), (["chr29", "chrX"], "1"), (HUMAN, "29")])
def test_a_real_chromosome_23_stays(read, genome, other):
    assert read("CHR BP SNP", "23 10 a", f"{other} 10 b", genome=genome)[0] == ["23", 9, 10, "a"]


def test_the_gwas_catalog(read, caplog):
    rows = ["1 100 rs1", "  rs2", "1;2 200;300 rs3;~rs4", "1~x~X 400~x~500 rs5~x~rs6", "1;1 6;7 a;~b;~c", "1 100 rs1"]
    variants = read("DISEASE/TRAIT CHR_ID CHR_POS SNPS", *(f"Crohn's~disease {row}" for row in rows))
    assert [(chrom, end, name) for chrom, _, end, name in variants] == [
        ("1", 100, "rs1"),
        ("1", 200, "rs3"),
        ("2", 300, "rs4"),
        ("1", 400, "rs5"),
        ("X", 500, "rs6"),
        ("1", 6, "1:6"),
        ("1", 7, "1:7"),
    ]
    assert "left out 1 rows without a position" in caplog.text
    assert "dropped 1 duplicates" in caplog.text


def test_a_frame_with_a_gap_keeps_its_chromosome_names():
    hits = pd.DataFrame({"CHR": [1, None, 23], "BP": [10, None, 20], "SNP": ["a", "b", None]})
    assert read_elements(hits, HUMAN).to_numpy().tolist() == [["1", 9, 10, "a"], ["X", 19, 20, "23:20"]]


@pytest.mark.parametrize(
    "lines",
    [
        ["CHROM GENPOS ID ALLELE0 ALLELE1 A1FREQ INFO", "1 100 rs1 A G 0.1 1"],
        ["SNP CHR BP GENPOS ALLELE1", "rs1 1 100 0.52 A"],
    ],
    ids=["regenie", "bolt"],
)
def test_genpos_is_the_position_unless_there_is_another(read, lines):
    assert read(*lines, separator=" ") == [["1", 99, 100, "rs1"]]


@pytest.mark.parametrize(
    ("alt", "info", "end"),
    [
        ("<DEL>", "SVTYPE=DEL;SVLEN=-500", 1500),
        ("<DUP:TANDEM>", "SVLEN=500", 1500),
        ("<DEL>,<DEL>", "SVLEN=-500,-700", 1700),
        ("<CN0>", "SVTYPE=CNV;CIEND=0,9;SVLEN=500", 1500),
        ("<INV>", "CHR2=chr1;END=1400;SVLEN=401", 1400),
        ("<DEL>", "END=1400", 1400),
        ("<DEL>", "SVLEN=.", 1000),
        ("<INS>", "SVTYPE=INS;SVLEN=500", 1000),
        ("<TRA>", "END=2000000", 1000),
        ("<SV>", "CHR2=2;END=2000000", 1000),
        ("N[2:2000000[", "END=2000000", 1000),
    ],
)
def test_a_structural_variant_covers_what_it_changes(read, alt, info, end):
    assert read(VCF, f"1 1000 sv N {alt} . . {info}") == [["1", 999, end, "sv"]]


def test_rows_that_are_not_variants_are_counted(read, caplog):
    rows = ["0 telomere N .[2:5[ . . .", "0 sv N <DEL> . . END=50", "60 . A <NON_REF> . . END=90", "91 . A <*> . . ."]
    rows += ["92 . A . . . END=99", "100 . A G,<NON_REF> . . DP=9"]
    assert read(VCF, *(f"1 {row}" for row in rows)) == [["1", 0, 50, "sv"], ["1", 99, 100, "1:100:A:G"]]
    assert "1 rows at position 0" in caplog.text
    assert "3 rows without an alternative allele" in caplog.text


@pytest.mark.parametrize("rest", ["", " . PASS ."])
@pytest.mark.parametrize("name", ["900000", "7", "rs1"])
def test_a_vcf_without_its_header(read, name, rest):
    assert read(f"1 100 {name} AC A{rest}") == [["1", 99, 101, name]]


def test_a_bed_of_alleles_is_not_a_vcf(read):
    assert read("1 99 100 A G") == [["1", 99, 100, "A"]]


def test_a_damaged_position_is_named(read):
    with pytest.raises(ChromaloopError, match="line 3: pos holds '1OO'"):
        read(VCF, "1 100 a A G . . .", "1 1OO b A G . . .")
