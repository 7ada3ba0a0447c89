import gzip
import os

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from yy1.dna import fasta, labelled_pairs, other_strand, plain_dna, planted, random_dna

from chromaloop.errors import ChromaloopError
from chromaloop.io import tables
from chromaloop.yy1 import predict, sequences
from chromaloop.yy1.evaluate import evaluate_yy1
from chromaloop.yy1.explain import explain_yy1
from chromaloop.yy1.predict import predict_pairs, write_predictions
from chromaloop.yy1.predictor import Predictor, pair_score

PAIRS = labelled_pairs(12)


@pytest.fixture(scope="module")
def predictor():
    return Predictor()


def two_fastas(folder, pairs=PAIRS, change=lambda text: text.encode()):
    for side in ("seq1", "seq2"):
        (folder / side).write_bytes(change(fasta((f"r{row} note", text) for row, text in enumerate(pairs[side]))))
    return folder / "seq1", folder / "seq2"


@given(st.integers(0, 2**32), st.integers(506, 1000), st.integers(506, 1000))
def test_order_strand_and_case_change_no_score(predictor, seed, one, two):
    rng = np.random.default_rng(seed)
    a, b = random_dna(rng, one, 0.6), random_dna(rng, two, 0.6)
    forms = [(a, b), (b, a), (other_strand(a), b), (other_strand(b), other_strand(a)), (a.lower(), b)]
    scores = predictor.scores(pd.DataFrame(forms, columns=["seq1", "seq2"]))
    np.testing.assert_allclose(scores, scores[0], atol=1e-6)


@pytest.mark.parametrize("model", ["yy1", "capsnet-k562"])
def test_flanks_around_a_centred_anchor_change_no_score(model):
    rng = np.random.default_rng(0)
    longer = PAIRS.assign(seq1=[plain_dna(rng, 247) + text + "N" * 247 for text in PAIRS.seq1])
    np.testing.assert_allclose(predict_pairs(longer, model).score, predict_pairs(PAIRS, model).score, atol=1e-5)


def test_an_anchor_without_a_motif_or_mostly_n_has_no_score_and_says_why():
    good, bare = PAIRS.seq1[1], plain_dna(np.random.default_rng(0), 506)
    rows = [
        (good, good),
        (good, bare),
        (planted("N" * 506, 251), good),
        (bare, "N" * 600),
        ("N" * 50 + good[50:], good),
    ]
    result = predict_pairs(pd.DataFrame(rows, columns=["seq1", "seq2"]))
    assert result.score.notna().tolist() == [True, False, False, False, True]
    assert result.reason.fillna("").tolist() == [
        "",
        "anchor 2 has no YY1 motif",
        "anchor 1 is mostly N",
        "anchor 1 has no YY1 motif; anchor 2 has no YY1 motif",
        "",
    ]
    assert (result.site1[0], result.site_strand1[0]) == (251, "+")


def test_a_sequence_over_a_kilobase_gets_no_score(tmp_path):
    pairs = PAIRS.head(2).assign(seq2=[PAIRS.seq2[0].ljust(1_000, "A"), PAIRS.seq2[1].ljust(1_001, "A")])
    result = predict_pairs(pairs)
    assert result.score.notna().tolist() == result.site2.notna().tolist() == [True, False]
    assert result.reason[1] == "anchor 2 is over 1 kb"
    assert predict_pairs(pairs, "capsnet-k562").score.notna().all()
    with pytest.raises(ChromaloopError, match="every pair has a sequence over 1 kb"):
        write_predictions(pairs.tail(1), tmp_path / "out.tsv")
    assert not list(tmp_path.iterdir())
    with pytest.raises(ChromaloopError, match="anchor 2 is over 1 kb"):
        explain_yy1(pairs, row=2)
    with pytest.raises(ChromaloopError, match="1,001 bp is too long"):
        evaluate_yy1(pairs)


def test_one_strong_anchor_cannot_carry_a_pair():
    assert pair_score(np.array([30.0]), np.array([-4.0])) < 0.2 < 0.9 < pair_score(np.array([4.0]), np.array([4.0]))


@pytest.mark.parametrize(
    "saved",
    [
        lambda table: table.to_csv(index=False, lineterminator="\r\n").encode("utf-8-sig"),
        lambda table: gzip.compress(table.to_csv(sep="\t", index=False).lower().encode()),
        lambda table: f"My pairs\n\n{table.rename(columns=str.upper).to_csv(sep=';', index=False)};;\n".encode(),
        lambda table: table[["seq2", "seq1"]].to_csv(sep=" ", index=False).encode(),
        lambda table: table.rename(columns={"label": "lable"}).to_csv(sep="\t", index=False).encode(),
    ],
)
def test_tables_as_people_save_them(tmp_path, saved):
    (tmp_path / "pairs").write_bytes(saved(PAIRS))
    assert predict_pairs(tmp_path / "pairs").score.equals(predict_pairs(PAIRS).score)


@pytest.mark.parametrize(
    "saved",
    [
        lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
        lambda text: gzip.compress(("\n" + text.replace(">", "\n>").lower().rstrip()).encode()),
    ],
)
def test_fasta_as_people_save_it(tmp_path, saved, monkeypatch):
    monkeypatch.setattr(sequences, "BLOCK_BYTES", 701)
    result = predict_pairs(two_fastas(tmp_path, change=saved))
    assert result.name1.tolist() == [f"r{row}" for row in range(len(PAIRS))]
    np.testing.assert_allclose(result.score, predict_pairs(PAIRS).score, atol=2e-6)


