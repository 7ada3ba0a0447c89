"""Figures of changes between conditions."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import LogLocator
from scipy.special import gammaincinv

from chromaloop.contacts.pileup import ratio
from chromaloop.differential.counts import Counts
from chromaloop.plotting.heatmaps import RATIOS
from chromaloop.plotting.style import CHANGE_COLOURS, GREY, SMALL, colours, label, place, plain_log_ticks, styled

MOST_LABELLED_SAMPLES = 24
MOST_LINES = 500
WITH_DOMAIN = "moved with its domain"

_DOT_COLOURS = {
    **{kind: CHANGE_COLOURS[kind] for kind in ("inconclusive", "stable")},
    WITH_DOMAIN: "#009E73",
    **{kind: CHANGE_COLOURS[kind] for kind in ("gained", "lost")},
}
_X_TITLES = {
    "contacts": "Contacts in the loop",
    "log2_contact_change": "log2 change in contacts",
    "log2_coverage_change": "log2 change in anchors' coverage",
}


class ChangePanel(NamedTuple):
    """A table of tested loops, whose `log2_fold_change` is plotted against the column `x`."""

    title: str
    table: pd.DataFrame
    x: str


@styled
def change_plots(plots: Sequence[ChangePanel]) -> Figure:
    """Draw each loop as a dot in the colour of its `change`, against its contacts or another of its changes."""
    columns = min(len(plots), 3 if len(plots) in (5, 6, 9) else 4)
    width, height = (3.3, 2.5) if columns < 3 else (7.7 / columns - 0.45, 1.35)
    figure, axes = _grid(len(plots), columns, width, height)
    drawn: set[str] = set()
    for number, (panel, (title, table, x)) in enumerate(zip(axes, plots, strict=True)):
        kinds = table.change.mask(table.with_domain, WITH_DOMAIN) if "with_domain" in table else table.change
        across = table.contacts.clip(lower=1) if x == "contacts" else table[x]
        size = float(np.clip(60 / len(table) ** 0.5, 1.6, 4))
        limit = (
            1.08 * table.filter(["log2_fold_change", "log2_contact_change", "log2_coverage_change"]).abs().max().max()
            + 0.01
        )
        for kind, colour in _DOT_COLOURS.items():
            if (own := kinds == kind).any():
                marker: dict = {"color": colour, "ms": size, "mew": 0, "rasterized": len(table) > 2_000}
                panel.plot(across[own], table.log2_fold_change[own], "o", label=kind, **marker)
                drawn.add(kind)
        panel.axhline(0, color=GREY, linewidth=0.7)
        if x == "contacts":
            panel.set_xscale("log")
            wide = across.max() > (100 if columns < 3 else 12) * across.min()
            panel.xaxis.set_major_locator(LogLocator(subs=(1,) if wide else (1, 2, 5)))
            plain_log_ticks(panel.xaxis)
            panel.minorticks_off()
        else:
            if x == "log2_contact_change":
                panel.plot([-limit, limit], [-limit, limit], ":", color=GREY, linewidth=0.9)
            panel.set_xlim(-limit, limit)
            panel.locator_params("x", nbins=5)
        panel.locator_params("y", nbins=5)
        panel.set_ylim(-limit, limit)
        _titles(
            panel,
            title,
            _X_TITLES[x] * (number >= len(plots) - columns),
            "log2 change relative\nto the surroundings" * (number % columns == 0),
        )
    _legend(figure, {kind: colour for kind, colour in _DOT_COLOURS.items() if kind in drawn})
    return figure


@styled
def time_course_plot(counts: Counts, times: pd.DataFrame, together: np.ndarray, alone: Mapping[int, str]) -> Figure:
    """Plot enrichment against time, for the loops `together` in one panel, and for those `alone` in a panel each.

    `times` has each sample's `time` and `series`. `together` is a mask of the loops, and `alone` has a title for each
    of some loops' rows. A line joins the enrichment of the replicates together, at each time of a series.
    """
    columns = min(1 + len(alone), 4)
    figure, axes = _grid(1 + len(alone), columns, *((1.5, 1.2) if columns > 2 else (3.3, 2.2)))
    palette, some = colours(times.series.unique()), np.flatnonzero(together)
    some = some[:: -(-len(some) // MOST_LINES)]
    for series, colour in palette.items():
        own = (times.series == series).to_numpy()
        at, moments = times.time.to_numpy()[own], np.unique(times.time[own])
        pooled = ratio(*np.einsum("nsk,ts->knt", counts.strength[:, own], (moments[:, None] == at).astype(float)))
        lines = [np.column_stack([moments, each]) for each in pooled[some]]
        opacity = float(np.clip(3 / len(some) ** 0.5, 0.1, 0.9))
        axes[0].add_collection(LineCollection(lines, colors=colour, linewidths=0.8, alpha=opacity))
        for panel, row in zip(axes[1:], alone, strict=True):
            observed, predicted = counts.strength[row, own].T / counts.noise[row, own]
            # These are the exact limits for the mean of a Poisson count.
            low, high = gammaincinv(observed.clip(1e-9), 0.025), gammaincinv(observed + 1, 0.975)
            panel.vlines(at, ratio(low, predicted), ratio(high, predicted), color=colour, linewidth=0.7)
            panel.plot(at, ratio(observed, predicted), "o", color=colour, markersize=3.5, markeredgewidth=0)
            panel.plot(moments, pooled[row], color=colour, linewidth=1)
    first = f"{together.sum():,} loops" if len(some) == together.sum() else f"{len(some):,} of {together.sum():,} loops"
    for number, (panel, title) in enumerate(zip(axes, [first, *alone.values()], strict=True)):
        panel.axhline(1, color=GREY, linewidth=0.7)
        panel.autoscale_view()
        panel.locator_params(nbins=4)
        _titles(panel, title, "Time" * (number >= len(axes) - columns), "Enrichment" * (number % columns == 0))
    if len(palette) > 1:
        _legend(figure, {label(series): colour for series, colour in palette.items()})
    return figure


def _grid(count: int, columns: int, width: float, height: float) -> tuple[Figure, list[Axes]]:
    """Panels of this size in inches, at fixed places. Automatic layout would double the time that drawing takes."""
    across, down = width + 0.45, height + 0.52
    figure = Figure(figsize=(0.45 + columns * across, 0.42 + -(-count // columns) * down))
    cells = (divmod(number, columns) for number in range(count))
    return figure, [place(figure, 0.78 + column * across, 0.48 + row * down, width, height) for row, column in cells]


def _titles(panel: Axes, title: str, x: str, y: str) -> None:
    # Fixed positions spare matplotlib from measuring every tick label.
    width, height = panel.bbox.width / panel.figure.dpi, panel.bbox.height / panel.figure.dpi
    panel.set_title(title, fontsize=min(SMALL + 1, 120 * (width + 0.4) / max(len(title), 1)), y=1, pad=4)
    panel.set(xlabel=x, ylabel=y)
    panel.xaxis.set_label_coords(0.5, -0.27 / height)
    panel.yaxis.set_label_coords(-0.42 / width, 0.5)


def _legend(figure: Figure, entries: Mapping[str, str]) -> None:
    handles = [Line2D([], [], linestyle="", marker="o", markersize=5, color=colour) for colour in entries.values()]
    options: dict = {"handletextpad": 0, "columnspacing": 0.8, "borderaxespad": 0}
    figure.legend(handles, list(entries), loc="upper center", ncols=min(len(entries), 6), **options)


@styled
def sample_plot(places: np.ndarray, shares: np.ndarray, samples: pd.DataFrame) -> Figure:
    """Plot the samples at `places`, their first two principal components, which explain `shares` of the variance."""
    figure = Figure(figsize=(5.6, 3.3))
    panel = place(figure, 0.7, 0.15, 3.3, 2.65)
    for condition, colour in colours(samples.condition.unique()).items():
        panel.plot(*places[samples.condition == condition].T, "o", color=colour, label=label(condition))
    if len(samples) <= MOST_LABELLED_SAMPLES:
        for name, spot in zip(samples["sample"], places, strict=True):
            inwards = "right" if spot[0] > 0 else "left"
            panel.annotate(label(name), spot, (0, 5), textcoords="offset points", ha=inwards, fontsize=SMALL)
    panel.set(xlabel=f"PC 1 ({shares[0]:.0%})", ylabel=f"PC 2 ({shares[1]:.0%})")
    panel.margins(0.18)
    panel.set_aspect("equal", "datalim")
    panel.locator_params(nbins=5)
    panel.legend(loc="upper left", bbox_to_anchor=(1.02, 1), handletextpad=0)
    return figure


@styled
def cluster_heat_map(values: np.ndarray, clusters: np.ndarray, samples: pd.DataFrame) -> Figure:
    """Draw (loops, samples) log2 `values`, with the loops ordered by cluster and the samples by condition."""
    rows = np.lexsort([-np.nanstd(values, axis=1), clusters])
    columns = np.argsort(pd.factorize(samples.condition)[0], kind="stable")
    names = [label(name) for name in samples["sample"].iloc[columns]]
    width, height = float(np.clip(0.4 * len(names), 2, 6)), float(np.clip(0.08 * len(rows), 1.5, 3.8))
    figure = Figure(figsize=(width + 2, height + 0.3 + 0.065 * max(map(len, names))))
    panel = place(figure, 0.9, 0.1, width, height)
    reach = max(float(np.ceil(4 * np.nanquantile(np.abs(values), 0.98)) / 4), 0.25)
    image = panel.imshow(values[rows][:, columns], RATIOS, vmin=-reach, vmax=reach, aspect="auto")
    sizes = np.bincount(clusters)[1:]
    edges = np.cumsum(sizes) - 0.5
    panel.hlines(edges[:-1], -0.5, len(names) - 0.5, "black", linewidth=0.6)
    panel.set_yticks(edges - sizes / 2, [f"cluster {number + 1}" for number in range(len(sizes))])
    panel.set_xticks(range(len(names)), names, rotation=90, fontsize=min(8.5, 60 * width / len(names)))
    panel.tick_params(length=0)
    panel.spines[:].set(visible=True, linewidth=0.6)
    figure.colorbar(image, place(figure, width + 1.05, 0.1, 0.1, 1.5), label="log2 enrichment\nover the loop's mean")
    return figure
