import json
from collections import Counter

import numpy as np
import pandas as pd
import pytest
from yy1.dna import labelled_pairs, other_strand

from chromaloop import evaluate_yy1, explain_yy1
from chromaloop.errors import ChromaloopError
from chromaloop.yy1 import controls
from chromaloop.yy1.bases import encode_each
from chromaloop.yy1.metrics import auc, classification_metrics
from chromaloop.yy1.overlap import shares_an_anchor
from chromaloop.yy1.predict import predict_pairs
from chromaloop.yy1.predictor import Predictor
from chromaloop.yy1.sequences import read_labelled_pairs

LINES = ("hct116", "k562")


def test_metrics_count_no_score_as_zero():
    result = classification_metrics(np.array([1, 1, 1, 0, 0]), np.array([0.9, 0.8, np.nan, 0.6, 0.1]))
    expected = {"accuracy": 0.6, "precision": 2 / 3, "recall": 2 / 3, "f1": 2 / 3, "auc": 4 / 6, "aupr": 2.6 / 3}
    assert result == pytest.approx(expected | {"pairs": 5, "unscored": 0.2})


def test_six_mers_are_counted_in_both_anchors_except_across_n():
    pair = labelled_pairs(1)
    pair["seq2"] = pair.seq2[0][:100] + "N" + pair.seq2[0][101:]
    words = Counter(text[at : at + 6] for text in (pair.seq1[0], pair.seq2[0]) for at in range(501))
    expected = np.zeros(4096)
    for word, count in words.items():
        if "N" not in word:
            expected[int(word.translate(str.maketrans("ACGT", "0123")), 4)] = count
    assert (controls.kmer_counts(pair).toarray()[0] == expected).all()


def test_an_anchor_is_seen_on_either_strand_and_side():
    pairs = labelled_pairs(3)
    seen = pd.DataFrame({"seq1": [other_strand(pairs.seq2[1])], "seq2": ["A" * 506]})
    assert shares_an_anchor(pairs, seen).tolist() == [False, True, False]


def test_pairs_in_a_frame_are_judged_like_their_file_and_need_no_page(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    pairs = labelled_pairs(12, 1)
    pairs.to_csv(tmp_path / "pairs.csv", index=False)
    frame = pairs.astype("category").set_axis(["a"] * len(pairs))
    from_frame, from_file = evaluate_yy1(frame), evaluate_yy1(tmp_path / "pairs.csv", tmp_path / "b")
    assert sorted(file.name for file in tmp_path.iterdir()) == ["b", "pairs.csv"]
    pd.testing.assert_frame_equal(from_frame.metrics, from_file.metrics)
    np.testing.assert_array_equal(predict_pairs(frame).score, predict_pairs(tmp_path / "pairs.csv").score)


def test_the_report(tmp_path):
    test, training, out = tmp_path / "<b>test.csv", tmp_path / "train.csv", tmp_path / "out"
    labelled_pairs(24, 1).to_csv(test, index=False)
    labelled_pairs(40, 2).to_csv(training, index=False)
    with pytest.raises(ChromaloopError, match="`trainings` one for each"):
        evaluate_yy1([test, test], out, trainings=[training])
    result = evaluate_yy1([test], out, ["yy1", "capsnet-k562"], [training])
    metrics = {row["model"]: row for row in json.loads((out / "metrics.json").read_text())["metrics"]}
    scored = predict_pairs(test, "capsnet-k562")
    assert metrics["capsnet-k562"]["accuracy"] == ((scored.score > 0.5) == (scored.label == "1")).mean()
    assert metrics["6-mer baseline"]["auc"] > 0.9
    changes = result.controls.set_index("model").largest_change_reversed
    assert changes["yy1"] < 1e-6 < changes["capsnet-k562"]
    assert [part.of for part in result.embeddings][1:] == ["one-hot anchor 2", "capsules of capsnet-k562"]
    assert {file.stem for file in (out / "figures").iterdir()} == {"roc", "precision_recall", "tsne"}
    assert "<b>test" not in (out / "report.html").read_text()
    assert "“capsnet-k562” is an implementation of CapsNetYY1" in (out / "report.html").read_text()


def test_the_explanations_files(tmp_path):
    result = explain_yy1(labelled_pairs(2), tmp_path / "why", row=2)
    table = pd.read_csv(tmp_path / "why/tables/mutations.tsv", sep="\t")
    np.testing.assert_allclose(table.score - table.change, result.score, atol=2e-6)
    assert (tmp_path / "why/figures/logo.pdf").read_bytes().startswith(b"%PDF")


@pytest.fixture(scope="module", params=LINES)
def benchmark(request, shared):
    return request.param, read_labelled_pairs(shared / f"data/yy1/{request.param}_test.tsv.gz")


def test_the_capsule_network_reaches_the_papers_auc_on_its_line(benchmark):
    line, pairs = benchmark
    assert auc(pairs.label.to_numpy(), Predictor(f"capsnet-{line}").scores(pairs)) >= 0.99


def test_the_default_is_accurate_where_the_core_tells_nothing(benchmark):
    pairs = benchmark[1]
    pairs = pairs[(pairs.seq1.str[251:255] == "CCAT") & (pairs.seq2.str[251:255] == "CCAT")]
    assert auc(pairs.label.to_numpy(), Predictor().scores(pairs)) >= 0.95


def test_a_damaged_motif_fools_the_capsule_network_but_not_the_default(benchmark):
    line, pairs = benchmark[0], benchmark[1][::8]
    arguments = encode_each(pairs.seq1), encode_each(pairs.seq2), pairs.label.to_numpy()
    default, capsules = (pd.DataFrame(controls.knock_out(Predictor(m), *arguments)) for m in ("yy1", f"capsnet-{line}"))
    assert default.motif_filter.tolist() == [True, True, False, False]
    assert (default.negatives_after - default.negatives_before).max() <= 0.02
    assert default.positives_after[1] < default.positives_before[1]
    assert (capsules.negatives_after - capsules.negatives_before).min() > 0.2


def test_deepyy1s_own_file(shared):
    result = predict_pairs(shared / "data/formats/deepyy1_pairs.fa")
    assert len(result) == 200
    assert result.score.groupby(result.label).mean()["1"] > 0.5
