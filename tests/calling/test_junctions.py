"""Rearrangements are set aside, and the things in a normal genome that resemble them are not."""

import numpy as np
import pytest
from compare_data import as_loops
from planted import rearranged_counts

from chromaloop import call_loops, compare_maps
from chromaloop.calling.junctions import find_junctions
from chromaloop.contacts.band import Band, ahead
from chromaloop.contacts.load import make_band
from chromaloop.maps.write import write_cool

LEFT, RIGHT = 150, 210
ROWS, OFFSETS = np.ogrid[:400, :120]
DOWN, ACROSS = ROWS + 0.5 - LEFT, ROWS + OFFSETS + 0.5 - RIGHT
FROM_CORNER = 1 / np.maximum(abs(DOWN) + abs(ACROSS), 2)
"""The contacts that a junction in all molecules adds, where those one bin from the diagonal are 1."""
OUTER, INNER = (DOWN < 0) & (ACROSS > 0), (DOWN > 0) & (ACROSS < 0)
BEFORE, AFTER = (DOWN < 0) & (ACROSS < 0), (DOWN > 0) & (ACROSS > 0)
USUAL = 1 / np.maximum(OFFSETS, 1)


def kinds_in(added, coverage=(1, 1), near=300):
    """The junctions at LEFT and RIGHT in a band without counting noise, whose balanced contacts are USUAL + `added`.

    `coverage` has the factors by which the coverage inside differs from that outside each end.
    """
    bins = ROWS[:, 0]
    bias = 1 / np.select([bins < LEFT, bins >= RIGHT], coverage, 1)
    decay = near * USUAL[0] * (OFFSETS[0] > 1)
    counts = near * (USUAL + added) * bias[:, None] * ahead(bias, len(decay))
    band = Band("chr1", 10_000, 0, *(each.astype(np.float32) for each in (counts, bias, decay)), weights="fresh")
    return [each.kind for each in find_junctions(band, np.array([LEFT]), np.array([RIGHT]))[0]]


@pytest.mark.parametrize("kind", ["deletion", "duplication", "inversion"])
@pytest.mark.parametrize(("length", "depth"), [(10, 20), (50, 5), (50, 100), (200, 20)])
def test_a_junction_is_not_a_loop(tmp_path, kind, length, depth):
    counts = rearranged_counts(np.random.default_rng(length), kind, 150 + 1 / 3, length, bins=500, depth=depth)
    write_cool(counts, "chr1", 10_000, tmp_path / "map.cool")
    calls = call_loops(tmp_path / "map.cool")
    assert not ((abs(calls.start1 - 1_500_000) < 200_000) & (abs(calls.start2 / 10_000 - 150 - length) < 20)).any()
    [(chrom, left, right, named)] = calls.attrs["junctions"]
    assert (chrom, named) == ("chr1", kind)
    assert np.allclose([left, right], [1_503_000, 1_503_000 + 10_000 * length], atol=20_000)


def test_a_junction_is_reported_and_is_not_gained(tmp_path, caplog):
    for name, share in (("a", 0), ("b", 0.5)):
        counts = rearranged_counts(np.random.default_rng(len(name) + int(share > 0)), "deletion", 200, 50, share)
        write_cool(counts, "chr1", 10_000, tmp_path / f"{name}.cool")
    with caplog.at_level("INFO", "chromaloop"):
        result = compare_maps(tmp_path / "a.cool", tmp_path / "b.cool")
    assert result.tally["gained"] == 0 < result.tally["untested"]
    assert "chr1:2,000,000-2,500,000 (deletion)" in caplog.text
    given = compare_maps(tmp_path / "a.cool", tmp_path / "b.cool", loops=as_loops([199], [250]))
    assert list(given.table.change) == ["untested"]