def test_chunks_and_threads_keep_the_order_and_the_users_columns(tmp_path, monkeypatch):
    expected = predict_pairs(PAIRS).score
    monkeypatch.setattr(tables, "CHUNK_BYTES", 4000)
    monkeypatch.setattr(predict, "PAIRS_PER_TASK", 2)
    PAIRS.assign(score=range(12), id="=1+1").to_csv(tmp_path / "in.csv", index=False)
    write_predictions(tmp_path / "in.csv", tmp_path / "out.tsv", threads=3)
    result = pd.read_csv(tmp_path / "out.tsv", sep="\t")
    assert (result.row - 1).tolist() == result.input_score.tolist() == list(range(12))
    assert set(result.id) == {"'=1+1"}
    np.testing.assert_allclose(result.score, expected, atol=2e-6)


@pytest.mark.parametrize(
    ("sequence", "message"),
    [("ACGR" * 200, "has 'R' at base 4"), ("ACGT" * 100, "is 400 bp"), ("", "is 0 bp"), ("A" * 100_001, "100,000 bp")],
    ids=["letter", "short", "empty", "long"],
)
def test_a_bad_sequence_is_named_and_leaves_no_output(tmp_path, sequence, message):
    bad = PAIRS.copy()
    bad.loc[7, "seq2"] = sequence
    bad.to_csv(tmp_path / "in.csv", index=False)
    with pytest.raises(ChromaloopError, match=f"line 9: seq2 of row 8 .*{message}"):
        write_predictions(tmp_path / "in.csv", tmp_path / "out.tsv")
    assert [file.name for file in tmp_path.iterdir()] == ["in.csv"]
    with pytest.raises(ChromaloopError, match=f"seq2.* record 'r7' .*{message}"):
        predict_pairs(two_fastas(tmp_path, bad))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "holds no pairs"),
        ("seq1\tseq2\n", "holds no pairs"),
        (PAIRS.to_csv(index=False, header=False), "needs a header"),
        (fasta(enumerate(PAIRS.seq1)), "give two FASTA files"),
    ],
    ids=["empty", "header", "headless", "fasta"],
)
def test_a_file_that_is_no_table_of_pairs(tmp_path, content, message):
    (tmp_path / "in").write_text(content)
    with pytest.raises(ChromaloopError, match=message):
        predict_pairs(tmp_path / "in")


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (fasta(enumerate(PAIRS.seq1[:5])).encode(), "ends after 5 records"),
        (b"seq1,seq2\n", "is not FASTA"),
        (b"", "holds no sequences"),
        (gzip.compress(fasta(enumerate(PAIRS.seq1)).encode(), mtime=0)[:-30], "damaged"),
    ],
    ids=["fewer", "table", "empty", "cut"],
)
def test_a_bad_second_fasta(tmp_path, content, message):
    first, second = two_fastas(tmp_path)
    second.write_bytes(content)
    with pytest.raises(ChromaloopError, match=message):
        predict_pairs((first, second))


@pytest.mark.parametrize("name", ["plain.fa.gz", "plain.fa"])
def test_a_fasta_is_read_by_its_content_and_gets_no_index(tmp_path, name):
    (tmp_path / name).write_bytes(">chr1 à la carte\rAC GT\rNn\r".encode())
    assert list(sequences.read_genome(tmp_path / name)) == [("chr1", 0, b"ACGTNn", True)]
    assert [file.name for file in tmp_path.iterdir()] == [name]


def test_the_command_needs_no_torch_and_spares_its_input(tmp_path, cli, refused):
    first, second = two_fastas(tmp_path)
    arguments = ["yy1", "predict", first, second, "-o"]
    imports = cli(*arguments, tmp_path / "out.tsv", env=os.environ | {"PYTHONPROFILEIMPORTTIME": "1"}).stderr.split()
    assert "onnxruntime" in imports
    assert "torch" not in imports
    np.testing.assert_allclose(pd.read_csv(tmp_path / "out.tsv", sep="\t").score, predict_pairs(PAIRS).score)
    assert "one of the inputs" in refused(*arguments, second)


def test_each_mutant_scores_as_predict_would_score_it():
    rng = np.random.default_rng(1)
    pair = pd.DataFrame({"seq1": [planted(plain_dna(rng, 900, 0.6), 500, minus=True)], "seq2": [PAIRS.seq2[1]]})
    result = explain_yy1(pd.concat([PAIRS.head(2), pair]), row=3)
    first = result.mutations.query("anchor == 1")
    assert len(result.mutations) == 2 * 506 * 3
    assert first.position.unique().tolist() == list(range(249, 755))
    assert first[first.position.between(500, 503)].site_moved.all()
    assert first[first.score.isna()].position.between(500, 503).all()
    drawn = first.iloc[3::50]
    text = pair.seq1[0]
    assert drawn.base.tolist() == [text[at] for at in drawn.position]
    mutants = [text[:at] + base + text[at + 1 :] for at, base in zip(drawn.position, drawn.mutant, strict=True)]
    expected = predict_pairs(pd.DataFrame({"seq1": mutants, "seq2": pair.seq2[0]})).score
    np.testing.assert_allclose(drawn.score, expected, atol=1e-5)
    harmful = first.groupby("position").change.max() < -1e-5
    assert (result.importance.query("anchor == 1").importance[harmful.to_numpy()] > 0).all()


def test_explain_refuses_a_missing_row_and_one_without_a_score():
    with pytest.raises(ChromaloopError, match="from 1 to 12"):
        explain_yy1(PAIRS, row=13)
    with pytest.raises(ChromaloopError, match="anchor 2 has no YY1 motif"):
        explain_yy1(PAIRS.assign(seq2="A" * 506))
