"""A DataFrame and the same rows in a file give the same answer."""

import bioframe
import numpy as np
import pandas as pd
import pytest
from evaluation.made_up import BIN, loops_at, marks_in

import chromaloop as cl
from chromaloop.genome import match_names
from chromaloop.loops.table import as_loops

MARKS = marks_in(*((at, ["TssA", "Enh", "Quies"][at % 3], "+-"[at % 2]) for at in range(60)))
OTHER = loops_at([(at, at + 25) for at in range(0, 30, 2)])

FUNCTIONS = {
    "read_loops": cl.read_loops,
    "support_by_rank": lambda loops: cl.support_by_rank(loops, OTHER),
    "support_as_reference": lambda loops: cl.support_by_rank(OTHER, loops),
    "recovery_efficiency": lambda loops: cl.recovery_efficiency(loops, OTHER),
    "overlap_by_rank": lambda loops: cl.overlap_by_rank(loops, OTHER),
    "overlap_counts": lambda loops: cl.overlap_counts({"a": loops, "b": OTHER}),
    "loop_classes": lambda loops: cl.loop_classes(loops, MARKS),
    "motif_orientation": lambda loops: cl.motif_orientation(loops, MARKS),
    "anchor_profile": lambda loops: cl.anchor_profile(loops, MARKS),
    "span_classes": cl.span_classes,
    "span_distribution": cl.span_distribution,
    "merge_loops": lambda loops: cl.merge_loops({"a": loops, "b": OTHER}),
    "annotate": lambda loops: cl.annotate(loops, genes=MARKS, peaks={"a": MARKS}),
}


def untidy(seed):
    """Ranked by `fdr`, with trans, swapped, repeated and empty rows, three spellings, categories and an odd index."""
    rng = np.random.default_rng(seed)
    loops = loops_at(rng.permuted(rng.integers(0, 12, (60, 2)) + np.array([0, 25]), axis=1)).drop(columns="score")
    loops["chrom1"] = pd.Categorical(rng.choice(["chr1", "1"], 60))
    loops["chrom2"] = pd.Categorical(rng.choice(["Chr1", "1", "chr2"], 60))
    loops["strand1"], loops["strand2"] = pd.Categorical(["+"] * 60), pd.Categorical(["-"] * 60)
    loops["fdr"] = rng.uniform(0, 0.1, 60)
    return loops.reindex([*range(30), -1, *range(30, 60)]).set_axis(rng.choice(list("abc"), 61))


@pytest.mark.parametrize("name", FUNCTIONS)
@pytest.mark.parametrize("seed", range(2))
def test_loops_as_a_frame_and_as_a_file(tmp_path, name, seed):
    frame = untidy(seed)
    frame.to_csv(tmp_path / "loops.csv", index=False)
    from_frame, from_file = map(FUNCTIONS[name], (frame, tmp_path / "loops.csv"))
    pd.testing.assert_frame_equal(from_frame.reset_index(drop=True), from_file, check_dtype=False)
    pd.testing.assert_frame_equal(frame, untidy(seed))


def test_a_tidy_table_passes_unchanged_but_an_edit_is_seen():
    loops = cl.read_loops(untidy(0))
    pd.testing.assert_frame_equal(as_loops(loops), loops)
    loops.loc[0, "chrom2"] = "chr9"
    assert as_loops(loops).index.tolist() == loops.index[1:].tolist()


def test_rows_of_facts_join_onto_the_users_frame():
    loops = loops_at([(1, 3), (2, 9), (3, 2)]).set_axis(["z", "trans", "swapped"])
    loops.loc["trans", "chrom2"] = "chr2"
    assert loops.join(cl.loop_classes(loops, MARKS)).class1.fillna("?").tolist() == ["E", "?", "N"]


def test_a_frame_with_other_column_names_is_written_with_its_anchors(tmp_path):
    loops = loops_at([(1, 3)])
    cl.write_loops(loops.set_axis(["chr1", "x1", "x2", "chr2", "y1", "y2", "score"], axis=1), tmp_path / "a.bedpe")
    pd.testing.assert_frame_equal(cl.read_loops(tmp_path / "a.bedpe").drop(columns="name"), loops)


def test_chromosomes_as_a_series_or_a_view():
    loops = loops_at([(1, 3), (4, 12), (11, 15), (30, 40)], "1")
    assert set(cl.read_loops(loops, pd.Series({"chr1": 50 * BIN}, dtype="int32")).chrom1) == {"chr1"}
    with pytest.raises(cl.ChromaloopError, match="past the end"):
        cl.read_loops(loops, pd.Series({"chr1": 20 * BIN}))
    arms = bioframe.make_viewframe([("chr1", 0, 10 * BIN, "p"), ("chr1", 10 * BIN, 20 * BIN, "q")])
    assert cl.read_loops(loops, arms)[["chrom1", "start1"]].to_numpy().tolist() == [["chr1", BIN], ["chr1", 11 * BIN]]
    assert len(cl.read_bed(MARKS, arms)) == 20


@pytest.mark.parametrize(
    ("schema", "read", "text"),
    [
        ("narrowPeak", cl.read_bed, "chr1\t100\t200\ta\t9\t+\t4.5\t-1\t2\t10\n"),
        ("bed6", cl.read_genes, "chr1\t100\t200\ta\t9\t-\n"),
        ("gtf", cl.read_genes, 'chr1\ts\texon\t101\t120\t.\t+\t.\tgene_id "A"; transcript_id "a";\n'),
    ],
)
def test_tracks_as_bioframe_reads_them(tmp_path, schema, read, text):
    (tmp_path / "track").write_text(text)
    frame = bioframe.read_table(tmp_path / "track", schema=schema).astype({"chrom": "category"})
    pd.testing.assert_frame_equal(read(frame), read(tmp_path / "track"))
    pd.testing.assert_frame_equal(read(read(frame)), read(frame))


def test_peaks_in_anchors_are_counted_as_bioframe_counts_them():
    rng = np.random.default_rng(0)
    starts = rng.integers(0, 120, 200) * BIN // 2
    peaks = pd.DataFrame({"chrom": "chr1", "start": starts, "end": starts + rng.integers(0, 6, 200) * BIN // 2})
    anchors = OTHER.iloc[:, :3].set_axis(peaks.columns, axis=1)
    expected = bioframe.count_overlaps(anchors, peaks)["count"]
    assert cl.annotate(OTHER, peaks={"a": peaks}).a_peaks1.tolist() == expected.tolist()


def test_an_exact_chromosome_name_wins_and_a_doubtful_one_is_an_error():
    assert match_names(["1", "chr1", "MT", "X"], ["chr1", "1", "chrM"]) == {"1": "1", "chr1": "chr1", "MT": "chrM"}
    with pytest.raises(cl.ChromaloopError, match="could be any of"):
        match_names(["Chr1"], ["chr1", "1"])


def test_a_column_of_positions_with_gaps_is_written_as_it_was_read(tmp_path):
    header = "#chrom1\tstart1\tend1\tchrom2\tstart2\tend2\tname\tscore\tpeak1_summit\n"
    text = header + "chr1\t0\t10\tchr1\t50\t60\t.\t0.5\t31030580\nchr1\t0\t10\tchr1\t70\t80\t.\t0.5\t.\n"
    (tmp_path / "in.bedpe").write_text(text)
    cl.write_loops(cl.read_loops(tmp_path / "in.bedpe"), tmp_path / "out.bedpe")
    assert (tmp_path / "out.bedpe").read_text() == text
