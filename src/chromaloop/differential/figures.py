"""Figures of a comparison between conditions."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator

from chromaloop.plotting.style import GREY, label, panels, plain_log_ticks, styled

CHANGE_COLOURS = {"stable": "#aab1b8", "gained": "#D55E00", "lost": "#0072B2"}
MOST_LABELLED_CELLS = 12


@styled
def ma_plot(table: pd.DataFrame, conditions: tuple[str, str]) -> Figure:
    """Each tested loop's change against its contacts: beyond its background on the left, plain on the right."""
    figure, axes = panels(2, 4.0, 3.2)
    tested = table[table.change != "untested"]
    titles = {"log2_fold_change": "Against the local background", "log2_contact_change": "Plain contact frequency"}
    limit = 1.08 * max(1, tested[list(titles)].abs().to_numpy().max())
    contacts = (tested.observed_a + tested.observed_b).clip(lower=1)
    dot = float(np.clip(4000 / len(tested), 3, 16))
    for panel, (column, title) in zip(axes, titles.items(), strict=True):
        for change, colour in CHANGE_COLOURS.items():
            own = tested.change == change
            name = f"{change} ({own.sum():,})"
            panel.scatter(contacts[own], tested[column][own], dot, colour, linewidths=0, label=name, rasterized=True)
        panel.axhline(0, color=GREY, linewidth=0.7)
        panel.set(title=title, xscale="log", xlabel="Contacts in the loop, all maps", ylim=(-limit, limit))
        panel.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5) if contacts.max() < 100 * contacts.min() else (1,)))
        plain_log_ticks(panel.xaxis)
    axes[0].set_ylabel(f"log2 ({label(conditions[1])} / {label(conditions[0])})")
    figure.legend(*axes[0].get_legend_handles_labels(), loc="outside upper center", ncols=3, markerscale=5 / dot**0.5)
    return figure


@styled
def agreement_matrix(correlations: pd.DataFrame) -> Figure:
    names = [label(name) for name in correlations]
    side = min(1.4 + 0.36 * len(names), 7) + 0.055 * max(map(len, names))
    figure, (panel,) = panels(1, side + 0.9, side)
    values = correlations.to_numpy()
    image = panel.imshow(values, "Blues", vmin=0, vmax=1)
    panel.set_xticks(range(len(names)), names, rotation=45, ha="right", rotation_mode="anchor")
    panel.set_yticks(range(len(names)), names)
    panel.tick_params(length=0)
    panel.spines[:].set_visible(False)
    if len(names) <= MOST_LABELLED_CELLS:
        for (row, column), value in np.ndenumerate(values):
            colour = "white" if value > 0.6 else "black"
            panel.text(column, row, f"{value:.2f}", ha="center", va="center", color=colour, fontsize=7.5)
    figure.colorbar(image, label="Correlation", shrink=0.8)
    return figure