@pytest.mark.parametrize(("share", "balance"), [(1, "fresh"), (0.5, "none")])
def test_a_deletion_is_found_in_all_molecules_and_without_balancing(share, balance):
    counts = rearranged_counts(np.random.default_rng(0), "deletion", LEFT, RIGHT - LEFT, share, bins=400, width=120)
    band = make_band("chr1", 10_000, 0, counts, balance=balance)
    junctions, explained = find_junctions(band, np.array([LEFT - 1, 300]), np.array([RIGHT, 350]))
    assert [each.kind for each in junctions] == ["deletion"]
    assert explained.tolist() == [True, False]


@pytest.mark.parametrize(("quadrant", "factor", "kind"), [(OUTER, 0.5, "deletion"), (INNER, 1.6, "duplication")])
def test_a_lit_quadrant_needs_the_matching_step_in_coverage_at_both_ends(quadrant, factor, kind):
    lit = 0.3 * FROM_CORNER * quadrant
    assert kinds_in(lit, (factor, factor)) == [kind]
    assert kinds_in(lit) == kinds_in(lit, (factor, 1)) == kinds_in(lit, (1 / factor, 1 / factor)) == []


def test_a_slight_step_is_no_evidence_even_where_the_coverage_is_perfectly_even():
    assert kinds_in(0.3 * FROM_CORNER * INNER, (1.05, 1.05)) == []


def test_an_inversion_lights_two_quadrants_or_one_very_clearly():
    assert kinds_in(0.2 * FROM_CORNER * (BEFORE | AFTER)) == kinds_in(FROM_CORNER * AFTER) == ["inversion"]
    assert kinds_in(0.2 * FROM_CORNER * AFTER) == []


DOT = 0.5 * np.exp(-((DOWN - 0.5) ** 2 + (ACROSS - 0.5) ** 2) / 4)
LOOK_ALIKES = {
    "a dot": DOT,
    "a domain with a dot at its corner": 3 * USUAL * INNER + DOT / 5,
    "a dot with two stripes": DOT + 0.03 * INNER * ((DOWN < 2) | (ACROSS > -2)),
    "a quadrant far fainter than the diagonal": 0.09 * FROM_CORNER * INNER + USUAL,
    "a repeat brighter than the diagonal": 3 * FROM_CORNER * INNER,
    "the corner of a square cut out of a map": 0.5 * FROM_CORNER * INNER - USUAL * ((DOWN < 0) | (ACROSS > 0)),
}


@pytest.mark.parametrize("name", LOOK_ALIKES)
def test_a_step_in_coverage_does_not_make_a_junction_of(name):
    assert kinds_in(LOOK_ALIKES[name], (1.6, 1.6)) == []


@pytest.mark.parametrize(
    ("name", "chrom", "left", "right", "kind"),
    [
        ("test/gm12878_chr22_10kb", "chr22", 22_550_000, 23_260_000, "deletion"),
        ("test/k562_chr22_5kb", "chr22", 22_222_500, 22_332_500, "deletion"),
        ("other/fly_s2_2L_10kb", "2L", 7_900_000, 8_530_000, "inversion"),
    ],
)
def test_real_junctions_are_set_aside(shared, name, chrom, left, right, kind):
    calls = call_loops(shared / f"data/maps/{name}.cool", artefacts=True)
    assert [each[3] for each in calls.attrs["junctions"] if np.allclose(each[1:3], [left, right], atol=50_000)] == [
        kind
    ]
    near = (abs(calls.start1 - left) < 5 * calls.resolution) & (abs(calls.start2 - right) < 5 * calls.resolution)
    assert set(calls.evidence[near]) == {"junction"}
    assert calls.attrs["artefacts"]["junction"] < 0.03 * len(calls)


@pytest.mark.parametrize("name", ["gm12878_ctcf.mcool", "gm12878_ctcf_chiapet_5kb.cool", "k562_h3k27ac_5kb.cool"])
def test_the_strong_loops_of_pull_down_maps_are_no_junctions(shared, name):
    calls = call_loops(shared / "data/hichip" / name, resolution="5kb")
    assert len(calls) > 100
    assert calls.attrs["artefacts"]["junction"] <= 0.01 * len(calls)
