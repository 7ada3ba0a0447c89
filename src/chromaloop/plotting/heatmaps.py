"""Heat maps of a region, as squares or triangles, and their colour scales."""

import re
from collections.abc import Sequence
from difflib import get_close_matches
from typing import Any, NamedTuple

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import Colormap, LinearSegmentedColormap, LogNorm, Normalize
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle
from matplotlib.ticker import LogLocator, MaxNLocator
from matplotlib.transforms import Affine2D

from chromaloop.errors import ChromaloopError, listing
from chromaloop.genome import Region, format_length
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
SHADE: dict[str, Any] = {"facecolor": "#009E7328", "edgecolor": "#009E73a0", "linewidth": 0.3}
"""The look of a shaded region. It is green, since red and blue stand for more and fewer contacts."""

ColourMap = str | Colormap | None
"""One of matplotlib's colour maps or its name, or None for the usual colours."""
Limits = tuple[float | None, float | None]
"""The lowest and highest value of a colour scale. A limit of None is chosen from the data."""


class Scale(NamedTuple):
    """A colour scale, with the title of its colour bar."""

    colours: Colormap
    norm: Normalize
    title: str

    def recoloured(self, cmap: ColourMap) -> "Scale":
        return self if cmap is None else self._replace(colours=colour_map(cmap).with_extremes(bad=UNOBSERVED))

    def draw(
        self, panel: Axes, matrix: np.ndarray, extent: tuple[float, float, float, float], **options: object
    ) -> None:
        # A log scale would paint zeros as unobserved.
        floor = float(self.norm.vmin or 0) / 100 if isinstance(self.norm, LogNorm) else -np.inf
        panel.imshow(np.maximum(matrix, floor), self.colours, self.norm, extent=extent, **options)  # type: ignore[arg-type]

    def draw_bar(self, panel: Axes) -> None:
        """Fill `panel` with the colour bar."""
        panel.figure.colorbar(ScalarMappable(self.norm, self.colours), cax=panel).outline.set_linewidth(0.5)
        # This is the font size at which one letter would fill the bar's length.
        room = 135 * (panel.bbox.height / panel.figure.dpi + 0.1)
        title = self.title if room > 6 * len(self.title) else re.sub("(?<=[,/]) ", "\n", self.title)
        fitting = room / max(map(len, title.splitlines()))
        panel.set_ylabel(title, fontsize=min(fitting, SMALL - ("\n" in title)), labelpad=2, linespacing=1)
        if isinstance(self.norm, LogNorm):
            low, high = panel.get_ylim()
            plain_log_ticks(panel.yaxis)
            if high / low < 4:
                panel.set_yticks([low, (low * high) ** 0.5, high])
            elif np.isclose(low * high, 1):
                panel.yaxis.set_major_locator(LogLocator(2, numticks=9))
            else:
                subs = (1, 2, 5) if high / low < 100 else (1, 3) if high / low < 1000 else (1,)
                panel.yaxis.set_major_locator(LogLocator(subs=subs, numticks=9))
        else:
            panel.yaxis.set_major_locator(MaxNLocator(4, steps=[1, 2, 5, 10]))
        panel.minorticks_off()
        small_ticks(panel)


def colour_map(cmap: str | Colormap) -> Colormap:
    """Look up one of matplotlib's colour maps by its name, in any letter case."""
    if isinstance(cmap, Colormap):
        return cmap
    names = {name.lower(): name for name in colormaps}
    if cmap.lower() not in names:
        close = [names[name] for name in get_close_matches(cmap.lower(), names, 3)] or ["Reds", "magma_r", "RdBu_r"]
        raise ChromaloopError(f"matplotlib has no colour map {cmap!r}; choose one such as {listing(close)}")
    return colormaps[cmap if cmap in colormaps else names[cmap.lower()]]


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


def draw_square(
    panel: Axes, view: MapView, scale: Scale, marks: Sequence[Marks] = (), shade: Sequence[Region] = ()
) -> None:
    """Draw a region and circle its loops, with both axes in bp."""
    _, start, end = view.region
    scale.draw(panel, view.matrix, (start, end, end, start))
    _draw_over(panel, view, marks, shade, Affine2D(), (start, end), (end, start))
    panel.spines[:].set(visible=True, linewidth=0.6)
    for axis in (panel.xaxis, panel.yaxis):
        megabase_ticks(axis, panel.bbox.width / panel.figure.dpi)
    small_ticks(panel)


def draw_triangle(
    panel: Axes,
    view: MapView,
    scale: Scale,
    marks: Sequence[Marks],
    shown: Region,
    max_distance: int,
    shade: Sequence[Region] = (),
) -> None:
    """Draw the `shown` part of a view turned by 45°. In bp, x is a contact's midpoint, and y its distance."""
    _, start, end = view.region
    turn = Affine2D.from_values(0.5, 1, 0.5, -1, 0, 0)
    scale.draw(panel, view.matrix, (start, end, end, start), transform=turn + panel.transData, aspect="auto")
    _draw_over(panel, view, [each._replace(above=True) for each in marks], shade, turn, shown[1:], (0, max_distance))
    is_rectangle = max_distance < shown.end - shown.start
    panel.spines[:].set(visible=is_rectangle, linewidth=0.6)
    most = 3 if panel.bbox.height / panel.figure.dpi > 0.4 else 2
    ticks = MaxNLocator(most, steps=[1, 2, 5, 10]).tick_values(0, max_distance) if is_rectangle else []
    distances = [int(tick) for tick in ticks if 0 < tick <= max_distance]
    panel.set_yticks(distances, map(format_length, distances))
    small_ticks(panel)


def _draw_over(
    panel: Axes,
    view: MapView,
    marks: Sequence[Marks],
    shade: Sequence[Region],
    turn: Affine2D,
    xlim: tuple[int, int],
    ylim: tuple[int, int],
) -> None:
    """Shade the rows and columns of some regions, and circle the loops. `turn` takes a pixel's place to the panel's."""
    panel.set(xlim=xlim, ylim=ylim)
    _, first, last = view.region
    for _, start, end in shade:
        for corner, *size in (((start, first), end - start, last - first), ((first, start), last - first, end - start)):
            panel.add_artist(Rectangle(corner, *size, transform=turn + panel.transData, **SHADE))
    for each in marks:
        draw_rings(panel, each, view, turn)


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
