"""Drawing one region in several maps, with loops and tracks. The layout is in inches, so that all panels line up."""

import logging
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from chromaloop.errors import ChromaloopError
from chromaloop.genome import Region
from chromaloop.plotting.heatmaps import (
    COLOUR_BAR_INSET,
    SHADE,
    ColourMap,
    Limits,
    Scale,
    draw_square,
    draw_triangle,
    scale_of,
)
from chromaloop.plotting.layout import GAP, Box, Grid, square_grid, triangle_height
from chromaloop.plotting.marks import LEGEND_ROW, Legend, Marks, draw_arcs, draw_legend, legend_entries, legend_shape
from chromaloop.plotting.style import SMALL, NotebookFigure, label, megabase_ticks, place, small_ticks, styled, wrapped
from chromaloop.plotting.tracks import TrackPanel, track_panels
from chromaloop.plotting.views import MapView, TrackView

log = logging.getLogger(__name__)

LAYOUTS = ("squares", "split", "triangles")
NAME_LETTERS = 10
_LEFT, _TOP, _RULER, _LINE, _LETTER = 0.47, 0.06, 0.28, 0.12, 0.066
_ARCS, _SMALLEST_MAP = 0.4, 0.5


class _Panel(NamedTuple):
    """A map, with the names of the one or two samples that it shows."""

    names: list[str]
    view: MapView


class _Content(NamedTuple):
    """All that a locus shows. `reach` is the height of triangles in bp, and None for squares."""

    region: Region
    panels: list[_Panel]
    scales: dict[str, Scale]
    rings: Sequence[Marks]
    arcs: Sequence[Marks]
    key: Legend
    tracks: Sequence[TrackView]
    shade: Sequence[Region]
    reach: int | None


class _Sheet(NamedTuple):
    """Where everything goes, on `width` by `height` inches. The `tracks` hang beneath the last row of maps."""

    width: float
    height: float
    maps: list[Box]
    bars: list[Box]
    headings: list[str]
    tracks: list[TrackPanel]


@styled
def locus(
    views: Mapping[str, MapView],
    marks: Sequence[Marks] = (),
    track_views: Sequence[TrackView] = (),
    *,
    layout: str = "squares",
    arcs: bool = False,
    limits: Limits = (None, None),
    ratio_limit: float | None = None,
    cmap: ColourMap = None,
    ratio_cmap: ColourMap = None,
    region: Region | None = None,
    max_distance: int | None = None,
    shade: Sequence[Region] = (),
    width: float | None = None,
    ax: Axes | None = None,
) -> Figure:
    """Draw the `views` of one region above its tracks, in a figure `width` inches wide or in the place of `ax`.

    Views in the same unit share a colour scale, and must follow one another. The layout `split` puts the first two
    into one square. `arcs` draws the loops beneath the maps instead of on them. Triangles reach up to `max_distance`
    bp, and fill their corners if the views extend half that far beyond the `region` shown.
    """
    region, panels = region or next(iter(views.values())).region, _panels(views, layout)
    scales: dict[str, Scale] = {}
    for unit in dict.fromkeys(view.unit for view in views.values()):
        own_limits, colours = ((None, ratio_limit), ratio_cmap) if unit == "log2_ratio" else (limits, cmap)
        scales[unit] = scale_of([view for view in views.values() if view.unit == unit], own_limits).recoloured(colours)
    rings = [] if arcs else _on_both_sides(marks) if layout == "split" else marks
    reach = triangle_reach(region, len(panels), max_distance) if layout == "triangles" else None
    is_cut = not arcs and reach is not None and reach < region.end - region.start
    sides = layout == "squares" and not arcs and len(marks) > 1
    key = legend_entries(marks, region, arcs=arcs, sides=sides, reach=reach if is_cut else None)
    content = _Content(region, panels, scales, rings, marks if arcs else [], key, track_views, shade, reach)
    if ax is None:
        width = width or (4.72 if reach or len(panels) == 1 else 7.2)
        sheet = _sheet(content, _grid(content, width), width)
        figure = NotebookFigure(figsize=(sheet.width, sheet.height))
        _draw(content, sheet, lambda box: place(figure, *box))
        return figure
    if len(panels) == 1 and not track_views and not arcs:
        _draw_alone(content, ax)
    else:
        _draw_within(content, ax)
    return ax.figure.figure


