import numpy as np
import pandas as pd
import pytest
from evaluation.made_up import BIN, loops_at, marks_in, write_bigwig

from chromaloop.annotation.anchors import class_shares, convergence, loop_classes, motif_orientation, state_kinds
from chromaloop.annotation.annotate import annotate
from chromaloop.errors import ChromaloopError
from chromaloop.evaluation.profile import anchor_profile
from chromaloop.io.tracks import read_track
from chromaloop.loops.table import read_loops, write_loops

STATES = {
    "P": "1_TssA 2_TssAFlnk 10_TssBiv 11_BivFlnk TssFlnkU 2_PromU PromD1 22_PromP PromBiv 1_Active_Promoter TSS PF PLS",
    "E": "6_EnhG 7_Enh 12_EnhBiv EnhA1 EnhWk 9_TxReg 10_TxEnh5' EnhAc 4_Strong_Enhancer E WE dELS",
    "N": "3_TxFlnk 4_Tx TxWk Tx3' 8_ZNF/Rpts Het ReprPC 19_DNase Quies 8_Insulator CTCF T R Elon E7",
}


def test_the_names_of_all_chromhmm_models():
    for kind, names in STATES.items():
        states = pd.DataFrame({"name": [*names.split(), "TssA"]})
        assert set(state_kinds(states)[:-1]) == {kind}
    with pytest.raises(ChromaloopError, match="not numbers"):
        state_kinds(pd.DataFrame({"name": ["E1", "E2"]}))


def test_a_promoter_outranks_an_enhancer_and_unannotated_chromosomes_have_no_class():
    states = marks_in((1, "TssA", "."), (1, "Enh", "."), (2, "Enh", "."), (3, "Quies", "."), chrom="1")
    classes = loop_classes(pd.concat([loops_at([(1, 2), (2, 3), (3, 4)]), loops_at([(1, 2)], "chr2")]), states)
    assert classes["class"].fillna("?").tolist() == ["E-P", "E-N", "N-N", "?"]
    assert class_shares(classes).set_index("class").share["E-P"] == 1 / 3


def test_motif_orientations():
    motifs = marks_in((1, "", "+"), (2, "", "-"), (3, "", "+"), (4, "", "+"), (4, "", "-"))
    table = motif_orientation(loops_at([(1, 2), (1, 3), (2, 3), (1, 4), (1, 6)]), motifs)
    assert table.orientation.tolist() == ["convergent", "tandem", "divergent", "ambiguous", "none"]
    row = convergence(table).iloc[0]
    assert row.low < row.share == 1 / 3 < row.high
    with pytest.raises(ChromaloopError, match="no strands"):
        motif_orientation(loops_at([(1, 2)]), marks_in((1, "", ".")))


def test_the_motifs_of_published_loops_converge(shared):
    loops = read_loops(shared / "data/loops/gm12878_hiccups.hg19.bedpe.gz")
    motifs = read_track(shared / "data/tracks/ctcf_motifs.hg19.bed.gz")
    moved = loops.assign(**{edge: loops[edge] + 500_000 for edge in ("start1", "end1", "start2", "end2")})
    assert convergence(motif_orientation(loops, motifs)).share[0] > 0.7
    assert convergence(motif_orientation(moved, motifs)).share[0] < 0.4


def test_profiles_count_a_shared_anchor_once(tmp_path):
    loops = loops_at([(48, 100), (48, 200)])
    peaks = anchor_profile(loops, marks_in((48, "", "."), (100, "", "."), (202, "", ".")))
    runs = [(at * BIN, (at + 1) * BIN, 1.0) for at in (48, 100, 202)]
    signal = anchor_profile(loops, read_track(write_bigwig(tmp_path / "a.bw", 300 * BIN, runs)))
    for profile in (peaks, signal):
        assert dict(profile[profile.value > 0][["offset", "value"]].to_numpy()) == {0: 2 / 3, 20_000: 1 / 3}


def test_annotate_writes_each_loops_facts(tmp_path, cli):
    write_loops(loops_at([(1, 20), (2, 30)]), tmp_path / "loops.bedpe")
    genes = "1 19999 50000 =IN 0 +", "1 5000 10001 BACK 0 -", "1 5000 15000 BODY 0 +", "1 20000 20500 NEXT 0 +"
    (tmp_path / "genes.bed").write_text("\n".join(genes))
    marks_in((1, "TssA", "+"), (20, "Enh", "-")).iloc[:, :6].to_csv(tmp_path / "marks.csv", index=False)
    write_bigwig(tmp_path / "a.bw", 50 * BIN, [(300_000, 305_000, 6.0)])
    options = "--genes genes.bed --peaks CTCF=marks.csv --peaks a.bw --motifs marks.csv --states marks.csv"
    assert cli("annotate", "loops.bedpe", *options.split(), "-o", "out.bedpe", cwd=tmp_path).returncode == 0
    table = read_loops(tmp_path / "out.bedpe")
    assert table[["genes1", "CTCF_peaks1", "a_signal2", "orientation", "class"]].to_numpy().tolist() == [
        ["BACK,=IN", 1, 0, "convergent", "E-P"],
        ["NEXT", 0, 3, "none", "N-N"],
    ]
    again = annotate(table, peaks={"CTCF": tmp_path / "marks.csv"}, padding="10kb")
    assert (set(again.columns), again.CTCF_peaks1.tolist()) == (set(table.columns), [1, 1])


def test_annotate_makes_no_score_from_q_values(tmp_path):
    changes = loops_at([(1, 20), (2, 30)]).drop(columns="score", errors="ignore").assign(qvalue=[0.5, 0.001])
    changes.to_csv(tmp_path / "changes.tsv", sep="\t", index=False)
    annotate(tmp_path / "changes.tsv", tmp_path / "out.tsv", genes=marks_in((1, "A", "+")))
    written = pd.read_table(tmp_path / "out.tsv")
    assert (written.score.tolist(), written.qvalue.tolist()) == ([".", "."], [0.5, 0.001])
    assert read_loops(tmp_path / "out.tsv").attrs["ranked_by"] == "-log10 of qvalue"


def test_annotate_refuses_what_would_give_nothing_or_lose_an_input(tmp_path):
    write_loops(loops_at([(1, 20)]), path := tmp_path / "loops.bedpe")
    for options, cause in (
        ({}, "nothing to annotate with"),
        ({"genes": marks_in((1, "A", "+"), chrom="2L")}, "no chromosome in common"),
        ({"genes": marks_in((1, "A", "+")), "output": path}, "one of the inputs"),
    ):
        with pytest.raises(ChromaloopError, match=cause):
            annotate(path, **options)


def test_an_empty_list_is_annotated_as_an_empty_list():
    marks = marks_in((1, "TssA", "+"))
    table = annotate(loops_at(np.zeros((0, 2))), genes=marks, peaks={"a": marks}, motifs=marks, states=marks)
    assert table.empty
    assert {"genes1", "a_peaks2", "orientation", "class"} < set(table.columns)
