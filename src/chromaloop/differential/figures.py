"""Figures of changes between conditions."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator

from chromaloop.plotting.heatmaps import RATIOS
from chromaloop.plotting.style import (
    CHANGE_COLOURS,
    GREY,
    SMALL,
    colours,
    label,
    panels,
    place,
    plain_log_ticks,
    styled,
)

MOST_LABELLED_SAMPLES = 24


@styled
def ma_plots(tables: Mapping[str, pd.DataFrame]) -> Figure:
    """Plot each loop's `log2_fold_change` against its `contacts`, coloured by `change`, in a panel for each table."""
    columns = min(len(tables), 3 if len(tables) in (5, 6, 9) else 4)
    figure, axes = panels(len(tables), min(4.6, 8.4 / columns), 3.1 if columns < 3 else 2.1, columns)
    for number, (panel, (title, table)) in enumerate(zip(axes, tables.items(), strict=True)):
        contacts, dot = table.contacts.clip(lower=1), float(np.clip(60 / len(table) ** 0.5, 1.6, 4))
        for change in ("inconclusive", "stable", "gained", "lost"):
            own = table.change == change
            marker: dict = {"color": CHANGE_COLOURS[change], "ms": dot, "mew": 0, "rasterized": len(table) > 2_000}
            panel.plot(contacts[own], table.log2_fold_change[own], "o", label=change, **marker)
        limit = 1.08 * table.log2_fold_change.abs().max() + 0.01
        panel.axhline(0, color=GREY, linewidth=0.7)
        panel.set(
            title=title, xscale="log", ylim=(-limit, limit), ylabel="" if number % columns else "log2 fold change"
        )
        panel.set_xlabel("Contacts in the loop" if number >= len(tables) - columns else "")
        wide = contacts.max() > (100 if columns < 3 else 12) * contacts.min()
        panel.xaxis.set_major_locator(LogLocator(subs=(1,) if wide else (1, 2, 5)))
        plain_log_ticks(panel.xaxis)
        panel.minorticks_off()
    legend = figure.legend(*axes[0].get_legend_handles_labels(), loc="outside upper center", ncols=4, handletextpad=0)
    for handle in legend.get_lines():
        handle.set_markersize(5)
    return figure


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
