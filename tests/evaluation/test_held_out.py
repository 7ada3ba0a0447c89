import importlib
import json

import cooler
import numpy as np
import pandas as pd
import pytest
from evaluation.made_up import BIN, loops_at
from maps.map_files import from_bands, write_cool

from chromaloop import ChromaloopError, call_loops, evaluate
from chromaloop.contacts.load import load_band, make_band
from chromaloop.contacts.simulate import simulate_counts
from chromaloop.evaluation.held_out import dot_pvalues, split_band
from chromaloop.genome import Region
from chromaloop.maps import as_maps


@pytest.fixture(scope="module")
def counts():
    return simulate_counts(np.random.default_rng(0), 400, 120, loops=[(50, 90), (200, 230)], strength=5)


def held_out(contact_map, **options):
    return evaluate(contact_map, held_out=True, **options).tables["held_out_calls"]


def test_the_map_alone_gives_a_report_in_which_planted_loops_are_confirmed(sample, cli, tmp_path):
    run = cli("evaluate", sample.map, "--held-out", "-o", tmp_path)
    metrics = json.loads((tmp_path / "metrics.json").read_text())
    *kinds, total = metrics["held_out"]
    assert total["confirmed"] == sum(row["confirmed"] for row in kinds) == 30
    assert total["chance"] < 1.5
    assert f"30 of {total['calls']} calls confirmed" in run.stderr
    calls = pd.read_table(tmp_path / "tables/held_out_calls.tsv").query("called and confirmed")
    gaps = [np.abs(calls[start].to_numpy()[:, None] - sample.true[start].to_numpy()) for start in ("start1", "start2")]
    assert (np.maximum(*gaps).min(0) <= BIN).all()

    tally = call_loops(sample.map).evidence.value_counts()
    assert [metrics["call_sets"][0][label] for label in tally.index] == tally.tolist()
    page = (tmp_path / "report.html").read_text()
    for words in ("30 kb to 3 Mb were called", "binned at 10 kb", f"{tally['dot']} were dots", "30 were confirmed"):
        assert words in page


def test_the_halves_add_up_and_the_noise_of_one_is_not_confirmed_by_the_other():
    band = make_band("1", BIN, 0, simulate_counts(np.random.default_rng(1), 1500, 120, loops=[]).astype(np.float32))
    seen, unseen = split_band(band, 0)
    both = (seen.expected() > 0) & (unseen.expected() > 0)
    assert both.mean() > 0.8
    np.testing.assert_array_equal((seen.counts + unseen.counts)[both], band.counts[both])
    rows, offsets = np.mgrid[10:1380:4, 12:100:4].reshape(2, -1)
    chosen = dot_pvalues(seen, rows, rows + offsets) < 0.05
    assert chosen.sum() > 40
    assert (dot_pvalues(unseen, rows, rows + offsets)[chosen] < 0.05).mean() < 0.1


def test_the_split_depends_on_the_seed_and_not_on_format_names_weights_or_threads(counts, tmp_path):
    path = write_cool(from_bands({"chr1": counts}), tmp_path / "a.cool")
    expected = held_out(path, threads=1)
    assert expected.confirmed.sum() >= 2
    assert not expected.equals(held_out(path, seed=1))
    other = write_cool(from_bands({"1": counts}), tmp_path / "b.cool")
    cooler.balance_cooler(cooler.Cooler(str(other)), store=True, tol=0.1)
    rows, offsets = np.nonzero(counts)
    np.savetxt(tmp_path / "chr1.txt", np.c_[rows * BIN, (rows + offsets) * BIN, counts[rows, offsets]], "%d", "\t")
    for source in (other, tmp_path / "chr1.txt"):
        pd.testing.assert_frame_equal(held_out(source, threads=3).assign(chrom1="chr1", chrom2="chr1"), expected)


def test_a_list_does_not_change_the_check_and_an_empty_chromosome_has_no_calls(sample):
    beside = evaluate(sample.true, sample.map, held_out=True).tables["held_out_calls"]
    pd.testing.assert_frame_equal(beside, held_out(sample.map))
    assert held_out(sample.map, chromosomes="chr2").empty


def test_counts_that_are_not_independent_contacts_are_refused(counts, tmp_path):
    duplicated = counts + np.random.default_rng(0).poisson(counts)
    with pytest.raises(ChromaloopError, match="without duplicates"):
        held_out(write_cool(from_bands({"chr1": duplicated}), tmp_path / "a.cool"))


def test_without_held_out_a_map_must_be_named(sample):
    with pytest.raises(ChromaloopError, match="no map was given"):
        evaluate(sample.true)


@pytest.mark.parametrize(("sizes", "shortest"), [([2_000], 10_000), ([2_000, 10_000], 30_000)])
def test_the_default_distances_are_those_that_every_list_was_called_at(sample, sizes, shortest):
    lists = {str(size): loops_at([(100, 100 + span // size) for span in (10_000, 40_000)], size=size) for size in sizes}
    kept = evaluate(lists, sample.map).tables["call_sets"].calls
    assert kept.tolist() == [1 + (shortest <= 10_000)] * len(sizes)


def test_the_test_agrees_with_an_independent_one_on_k562(shared, monkeypatch):
    monkeypatch.syspath_prepend(shared / "tools")
    path, size = shared / "data/maps/test/k562_chr22_5kb.cool", 5_000
    theirs = importlib.import_module("held_out").Chromosome(cooler.Cooler(str(path)), "chr22")
    band = load_band(as_maps(path), Region("chr22", 0, len(theirs.bias) * size), size, 3_100_000, "auto")
    calls = pd.read_table(next((shared / "data/peers/k562_chr22_5kb").glob("mustache*")), header=None, comment="#")
    rows, columns = calls[[1, 4]][:400].to_numpy().T // size
    ours = np.nan_to_num(dot_pvalues(band, rows, columns), nan=1)
    expected = np.array(list(map(theirs.p_value, rows, columns)))
    assert 0.2 < (expected < 0.05).mean() < 0.8
    assert ((ours < 0.05) == (expected < 0.05)).mean() > 0.98

    # With the same expected counts, which chromaloop smooths along the distance, the p-values themselves agree.
    theirs.decay[:], theirs.bias[:] = 0, 0
    theirs.decay[: band.width], theirs.bias[band.first : band.last] = band.decay, band.bias
    np.testing.assert_allclose(ours, list(map(theirs.p_value, rows, columns)), rtol=1e-3)
