"""Annotating loops and making training pairs, on a genome whose only cores are planted."""

import gzip

import numpy as np
import pandas as pd
import pytest
from yy1.dna import MOTIF, fasta, other_strand, plain_dna, planted, random_dna

from chromaloop.errors import ChromaloopError
from chromaloop.loops.table import read_loops
from chromaloop.yy1.annotate import annotate_yy1
from chromaloop.yy1.bases import encode_each
from chromaloop.yy1.dataset import make_dataset
from chromaloop.yy1.motif import find_sites
from chromaloop.yy1.predict import predict_pairs
from chromaloop.yy1.sequences import read_labelled_pairs

CHROMOSOME = planted(planted(plain_dna(np.random.default_rng(0), 40_000, 0.6), 5_010), 22_000, minus=True)
CHROMOSOME = CHROMOSOME[:7_995] + "TTTTTCCATTTTT" + CHROMOSOME[8_008:]
EVERYWHERE = pd.DataFrame({"chrom": ["chr1"], "start": 0, "end": len(CHROMOSOME)})


def loops(*starts, width=5_000, **more):
    one, two = np.array(starts).T
    anchors = {"chrom1": "chr1", "start1": one, "end1": one + width, "chrom2": "chr1", "start2": two}
    return pd.DataFrame(anchors | {"end2": two + width} | more)


def peaks(*summits):
    return pd.DataFrame({"chrom": "1", "start": np.array(summits) - 100, "end": np.array(summits) + 100})


@pytest.fixture
def genome(tmp_path):
    (tmp_path / "genome.fa").write_text(fasta([("chr2", "ACGT" * 200), ("chr1", CHROMOSOME)]))
    return tmp_path / "genome.fa"


def test_the_strongest_sites_are_added_with_the_score_that_predict_gives(genome):
    result = annotate_yy1(
        loops((5_000, 21_500), (5_000, 30_000), (4_500, 5_000), width=1_000, name=list("abc")), genome
    )
    first = result.iloc[0]
    assert (first.yy1_site1, first.yy1_strand1, first.yy1_site2, first.yy1_strand2) == (5_010, "+", 22_000, "-")
    pair = pd.DataFrame({"seq1": [CHROMOSOME[4_500:5_500]], "seq2": [CHROMOSOME[21_500:22_500]]})
    assert first.yy1_score == pytest.approx(predict_pairs(pair).score[0], abs=2e-6)
    assert result.name.tolist() == list("abc")
    assert result.yy1_reason[1:].tolist() == ["anchor 2 has no YY1 motif", "both anchors have the same site"]
    assert result.yy1_score[1:].isna().all()


def test_more_weak_matches_do_not_change_a_loops_score(genome):
    before = annotate_yy1(loops((5_000, 20_000)), genome, EVERYWHERE).yy1_score
    genome.write_text(fasta([("chr1", CHROMOSOME[:6_000] + "CGCGCCATGCGC" * 250 + CHROMOSOME[9_000:])]))
    assert annotate_yy1(loops((5_000, 20_000)), genome, EVERYWHERE).yy1_score.equals(before)


def test_anchors_over_a_kilobase_get_no_score_coverage_share(genome):
    wide, narrow = loops((5_000, 21_500), width=1_001), loops((4_900, 21_400), width=1_000)
    for table in (wide, wide.assign(end1=5_500)):
        with pytest.raises(ChromaloopError, match=r"over 1 kb.*`peaks`"):
            annotate_yy1(table, genome)
    result = annotate_yy1(pd.concat([narrow, wide.assign(end1=5_500)]), genome)
    assert result.yy1_reason[1] == "anchor 2 is too wide to search without peaks"
    assert result.loc[1, ["yy1_score", "yy1_site2"]].isna().all()
    assert result.yy1_score[0] == annotate_yy1(wide, genome, peaks(5_010, 22_000)).yy1_score[0]


def test_peaks_confine_the_search(genome):
    result = annotate_yy1(loops((5_000, 20_000), (10_000, 30_000)), genome, peaks(8_000, 22_000, 12_000))
    assert result.yy1_site1[0] == 8_000
    assert result.yy1_reason[1] == "anchor 1 has no YY1 motif in a peak; anchor 2 has no peak"
    assert annotate_yy1(loops((5_000, 20_000)), genome, peaks(39_000)).yy1_reason[0].count("has no peak") == 2


@pytest.mark.parametrize(
    "records",
    [
        [("1:3001-26000", CHROMOSOME[3_000:26_000].lower())],
        [("chr1:3000-26000", CHROMOSOME[3_000:26_000])],
        [("chr1:3,001-26,000/rc", other_strand(CHROMOSOME[3_000:26_000]))],
        [("chr1:21001-23000", CHROMOSOME[21_000:23_000]), ("chr1:4001-11000", CHROMOSOME[4_000:11_000])],
    ],
    ids=["samtools", "bedtools", "reversed", "two"],
)
def test_a_record_named_as_a_region_is_placed_there(genome, tmp_path, records):
    (tmp_path / "part.fa.gz").write_bytes(gzip.compress(fasta(records).encode()))
    result = annotate_yy1(loops((5_000, 20_000), (5_000, 30_000)), tmp_path / "part.fa.gz", EVERYWHERE)
    assert result.iloc[0].dropna().equals(annotate_yy1(loops((5_000, 20_000)), genome, EVERYWHERE).iloc[0].dropna())
    assert result.yy1_reason[1] == "anchor 2 is not in the FASTA file"


