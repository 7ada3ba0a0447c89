import cooler
import numpy as np
import pandas as pd
import pytest
from evaluation.made_up import BIN, loops_at, write_bigwig

from chromaloop.errors import ChromaloopError
from chromaloop.evaluation import on_map
from chromaloop.evaluation.plot import map_view, plot
from chromaloop.genome import Region
from chromaloop.maps import as_map


def test_the_picture_holds_the_maps_own_contacts(sample):
    view = map_view([as_map(sample.map)], Region("chr1", 1_004_000, 1_496_000), BIN, "none")
    assert view.region == ("chr1", 1_000_000, 1_500_000)
    np.testing.assert_array_equal(view.matrix, cooler.Cooler(str(sample.map)).matrix(balance=False).fetch(view.region))


def test_the_first_list_is_above_the_diagonal_and_the_second_below(sample):
    lists = {"a": loops_at([(20, 35), (500, 520)]), "b": loops_at([(40, 70)], "1")}
    above, below = plot(sample.map, "1:0-1M", loops=lists).axes[0].lines
    assert above.get_xydata().tolist() == [[355_000, 205_000]]
    assert below.get_xydata().tolist() == [[405_000, 705_000]]


@pytest.mark.parametrize("region", ["chr1:0-1M", "chr1:11.5M-12M"], ids=["with_marks", "without"])
def test_tracks_line_up_with_the_map(sample, tmp_path, region):
    peaks = {"_bw": write_bigwig(tmp_path / "a.bw", 1200 * BIN, [(0, BIN, 2.0)]), "$\\bed$": sample.marks}
    genes = pd.concat([sample.marks] * 8)
    figure = plot(
        sample.map, region, tmp_path / "a.png", peaks=peaks, motifs=sample.marks, states=sample.marks, genes=genes
    )
    heat_map, *lanes, _ = figure.axes
    assert [lane.texts[0].get_text() for lane in lanes] == [*peaks, "Motifs", "Promoters", "Enhancers", "Genes"]
    for lane in lanes:
        assert lane.get_xlim() == heat_map.get_xlim()
        assert lane.get_position().intervalx == pytest.approx(heat_map.get_position().intervalx)


def test_a_long_region_is_coarsened_unless_a_resolution_was_asked_for(sample, monkeypatch):
    assert plot(sample.map, "chr1").axes[0].images[0].get_size() == (600, 600)
    monkeypatch.setattr(on_map, "MAX_BINS", 1000)
    with pytest.raises(ChromaloopError, match="shorter region"):
        plot(sample.map, "chr1", resolution="10kb")


def test_the_command_writes_a_figure(sample, cli, tmp_path):
    assert cli("plot", sample.map, "chr1:1M-2M", "--loops", sample.file, "-o", tmp_path / "a.pdf").returncode == 0
    assert (tmp_path / "a.pdf").read_bytes().startswith(b"%PDF")


def test_refusals(sample, tmp_path):
    for region, name, cause in (("chr1", "a.docx", "figure format"), ("chr2", "a.png", "no contacts in")):
        with pytest.raises(ChromaloopError, match=cause):
            plot(sample.map, region, tmp_path / name)
    assert list(tmp_path.iterdir()) == []
