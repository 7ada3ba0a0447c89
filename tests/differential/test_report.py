"""What the pages of `compare` and `study` show, checked in the blocks that they are made of."""

import numpy as np
import pandas as pd
import pytest
from compare_data import as_loops, write_bands

from chromaloop import compare_maps, read_locus, run_study
from chromaloop.contacts.simulate import simulate_counts
from chromaloop.differential import anchor_figures
from chromaloop.errors import ChromaloopError
from chromaloop.html.page import Figure, Headline, Note, Table
from chromaloop.study.sample_sheet import Sample
from chromaloop.study.time_course import times_of


class Page(dict):
    """The blocks of each section, by its title."""

    def blocks(self, kind):
        return [block for blocks in self.values() for block in blocks if isinstance(block, kind)]

    def named(self, kind, name):
        [block] = [block for block in self.blocks(kind) if block.name == name]
        return block


@pytest.fixture
def page(monkeypatch):
    """Receives a report in place of its folder, which saves rendering the figures."""
    received = Page()

    def receive(folder, title, sections, metrics, **_):
        received.update({section.title: section.blocks for section in sections})

    for module in ("differential", "study"):
        monkeypatch.setattr(f"chromaloop.{module}.report.write_report", receive)
    return received


def dots(panel):
    return {line.get_label(): line.get_xydata() for line in panel.lines if line.get_marker() == "o"}


def test_runx1_opens_with_the_deleted_anchor_and_has_whole_methods(shared, page, tmp_path):
    folder = shared / "data/maps/other"
    maps = {"wt": [folder / "mouse_runx1_2kb_wt.cool"], "ko": sorted(folder.glob("mouse_runx1_2kb_ctcf_ko_*.cool"))}
    result = compare_maps(*maps.values(), names="wt,ko", report=tmp_path)
    table, anchor = result.table, result.changed_anchors.iloc[0]
    assert anchor.position == pytest.approx(92_700_000, abs=10_000)

    cards = {card.label.removesuffix("s"): card for card in page.blocks(Headline)}
    assert int(cards["changed anchor"].value) == (result.anchors.qvalue < 0.05).sum()
    for kind in ("gained", "lost", "stable"):
        assert int(cards[kind].value) == (table.change == kind).sum()
        assert "relative to the surroundings" in cards[kind].meaning
    moved = table[table.with_domain]
    assert int(cards["moved with domain"].value) == len(moved)
    at_the_site = moved[(moved.start1 - anchor.position).abs() < 15_000]
    assert (at_the_site.log2_contact_change < np.log2(0.8)).sum() >= 2

    opening = next(block for block in page["Summary"] if not isinstance(block, str | Headline))
    assert f"{1 - 2**anchor.direction_log2:.0%} weaker relative to its upstream one" in opening.caption
    panels = [panel for panel in opening.figure.axes if panel.images]
    start, end = map(round, panels[0].get_xlim())
    locus = read_locus(maps, f"chr16:{start}-{end}", resolution=result.resolution, balance="fresh")
    assert start < anchor.position < end
    assert len(panels) == 3
    np.testing.assert_allclose(panels[2].images[0].get_array().filled(np.nan), locus.log2_ratio("ko", "wt"), atol=1e-5)
    curves = [line.get_ydata() for panel in opening.figure.axes for line in panel.lines]
    profile = locus.virtual_4c(int(anchor.position)).wt.to_numpy()
    assert any(len(each) == len(profile) and np.allclose(each, profile, equal_nan=True) for each in curves)

    drawn = dots(page.named(Figure, "ma_plot").figure.axes[1])
    np.testing.assert_allclose(drawn["moved with its domain"], moved[["log2_contact_change", "log2_fold_change"]])
    assert sum(map(len, drawn.values())) == (table.change != "untested").sum()

    methods = " ".join(page["Methods"])
    for words in ("wt (1 sample) and ko (2 replicates)", "wt had no replicate", "Simes", f"{len(table)} loops"):
        assert words in methods
    assert all(f"{size // 1000} kb" in methods.partition(". ")[0] for size in set(table.end1 - table.start1))


def test_an_anchor_that_cannot_be_drawn_is_still_described(experiment, page, monkeypatch, tmp_path):
    def refuse(*_, **__):
        raise ChromaloopError("no contacts")

    monkeypatch.setattr(anchor_figures, "plot", refuse)
    compare_maps(experiment.wt1, experiment.ko1, loops=experiment.truth, report=tmp_path)
    assert "It could not be drawn: no contacts." in page.blocks(Note)[0].text
    assert "A given list of 10 loops" in page["Methods"][0]
    assert "counting noise only" in page["Methods"][1]


def test_without_a_changed_anchor_the_page_opens_with_the_loops(experiment, page, tmp_path):
    compare_maps(experiment.wt1, experiment.wt2, loops=as_loops([20, 60], [45, 100]), report=tmp_path)
    assert [block.name for block in page["Summary"] if isinstance(block, Figure)] == ["ma_plot"]


def test_a_time_course_shows_each_loops_enrichment_against_time(page, monkeypatch, tmp_path):
    monkeypatch.setattr("chromaloop.study.report.anchor_figures", lambda *_: [])
    rng, times, loops = np.random.default_rng(0), [0, 1, 4, 10], [(30, 60), (100, 140), (170, 200)]
    bands = [simulate_counts(rng, 260, 120, depth=100, loops=loops, strength=np.array([5, 1 + t, 5])) for t in times]
    maps = [write_bands(tmp_path / f"{k}.cool", {"chr1": band.astype(int)}) for k, band in enumerate(bands)]
    names = [f"day{time}" for time in times]
    run_study(pd.DataFrame({"sample": names, "condition": names, "time": times, "map": maps}), tmp_path / "study")

    scores = pd.read_table(tmp_path / "study/scores.tsv").set_index("start1").filter(like="_enrichment")
    np.testing.assert_allclose(page.named(Table, "time_course").frame[names], scores, atol=1e-3)
    figure = next(block for block in page["Summary"] if isinstance(block, Figure)).figure
    [points] = dots(figure.axes[1]).values()
    np.testing.assert_allclose(points, np.column_stack([times, scores.loc[1_000_000]]), atol=1e-3)
    assert (np.diff(points[:, 1]) > 0).all()
    assert len(page.named(Figure, "two_changes").figure.axes) == len(times) - 1


@pytest.mark.parametrize(
    ("conditions", "factors", "series"),
    [
        ("abcd", {"time": "0123"}, ["", "", "", ""]),
        ("aabb", {"time": "0101"}, list("aabb")),
        ("abcd", {"time": "0101", "genotype": "wwkk"}, list("wwkk")),
        ("abcd", {"time": "xxyy"}, None),
        ("abcd", {}, None),
    ],
)
def test_each_series_of_a_time_course_gets_its_own_line(conditions, factors, series):
    samples = [
        Sample(str(k), condition, "", "", tuple((name, values[k]) for name, values in factors.items()))
        for k, condition in enumerate(conditions)
    ]
    times = times_of(samples)
    assert (times if times is None else list(times.series)) == series
