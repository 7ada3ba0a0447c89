import sys

import numpy as np
import pytest
from evaluation.made_up import write_bigwig

from chromaloop.errors import ChromaloopError
from chromaloop.io.tracks import read_bed, read_genes, read_track

GENES = {
    "gtf": '#!genome x\n1\ts\tgene\t101\t200\t.\t+\t.\tgene_id "1"; gene_name "A";\n'
    '1\ts\texon\t101\t120\t.\t+\t.\tgene_id "1"; gene_name "A";\n'
    '1\ts\tgene\t301\t400\t.\t-\t.\tgene_id "2"; gene_name "B";\n',
    "exons_only": '1\ts\texon\t101\t120\t.\t+\t.\tgene_id "A"; transcript_id "a";\n'
    '1\ts\texon\t150\t200\t.\t+\t.\tgene_id "A"; transcript_id "a";\n'
    '1\ts\texon\t301\t400\t.\t-\t.\tgene_id "B"; transcript_id "b";\n',
    "gff3": "##gff-version 3\n1\ts\tgene\t101\t200\t.\t+\t.\tID=g1;Name=A\n"
    "1\ts\tgene\t301\t400\t.\t-\t.\tID=g2;Name=B\n",
    "gff3_with_sequence": "1\ts\tgene\t101\t200\t.\t+\t.\tName=A\n1\ts\tgene\t301\t400\t.\t-\t.\tName=B\n"
    "##FASTA\n>1 a chromosome, whole\n" + "ACGT\n" * 100,
    "bed": "1\t100\t200\tA\t0\t+\n1\t300\t400\tB\t0\t-\n",
}


@pytest.mark.parametrize("form", GENES)
def test_genes_start_at_their_first_base_on_either_strand(tmp_path, form):
    (tmp_path / "genes").write_text(GENES[form])
    genes = read_genes(tmp_path / "genes", ["chr1"])
    assert genes[["chrom", "name", "tss"]].to_numpy().tolist() == [["chr1", "A", 100], ["chr1", "B", 399]]


@pytest.mark.parametrize(
    ("rest", "summit"),
    [("", 150), ("\t.\t9\t.\t4.5\t-1\t2", 150), ("\t.\t9\t.\t4.5\t-1\t2\t10", 110), ("\t.\t9\t.\t4.5\t-1\t2\t-1", 150)],
    ids=["bed", "broadPeak", "narrowPeak", "narrowPeak_without_summit"],
)
def test_summits(tmp_path, rest, summit):
    (tmp_path / "peaks").write_text(f"chr1\t100\t200{rest}\n")
    peaks = read_track(tmp_path / "peaks")
    assert peaks.summit.tolist() == read_bed(peaks).summit.tolist() == [summit]


@pytest.mark.parametrize(
    ("rest", "summit"),
    [
        (". 9 . 4.5 -1 2 10 2.5 2.9 100 190 3.1 12 105 200 4.4 7", 110),
        (". 9 . 4.5 -1 2 2.5 2.9 100 190 3.1 105 200 4.4", 150),
        ("a 9 + 100 200 0 2 10,20, 0,80,", 150),
    ],
    ids=["idr_narrowPeak", "idr_broadPeak", "bed12"],
)
def test_summits_in_wider_files(tmp_path, rest, summit):
    (tmp_path / "peaks").write_text(f"chr1 100 200 {rest}\n".replace(" ", "\t"))
    assert read_bed(tmp_path / "peaks").summit.tolist() == [summit]


@pytest.mark.parametrize(("attribute", "name"), [("Name=tRNA%3AAla%2C1", "tRNA:Ala,1"), ('gene_name "5%3A"', "5%3A")])
def test_only_gff3_has_escapes(tmp_path, attribute, name):
    (tmp_path / "genes").write_text(f"1\ts\tgene\t101\t200\t.\t+\t.\t{attribute}\n")
    assert read_genes(tmp_path / "genes").name.tolist() == [name]


