import numpy as np
import pandas as pd
import pytest
from evaluation.made_up import BIN, loops_at, write_bigwig
from matplotlib.colors import to_hex
from matplotlib.figure import Figure
from matplotlib.markers import MarkerStyle

from chromaloop import ChromaloopError, find_links, plot, read_locus
from chromaloop.contacts import region
from chromaloop.plotting.style import CHANGE_COLOURS
from chromaloop.plotting.views import Tile
from chromaloop.plotting.windows import gallery

KINDS = ["dot", "stripe", "inferred"]


def legend(figure):
    return [text.get_text() for text in figure.axes[0].get_legend().get_texts()]


def test_the_first_list_is_above_the_diagonal_and_the_second_below(sample):
    lists = {"a": loops_at([(20, 35), (500, 520)]), "b": loops_at([(40, 70)], "1")}
    above, below = plot(sample.map, "1:0-1M", loops=lists).axes[0].collections
    assert above.get_offsets().tolist() == [[355_000, 205_000]]
    assert below.get_offsets().tolist() == [[405_000, 705_000]]


@pytest.mark.parametrize("where", ["chr1:0-1M", "chr1:11.5M-12M"], ids=["with_marks", "without"])
def test_tracks_line_up_with_the_map(sample, tmp_path, where):
    peaks = {"_bw": write_bigwig(tmp_path / "a.bw", 1200 * BIN, [(0, BIN, 2.0)]), "$\\bed$": sample.marks}
    genes = pd.concat([sample.marks] * 8)
    figure = plot(
        sample.map, where, tmp_path / "a.png", peaks=peaks, motifs=sample.marks, states=sample.marks, genes=genes
    )
    heat_map, *lanes, _ = figure.axes
    assert [lane.texts[0].get_text() for lane in lanes] == [*peaks, "Motifs", "Promoters", "Enhancers", "Genes"]
    for lane in lanes:
        assert lane.get_xlim() == heat_map.get_xlim()
        assert lane.get_position().intervalx == pytest.approx(heat_map.get_position().intervalx)


def test_a_long_region_is_coarsened_unless_a_resolution_was_asked_for(sample, monkeypatch):
    assert plot(sample.map, "chr1").axes[0].images[0].get_size() == (600, 600)
    monkeypatch.setattr(region, "MAX_BINS", 1000)
    with pytest.raises(ChromaloopError, match="shorter region"):
        plot(sample.map, "chr1", resolution="10kb")


def test_samples_share_one_scale_and_the_ratio_has_its_own(samples):
    def limits(**options):
        panels = plot(samples, "chr1", ratio=True, **options).axes[:3]
        return [(panel.images[0].norm.vmin, panel.images[0].norm.vmax) for panel in panels]

    assert limits(vmin=2, vmax=90, ratio_max=3) == [(2, 90), (2, 90), (-3, 3)]
    one, two, _ = limits(over_expected=True)
    assert one == two == pytest.approx((1 / one[1], one[1]))


def test_a_split_square_has_the_first_sample_above_and_rings_on_both_sides(samples):
    panel = Figure().subplots()
    plot(samples, "chr1:0-1M", layout="split", loops=loops_at([(20, 45)]), resolution=BIN, ax=panel)
    contacts, drawn = read_locus(samples, "chr1:0-1M", resolution=BIN).contacts, panel.images[0].get_array()
    assert (drawn[20, 45], drawn[45, 20]) == (contacts["WT"][20, 45], contacts["KO"][20, 45])
    assert [each.get_offsets().tolist() for each in panel.collections] == [[[455_000, 205_000]], [[205_000, 455_000]]]


def test_on_a_triangle_a_ring_lies_on_its_pixel(samples):
    panel = plot(samples, "chr1:100k-1M", layout="triangles", loops=loops_at([(20, 45)]), max_distance="400kb").axes[1]
    [ring], [image] = panel.collections, panel.images
    assert ring.get_offsets().tolist() == [[330_000, 250_000]]
    on_page = panel.transData.transform(ring.get_offsets())
    np.testing.assert_allclose(image.get_transform().transform([(455_000, 205_000)]), on_page)
    assert panel.get_ylim() == (0, 400_000)


def test_evidence_sets_the_shape_and_change_the_colour(sample):
    loops = sample.true[:3].assign(evidence=KINDS, change=["lost", "gained", "stable"])
    figure = plot(sample.map, "chr1:0-2M", loops=loops)
    rings = sorted(figure.axes[0].collections, key=lambda ring: ring.get_offsets()[0, 0])
    assert [to_hex(ring.get_edgecolor()) for ring in rings] == [CHANGE_COLOURS[k].lower() for k in loops.change]
    assert legend(figure) == ["stable", "gained", "lost", *KINDS]
    shapes = [handle.get_marker() for handle in figure.axes[0].get_legend().legend_handles[3:]]
    for ring, shape in zip(rings, map(MarkerStyle, shapes), strict=True):
        assert ring.get_paths()[0].vertices == pytest.approx(
            shape.get_path().transformed(shape.get_transform()).vertices
        )
    assert len(set(shapes)) == 3

    arcs = plot(sample.map, "chr1:0-2M", loops=loops, arcs=True).axes[1].collections
    assert len({str(each.get_linestyle()) for each in arcs}) == 3
    tiles = gallery({"": [Tile(np.ones((5, 5)), "", "", kind) for kind in KINDS]})
    assert ([line.get_marker() for line in tiles.axes[0].lines], legend(tiles)) == (shapes, KINDS)


