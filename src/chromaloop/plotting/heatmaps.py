"""Pictures of the map: regions with their loops, pile-ups, and galleries of single loops."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import LinearSegmentedColormap, LogNorm
from matplotlib.figure import Figure
from matplotlib.image import AxesImage
from matplotlib.patches import Rectangle
from matplotlib.patheffects import withStroke
from matplotlib.ticker import LogLocator

from chromaloop.genome import format_length
from chromaloop.plotting.style import label, megabase_ticks, place, plain_log_ticks, styled
from chromaloop.plotting.views import MapView, Tile

BESIDE = (1.04, 0, 0.04, 1)
"""The place of a colour bar, in fractions of its panel."""
UNOBSERVED = "#d9dde1"
CONTACTS = LinearSegmentedColormap.from_list(
    "contacts", ["#ffffff", "#fdeee4", "#fbc4ab", "#f08a70", "#cf4040", "#8c1228", "#30040f"]
).with_extremes(bad=UNOBSERVED)
RATIOS = LinearSegmentedColormap.from_list(
    "ratios", ["#2166ac", "#92c5de", "#ffffff", "#f4a582", "#a50f26"]
).with_extremes(bad=UNOBSERVED)


class Marks(NamedTuple):
    """Loops to ring on one side of the diagonal."""

    name: str
    loops: pd.DataFrame
    colour: str
    above: bool = True


@styled
def heat_maps(view: MapView, pairs: Sequence[Sequence[Marks]]) -> Figure:
    """The same region once for each group of marks."""
    columns = 2 if len(pairs) == 4 else min(len(pairs), 3)
    rows = -(-len(pairs) // columns)
    side = {1: 4.6, 2: 3.3, 3: 2.35}[columns]
    across, down = side + 0.5, side + 0.95
    figure = Figure(figsize=(columns * across + 0.95, rows * down))
    for number, marks in enumerate(pairs):
        row, column = divmod(number, columns)
        panel = place(figure, 0.55 + column * across, 0.45 + row * down, side, side)
        image = draw_map(panel, view, marks, ring=4.4 + 0.8 * side, key_columns=1)
        panel.set_xlabel(f"{label(view.region.chrom)} (Mb)")
    contact_bar(place(figure, 0.2 + columns * across, 0.45, 0.11, 2.35), image, view)
    return figure


def draw_map(panel: Axes, view: MapView, marks: Sequence[Marks], ring: float = 8, key_columns: int = 2) -> AxesImage:
    """Draw a region into `panel`, with axes in bp, rings of `ring` points, and a key above it."""
    chrom, start, end = view.region
    scale = contact_scale(view.matrix)
    image = panel.imshow(np.maximum(view.matrix, scale.vmin or 0), CONTACTS, scale, extent=(start, end, end, start))
    rings = []
    for _, loops, colour, above in marks:
        here = loops[loops.chrom1 == chrom]
        left, right = (here.start1 + here.end1) / 2, (here.start2 + here.end2) / 2
        inside = (left >= start) & (right < end)
        x, y = (right[inside], left[inside]) if above else (left[inside], right[inside])
        outline = [withStroke(linewidth=1.6, foreground="#1c2128")]
        rings += panel.plot(x, y, "o", markersize=ring, mfc="none", mec=colour, mew=1.05, path_effects=outline)
    if marks:
        panel.legend(
            rings,
            [f"{label(each.name)} ({'above' if each.above else 'below'})" for each in marks],
            loc="lower left",
            bbox_to_anchor=(0, 1),
            ncols=key_columns,
            borderpad=0,
            borderaxespad=0.3,
            handlelength=1,
            handletextpad=0.4,
            labelspacing=0.2,
        )
    panel.set(xlim=(start, end), ylim=(end, start))
    panel.spines[:].set(visible=True, linewidth=0.6)
    megabase_ticks(panel.xaxis)
    megabase_ticks(panel.yaxis)
    return image


def contact_scale(matrix: np.ndarray) -> LogNorm:
    """A log scale over the contacts off the main diagonals, which would otherwise take most of its range."""
    values = np.triu(matrix, min(2, len(matrix) - 1))
    values = values[values > 0]
    low, high = np.quantile(values, [0.05, 0.998]) if len(values) else (1, 10)
    return LogNorm(low, max(high, 4 * low))


def contact_bar(panel: Axes, image: AxesImage, view: MapView) -> None:
    """Fill `panel` with the colour scale of an image from `draw_map`."""
    panel.figure.colorbar(image, cax=panel, label=f"Balanced contacts, {format_length(view.resolution)} bins")
    panel.yaxis.set_major_locator(LogLocator(subs=(1, 2, 5)))
    plain_log_ticks(panel.yaxis)
    panel.minorticks_off()


@styled
def pile_ups(rows: Mapping[str, Mapping[str, tuple[np.ndarray, str]]], resolution: int) -> Figure:
    """Mean windows of observed over expected on one scale: rows by their title, of (matrix, text) by name."""
    count = max(map(len, rows.values()))
    columns = min(count, 6)
    lines = -(-count // columns)
    side = 1.9 if columns < 4 else 1.18
    across, down = side + 0.16, side + 0.85
    figure = Figure(figsize=(columns * across + 1.4, len(rows) * lines * down))
    matrices = np.array([matrix for row in rows.values() for matrix, _ in row.values()])
    scale = _ratio_scale(matrices)
    for number, (title, row) in enumerate(rows.items()):
        for slot, (name, (matrix, text)) in enumerate(row.items()):
            line, column = divmod(slot, columns)
            panel = place(figure, 0.65 + column * across, 0.4 + (number * lines + line) * down, side, side)
            _draw_window(panel, matrix, resolution, scale)
            panel.set_title(f"{label(name)}\n{text}", fontsize=min(8.5, 130 * across / max(len(label(name)), 1)))
            panel.tick_params(labelsize=7, length=2, labelleft=column == 0)
            if column == 0:
                panel.set_ylabel(title, fontsize=9.5)
    _ratio_bar(place(figure, 0.65 + columns * across, 0.4, 0.1, side), ScalarMappable(scale, RATIOS))
    return figure


@styled
def draw_pile_up(panel: Axes, ratios: np.ndarray, resolution: int) -> None:
    """Draw one mean window of observed over expected into `panel`, with its colour bar."""
    image = _draw_window(panel, ratios, resolution, _ratio_scale(ratios))
    _ratio_bar(panel.inset_axes(BESIDE), image)


def _draw_window(panel: Axes, ratios: np.ndarray, resolution: int, scale: LogNorm) -> AxesImage:
    reach = len(ratios) * resolution / 2_000
    ticks = np.array([-1, 0, 1]) * (len(ratios) // 2 * resolution / 1000)
    image = panel.imshow(np.maximum(ratios, 1e-3), RATIOS, scale, extent=(-reach, reach, reach, -reach))
    panel.set(xticks=ticks, yticks=ticks)
    panel.set_xlabel("kb", labelpad=1)
    panel.spines[:].set(visible=True, linewidth=0.6)
    return image


def _ratio_scale(ratios: np.ndarray) -> LogNorm:
    highest = min(np.nanmax(ratios, initial=2), 16)
    return LogNorm(1 / highest, highest)


@styled
def gallery(rows: Mapping[str, Sequence[Tile]]) -> Figure:
    """Rows of single loops, by their title. All are drawn in one panel, which is several times faster than one each."""
    side, across, down = 1.18, 1.34, 1.66
    width, height = 0.35 + across * max(map(len, rows.values())), down * len(rows)
    figure = Figure(figsize=(width + 0.75, height))
    panel = place(figure, 0, 0, width, height)
    # Single windows are sparse, and a colour for depletion would be all that the eye sees.
    scale = LogNorm(0.7, 8)
    for number, (title, row) in enumerate(rows.items()):
        top = 0.24 + down * number
        panel.text(0.26, top + side / 2, title, rotation=90, ha="right", va="center", fontsize=8.5)
        for column, tile in enumerate(row):
            left = 0.35 + across * column
            panel.imshow(np.maximum(tile.ratios, 0.1), CONTACTS, scale, extent=(left, left + side, top + side, top))
            panel.add_patch(Rectangle((left, top), side, side, fill=False, linewidth=0.6))
            panel.text(left + side / 2, top - 0.03, tile.title, ha="center", va="bottom", fontsize=7.5)
            panel.text(left + side / 2, top + side + 0.04, tile.caption, ha="center", va="top", fontsize=6.5)
    panel.set(xlim=(0, width), ylim=(height, 0))
    panel.set_axis_off()
    _ratio_bar(place(figure, width, 0.24, 0.1, side), ScalarMappable(scale, CONTACTS))
    return figure


def _ratio_bar(panel: Axes, colours: ScalarMappable) -> None:
    panel.figure.colorbar(colours, cax=panel, ticks=2.0 ** np.arange(-4, 5), format="{x:g}")
    panel.set_ylabel("Observed / expected", fontsize=8)
    panel.tick_params(labelsize=7, length=2)
    panel.minorticks_off()
