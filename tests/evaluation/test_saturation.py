import json

import numpy as np
import pandas as pd
import pytest
from maps.map_files import from_bands, planted, write_cool
from saturation import thinned
from scipy.stats import hypergeom

from chromaloop import call_loops, evaluate
from chromaloop.errors import ChromaloopError
from chromaloop.evaluation.forecast import Ranked, forecast, smallest_changes
from chromaloop.evaluation.saturation import verdict


@pytest.fixture(scope="module")
def strong(tmp_path_factory):
    """A deep map whose 20 loops all show in a quarter of its contacts."""
    band = planted(700, [(row, row + 20 + row % 23) for row in range(20, 620, 30)], depth=60)
    return write_cool(from_bands({"chr1": band}), tmp_path_factory.mktemp("saturation") / "strong.cool")


def test_a_map_whose_loops_are_all_found_is_near_saturation(strong, cli, tmp_path):
    result = cli("evaluate", strong, "--saturation", "-o", tmp_path)
    table, loops = pd.read_table(tmp_path / "tables/saturation.tsv", index_col="fraction"), call_loops(strong)
    assert table.index.tolist() == [0.25, 0.5, 1, 2, 4]
    assert table.loc[1, ["loops", "dots"]].tolist() == [len(loops), (loops.evidence == "dot").sum()]
    assert (table.dots_low[[2, 4]] <= table.dots[[2, 4]]).all() and (
        table.dots[[2, 4]] <= table.dots_high[[2, 4]]
    ).all()
    sentence = json.loads((tmp_path / "metrics.json").read_text())["verdict"]
    assert sentence.startswith("Near saturation") and sentence in result.stderr
    assert (tmp_path / "figures/saturation.svg").exists()


def test_half_of_a_real_map_forecasts_the_whole(shared):
    path = shared / "data/maps/test/k562_chr22_5kb.cool"
    result, loops = evaluate(thinned(path, 0.5, 0), saturation=True), call_loops(path)
    doubled = result.tables["saturation"].set_index("fraction").loc[2]
    assert doubled.dots == pytest.approx((loops.evidence == "dot").sum(), rel=0.2)
    assert doubled.loops == pytest.approx(len(loops), rel=0.2)
    assert result.verdict.startswith("Not saturated")


def test_the_curve_is_about_the_map_whatever_list_is_judged_and_on_any_threads(strong):
    alone = evaluate(strong, saturation=True, threads=1).tables["saturation"]
    with_list = evaluate(call_loops(strong).head(3), strong, saturation=True, threads=2).tables["saturation"]
    pd.testing.assert_frame_equal(alone, with_list)


def test_half_of_the_chromosomes_stand_for_all_if_they_have_enough_dots(tmp_path, monkeypatch):
    bands = {f"chr{n}": planted(150 * n, [(row, row + 25) for row in range(20, 150 * n - 40, 30)], n) for n in (3, 2)}
    path = write_cool(from_bands(bands), tmp_path / "a.cool")
    every = evaluate(path, saturation=True).tables["saturation"]
    monkeypatch.setattr("chromaloop.evaluation.saturation.ENOUGH_IN_HALF", 5)
    half = evaluate(path, saturation=True).tables["saturation"]
    assert (every.basis[0], half.basis[0]) == ("called", "scaled")
    assert half.dots[2] == every.dots[2]
    assert half.dots.tolist() == pytest.approx(every.dots.tolist(), rel=0.15)


def test_a_map_without_dots_gets_no_forecast(tmp_path):
    table = evaluate(write_cool(from_bands({"chr1": planted(300)}), tmp_path / "a.cool"), saturation=True).tables
    assert table["saturation"].dots.isna().tolist() == [False] * 3 + [True] * 2
    assert verdict(table["saturation"]).startswith("No verdict")


def test_values_that_are_not_contacts_are_refused(tmp_path):
    contacts = from_bands({"chr1": planted(300, [(40, 70)], depth=300)})
    noisy = contacts.pixels["count"] * np.random.default_rng(0).lognormal(0, 0.2, len(contacts.pixels))
    with pytest.raises(ChromaloopError, match="`saturation` draws a random part"):
        evaluate(write_cool(contacts.with_counts(noisy), tmp_path / "a.cool"), saturation=True)


@pytest.mark.parametrize("factor", [2, 4])
def test_the_forecast_follows_z_scores_that_grow_with_the_root_of_the_reads(factor):
    rng = np.random.default_rng(0)
    effects = rng.exponential(3, 5_000)

    def ranked(reads):
        zscores = effects * np.sqrt(reads) + rng.normal(size=len(effects))
        order = np.argsort(-zscores)
        return Ranked(-zscores[order], zscores[order] > 6, order)

    best, low, high = forecast((now := ranked(1)).passes.sum(), now, ranked(1 / factor), rng)
    assert best == pytest.approx(ranked(factor).passes.sum(), rel=0.08)
    assert low < best < high


@pytest.mark.parametrize("which", ["gain", "loss"])
def test_the_smallest_change_is_found_four_times_in_five_by_fishers_test(which):
    gain, loss = smallest_changes(150, 900, loops=500)
    means = [150, 900, 150 * (gain if which == "gain" else 1 - loss), 900]
    dot_a, ring_a, dot_b, ring_b = np.random.default_rng(0).poisson(means, (1_000, 4)).T
    null = hypergeom(dot_a + ring_a + dot_b + ring_b, dot_a + dot_b, dot_a + ring_a)
    pvalues = 2 * np.minimum(null.cdf(dot_a), null.sf(dot_a - 1))
    assert (pvalues < 0.05 / 500).mean() == pytest.approx(0.8, abs=0.1)