def test_a_score_has_the_same_colour_in_every_region(sample):
    whole, start = (plot(sample.map, where, loops=sample.true, by="Score") for where in ("chr1", "chr1:0-1M"))
    assert legend(whole)[0].startswith("score 0.5 to")
    assert to_hex(whole.axes[0].collections[-1].get_edgecolor()) == to_hex(start.axes[0].collections[0].get_edgecolor())


def test_a_table_of_links_joins_the_named_gene_to_its_elements(sample, tmp_path):
    genes = sample.marks[::2].assign(name=[f"gene{number}" for number in range(30)])
    links = find_links(sample.true, tmp_path / "links.tsv", genes=genes, elements=sample.marks[1::2])
    [link] = links[links.gene == "gene3"].itertuples()
    for source in (links, tmp_path / "links.tsv"):
        [arcs] = plot(sample.map, "gene3", loops=source, genes=genes, arcs=True).axes[1].collections
        [arc] = arcs.get_segments()
        assert arc[[0, -1], 0].tolist() == pytest.approx([link.tss, link.element_start + 10], abs=1)
    far = links.assign(element_start=6_000_000, element_end=6_000_020)
    assert plot(sample.map, "gene3", loops=far, genes=genes, resolution=BIN).axes[0].get_xlim()[1] == 6_110_000


@pytest.mark.parametrize(
    ("layout", "width"), [("squares", None), ("squares", 89), ("squares", 120), ("split", 120), ("triangles", 89)]
)
def test_no_label_collides(experiment, samples, sample, collisions, layout, width):
    named = dict(zip(["wild_type_day_0", "CTCF knockout"], samples.values(), strict=True))
    genes = sample.marks[:12].assign(name=[f"GENE{number}" for number in range(12)])
    tracks = {"loops": experiment.truth.assign(evidence=KINDS[:2] * 5), "genes": genes, "viewpoint": "GENE2"}
    assert collisions(plot(named, "chr1:0-2.5M", layout=layout, ratio=True, width=width, **tracks)) == []


def test_the_colour_bar_of_a_low_triangle_stays_above_the_ruler(sample):
    triangle, bar = plot(sample.map, "chr1:0-2M", layout="triangles", max_distance="500kb").axes
    assert bar.get_position().y0 >= triangle.get_position().y0 - 1e-9


def test_the_command_writes_editable_text_and_the_numbers(experiment, samples, cli, tmp_path):
    maps = f"WT={experiment.wt1},{experiment.wt2}", f"KO={experiment.ko1}"
    assert cli("plot", *maps, "chr1:1M-2M", "--ratio", "--viewpoint", "1.2M", "-o", tmp_path / "a.svg").returncode == 0
    assert ">KO / WT</text>" in (tmp_path / "a.svg").read_text()
    found, pixels = read_locus(samples, "chr1:1M-2M"), pd.read_table(tmp_path / "a.pixels.tsv")
    bins = tuple((pixels[["start1", "start2"]].to_numpy().T - 1_000_000) // found.resolution)
    assert pixels["contacts KO"].sum() == pytest.approx(np.nansum(np.triu(found.contacts["KO"])), rel=1e-4)
    np.testing.assert_allclose(pixels["log2_ratio KO / WT"], found.log2_ratio("KO", "WT")[bins], atol=1e-4)
    np.testing.assert_allclose(pd.read_table(tmp_path / "a.virtual_4c.tsv").WT, found.virtual_4c("1.2M").WT, atol=1e-4)


def test_a_pdf_holds_truetype_fonts(sample, tmp_path):
    plot(sample.map, "chr1:1M-2M", tmp_path / "a.pdf")
    assert b"/FontFile2" in (tmp_path / "a.pdf").read_bytes()


@pytest.mark.parametrize(
    ("where", "name", "options", "cause"),
    [
        ("chr1", "a.docx", {}, "figure format"),
        ("chr2", "a.png", {}, "no contacts in"),
        ("chr1", "a.png", {"ratio": True}, "second sample"),
        ("chr1", "a.png", {"layout": "split"}, "two samples, not 1"),
        ("chr1", "a.png", {"layout": "round"}, "squares, split, triangles"),
        ("chr1", "a.png", {"max_distance": "1Mb"}, "height of triangles"),
        ("chr1", "a.png", {"by": "change", "loops": loops_at([(1, 9)])}, "choose from score"),
        ("chr1", "a.png", {"cmap": "virids"}, "such as viridis"),
        ("chr1:0-1M", "a.png", {"shade": "2M-3M"}, "lies outside"),
        ("chr1:0-1M", "a.png", {"shade": "Myc"}, "give `genes`"),
        ("chr1", "a.png", {"only": "dot"}, "no list of loops"),
        ("chr1", "a.png", {"vmin": 0}, "above 0"),
        ("chr1:0-1M", "a.png", {"viewpoint": "chr1:2M"}, "lies outside"),
        ("chr1:0-1M", "a.png", {"viewpoint": "Myc"}, "give `genes`"),
    ],
)
def test_refusals(sample, tmp_path, where, name, options, cause):
    with pytest.raises(ChromaloopError, match=cause):
        plot(sample.map, where, tmp_path / name, **options)
    assert list(tmp_path.iterdir()) == []


def test_the_numbers_never_replace_an_input(sample, tmp_path):
    (loops := tmp_path / "a.pixels.tsv").write_bytes(sample.file.read_bytes())
    with pytest.raises(ChromaloopError, match="one of the inputs"):
        plot(sample.map, "chr1", tmp_path / "a.png", loops=loops)
