"""What `explain` says about the YY1 sites themselves."""

import json

import numpy as np
import pandas as pd
import pytest
from yy1.dna import MOTIF, labelled_pairs, other_strand, plain_dna, planted

from chromaloop.yy1.bases import encode, encode_each
from chromaloop.yy1.explain import explain_yy1, replace_sites
from chromaloop.yy1.explanation_report import explanation_sections
from chromaloop.yy1.motif import MATRIX
from chromaloop.yy1.predictor import Predictor
from chromaloop.yy1.results import Explanation
from chromaloop.yy1.sequences import read_labelled_pairs


def bits(word):
    return sum(np.log2((MATRIX[place, "ACGT".index(base)] + 1) / 26) for place, base in enumerate(word))


def test_the_bits_lost_are_the_matrixs_on_either_strand():
    text = planted(plain_dna(np.random.default_rng(0), 700), 300)
    result = explain_yy1(pd.DataFrame({"seq1": [text], "seq2": [other_strand(text)]}))
    assert result.sites[["site", "strand"]].to_numpy().tolist() == [[300, "+"], [396, "-"]]
    assert result.sites.bits.tolist() == pytest.approx([bits(MOTIF)] * 2, abs=0.05)
    at_random = np.log2((MATRIX + 1) / 26).mean(1).sum()
    assert result.sites.bits_replaced.tolist() == pytest.approx([at_random] * 2, abs=3)
    for change in result.mutations.itertuples():
        given = text if change.anchor == 1 else other_strand(text)
        mutant = given[: change.position] + change.mutant + given[change.position + 1 :]
        word = (mutant if change.anchor == 1 else other_strand(mutant))[295:308]
        assert change.bits_lost == pytest.approx(bits(MOTIF) - bits(word), abs=0.011)


def test_a_site_at_the_very_end_is_replaced_as_far_as_it_goes():
    text = "CCATCTTG" + plain_dna(np.random.default_rng(0), 498)
    sites, score = replace_sites(Predictor(), encode_each([text, other_strand(text)]))
    assert sites.site.tolist() == [0, 502]
    assert (sites.bits - sites.bits_replaced > 20).all()
    assert 0 < score < 1


def test_the_page_gives_this_pairs_own_figures(tmp_path):
    result = explain_yy1(labelled_pairs(2), tmp_path, row=2)
    text, metrics = (tmp_path / "report.html").read_text(), json.loads((tmp_path / "metrics.json").read_text())
    lost = sum(site["bits"] - site["bits_replaced"] for site in metrics["sites"])
    assert result.score_replaced == metrics["score_replaced"] != result.score
    for words in (f"{result.score_replaced:.3f}", f"{lost:.1f} bits", "figures/sites.pdf"):
        assert words in text
    for change, said in ((0.02, True), (0.3, False)):
        other = Explanation(**vars(result) | {"score_replaced": result.score - change})
        assert ("barely depends" in str(explanation_sections(other)[0])) == said


def test_a_capsule_networks_page_gives_its_limit_and_no_sites(tmp_path):
    explain_yy1(labelled_pairs(1), tmp_path, model="capsnet-k562")
    assert "does not look for the YY1 motif" in (tmp_path / "report.html").read_text()
    assert not (tmp_path / "figures/sites.pdf").exists()


def test_real_loops_keep_their_score_without_their_sites(shared):
    predictor = Predictor()
    pairs = read_labelled_pairs(shared / "data/yy1/hct116_test.tsv.gz").query("label == 1").head(20)
    pairs = pairs.assign(score=predictor.scores(pairs)).dropna()
    replaced = [replace_sites(predictor, [encode(pair.seq1), encode(pair.seq2)])[1] for pair in pairs.itertuples()]
    assert np.mean(replaced) == pytest.approx(pairs.score.mean(), abs=0.05)
