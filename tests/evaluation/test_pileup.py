import os
import subprocess

import numpy as np
import pandas as pd
import pytest
from evaluation.made_up import BIN, loops_at

from chromaloop.contacts.band import Band, ahead
from chromaloop.contacts.scan import LoopsInBand
from chromaloop.evaluation.apa import RankedPiler
from chromaloop.evaluation.evaluate import evaluate
from chromaloop.loops.matching import spans
from chromaloop.loops.table import ANCHOR_COLUMNS, read_loops

COOLTOOLS = """
import sys, cooler, cooltools, numpy, pandas
matrix, loops = cooler.Cooler(sys.argv[1]), pandas.read_csv(sys.argv[2])
stacks = [cooltools.pileup(matrix, loops, flank=50_000, expected_df=e) for e in (None, cooltools.expected_cis(matrix))]
numpy.save(sys.argv[3], numpy.nanmean(stacks, axis=1))
"""


def noiseless(folds, chrom="chr1"):
    """A band that is exactly as expected, but for these pixels. Bin 103 is not observed."""
    bias = np.random.default_rng(0).uniform(0.5, 2, 400).astype(np.float32)
    bias[103] = 0
    decay = np.concatenate([[0, 0], 100 / np.arange(2, 100)]).astype(np.float32)
    counts = bias[:, None] * ahead(bias, 100) * decay
    for (row, column), fold in folds.items():
        counts[row, column - row] *= fold
    return Band(chrom, BIN, 0, counts, bias, decay)


def pile_up(loops, *bands):
    piler = RankedPiler(loops, BIN)
    rows, columns = piler.loops[["start1", "start2"]].to_numpy().T // BIN
    for band in bands:
        which = np.flatnonzero(piler.loops.chrom1.str.removeprefix("chr") == band.chrom.removeprefix("chr"))
        piler.add(LoopsInBand(band, which, rows[which], columns[which]))
    return piler.result()


@pytest.mark.parametrize("span", [12, 60])
def test_scores_by_hand(span):
    scores = pile_up(loops_at([(200, 200 + span)]), noiseless({(200, 200 + span): 4})).scores().iloc[0]
    corner = np.mean([1 / (span - down - left) for down in (3, 4, 5) for left in (3, 4, 5)])
    assert scores.apa == pytest.approx(4 / span / corner, rel=1e-5)
    assert (scores.apa_oe, scores.centre_oe) == pytest.approx((4, 4), rel=1e-5)
    assert scores.enrichment == pytest.approx((4 + 8) / 9, rel=1e-5)


def test_scores_follow_the_rank_and_add_over_chromosomes():
    loops = pd.concat([loops_at([(100, 150)], "2").assign(score=0.1), loops_at([(200, 240)])])
    one, two = noiseless({(200, 240): 5}), noiseless({(100, 150): 2}, "chr2")
    piled = pile_up(loops, one, two)
    assert piled.scores().apa_oe.tolist() == pytest.approx([5, 3.5], rel=1e-5)
    assert piled.matrix(1, over_expected=True)[5, 5] == pytest.approx(5)


def test_a_short_loop_is_piled_up_but_kept_out_of_the_apa_scores():
    loops = loops_at([(200, 204), (250, 262), (900, 950), (0, 30)])
    scores = pile_up(loops, noiseless({(200, 204): 10})).scores()
    assert scores[["piled_up", "near_diagonal", "off_map"]].iloc[-1].tolist() == [3, 1, 1]
    assert scores.apa_oe.tolist() == pytest.approx([np.nan, 1, 1, 1], nan_ok=True)
    assert scores.centre_oe.tolist() == pytest.approx([10, 5.5, 5.5, 4], rel=1e-5)


@pytest.mark.skipif("CHROMALOOP_COOLTOOLS_PYTHON" not in os.environ, reason="needs scripts/setup-cooltools")
def test_the_pile_up_agrees_with_cooltools(shared, tmp_path):
    path = shared / "data/maps/test/gm12878_chr22_10kb.cool"
    loops = read_loops(shared / "data/peers/gm12878_chr22_10kb/chromosight.bedpe")
    loops = loops[spans(loops) >= 120_000]
    loops[ANCHOR_COLUMNS].to_csv(tmp_path / "loops.csv", index=False)
    command = [
        os.environ["CHROMALOOP_COOLTOOLS_PYTHON"],
        "-c",
        COOLTOOLS,
        path,
        tmp_path / "loops.csv",
        tmp_path / "a.npy",
    ]
    subprocess.run(command, check=True)
    contacts, ratios = np.load(tmp_path / "a.npy")

    tables = evaluate({"calls": loops}, path, tmp_path).tables
    windows = tables["pile_ups"].query("scope == 'all'")
    # Our biases have a mean of 1 and cooler's weights do not, so contacts agree up to a factor.
    np.testing.assert_allclose(windows.contacts / windows.contacts.mean(), contacts.ravel() / contacts.mean(), 1e-6)
    assert tables["apa"].apa.iloc[-1] == pytest.approx(contacts[5, 5] / contacts[-3:, :3].mean(), rel=1e-6)
    # Each smooths the expected counts in its own way.
    np.testing.assert_allclose(windows.oe, ratios.ravel(), rtol=0.02)
