import numpy as np
import pandas as pd
import pytest

from chromaloop.errors import ChromaloopError
from chromaloop.loops.matching import Neighbours
from chromaloop.loops.table import read_loops

WEAK, STRONG = "chr1 10000 20000 chr1 90000 100000", "chr1 30000 40000 chr1 200000 210000"
BEDPE = "chrom1 start1 end1 chrom2 start2 end2"

CALLERS = {
    "juicer_hiccups": (
        "#chr1 x1 x2 chr2 y1 y2 name score strand1 strand2 color observed fdrBL fdrDonut fdrH fdrV\n# juicer_tools 2",
        ". . . . 0,255,255 90 1e-20 0.09 1e-20 1e-20",
        ". . . . 0,255,255 40 1e-8 1e-8 1e-8 1e-8",
    ),
    "mustache": (
        "BIN1_CHR BIN1_START BIN1_END BIN2_CHROMOSOME BIN2_START BIN2_END FDR DETECTION_SCALE",
        "0.1 3.2",
        "0 2.1",
    ),
    "chromaloop": (f"{BEDPE} name score pvalue qvalue evidence", ". 0.6 1e-9 1e-7 dot", ". 0.9 0.1 1 inferred"),
    "chromosight": (f"{BEDPE} bin1 bin2 score pvalue qvalue", "9 9 0.3 0 0", "3 20 0.6 1e-9 1e-9"),
    "cooltools": (f"{BEDPE} count la_exp.donut.qval la_exp.vertical.qval", "50 1e-9 0.05", "20 1e-4 1e-4"),
    "fithichip": ("chr1 s1 e1 chr2 s2 e2 cc p P-Value_Bias Q-Value_Bias", "30 1e-7 1e-4 0.009", "9 1e-5 1e-9 1e-7"),
    "peakachu": ("", "0.91 0.05", "0.99 0.01"),
    "bedpe": ("", "b 3 + -", "a 12 + -"),
    "numbered_bedpe": ("", "2 3", "1 12"),
    "pet_counts": ("", "4", "27"),
    "hicexplorer": ("", "0.021", "0.0004"),
    "fanc": ("", ". 0.31", ". 2.5e-11"),
    "named_p_values": ("", "a 0.04 + -", "b 0 + -"),
    "mustache_without_header": ("", "0.18 3.2", "0.0001 2.1"),
    "correlations": ("", ". 0.31", ". 0.7"),
    "sip": ("chromosome1 x1 x2 chromosome2 y1 y2 color APScoreAvg value", "0,0,0 1.9 9", "0,0,0 3.2 4"),
}


def written(tmp_path, *lines):
    (tmp_path / "loops.txt").write_text("\n".join(lines).replace(" ", "\t") + "\n")
    return tmp_path / "loops.txt"


@pytest.mark.parametrize("caller", CALLERS)
def test_the_better_loop_gets_the_higher_score(tmp_path, caller):
    header, weak, strong = CALLERS[caller]
    loops = read_loops(written(tmp_path, header, f"{WEAK} {weak}", f"{STRONG} {strong}"))
    assert loops.start1.tolist() == [10_000, 30_000]
    assert loops.score[0] < loops.score[1] < float("inf")


@pytest.mark.parametrize(
    ("header", "one", "two", "doubt"),
    [
        ("", "1 9 0 0 0.3", "3 20 0 0 0.6", "which column"),
        ("", "0.0001", "0.97", "column 7 holds scores or p-values"),
        ("", ". 0.08", ". 0.11", "column 8 holds scores or p-values"),
        (f"{BEDPE} qvalue", "0.5", "30", "not between 0 and 1"),
    ],
)
def test_an_unclear_ranking_stops_only_what_needs_it(tmp_path, header, one, two, doubt):
    path = written(tmp_path, header, f"{WEAK} {one}", f"{STRONG} {two}")
    with pytest.raises(ChromaloopError, match=f"{doubt}.*`score`"):
        read_loops(path)
    loops = read_loops(path, ranked=False)
    assert loops.score.isna().all()
    assert loops.iloc[1, -1] == float(two.split()[-1])


@pytest.mark.parametrize(("name", "best"), [("score", 1), ("pvalue", 0)])
def test_a_header_settles_the_direction(tmp_path, name, best):
    assert read_loops(written(tmp_path, f"{BEDPE} {name}", f"{WEAK} 0.0001", f"{STRONG} 0.97")).score.idxmax() == best


def test_a_lone_p_value_is_one_too(tmp_path):
    assert read_loops(written(tmp_path, f"{WEAK} 1e-9")).score.tolist() == [9]


FITHIC = ["chr1 15000 chr1 95000 50 1e-3 0.01", "chr1 35000 chr1 205000 9 1e-9 1e-7"]


@pytest.mark.parametrize(
    "lines",
    [
        ["chr1 fragmentMid1 chr2 fragmentMid2 contactCount p-value q-value", *FITHIC],
        FITHIC,
        ["chr1,10000,20000 chr1,90000,100000 2", "chr1,30000,40000 chr1,200000,210000 7"],
        ["a b score", "chr1:10000-20000 chr1:90000-100000 2", "chr1:30000-40000 chr1:200000-210000 7"],
        ["chr1 10000 20000 chr1:90000-100000,2 1 .", "chr1 200000 210000 chr1:30000-40000,7 2 ."],
    ],
    ids=["fithic", "fithic_without_header", "washu", "regions", "longrange"],
)
def test_anchors_as_midpoints_or_regions(tmp_path, lines):
    loops = read_loops(written(tmp_path, *lines))
    assert [" ".join(map(str, row)) for row in loops.iloc[:, :6].to_numpy()] == [WEAK, STRONG]
    assert loops.score.tolist() == [2, 7]


