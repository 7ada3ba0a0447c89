"""Heat maps of a region, as squares or triangles, and their colour scales."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import Colormap, LinearSegmentedColormap, LogNorm, Normalize
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, MaxNLocator
from matplotlib.transforms import Affine2D

from chromaloop.errors import ChromaloopError
from chromaloop.genome import format_length
from chromaloop.plotting.marks import LEGEND_ROW, Marks, draw_legend, draw_rings, legend_entries, legend_shape
from chromaloop.plotting.style import SMALL, label, megabase_ticks, place, plain_log_ticks, small_ticks, styled
from chromaloop.plotting.views import MapView

COLOUR_BAR_INSET = (1.04, 0, 0.04, 1)
"""The left, bottom, width and height of a colour bar beside a panel, in fractions of that panel."""
UNOBSERVED = "#d9dde1"
CONTACTS = LinearSegmentedColormap.from_list(
    "contacts", ["#ffffff", "#fdeee4", "#fbc4ab", "#f08a70", "#cf4040", "#8c1228", "#30040f"]
).with_extremes(bad=UNOBSERVED)
RATIOS = LinearSegmentedColormap.from_list(
    "ratios", ["#2166ac", "#92c5de", "#ffffff", "#f4a582", "#a50f26"]
).with_extremes(bad=UNOBSERVED)

Limits = tuple[float | None, float | None]
"""The lowest and highest value of a colour scale. A limit of None is chosen from the data."""


class Scale(NamedTuple):
    """A colour scale, with the title of its colour bar."""

    colours: Colormap
    norm: Normalize
    title: str

    def draw(
        self, panel: Axes, matrix: np.ndarray, extent: tuple[float, float, float, float], **options: object
    ) -> None:
        # A log scale would paint zeros as unobserved.
        floor = float(self.norm.vmin or 0) / 100 if isinstance(self.norm, LogNorm) else -np.inf
        panel.imshow(np.maximum(matrix, floor), self.colours, self.norm, extent=extent, **options)  # type: ignore[arg-type]

    def draw_bar(self, panel: Axes) -> None:
        """Fill `panel` with the colour bar."""
        panel.figure.colorbar(ScalarMappable(self.norm, self.colours), cax=panel).outline.set_linewidth(0.5)
        fitting = 135 * (panel.bbox.height / panel.figure.dpi + 0.1) / len(self.title)
        panel.set_ylabel(self.title, fontsize=min(max(fitting, 5), SMALL), labelpad=2)
        if isinstance(self.norm, LogNorm):
            low, high = panel.get_ylim()
            plain_log_ticks(panel.yaxis)
            if high / low < 4:
                panel.set_yticks([low, (low * high) ** 0.5, high])
            elif self.colours is RATIOS:
                panel.yaxis.set_major_locator(LogLocator(2, numticks=9))
            else:
                subs = (1, 2, 5) if high / low < 100 else (1, 3) if high / low < 1000 else (1,)
                panel.yaxis.set_major_locator(LogLocator(subs=subs, numticks=9))
        else:
            panel.yaxis.set_major_locator(MaxNLocator(4, steps=[1, 2, 5, 10]))
        panel.minorticks_off()
        small_ticks(panel)


def scale_of(views: Sequence[MapView], limits: Limits = (None, None)) -> Scale:
    """One colour scale for views in the same unit. It ignores the first two diagonals, which would dominate it."""
    rows, columns = np.triu_indices(len(views[0].matrix), min(2, len(views[0].matrix) - 1))
    values = np.concatenate([view.matrix[rows, columns] for view in views])
    if views[0].unit == "log2_ratio":
        reach = limits[1] or max(np.ceil(2 * _quantile(np.abs(values), 0.999)) / 2, 1)
        return Scale(RATIOS, Normalize(-reach, reach), "log2 ratio")
    if views[0].unit == "over_expected":
        return over_expected_scale(float(np.clip(_quantile(values, 0.99), 2, 8)), limits)
    low, high = _quantile(values, 0.05), _quantile(values, 0.998)
    high = limits[1] or max(high, 4 * (limits[0] or low))
    title = f"Contacts, {format_length(views[0].resolution)} bins"
    return Scale(CONTACTS, _log_norm(limits[0] or min(low, high / 4), high), title)


def over_expected_scale(highest: float, limits: Limits = (None, None), title: str = "Observed / expected") -> Scale:
    """A log scale from 1 / `highest` to `highest`, white at 1. If only one limit is given, the other is its inverse."""
    high = limits[1] or (1 / limits[0] if limits[0] else highest)
    return Scale(RATIOS, _log_norm(limits[0] or 1 / high, high), title)


def _log_norm(low: float, high: float) -> LogNorm:
    if not 0 < low < high < np.inf:
        raise ChromaloopError(f"a log scale cannot run from {low:g} to {high:g}; give 0 < `vmin` < `vmax`")
    return LogNorm(low, high)


def _quantile(values: np.ndarray, share: float) -> float:
    positive = values[values > 0]
    return float(np.quantile(positive, share)) if len(positive) else 1.0


def draw_square(panel: Axes, view: MapView, scale: Scale, marks: Sequence[Marks] = ()) -> None:
    """Draw a region and circle its loops, with both axes in bp."""
    _, start, end = view.region
    scale.draw(panel, view.matrix, (start, end, end, start))
    for each in marks:
        draw_rings(panel, each, view.region, _ring_size(panel))
    panel.set(xlim=(start, end), ylim=(end, start))
    panel.spines[:].set(visible=True, linewidth=0.6)
    for axis in (panel.xaxis, panel.yaxis):
        megabase_ticks(axis, panel.bbox.width / panel.figure.dpi)
    small_ticks(panel)


def draw_triangle(panel: Axes, view: MapView, scale: Scale, marks: Sequence[Marks], max_distance: int) -> None:
    """Draw a region turned by 45°: x is the midpoint of two positions, and y their distance, both in bp."""
    _, start, end = view.region
    turn = Affine2D.from_values(0.5, 1, 0.5, -1, 0, 0)
    scale.draw(panel, view.matrix, (start, end, end, start), transform=turn + panel.transData, aspect="auto")
    for each in marks:
        draw_rings(panel, each, view.region, _ring_size(panel), rotated=True)
    panel.set(xlim=(start, end), ylim=(0, max_distance), yticks=[])
    panel.spines[:].set_visible(False)


def _ring_size(panel: Axes) -> float:
    return min(3 + 1.1 * panel.bbox.width / panel.figure.dpi, 8)


@styled
def heat_maps(view: MapView, pairs: Sequence[Sequence[Marks]]) -> Figure:
    """Draw the same region several times, each time with another group of marked loops."""
    columns = 2 if len(pairs) == 4 else min(len(pairs), 3)
    side, scale = {1: 4.6, 2: 3.3, 3: 2.35}[columns], scale_of([view])
    keys = [legend_entries(marks, view.region, sides=True) for marks in pairs]
    top = 0.15 + LEGEND_ROW * max(legend_shape(key, side)[0] for key in keys)
    across, down = side + 0.5, top + side + 0.45
    figure = Figure(figsize=(columns * across + 0.95, -(-len(pairs) // columns) * down))
    for number, (marks, key) in enumerate(zip(pairs, keys, strict=True)):
        row, column = divmod(number, columns)
        panel = place(figure, 0.55 + column * across, top + row * down, side, side)
        draw_square(panel, view, scale, marks)
        draw_legend(panel, key, side)
        panel.set_xlabel(f"{label(view.region.chrom)} (Mb)", fontsize=SMALL)
    scale.draw_bar(place(figure, 0.2 + columns * across, top, 0.11, 2.35))
    return figure
