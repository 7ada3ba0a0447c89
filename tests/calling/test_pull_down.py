"""HiChIP, PLAC-seq and ChIA-PET: recognising them, their expected counts, and their loops, changes and pictures."""

import logging
import shutil
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from planted import as_table, found
from pulled_down import PulledDown

from chromaloop import ChromaloopError, call_loops, compare_maps, read_locus, run_study, score_loops, write_loops
from chromaloop.calling.coverage_prior import CoveragePrior
from chromaloop.calling.plan import make_plan
from chromaloop.contacts.assay import is_pull_down
from chromaloop.contacts.band import ahead
from chromaloop.contacts.load import make_band
from chromaloop.contacts.simulate import simulate_counts
from chromaloop.maps import as_maps
from chromaloop.maps.write import write_cool


@pytest.fixture(scope="module")
def genome():
    return PulledDown()


@pytest.fixture(scope="module")
def hichip(genome, tmp_path_factory):
    return genome.write(tmp_path_factory.mktemp("hichip") / "map.cool")


def band_of(genome, pull_down=True, **changes):
    counts = np.random.default_rng(0).poisson(genome.mean(**changes)).astype(np.float32)
    return make_band("chr1", genome.resolution, 0, counts, pull_down=pull_down)


def test_of_the_real_maps_only_the_pull_downs_are_recognised(shared):
    paths = [*(shared / "data/maps").glob("*/*.cool"), *(shared / "data/hichip").glob("*cool")]
    assert len(paths) > 30
    assert [path for path in paths if is_pull_down(as_maps(path))] == [path for path in paths if "hichip" in path.parts]


@pytest.mark.parametrize("kind", ["uneven probes", "amplicons", "spikes"])
def test_other_causes_of_uneven_coverage_are_not_taken_for_peaks(tmp_path, kind):
    rng = np.random.default_rng(0)
    bias = rng.lognormal(0, 0.6 if kind == "uneven probes" else 0.2, 2_000)
    if kind == "amplicons":
        bias *= rng.choice([1, 1, 2, 4], 40).repeat(50)
    counts = simulate_counts(rng, 2_000, 100, bias=bias)
    if kind == "spikes":
        counts[rng.integers(1_900, size=40), rng.integers(5, 40, size=40)] = 10_000
    write_cool(counts, "chr1", 10_000, tmp_path / "map.cool")
    assert not is_pull_down(as_maps(tmp_path / "map.cool"))


def test_the_choice_is_said_aloud_and_can_be_overridden(hichip, caplog):
    with caplog.at_level(logging.INFO, "chromaloop"):
        assert call_loops(hichip, region="chr1:0-3M").attrs["settings"]["assay"] == "pull-down"
    assert "a pull-down map" in caplog.text
    assert call_loops(hichip, region="chr1:0-3M", assay="Hi-C").attrs["settings"]["assay"] == "hi-c"
    assert all(is_pull_down([], name) for name in ("HiChIP", "plac_seq", "ChIA-PET", "pulldown"))
    with pytest.raises(ChromaloopError, match=r"no assay 'chip'.*hichip"):
        call_loops(hichip, assay="chip")


@pytest.mark.parametrize("traits", [{}, {"both": 1}, {"both": 0.3}, {"fading": 0.3}, {"height": 25, "depth": 2}])
def test_expected_counts_fit_one_peak_and_two_at_every_distance_despite_loops(traits):
    genome = PulledDown(bins=3_000, **traits)
    expected, truth = band_of(genome).expected(), genome.mean(folds=1)
    peaks = (genome.binding[:, None] > 0) * 1 + (ahead(genome.binding, genome.width) > 0)
    for count in range(3):
        for offsets in (slice(5, 30), slice(30, 80), slice(80, None)):
            cells = ((peaks == count) & (expected > 0))[:, offsets]
            assert expected[:, offsets][cells].sum() == pytest.approx(truth[:, offsets][cells].sum(), rel=0.2)


def test_windows_and_diagonals_have_the_same_expected_counts(genome):
    band = band_of(genome)
    rows, offsets = np.indices(band.counts.shape)
    matrix = band.tile(-5, -5, genome.bins + 5, genome.bins + genome.width + 5)[1][5:, 5:]
    np.testing.assert_allclose(matrix[rows, rows + offsets], band.expected(), rtol=1e-5)


def test_loops_between_peaks_are_proven_and_pairs_of_peaks_are_not(genome, hichip, tmp_path):
    dots = call_loops(hichip, fdr=0.1)
    true = found(genome.loops, dots).sum()
    assert true >= 20
    assert len(dots) - true <= 2
    assert found(genome.loops, call_loops(hichip, fdr=0.1, assay="hi-c")).sum() < true - 5
    assert len(call_loops(genome.write(tmp_path / "none.cool", folds=1), fdr=0.1)) <= 1


@pytest.mark.parametrize("density", [0.02, 0.12])
def test_a_strong_pull_down_is_not_refused_as_viewpoint_capture(tmp_path, density):
    genome = PulledDown(height=40, density=density, depth=2)
    assert found(genome.loops, call_loops(genome.write(tmp_path / "map.cool"))).mean() > 0.8