def four_columns(path, values, step):
    path.write_text("".join(f"chr1\t{n * step}\t{n * step + 10}\t{value}\n" for n, value in enumerate(values)))
    return path


@pytest.mark.parametrize("step", [10, 50], ids=["adjoining", "gaps"])
@pytest.mark.parametrize(("name", "values"), [("a", [0.5, 1.5]), ("a", [1, 2, 1]), ("a", [5, 3, 9]), ("a.bg", [1, 2])])
def test_a_bedgraph_is_not_taken_for_peaks(tmp_path, name, values, step):
    for read in (read_track, read_bed):
        with pytest.raises(ChromaloopError, match="bedGraphToBigWig"):
            read(four_columns(tmp_path / name, values, step))


@pytest.mark.parametrize("names", [[2, 1, 3], range(0, 900, 3), ["a", "b"], [".", "."]])
def test_numbered_peaks_are_not_taken_for_a_bedgraph(tmp_path, names):
    assert len(read_track(four_columns(tmp_path / "peaks", names, 50))) == len(names)


def test_bigwig_means_count_gaps_as_zero_and_the_outside_as_missing(tmp_path):
    path = write_bigwig(tmp_path / "a.bw", 1000, [(0, 50, 2.0), (150, 300, 4.0)]).rename(tmp_path / "no_suffix")
    track = read_track(path, {"1": 1000, "2": 500})
    means = track.means("1", np.array([-100, 800]), np.array([200, 1100]), 3)
    np.testing.assert_allclose(means, [[np.nan, 1, 2], [0, 0, np.nan]])
    assert np.isnan(track.means("2", np.array([0]), np.array([10]))).all()


def test_a_bigwig_bin_keeps_its_signal_beside_a_stored_nan_or_the_chromosomes_end(tmp_path):
    track = read_track(write_bigwig(tmp_path / "a.bw", 1000, [(0, 50, 4.0), (50, 60, np.nan), (900, 1000, 1.0)]))
    means = track.means("chr1", np.array([0, -50, 950]), np.array([100, 50, 1050]))
    np.testing.assert_allclose(means, [[2], [4], [1]])


def test_a_bigwig_without_its_reader_says_how_to_get_it(tmp_path, monkeypatch):
    path = write_bigwig(tmp_path / "a.bw", 1000, [(0, 50, 2.0)])
    monkeypatch.setitem(sys.modules, "pybigtools", None)
    with pytest.raises(ChromaloopError, match="pip install pybigtools"):
        read_track(path)


def test_bigwigs_that_do_not_fit(tmp_path):
    path = write_bigwig(tmp_path / "a.bw", 1000, [(0, 50, 2.0)])
    for chromosomes, cause in (({"chr1": 900}, "different assemblies"), (["chrX"], "no chromosome in common")):
        with pytest.raises(ChromaloopError, match=cause):
            read_track(path, chromosomes)
    with pytest.raises(ChromaloopError, match="intervals are needed"):
        read_bed(path)
    path.write_bytes(path.read_bytes()[:80])
    with pytest.raises(ChromaloopError, match="damaged or incomplete"):
        read_track(path)


def test_a_real_bigwig_agrees_with_its_bases(shared):
    import pybigtools

    path = shared / "data/formats/gm12878_ctcf_chr21.hg38.bw"
    bases = pybigtools.open(str(path)).values("chr21", 33_000_000, 33_100_000, fillna=0)
    means = read_track(path, ["21"]).means("21", np.array([33_000_000]), np.array([33_100_000]), 20)
    assert bases.any()
    np.testing.assert_allclose(means[0], bases.reshape(20, -1).mean(1), atol=1e-9)


@pytest.mark.parametrize("totals", ["Total\t400\t600", "SUM\t\t2", "Grand total:\t\t"])
def test_a_last_row_of_totals_is_not_an_interval(tmp_path, totals):
    (tmp_path / "peaks.bed").write_text(f"chr1\t100\t200\nchr1\t300\t400\n{totals}\n")
    assert read_bed(tmp_path / "peaks.bed").start.tolist() == [100, 300]