def test_loops_that_do_not_fit_the_genome(genome):
    with pytest.raises(ChromaloopError, match="different assemblies"):
        annotate_yy1(loops((5_000, 20_000), (5_000, 90_000)), genome, EVERYWHERE)
    assert len(annotate_yy1(loops((5_000, 20_000), (5_000, 90_000)), genome, EVERYWHERE, drop_out_of_bounds=True)) == 1
    with pytest.raises(ChromaloopError, match="no chromosome in common"):
        annotate_yy1(
            loops((5_000, 20_000)).assign(chrom1="chr9", chrom2="chr9"), genome, EVERYWHERE.assign(chrom="chr9")
        )
    with pytest.raises(ChromaloopError, match="finer resolution"):
        annotate_yy1(loops((0, 500_000), width=250_000), genome)
    genome.write_text(fasta([("chr1:100001-140000", CHROMOSOME)]))
    with pytest.raises(ChromaloopError, match="no anchor"):
        annotate_yy1(loops((5_000, 20_000)), genome, EVERYWHERE)


def test_the_annotated_file_reads_back_as_the_same_loops(genome, tmp_path, cli):
    loops((5_000, 21_500), (5_000, 30_000), width=1_000, score=[0.7, 0.6]).to_csv(tmp_path / "in.csv", index=False)
    assert cli("yy1", "annotate", tmp_path / "in.csv", "--genome", genome, "-o", tmp_path / "out").returncode == 0
    result = read_loops(tmp_path / "out")
    assert result.score.tolist() == [0.7, 0.6]
    assert result.yy1_score.notna().tolist() == [True, False]


@pytest.fixture(scope="module")
def random_genome(tmp_path_factory):
    path = tmp_path_factory.mktemp("genome") / "random.fa"
    path.write_text(fasta([("chr1", random_dna(np.random.default_rng(0), 1_500_000))]))
    return path


def test_the_papers_rules_choose_the_pairs(genome):
    text = CHROMOSOME
    for core in range(100, 39_900, 100):
        text = planted(text, core, minus=core % 200 == 0)
    genome.write_text(fasta([("chr1", text)]))
    starts = [(0, 5_000), (5_000, 10_000), (0, 10_000), (0, 15_000), (0, 20_000), (25_000, 30_000)]
    table = loops(*starts, confidence=[0.9, 1, 0.89, 1, 1, 0])
    result = make_dataset(table, peaks(2_000, 7_100, 12_000, 16_000, 18_000), genome)
    assert result.label.tolist() == [1, 1, 0]
    assert result[["site1", "site2"]].head(2).to_numpy().tolist() == [[2_000, 7_100], [7_100, 12_000]]
    assert 24_850 <= result.site1[2] < 30_150
    assert result.seq1[0] == other_strand(text[2_000 - 251 : 2_000 + 255])
    assert set(pd.concat([result.seq1, result.seq2]).str[246:259]) == {MOTIF}


def test_a_score_is_a_confidence_only_when_named(random_genome):
    starts = np.arange(200_000, 1_200_000, 50_000)
    table = loops(*zip(starts, starts + 10_000, strict=True), score=np.resize([0.95, 0.6], len(starts)))
    inputs = (table, peaks(*starts + 900, *starts + 12_000), random_genome)
    named = make_dataset(*inputs, confidence="score").label.sum()
    assert 0 < named <= len(starts) / 2 < make_dataset(*inputs).label.sum()


def test_on_a_random_genome_the_motif_does_not_give_the_label_away(random_genome):
    starts = np.arange(0, 1_400_000, 10_000)
    table = loops(*zip(starts, starts + 5_000, strict=True), confidence=np.arange(len(starts)) % 2)
    looping = np.concatenate([table.start1[1::2], table.start2[1::2]])
    result = make_dataset(table, peaks(*looping + 2_500), random_genome)
    bits = pd.Series(find_sites(encode_each([*result.seq1, *result.seq2])).bits).groupby(np.tile(result.label, 2))
    assert abs(bits.mean()[1] - bits.mean()[0]) < 3 * np.hypot(*bits.sem())


def test_without_negatives_the_loops_are_shifted(random_genome, tmp_path, cli):
    starts = np.arange(200_000, 1_200_000, 50_000)
    table = loops(*zip(starts, starts + 10_000, strict=True))
    table.to_csv(tmp_path / "loops.csv", index=False)
    peaks(*starts + 900, *starts + 12_000).to_csv(tmp_path / "peaks.csv", index=False)
    inputs = [tmp_path / "loops.csv", "--peaks", tmp_path / "peaks.csv", "--genome", random_genome]
    assert "shifted" in cli("yy1", "dataset", *inputs, "-o", tmp_path / "pairs.tsv").stderr
    assert read_labelled_pairs(tmp_path / "pairs.tsv").label.mean() == 0.5
    negatives = pd.read_csv(tmp_path / "pairs.tsv", sep="\t").query("label == 0")
    for site in [*negatives.site1, *negatives.site2]:
        assert not ((site - starts > 150) & (site - starts < 4_850)).any()
    assert (negatives.site2 - negatives.site1).between(4_700, 15_300).all()


def test_a_dataset_that_cannot_be_made_says_why(genome):
    table = loops((5_000, 20_000), (10_000, 30_000), confidence=[1, 0])
    with pytest.raises(ChromaloopError, match="exactly one peak"):
        make_dataset(table, peaks(5_100), genome)
    with pytest.raises(ChromaloopError, match="no column 'q'"):
        make_dataset(table, peaks(5_100), genome, confidence="q")
    with pytest.raises(ChromaloopError, match="1 loops and 0 negatives"):
        make_dataset(table, peaks(5_100, 22_000), genome)
