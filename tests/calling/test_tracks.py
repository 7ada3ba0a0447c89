"""Motifs and peaks as evidence for anchors."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from planted import as_table, found
from scipy.special import logit

from chromaloop import call_loops, compare_maps, read_loops, run_study, score_loops, write_loops
from chromaloop.calling.anchor_sites import with_anchor_sites
from chromaloop.calling.candidates import find_candidates
from chromaloop.calling.cluster import Scored
from chromaloop.calling.dots import SHORTEST
from chromaloop.calling.scorers import scorer_for
from chromaloop.calling.tracks import read_tracks
from chromaloop.contacts.load import make_band
from chromaloop.contacts.simulate import simulate_counts
from chromaloop.maps.write import write_cool
from chromaloop.models.file import load_model

BINS, SIZE, WIDTH = 2_000, 10_000, 120
LOOPS = np.array([(start, start + 15 + start % 37) for start in range(30, BINS - 80, 23)])
WITHOUT_SITES = np.arange(len(LOOPS)) % 4 == 0
CALL_OPTIONS = {"resolution": SIZE, "max_distance": "1Mb", "threads": 1}


def sites_at(loops, strands="+-"):
    starts = np.ravel(loops) * SIZE + 4_000
    table = {"chrom": "chr1", "start": starts, "end": starts + 19, "strand": list(strands) * len(loops)}
    return pd.DataFrame(table)


SITES = sites_at(LOOPS[~WITHOUT_SITES])


def counts_at(depth, fold, seed=0):
    return simulate_counts(np.random.default_rng(seed), BINS, WIDTH, SIZE, depth, LOOPS.tolist(), fold)


@pytest.fixture(scope="module")
def shallow(tmp_path_factory):
    path = tmp_path_factory.mktemp("tracks") / "shallow.cool"
    write_cool(counts_at(4, 3.5), "chr1", SIZE, path)
    return path


@pytest.fixture(scope="module")
def alone(shallow):
    return call_loops(shallow, **CALL_OPTIONS)


def band_at(depth):
    return make_band("chr1", SIZE, 0, counts_at(depth, 4).astype(np.float32))


def prior_of(band, sites):
    tracks = read_tracks(sites, sites, ["chr1"])
    return find_candidates(
        band, scorer_for(load_model("default")), range(3, 100), run_network=False, tracks=tracks
    ).prior


@pytest.mark.parametrize("kinds", [["motifs"], ["peaks"], ["motifs", "peaks"]], ids=" and ".join)
def test_true_sites_prove_more_loops_and_others_are_still_called(shallow, alone, kinds, caplog):
    calls = call_loops(shallow, **dict.fromkeys(kinds, SITES), **CALL_OPTIONS)
    assert list(calls.columns[: alone.shape[1]]) == list(alone.columns)
    dots, dots_alone = (each[each.evidence == "dot"] for each in (calls, alone))
    assert found(LOOPS, dots).sum() >= 1.25 * found(LOOPS, dots_alone).sum()
    assert found(LOOPS, dots).sum() >= 0.85 * len(dots)
    assert found(LOOPS[WITHOUT_SITES], calls).sum() >= 0.5 * found(LOOPS[WITHOUT_SITES], alone).sum() > 0
    assert "no effect" not in caplog.text


def test_pairs_of_sites_without_a_loop_are_not_proven(shallow):
    """Each left site faces many right sites, and loops to one of them."""
    dots = call_loops(shallow, motifs=SITES, peaks=SITES, fdr=0.1, **CALL_OPTIONS)
    assert len(dots) - found(LOOPS, dots).sum() <= 0.1 * len(dots)


def test_sites_move_a_score_less_the_more_the_map_says():
    rows, columns = LOOPS[~WITHOUT_SITES].T
    shallow, deep = (prior_of(band_at(depth), SITES).tracks for depth in (4, 100))

    def moved(prior, score):
        return np.median(logit(prior.rescored(Scored(rows, columns, np.full(len(rows), score))))) - logit(score)

    assert moved(shallow, 0.5) > 2 * moved(deep, 0.5) > 0
    assert moved(shallow, 0.5) > moved(shallow, 0.99) > 0


@pytest.mark.parametrize(
    ("sites", "said"),
    [
        (SITES.assign(start=SITES.start + 70_000, end=SITES.end + 70_000), "had next to no effect"),
        (SITES.assign(start=SITES.start + 3_070_000, end=SITES.end + 3_070_000), "past a chromosome's end"),
        (SITES.drop(columns="strand"), "without a strand"),
    ],
    ids=["shifted", "past the end", "no strands"],
)
def test_motifs_that_do_not_fit_change_nothing_and_are_reported_once(shallow, alone, sites, said, caplog):
    calls = call_loops(shallow, motifs=sites, **CALL_OPTIONS)
    pd.testing.assert_frame_equal(calls[alone.columns], alone)
    assert [said in each.message for each in caplog.records if each.levelname == "WARNING"] == [True]


def test_a_track_that_does_not_fit_leaves_the_other_its_effect(shallow):
    wrong = SITES.assign(start=SITES.start + 70_000, end=SITES.end + 70_000)
    calls, with_wrong = (call_loops(shallow, motifs=SITES, peaks=each, **CALL_OPTIONS) for each in (None, wrong))
    pd.testing.assert_frame_equal(with_wrong[calls.columns], calls)


def test_the_total_weight_is_the_sum_over_every_pixel():
    band = band_at(10)
    prior = prior_of(band, SITES)
    rows, offsets = np.nonzero(band.expected(101)[:, SHORTEST:])
    assert prior.tracks.weights.max() > 5
    assert prior.total(range(3, 100)) == pytest.approx(prior(rows, rows + offsets + SHORTEST).sum(), rel=0.03)


def test_the_weight_from_the_tracks_does_not_see_the_window():
    """With few sites the map is unsure whether they fit, and one more dot between two of them sways it."""
    band, (row, column) = band_at(10), (1_000, 1_040)
    sites, counts = sites_at([*LOOPS[:12], (row, column)]), band.counts.copy()
    counts[row - 1 : row + 2, column - row - 1 : column - row + 2] += 30
    before, after = (prior_of(each, sites).tracks for each in (band, replace(band, counts=counts)))
    rows, columns = np.array([[row, column], LOOPS[0]]).T
    change = after(rows, columns) / before(rows, columns)
    assert change[0] == pytest.approx(1, abs=1e-9)
    assert abs(change[1] - 1) > 0.02


def test_an_anchor_gets_the_motif_that_faces_the_loop_and_is_bound():
    def bed(*rows):
        return pd.DataFrame([("chr1", at, at + 20, strand) for at, strand in rows], columns=SITES.columns)

    motifs = bed((105_000, "-"), (106_000, "+"), (108_500, "+"), (305_000, "+"), (505_000, "-"))
    loops = as_table([(10, 30), (20, 50)])
    table = with_anchor_sites(loops, read_tracks(motifs, None, ["chr1"]))
    assert table.iloc[0, 6:].tolist() == [106_000, 106_020, "+", 305_000, 305_020, "+"]
    assert table.iloc[1, 6:].isna().tolist() == [True] * 3 + [False] * 3
    table = with_anchor_sites(loops, read_tracks(motifs, bed((108_540, ".")), ["chr1"]))
    assert table.loc[0, ["motif1_start", "peak1_summit"]].tolist() == [108_500, 108_550]


def test_all_commands_agree_and_a_study_notices_other_sites(shallow, tmp_path, monkeypatch):
    monkeypatch.setattr("chromaloop.study.report.write_study", lambda *_: None)
    tracks = {"motifs": SITES, "peaks": SITES}
    write_loops(calls := call_loops(shallow, **tracks, **CALL_OPTIONS), tmp_path / "calls.bedpe")
    assert read_loops(tmp_path / "calls.bedpe").motif1_strand.tolist() == calls.motif1_strand.fillna(".").tolist()
    scores = score_loops(calls, {"own": shallow}, **tracks, **CALL_OPTIONS)
    assert (scores.own_score.tolist(), scores.own_qvalue.tolist()) == (calls.score.tolist(), calls.qvalue.tolist())
    pd.testing.assert_series_equal(scores.motif2_start, calls.motif2_start)

    write_cool(counts_at(4, 3.5, seed=1), "chr1", SIZE, other := tmp_path / "other.cool")
    sheet = pd.DataFrame({"sample": ["one", "two"], "map": [shallow, other], "condition": ["a", "b"]})
    run_study(sheet, tmp_path / "study", **tracks, **CALL_OPTIONS)
    assert (tmp_path / "study/calls/one.bedpe").read_text() == (tmp_path / "calls.bedpe").read_text()
    compare_maps(shallow, other, tmp_path / "changes.tsv", **tracks, **CALL_OPTIONS)
    assert (tmp_path / "study/comparisons/b_vs_a.tsv").read_text() == (tmp_path / "changes.tsv").read_text()
    assert run_study(sheet, tmp_path / "study", **tracks, **CALL_OPTIONS).tasks_run == 0
    assert run_study(sheet, tmp_path / "study", motifs=SITES[2:], peaks=SITES, **CALL_OPTIONS).tasks_run == 1
