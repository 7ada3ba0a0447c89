"""The short scaffolds of a fragmented assembly are called together, and reported on their own coordinates."""

import shutil

import numpy as np
import pandas as pd
import pytest
from maps.map_files import from_bands, write_cool
from planted import as_table, rearranged_counts

from chromaloop import call_loops, compare_maps, run_study, score_loops, write_loops
from chromaloop.contacts.scaffolds import Scaffolds
from chromaloop.contacts.simulate import simulate_counts
from chromaloop.evaluation.held_out import held_out_tables
from chromaloop.genome import Region
from chromaloop.maps import as_maps
from chromaloop.parallel import no_progress

ANCHORS = ["chrom1", "start1", "end1", "chrom2", "start2", "end2"]


def assembly(seed, with_loops=True):
    """The bands of 120 scaffolds of uneven depth and of one chromosome among them, and a loop on every third."""
    rng, bands, loops = np.random.default_rng(seed), {}, []
    for number in range(121):
        name, bins = ("chr1", 320) if number == 60 else (f"scaffold_{number}", int(rng.integers(25, 70)))
        planted = []
        if with_loops and number % 3 == 0:
            left = int(rng.integers(2, bins - 20))
            planted.append((left, int(rng.integers(left + 10, min(left + 50, bins - 2)))))
            loops.append(as_table(planted, chrom=name))
        bands[name] = simulate_counts(rng, bins, bins, depth=rng.uniform(10, 30), loops=planted, strength=5)
    return bands, pd.concat(loops, ignore_index=True) if loops else None


def matches(loops, calls):
    """The pairs of a planted loop and a call within one bin of it."""
    pairs = loops.merge(calls, on="chrom1", suffixes=("_planted", ""))
    gaps = [abs(pairs[side] - pairs[f"{side}_planted"]) for side in ("start1", "start2")]
    return pairs[np.maximum(*gaps) <= 10_000]


@pytest.fixture(scope="module")
def called(tmp_path_factory):
    """One scaffold has a deletion, and another is a thousand times as deep as the rest."""
    bands, loops = assembly(0)
    bands["scaffold_1"] = rearranged_counts(np.random.default_rng(0), "deletion", 40, 30, bins=110, width=110)
    bands["organelle"] = simulate_counts(np.random.default_rng(0), 30, 30, depth=20_000, slope=-0.2)
    path = tmp_path_factory.mktemp("scaffolds") / "map.cool"
    write_cool(from_bands(bands), path)
    return path, bands, loops, call_loops(path)


def test_planted_loops_are_proven_on_their_own_scaffolds_in_the_order_of_the_map(called):
    _, bands, loops, calls = called
    dots = calls[calls.evidence == "dot"]
    assert len(matches(loops, dots)) == len(loops) >= 0.9 * len(dots)
    assert calls.chrom1.map(list(bands).index).is_monotonic_increasing
    assert (calls.end2 <= calls.chrom1.map(from_bands(bands).sizes)).all()


def test_a_junction_is_named_on_its_own_scaffold(called):
    [(chrom, left, right, kind)] = called[3].attrs["junctions"]
    assert (chrom, kind) == ("scaffold_1", "deletion")
    assert [left, right] == pytest.approx([400_000, 700_000], abs=10_000)


def test_scaffolds_without_loops_have_next_to_no_dots(tmp_path):
    write_cool(from_bands(assembly(1, with_loops=False)[0]), tmp_path / "map.cool")
    assert len(call_loops(tmp_path / "map.cool", fdr=0.1)) <= 1


def test_chosen_scaffolds_and_regions_have_the_calls_of_a_whole_run(called):
    path, _, _, calls = called
    some = call_loops(path, chromosomes="scaffold_90,scaffold_3")
    assert some.chrom1.nunique() == 2 and not some.attrs["junctions"]
    pd.testing.assert_frame_equal(some, calls[calls.chrom1.isin(some.chrom1)].reset_index(drop=True))
    first = some.iloc[0]
    within = call_loops(path, region=[(first.chrom1, first.start1, first.end2), ("scaffold_90", 0, 20_000)])
    pd.testing.assert_frame_equal(within, some[:1])


def test_the_order_of_the_scaffolds_in_the_file_changes_no_call(called, tmp_path):
    _, bands, _, calls = called
    write_cool(from_bands(dict(reversed(bands.items()))), tmp_path / "reversed.cool")
    ours, theirs = (each.sort_values(ANCHORS) for each in (calls, call_loops(tmp_path / "reversed.cool")))
    assert ours.to_csv(index=False) == theirs.to_csv(index=False)


def test_score_compare_and_study_agree_with_call(called, tmp_path, monkeypatch):
    monkeypatch.setattr("chromaloop.study.report.write_study", lambda *_: None)
    path, _, _, calls = called
    scores = score_loops(calls, {"own": path})
    for column in ("score", "enrichment", "pvalue", "qvalue", "evidence"):
        assert scores[f"own_{column}"].tolist() == calls[column].tolist()

    maps = [path, shutil.copy(path, tmp_path / "copy.cool")]
    run_study(pd.DataFrame({"sample": ["a", "b"], "map": maps, "condition": ["a", "b"]}), tmp_path / "study")
    write_loops(calls, tmp_path / "calls.bedpe")
    assert (tmp_path / "study/calls/a.bedpe").read_text() == (tmp_path / "calls.bedpe").read_text()
    changes = compare_maps(*maps).table
    pd.testing.assert_frame_equal(pd.read_table(tmp_path / "study/comparisons/b_vs_a.tsv"), changes, check_dtype=False)
    both = changes.merge(calls, on=ANCHORS)
    assert len(both) > 30 and both.enrichment_a.tolist() == both.enrichment.tolist()
    assert pd.read_table(tmp_path / "study/scores.tsv").a_enrichment.tolist() == changes.enrichment_a.tolist()


def test_anchors_and_peaks_count_on_their_own_scaffolds(called):
    path, _, loops, calls = called
    sides = (loops[ANCHORS[at : at + 3]].set_axis(["chrom", "start", "end"], axis=1) for at in (0, 3))
    sites = pd.concat(sides, ignore_index=True)
    assert call_loops(path, anchors=sites)[ANCHORS].to_csv() == loops.to_csv()
    with_peaks = matches(loops, call_loops(path, peaks=sites))
    assert (with_peaks.peak1_summit == with_peaks.start1_planted + 5_000).all()
    assert with_peaks.qvalue.median() < matches(loops, calls).qvalue.median() / 2


def test_held_out_reads_confirm_the_loops_of_the_chosen_scaffolds(called):
    path, _, loops, _ = called
    chosen = loops[:10]
    regions = [Region(chrom, 0, 700_000) for chrom in chosen.chrom1]
    tables = held_out_tables(as_maps([path]), regions, 10_000, (30_000, 3_000_000), "fresh", 0, 1, no_progress)
    calls = tables["held_out_calls"]
    assert set(calls.chrom1) == set(chosen.chrom1)
    assert len(matches(chosen, calls[calls.confirmed])) >= 9


def test_only_a_genome_of_over_a_hundred_short_chromosomes_has_groups():
    sizes = {f"scaffold_{number}": 2_000_000 for number in range(100)} | {"chr1": 50_000_000, "tiny": 200_000}
    assert not Scaffolds(sizes, [10_000]).groups
    groups = Scaffolds(sizes | {"another": 200_001}, [10_000]).groups.values()
    assert [len(group.names) for group in groups] == [34, 33, 34]
