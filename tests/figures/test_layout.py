"""The look of a locus, measured on the page."""

import matplotlib
import numpy as np
import pandas as pd
import pytest
from evaluation.made_up import BIN, loops_at
from matplotlib.figure import Figure
from matplotlib.transforms import Affine2D

from chromaloop import ChromaloopError, plot, read_locus
from chromaloop.plotting.marks import EVIDENCE

MM = 25.4


def millimetres(panel):
    return MM * panel.bbox.height / panel.figure.dpi


@pytest.mark.parametrize(
    ("where", "options"),
    [("chr1:100k-600k", {}), ("chr1:0-6M", {}), ("chr1:0-1M", {"layout": "triangles", "max_distance": "300kb"})],
)
def test_no_ring_touches_the_three_by_three_pixels_of_its_dot(sample, where, options):
    loops = loops_at([(20 + step, 45) for step in range(len(EVIDENCE))]).assign(evidence=list(EVIDENCE))
    panel = plot(sample.map, where, loops=loops, width=89, resolution=BIN, **options).axes[0]
    on_page, points = panel.images[0].get_transform(), panel.figure.dpi / 72
    corners = on_page.transform(1.5 * BIN * np.array([(-1, -1), (-1, 1), (1, -1), (1, 1)])) - on_page.transform((0, 0))
    assert len(panel.collections) == len(EVIDENCE)
    for ring in panel.collections:
        [size], [line] = np.sqrt(ring.get_sizes()), ring.get_linewidths()
        outline = ring.get_paths()[0].transformed(Affine2D().scale(size * points))
        halo = 0.35 * bool(ring.get_path_effects())
        reach = corners * (1 + (line + halo) / 2 * points / np.linalg.norm(corners, axis=1, keepdims=True))
        assert outline.contains_points(reach).all()
        assert not len(ring.get_facecolor())


def test_changes_stand_out_and_inconclusive_differs_from_stable(sample):
    loops = loops_at([(20, 45), (60, 90), (100, 130)]).assign(change=["inconclusive", "stable", "gained"])
    unsure, stable, gained = plot(sample.map, "chr1:0-6M", loops=loops, width=89).axes[0].collections
    assert unsure.get_linewidths() == stable.get_linewidths() < gained.get_linewidths() < [0.7]
    assert unsure.get_sizes() == stable.get_sizes() < gained.get_sizes()
    assert [ring.get_linestyle()[0][1] is None for ring in (unsure, stable, gained)] == [False, True, True]


@pytest.mark.parametrize(
    ("layout", "count", "width"),
    [("squares", 2, 183), ("squares", 2, 89), ("squares", 3, 183), ("split", 2, 89), ("triangles", 3, 89)],
)
def test_each_colour_bar_stands_beside_a_map_of_its_own_scale(experiment, layout, count, width):
    maps = dict(zip("abc"[:count], (experiment.wt1, experiment.wt2, experiment.ko1), strict=False))
    height = {"max_distance": "100kb"} if layout == "triangles" else {}
    *panels, contacts, ratios = plot(maps, "chr1:0-1M", layout=layout, ratio=True, width=width, **height).axes
    for bar in (contacts, ratios):
        beside = [each for each in panels if each.bbox.overlaps(bar.bbox.translated(-0.1 * bar.figure.dpi, 0))]
        assert {" / " in each.get_title("left") + each.get_title() for each in beside} == {bar is ratios}


def test_in_one_column_the_map_is_higher_than_its_genes(sample, caplog):
    caplog.set_level("INFO", "chromaloop")
    starts = np.arange(1_000_000, 2_000_000, 25_000)
    genes = pd.DataFrame({"chrom": "chr1", "start": starts, "end": starts + 9_000, "name": [f"G{at}" for at in starts]})
    heat_map, lane, _ = plot(
        sample.map, "chr1:1M-2M", layout="triangles", max_distance="400kb", genes=genes, width=89
    ).axes
    assert millimetres(heat_map) > 19
    assert millimetres(lane) < 2 / 3 * millimetres(heat_map)
    assert len(lane.collections[0].get_segments()) == 40
    assert f"{40 - len(lane.texts[1:])} genes are drawn without their names" in caplog.text


