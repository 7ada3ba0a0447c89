from dataclasses import replace

import cooler
import h5py
import numpy as np
import pandas as pd
import pytest
from cells import deal, write_scool
from maps.map_files import write_cool, write_hic, write_hic_with_hictkpy, write_hicpro

from chromaloop import map_info
from chromaloop.cli.info import command


@pytest.fixture(scope="module")
def genome(small):
    """The small map with 5,000 contacts between its chromosomes."""
    ends = np.random.default_rng(0).integers([0, 200], [200, 330], (5_000, 2))
    trans = pd.DataFrame(ends, columns=["bin1_id", "bin2_id"]).value_counts().reset_index()
    return replace(
        small, pixels=pd.concat([small.pixels, trans]).sort_values(["bin1_id", "bin2_id"], ignore_index=True)
    )


WRITERS = {
    "cool": lambda contacts, folder: write_cool(contacts, folder / "a.cool"),
    "square cool": lambda contacts, folder: write_cool(contacts.square(), folder / "a.cool", square=True),
    "hic": lambda contacts, folder: write_hic_with_hictkpy(contacts, folder / "a.hic"),
    "HiC-Pro": lambda contacts, folder: write_hicpro(contacts, folder / "a.matrix", folder / "a_abs.bed"),
    "square HiC-Pro": lambda contacts, folder: write_hicpro(
        contacts.square(), folder / "a.matrix", folder / "a_abs.bed"
    ),
    "scool": lambda contacts, folder: write_scool(
        folder / "a.scool", contacts.bins, dict(zip("ab", deal(contacts.pixels, 2), strict=True))
    ),
}


@pytest.mark.parametrize("form", WRITERS)
def test_totals_are_exact_for_a_small_map_of_any_form(small, genome, tmp_path, form):
    info, cis = map_info(WRITERS[form](genome, tmp_path)), small.pixels["count"].sum()
    assert (info.contacts, info.estimated) == (cis + 5_000, ())
    assert info.cis_share == pytest.approx(cis / (cis + 5_000))
    assert info.contacts_in_range == small.pixels.query("bin2_id - bin1_id >= 3")["count"].sum()


def test_a_sample_of_a_real_cooler_comes_close_and_is_called_an_estimate(shared, tmp_path, monkeypatch, capsys):
    path = tmp_path / "fly.cool"
    cooler.fileops.cp(f"{shared}/data/formats/fly_100kb.mcool::/resolutions/100000", str(path))
    exact = map_info(path)
    assert exact.contacts == cooler.Cooler(str(path)).pixels()[:]["count"].sum()
    monkeypatch.setattr("chromaloop.maps.cool.PIXELS_PER_RUN", 1_000)
    sampled = map_info(path)
    assert sampled.estimated == ("contacts", "cis_share")
    assert sampled.cis_share == pytest.approx(exact.cis_share, abs=0.03)
    assert sampled.contacts == pytest.approx(exact.contacts, rel=0.25)
    command(str(path))
    assert "contacts     about 1" in capsys.readouterr().out

    with h5py.File(path, "r+") as file:
        file.attrs["sum"] = exact.contacts
    stated = map_info(path)
    assert (stated.contacts, stated.estimated) == (exact.contacts, ("cis_share",))


def test_samples_of_blocks_and_of_rows_come_close(small, tmp_path, monkeypatch):
    path = write_hic(small, tmp_path / "a.hic", side=4)
    exact = map_info(path)
    monkeypatch.setattr("chromaloop.maps.hic_totals.MOST_BYTES", 0)
    monkeypatch.setattr("chromaloop.contacts.totals.ROWS_PER_STRETCH", 1)
    sampled = map_info(path)
    assert sampled.estimated == ("contacts", "contacts_in_range")
    assert sampled.contacts == pytest.approx(exact.contacts, rel=0.25)
    assert sampled.contacts_in_range == pytest.approx(exact.contacts_in_range, rel=0.05)


def test_no_figure_is_given_that_the_file_cannot_tell(small, small_cool, tmp_path):
    assert map_info(small_cool).cis_share is None
    balanced = small.balanced(np.random.default_rng(0).uniform(0.5, 2, 330))
    info = map_info(write_cool(balanced, tmp_path / "a.cool"))
    assert (info.contacts, info.contacts_in_range) == (None, None)