def triangle_reach(region: Region, count: int, max_distance: int | None) -> int:
    """The height in bp of `count` stacked triangles. By default, the stack is at most three full triangles high."""
    length = region.end - region.start
    return min(max_distance or length * 3 // count, length)


def _panels(views: Mapping[str, MapView], layout: str) -> list[_Panel]:
    panels = [_Panel([name], view) for name, view in views.items()]
    if layout != "split":
        return panels
    (one, above), (two, below), *rest = panels
    return [_Panel(one + two, above._replace(matrix=np.triu(above.matrix) + np.tril(below.matrix, -1))), *rest]


def _on_both_sides(marks: Sequence[Marks]) -> list[Marks]:
    return [each._replace(above=above) for each in marks for above in (True, False)]


def _grid(content: _Content, width: float) -> Grid:
    counts = list(Counter(panel.view.unit for panel in content.panels).values())
    return Grid(counts, 1) if content.reach else square_grid(counts, width - _left_margin(content))


def _left_margin(content: _Content) -> float:
    given = [marks.name for marks in content.arcs] + [track.name for track in content.tracks]
    names = [wrapped(name, NAME_LETTERS) for name in given]
    return max([_LEFT, *(0.12 + _LETTER * len(line) for name in names for line in name.splitlines())])


def _sheet(content: _Content, grid: Grid, width: float) -> _Sheet:
    region, left = content.region, _left_margin(content)
    side = grid.side(width - left)
    height = triangle_height(side, content.reach / (region.end - region.start)) if content.reach else side
    headings = [_heading(names, side) if len(content.panels) > 1 else "" for names, _ in content.panels]
    heading = max(_LINE * len(text.splitlines()) for text in headings)
    top = _TOP + LEGEND_ROW * legend_shape(content.key, width - left)[0] + heading
    maps, bars = grid.boxes(Box(left, top, side, height), heading)
    tracks = [TrackPanel(each.name, _ARCS, partial(draw_arcs, marks=each, region=region)) for each in content.arcs]
    tracks += track_panels(content.tracks, region, side, maps[-1].top + height - top)
    bottom = maps[-1].top + height + sum(each.height + GAP for each in tracks) + _RULER
    return _Sheet(width, max(bottom, bars[-1].top + bars[-1].height) + _TOP, maps, bars, headings, tracks)


def _draw(content: _Content, sheet: _Sheet, add_panel: Callable[[Box], Axes]) -> None:
    """Draw the maps, then the tracks, then the colour bars, each in a panel that `add_panel` makes."""
    panels = [add_panel(box) for box in sheet.maps]
    for number, (panel, box) in enumerate(zip(panels, sheet.maps, strict=True)):
        _draw_map(content, content.panels[number], panel)
        side = "left" if content.reach else "center"
        panel.set_title(sheet.headings[number], loc=side, fontsize=SMALL + 0.5, pad=2.5, y=1)  # type: ignore[arg-type]
        panel.xaxis.set_visible(False)
        panel.yaxis.set_visible(number == 0 or box.top != sheet.maps[number - 1].top)
    first = sheet.maps[0]
    heading = max(_LINE * len(text.splitlines()) for text in sheet.headings)
    draw_legend(panels[0], content.key, sheet.width - first.left, heading)

    lowest = {box.left: (box, panel) for box, panel in zip(sheet.maps, panels, strict=True)}
    last_row = [box for box in sheet.maps if box.top == sheet.maps[-1].top]
    for box, panel in lowest.values():
        top = box.top + box.height + GAP
        for track in sheet.tracks if box in last_row else ():
            panel = add_panel(Box(box.left, top, box.width, track.height))
            _draw_track(content, track, panel, named=box == last_row[0])
            top += track.height + GAP
        _ruler(panel, content.region, inner=len(lowest) > 1)
    for scale, box in zip(content.scales.values(), sheet.bars, strict=True):
        scale.draw_bar(add_panel(box))
    if unnamed := sum(track.unnamed for track in sheet.tracks):
        log.info("%s genes are drawn without their names; a wider figure or a shorter region has room", f"{unnamed:,}")


def _draw_within(content: _Content, ax: Axes) -> None:
    """Draw the widest sheet that fits in `ax`. Its panels are insets, so they follow `ax` if a layout moves it."""
    across, down = ax.bbox.width / ax.figure.dpi, ax.bbox.height / ax.figure.dpi
    grid = _grid(content, across)
    widths = [each for each in np.linspace(across, 0, 50) if grid.side(each - _left_margin(content)) >= _SMALLEST_MAP]
    sheet = next((each for width in widths if (each := _sheet(content, grid, width)).height <= down), None)
    if sheet is None:
        size = f"{25.4 * across:.0f} × {25.4 * down:.0f} mm"
        raise ChromaloopError(f"these maps and tracks do not fit in `ax`, which is {size}; enlarge it, or draw fewer")
    ax.set_axis_off()
    ax.set(box_aspect=sheet.height / sheet.width, anchor="NW")
    ax.apply_aspect()

    def add_panel(box: Box) -> Axes:
        left, top, width, height = np.divide(box, [sheet.width, sheet.height] * 2)
        return ax.inset_axes((left, 1 - top - height, width, height))

    _draw(content, sheet, add_panel)


def _draw_alone(content: _Content, ax: Axes) -> None:
    """Draw a single map in `ax` itself, so that the caller can draw on it in bp."""
    _, start, end = content.region
    ax.set_box_aspect(content.reach / (end - start) / 2 if content.reach else 1)
    ax.apply_aspect()
    _draw_map(content, content.panels[0], ax)
    _ruler(ax, content.region)
    draw_legend(ax, content.key, ax.bbox.width / ax.figure.dpi)
    content.scales[content.panels[0].view.unit].draw_bar(ax.inset_axes(COLOUR_BAR_INSET))


def _draw_map(content: _Content, shown: _Panel, panel: Axes) -> None:
    names, view = shown
    scale = content.scales[view.unit]
    if content.reach:
        draw_triangle(panel, view, scale, content.rings, content.region, content.reach, content.shade)
        return
    draw_square(panel, view, scale, content.rings, content.shade)
    panel.set_ylabel(_axis_title(content.region), fontsize=SMALL, labelpad=2)
    if len(names) == 2:
        backing = {"facecolor": "white", "alpha": 0.8, "linewidth": 0, "pad": 1.5}
        for name, at, ha, va in zip(names, (0.975, 0.025), ("right", "left"), ("top", "bottom"), strict=True):
            panel.text(at, at, label(name), transform=panel.transAxes, ha=ha, va=va, fontsize=SMALL, bbox=backing)


def _draw_track(content: _Content, track: TrackPanel, panel: Axes, named: bool) -> None:
    panel.set(xlim=content.region[1:], ylim=(0, 1))
    for part in (panel.xaxis, panel.yaxis, panel.spines[:]):
        part.set_visible(False)
    if named:
        name = wrapped(track.name, NAME_LETTERS)
        panel.text(-0.015, 0.5, name, transform=panel.transAxes, ha="right", va="center", fontsize=SMALL)
    track.draw(panel)
    for _, start, end in content.shade:
        panel.axvspan(start, end, zorder=0, **SHADE)


def _heading(names: Sequence[str], width: float) -> str:
    """The title above a map that is not split. The two names in a ratio are shortened separately."""
    letters = int(width / _LETTER)
    parts = [wrapped(part, letters - 2) for part in names[0].split(" / ")] if len(names) == 1 else []
    return (" / " if len(" / ".join(parts)) <= letters else " /\n").join(parts)


def _ruler(panel: Axes, region: Region, inner: bool = False) -> None:
    width = panel.bbox.width / panel.figure.dpi
    panel.xaxis.set_visible(True)
    panel.spines["bottom"].set(visible=True, linewidth=0.6)
    megabase_ticks(panel.xaxis, width)
    if inner:
        # A label at the very edge would run into that of the next panel.
        margin = 0.12 * (region.end - region.start) / width
        panel.set_xticks([at for at in panel.get_xticks() if region.start <= at <= region.end - margin])
    small_ticks(panel)
    panel.set_xlabel(_axis_title(region), fontsize=SMALL, labelpad=2)


def _axis_title(region: Region) -> str:
    return f"{label(region.chrom)} (Mb)"
