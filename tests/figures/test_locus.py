import cooler
import numpy as np
import pandas as pd
import pytest
from evaluation.made_up import BIN
from two_conditions import ONLY_KO, ONLY_WT, SHARED

from chromaloop import ChromaloopError, read_locus
from chromaloop.figures.places import find_region, find_viewpoint
from chromaloop.figures.samples import as_samples
from chromaloop.genome import Region

SIZES = {"chr1": 9_000_000, "chr2": 9_000_000}
GENES = pd.DataFrame(
    [
        ("chr1", 3_000_000, 3_050_000, "Myc", "-"),
        ("chr1", 3_020_000, 3_100_000, "Myc", "-"),
        ("chr1", 500_000, 510_000, "7SK", "+"),
        ("chr2", 500_000, 510_000, "7SK", "+"),
    ],
    columns=["chrom", "start", "end", "name", "strand"],
)


def counts(path, region):
    return cooler.Cooler(str(path)).matrix(balance=False).fetch(region)


def test_a_locus_holds_the_maps_own_contacts(sample):
    found = read_locus(sample.map, "chr1:1,004,000-1,496,000", resolution=BIN, balance="none")
    assert found.region == ("chr1", 1_000_000, 1_500_000)
    np.testing.assert_array_equal(found.contacts["map"], counts(sample.map, found.region))


def test_replicates_are_summed_and_brought_to_the_shallowest_depth(experiment):
    named = [f"WT={experiment.wt1},{experiment.wt2}", experiment.ko1]
    found = read_locus(named, "chr2:0-1M", resolution=BIN, balance="none")
    wt1, wt2, ko = (counts(experiment.maps[name], found.region) for name in ("wt1", "wt2", "ko1"))
    scale = np.triu(ko, 2).sum() / np.triu(wt1 + wt2, 2).sum()
    assert found.scaled_by == pytest.approx({"WT": scale, "ko1": 1})
    np.testing.assert_allclose(found.contacts["WT"], (wt1 + wt2) * scale, 1e-6)


def test_the_ratio_shows_what_changed_and_not_the_depth(samples):
    found = read_locus(samples, "chr1", resolution=BIN)
    for over_expected in (False, True):
        log2 = found.log2_ratio("KO", "WT", over_expected=over_expected)
        assert log2[ONLY_KO] > 1
        assert log2[ONLY_WT] < -1
        assert max(abs(log2[loop]) for loop in SHARED) < 0.5
        assert abs(np.nanmedian(np.diagonal(log2, 20))) < 0.1


def test_observed_over_expected_is_flat_but_for_the_loops(samples):
    ratios = read_locus(samples, "chr1", resolution=BIN).over_expected("WT")
    assert [np.nanmean(np.diagonal(ratios, offset)) for offset in (3, 15, -60)] == pytest.approx([1, 1, 1], abs=0.1)
    assert ratios[ONLY_WT] > 4
    assert np.isnan(np.diagonal(ratios, 1)).all()


def test_a_virtual_4c_is_the_mean_of_nine_pixels_and_peaks_at_the_other_anchor(samples):
    found, (left, right) = read_locus(samples, "chr1:1M-2.6M", resolution=BIN), np.array(ONLY_WT) - 100
    profiles = found.virtual_4c("1.655M")
    assert profiles.start[profiles.viewpoint].tolist() == [1_640_000, 1_650_000, 1_660_000]
    assert profiles.WT[right] == pytest.approx(found.contacts["WT"][left - 1 : left + 2, right - 1 : right + 2].mean())
    assert abs((profiles.WT / profiles.KO)[:130].idxmax() - right) <= 1
    with pytest.raises(ChromaloopError, match="outside"):
        found.virtual_4c("0.5M")


def test_a_genes_name_stands_for_a_region_and_for_its_first_base():
    region = find_region("MYC", SIZES, GENES, BIN)
    assert region == ("chr1", 2_000_000, 4_100_000)
    places = ["myc", "1:3.5M", "3,500,000", 3_500_000, "chr1:3.4M-3.6M"]
    assert [find_viewpoint(each, region, SIZES, GENES) for each in places] == [3_099_999, *[3_500_000] * 4]
    assert find_viewpoint("7SK", Region("chr2", 0, 1_000_000), SIZES, GENES) == 500_000


@pytest.mark.parametrize(
    ("name", "genes", "cause"), [("Mycc", GENES, "mean Myc"), ("7SK", GENES, "2 places"), ("Myc", None, "give `genes`")]
)
def test_a_name_that_gives_no_one_place_is_refused(name, genes, cause):
    with pytest.raises(ChromaloopError, match=cause):
        find_region(name, SIZES, genes, BIN)


def test_a_comma_joins_replicates_unless_it_is_part_of_a_files_name(experiment, tmp_path):
    (odd := tmp_path / "a,b.cool").symlink_to(experiment.wt1)
    samples = as_samples([f"x={odd}", str(odd), f"y={experiment.wt1},{experiment.wt2}"])
    assert {name: len(maps) for name, maps in samples.items()} == {"x": 1, "a,b": 1, "y": 2}
    for text, cause in ((f"{experiment.wt1},", "no space"), (f"{experiment.wt1},{experiment.wt1}", "given twice")):
        with pytest.raises(ChromaloopError, match=cause):
            as_samples(text)