def test_study_and_score_repeat_the_calls(hichip, tmp_path, monkeypatch):
    monkeypatch.setattr("chromaloop.study.report.write_study", lambda *_: None)
    maps = [hichip, shutil.copy(hichip, tmp_path / "copy.cool")]
    sheet = pd.DataFrame({"sample": ["map", "copy"], "map": maps, "condition": ["a", "b"]})
    for assay in ("auto", "hi-c"):
        calls = call_loops(hichip, assay=assay)
        write_loops(calls, tmp_path / "calls.bedpe")
        run_study(sheet, tmp_path / "study", assay=assay)
        assert (tmp_path / "study/calls/map.bedpe").read_text() == (tmp_path / "calls.bedpe").read_text()
        scores = score_loops(calls, {"own": hichip}, assay=assay)
        assert scores.own_qvalue.tolist() == calls.qvalue.tolist()


def test_a_change_in_binding_is_shown_and_is_no_change_in_the_loop(genome, hichip, tmp_path):
    less_bound, weakened = np.arange(24) % 2 == 0, np.arange(24) % 3 == 0
    binding = np.ones(genome.bins)
    binding[genome.loops[less_bound, 0]] = 0.25
    other = genome.write(tmp_path / "b.cool", 1, folds=np.where(weakened, 4 / 3, 4), binding=binding)
    result = compare_maps(hichip, other, loops=as_table(genome.loops), report=tmp_path / "report")
    table, page = result.table, (tmp_path / "report/report.html").read_text()
    assert result.changed_binding == less_bound.sum()
    assert not table.with_domain[less_bound].any()
    assert all(words in page for words in ("changed in binding", "To allow for the pull-down", "not in looping"))
    assert (table.change[weakened] == "lost").sum() >= 7
    assert table.change[~weakened].isin(["gained", "lost"]).sum() <= 1
    pulled = genome.binding[genome.loops[:, 0]]
    truth = np.log2((1 + pulled * binding[genome.loops[:, 0]]) / (1 + pulled))
    np.testing.assert_allclose(table.log2_coverage_change1, truth, atol=0.3)
    np.testing.assert_allclose(table.log2_coverage_change2, 0, atol=0.3)


def test_a_pull_down_is_drawn_raw_and_its_peaks_are_expected(genome, hichip):
    locus = read_locus({"map": hichip}, "chr1:0-8M")
    rows, columns, values = as_maps(hichip)[0].pixels("chr1", 10_000, 0, 600, 200)
    assert np.mean(locus.contacts["map"][rows, columns] == values) > 0.999
    balanced = read_locus({"map": hichip}, "chr1:0-8M", balance="fresh").contacts["map"]
    loops = tuple(genome.loops[genome.loops[:, 1] < 800].T)
    assert (balanced[loops] < locus.contacts["map"][loops] / 4).all()
    assert np.median(locus.over_expected("map")[loops]) == pytest.approx(4, rel=0.35)


def test_pairs_of_peaks_weigh_more_and_no_window_raises_its_own_weight(genome):
    band, (rows, columns) = band_of(genome), genome.loops.T
    say = np.ones((2, genome.bins))
    weights = CoveragePrior(band, say)(rows, columns)
    assert np.median(weights) > 10 * np.median(CoveragePrior(band, say)(rows + 5, columns + 5))
    for row, column, weight in zip(rows[:5], columns[:5], weights[:5], strict=True):
        counts = band.counts.copy()
        counts[row, column - row - 1 : column - row + 2] *= 20
        raised = CoveragePrior(replace(band, counts=counts), say)(np.array([row]), np.array([column]))
        assert 0.9 * weight < raised[0] < 1.0001 * weight


def test_loops_between_peaks_gain_from_the_coverage_or_from_given_peaks_but_not_twice(genome, hichip, monkeypatch):
    def measured(**options):
        table = score_loops(as_table(genome.loops), {"own": hichip}, **options)
        return np.log10(table.own_qvalue.clip(1e-99)).mean(), table.own_score.mean()

    starts = genome.peaks * 10_000 + 4_800
    peaks = pd.DataFrame({"chrom": "chr1", "start": starts, "end": starts + 400})
    alone, given = measured(), measured(peaks=peaks)
    monkeypatch.setattr("chromaloop.calling.coverage_prior._heights", lambda coverage, _: np.ones(coverage.shape))
    unweighted = measured()
    assert alone[0] < unweighted[0] - 0.5
    assert alone[1] > unweighted[1]
    assert given[0] < unweighted[0] - 0.5
    assert given == pytest.approx(measured(peaks=peaks), abs=0.01)


@pytest.mark.parametrize(("depth", "sizes"), [(0.01, "10kb|20kb|25kb"), (0.4, "5kb,10kb"), (1, "5kb,10kb"), (8, "5kb")])
def test_a_pull_down_of_middling_depth_is_searched_at_two_bin_sizes(tmp_path, depth, sizes):
    path = PulledDown(resolution=5_000, depth=depth).write(tmp_path / "map.cool")
    assert make_plan([as_maps(path)], assay="pull-down").settings["resolution"] in sizes.split("|")