@pytest.mark.parametrize("header", [[], ["chr1 fragmentMid1 chr2 fragmentMid2 contactCount p-value q-value"]])
@pytest.mark.parametrize(("worst", "loops"), [(1, 2), (0.2, 4)], ids=["all_contacts", "filtered"])
def test_only_the_significant_rows_of_a_table_of_all_contacts_are_loops(tmp_path, header, worst, loops):
    rest = ["chr1 15000 chr1 55000 7 0.01 0.08", f"chr1 15000 chr1 65000 2 0.1 {worst}"]
    assert len(read_loops(written(tmp_path, *header, *FITHIC, *rest))) == loops


@pytest.mark.parametrize("tolerance", [0, 1, 4])
def test_neighbours_are_those_of_a_brute_force_search(tolerance):
    points, known = np.random.default_rng(0).integers([0, -9, -9], [2, 9, 9], (2, 300, 3))
    gaps = np.abs(points[:, None] - known).max(2, where=[False, True, True], initial=0)
    near = np.nonzero((gaps <= tolerance) & (points[:, :1] == known[:, 0]))
    found = zip(*Neighbours(known, tolerance).of(points), strict=True)
    assert sorted(found) == list(zip(*near, gaps[near], strict=True))


def test_hicdcs_two_tables_give_the_same_loops(shared):
    significant, differential = (read_loops(shared / f"data/hard/hicdc_{name}") for name in ("all.txt.gz", "diff.txt"))
    assert len(significant) == 20
    assert significant.iloc[:, :6].equals(differential.iloc[:, :6])
    assert differential.attrs["ranked_by"] == "-log10 of padj"


def test_real_lists_of_sip_and_washu(shared):
    sip, washu = (shared / f"data/hard/{name}_loops.txt" for name in ("sip", "washu"))
    assert read_loops(sip).score.tolist() == pytest.approx(pd.read_table(sip).APScoreAvg.tolist())
    raw = pd.read_csv(washu, sep="[,\t]", header=None, engine="python")
    assert read_loops(washu).iloc[:, :7].to_numpy().tolist() == raw.to_numpy().tolist()


@pytest.mark.parametrize(
    ("name", "column", "best"),
    [
        ("mustache.tsv", "FDR", "idxmin"),
        ("chromosight.tsv", "score", "idxmax"),
        ("cooltools_dots.tsv", "qval", "idxmin"),
        ("hiccups_looplist_with_motifs.txt.gz", "fdr_", "idxmin"),
        ("peakachu.bedpe", "6", "idxmax"),
    ],
)
def test_real_outputs_of_other_callers(shared, name, column, best):
    path = shared / "data/formats" / name
    raw = pd.read_csv(path, sep="\t", header=None if "peakachu" in name else 0)
    loops = read_loops(path)
    assert loops.start2.tolist() == raw.iloc[:, 4].tolist()
    assert loops.score.idxmax() == getattr(raw.filter(like=column).max(axis=1), best)()


def test_swapped_duplicate_and_trans_rows_are_handled_and_counted(tmp_path):
    swapped = "1 90000 100000 chr1 10000 20000 . 5 - +"
    loops = read_loops(written(tmp_path, f"{WEAK} . 1 . .", swapped, "chr1 1 2 chr2 3 4 . 9 . .", f"{STRONG} . 2 . ."))
    assert loops[["start1", "score", "strand1"]].to_numpy().tolist() == [[10_000, 5, "+"], [30_000, 2, "."]]
    assert loops.attrs["counts"] == {"rows": 4, "trans": 1, "swapped": 1, "duplicates": 1}


def test_no_chromosome_in_common_is_an_error(tmp_path):
    with pytest.raises(ChromaloopError, match=r"loops.txt \(chr1\) has no chromosome in common with the map \(2L\)"):
        read_loops(written(tmp_path, WEAK), {"2L": 10**6})


def test_rows_past_the_end_are_an_error_or_are_dropped_and_counted(tmp_path):
    path = written(tmp_path, WEAK, STRONG, WEAK.replace("chr1", "chr9"))
    with pytest.raises(ChromaloopError, match=r"line 2: .* different assemblies.*`drop_out_of_bounds=True`"):
        read_loops(path, {"1": 95_000})
    loops = read_loops(path, {"1": 95_000}, drop_out_of_bounds=True)
    assert loops[["chrom1", "end2"]].to_numpy().tolist() == [["1", 100_000]]
    assert (loops.attrs["counts"]["out_of_bounds"], loops.attrs["counts"]["other_chromosomes"]) == (1, 1)
    with pytest.raises(ChromaloopError, match="check the assembly"):
        read_loops(path, {"1": 5_000}, drop_out_of_bounds=True)


def test_a_frame_is_read_like_its_file_and_left_as_it_was(tmp_path):
    loops = read_loops(written(tmp_path, WEAK, STRONG)).assign(score=[1.0, 2.0])
    before = loops.copy()
    again = read_loops(loops, ["1"])
    assert (again.attrs["ranked_by"], again.score.tolist()) == ("score", [1, 2])
    pd.testing.assert_frame_equal(loops, before)


def test_peaks_are_not_taken_for_loops(tmp_path):
    with pytest.raises(ChromaloopError, match="line 1: a loop needs six columns"):
        read_loops(written(tmp_path, "chr1 10 20"))