def test_a_cut_triangle_is_a_full_rectangle_of_the_maps_own_contacts(sample, tmp_path):
    options = {"layout": "triangles", "max_distance": "400kb", "resolution": BIN}
    panel = plot(sample.map, "chr1:1M-2M", tmp_path / "a.png", viewpoint="1.5M", **options).axes[0]
    assert (panel.get_xlim(), panel.get_ylim()) == ((1_000_000, 2_000_000), (0, 400_000))
    [image] = panel.images
    start, end = image.get_extent()[:2]
    everywhere = panel.transAxes.transform(np.reshape(np.meshgrid(*[np.linspace(0.001, 0.999, 50)] * 2), (2, -1)).T)
    columns, rows = ((image.get_transform().inverted().transform(everywhere) - start) // BIN).astype(int).T
    contacts = read_locus(sample.map, ("chr1", start, end), resolution=BIN).contacts["map"][rows, columns]
    assert min(rows.min(), columns.min()) >= 0
    assert np.isfinite(contacts).all()
    np.testing.assert_allclose(image.get_array().filled(np.nan)[rows, columns], contacts, atol=image.norm.vmin / 99)
    pixels, profile = (pd.read_table(tmp_path / f"a.{name}.tsv") for name in ("pixels", "virtual_4c"))
    assert (pixels.start1.min(), (pixels.start2 - pixels.start1).max()) == (800_000, 400_000)
    assert (profile.start.min(), profile.end.max()) == (1_000_000, 2_000_000)


def test_regions_and_genes_are_shaded_in_maps_and_tracks_and_colour_maps_are_chosen(samples):
    genes = pd.DataFrame({"chrom": ["chr1"], "start": 700_000, "end": 750_000, "name": "Myc"})
    options = {"genes": genes, "shade": ["200k-300k", "myc"], "cmap": "MAGMA", "ratio_cmap": "PuOr"}
    heat_map, ratio, lane, *_ = plot(samples, "chr1:0-1M", layout="split", ratio=True, **options).axes
    assert [each.images[0].cmap.name for each in (heat_map, ratio)] == ["magma", "PuOr"]
    stretches = [[200_000, 300_000], [700_000, 750_000]]
    assert [patch.get_bbox().intervalx.tolist() for patch in lane.patches] == stretches
    assert [patch.get_bbox().intervalx.tolist() for patch in heat_map.patches[::2]] == stretches
    assert [patch.get_bbox().intervaly.tolist() for patch in heat_map.patches[1::2]] == stretches


def test_the_users_font_is_used_and_letters_that_it_lacks_are_named(sample, tmp_path, caplog):
    with matplotlib.rc_context({"font.family": "DejaVu Serif", "font.size": 30}):
        plot(sample.map, "chr1:0-1M", tmp_path / "a.pdf", loops={"细胞": sample.true})
    assert b"DejaVuSerif" in (tmp_path / "a.pdf").read_bytes()
    assert b"DejaVuSans" not in (tmp_path / "a.pdf").read_bytes()
    assert caplog.text.count("the font lacks the letters 细胞,") == 1


@pytest.mark.parametrize("layout", ["squares", "triangles"])
def test_a_locus_with_tracks_fits_into_a_panel_of_the_users_figure(samples, sample, collisions, layout):
    figure = Figure(figsize=(7.2, 4), layout="constrained")
    ours, theirs = figure.subplots(1, 2, width_ratios=[2, 1])
    options = {"layout": layout, "ratio": True, "motifs": sample.marks[:12], "viewpoint": "0.5M"}
    assert plot(samples, "chr1:0-1M", ax=ours, **options) is figure
    assert collisions(figure) == []
    *_, ratio, _, _, motifs, _, _ = ours.child_axes
    assert motifs.get_xlim() == ratio.get_xlim() == (0, 1_000_000)
    assert motifs.bbox.intervalx == pytest.approx(ratio.bbox.intervalx)
    assert all(ours.bbox.count_contains(each.bbox.corners()) == 4 for each in ours.child_axes)
    assert not ours.bbox.overlaps(theirs.bbox)
    with pytest.raises(ChromaloopError, match="do not fit in `ax`, which is 20 × 20 mm"):
        plot(samples, "chr1:0-1M", ax=Figure(figsize=(1, 1)).subplots(), **options)
