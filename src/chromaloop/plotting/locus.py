"""Drawing one region in several maps, with loops and tracks. The layout is in inches, so that all panels line up."""

from collections.abc import Mapping, Sequence
from functools import partial

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from chromaloop.genome import Region
from chromaloop.plotting.heatmaps import COLOUR_BAR_INSET, Limits, Scale, draw_square, draw_triangle, scale_of
from chromaloop.plotting.marks import LEGEND_ROW, Marks, draw_arcs, draw_legend, legend_entries, legend_shape
from chromaloop.plotting.style import SMALL, NotebookFigure, label, megabase_ticks, place, small_ticks, styled, wrapped
from chromaloop.plotting.tracks import TrackPanel, track_panels
from chromaloop.plotting.views import MapView, TrackView

LAYOUTS = ("squares", "split", "triangles")
NAME_LETTERS = 13
_RIGHT, _BOTTOM, _GAP, _LINE, _BETWEEN = 0.62, 0.36, 0.06, 0.13, 0.14
_ARCS, _BAR = 0.45, 1.3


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
    max_distance: int | None = None,
    width: float | None = None,
) -> Figure:
    """Draw the `views` of one region above its tracks, `width` inches wide. Views in the same unit share a scale.

    The layout `split` puts the first two views into one square. `arcs` draws the loops beneath the maps instead of on
    them. Triangles reach up to `max_distance` bp. By default, a stack of them is at most three full triangles high.
    """
    region, scales = next(iter(views.values())).region, _scales(views, limits, ratio_limit)
    turned, length = layout == "triangles", region.end - region.start
    panels = _panels(views, layout)
    columns = 1 if turned else 2 if len(panels) == 4 else min(len(panels), 3)
    width = width or (4.72 if columns == 1 else 7.2)
    names = (
        [track.name for track in track_views]
        + [each.name for each in marks if arcs]
        + (list(views) if turned and len(views) > 1 else [])
    )
    lines = [line for name in names for line in wrapped(name, NAME_LETTERS).splitlines()]
    left = max([0.25 if turned else 0.55, *(0.16 + 0.068 * len(line) for line in lines)])
    side = (width - left - _RIGHT + _BETWEEN) / columns - _BETWEEN
    reach = min(max_distance or length * 3 // len(panels), length)
    tall = side * reach / length / 2 if turned else side
    headings = [_heading(titles, side) if len(views) > 1 and not turned else "" for titles, _ in panels]
    title = max(_LINE * len(heading.splitlines()) + 0.04 * bool(heading) for heading in headings)

    tracks = [TrackPanel(each.name, _ARCS, partial(draw_arcs, marks=each, region=region)) for each in marks if arcs]
    tracks += track_panels(track_views, region, side)
    rings = [] if arcs else _on_both_sides(marks) if layout == "split" else marks
    key = legend_entries(marks, region, arcs=arcs, sides=layout == "squares" and not arcs and len(marks) > 1)
    first = 0.1 + LEGEND_ROW * legend_shape(key, width - left)[0] + title
    down, rows = tall + _GAP + title, -(-len(panels) // columns)
    below = first + rows * down - title
    figure = NotebookFigure(figsize=(width, below + sum(each.height + _GAP for each in tracks) + _BOTTOM))

    lowest: dict[int, Axes] = {}
    for number, (titles, view) in enumerate(panels):
        row, column = divmod(number, columns)
        panel = lowest[column] = place(figure, left + column * (side + _BETWEEN), first + row * down, side, tall)
        if turned:
            draw_triangle(panel, view, scales[view.unit], rings, reach)
            _name(panel, titles[0] if len(views) > 1 else "")
        else:
            draw_square(panel, view, scales[view.unit], rings)
            panel.set_title(headings[number], fontsize=SMALL + 0.5, pad=3, y=1)
            _name_halves(panel, titles)
            panel.set_ylabel(_axis_title(region), fontsize=SMALL, labelpad=2)
            panel.yaxis.set_visible(column == 0)
        panel.xaxis.set_visible(False)
    draw_legend(figure.axes[0], key, width - left, title)
    for column, panel in lowest.items():
        top = below
        for name, height, draw in tracks:
            panel = place(figure, left + column * (side + _BETWEEN), top, side, height)
            top += height + _GAP
            panel.set(xlim=region[1:], ylim=(0, 1))
            for part in (panel.xaxis, panel.yaxis, panel.spines[:]):
                part.set_visible(False)
            if column == 0:
                _name(panel, name)
            draw(panel)
        _ruler(panel, region, side, inner=columns > 1)
    # Colour bars stand beside the maps. If the maps are too low for the bars' titles, the bars extend down the tracks.
    room = min(
        max((below - first + 0.1) / len(scales), _BAR), (figure.get_figheight() - _BOTTOM + 0.1 - first) / len(scales)
    )
    for number, scale in enumerate(scales.values()):
        scale.draw_bar(
            place(figure, width - _RIGHT + 0.08, first + number * room, 0.08, min(max(room - 0.16, 0.1), _BAR))
        )
    return figure


@styled
def locus_in(
    panel: Axes,
    views: Mapping[str, MapView],
    marks: Sequence[Marks] = (),
    *,
    layout: str = "squares",
    limits: Limits = (None, None),
    max_distance: int | None = None,
) -> Figure:
    """Draw one map, or two in a split square, into the caller's `panel`, and return the figure that holds it."""
    [(titles, view)], [scale] = _panels(views, layout), _scales(views, limits, None).values()
    region, width = view.region, panel.bbox.width / panel.figure.dpi
    if layout == "triangles":
        draw_triangle(panel, view, scale, marks, max_distance or region.end - region.start)
        panel.set_aspect(0.5)
    else:
        draw_square(panel, view, scale, _on_both_sides(marks) if layout == "split" else marks)
        _name_halves(panel, titles)
        panel.set_ylabel(_axis_title(region), fontsize=SMALL)
    _ruler(panel, region, width)
    draw_legend(panel, legend_entries(marks, region, sides=layout == "squares" and len(marks) > 1), width)
    scale.draw_bar(panel.inset_axes(COLOUR_BAR_INSET))
    return panel.figure.figure


def _scales(views: Mapping[str, MapView], limits: Limits, ratio_limit: float | None) -> dict[str, Scale]:
    by_unit = {view.unit: [each for each in views.values() if each.unit == view.unit] for view in views.values()}
    return {unit: scale_of(by_unit[unit], (None, ratio_limit) if unit == "log2_ratio" else limits) for unit in by_unit}


def _panels(views: Mapping[str, MapView], layout: str) -> list[tuple[list[str], MapView]]:
    """The view of each panel, with the titles of the one or two samples that it shows."""
    panels = [([name], view) for name, view in views.items()]
    if layout != "split":
        return panels
    (one, above), (two, below), *rest = panels
    return [(one + two, above._replace(matrix=np.triu(above.matrix) + np.tril(below.matrix, -1))), *rest]


def _on_both_sides(marks: Sequence[Marks]) -> list[Marks]:
    return [each._replace(above=above) for each in marks for above in (True, False)]


def _heading(titles: Sequence[str], width: float) -> str:
    """The title above a square that is not split. The two names in a ratio are shortened separately."""
    letters = int(width / 0.068)
    parts = [wrapped(part, letters - 2) for part in titles[0].split(" / ")] if len(titles) == 1 else []
    return (" / " if len(" / ".join(parts)) <= letters else " /\n").join(parts)


def _name_halves(panel: Axes, titles: Sequence[str]) -> None:
    if len(titles) == 2:
        backing = {"facecolor": "white", "alpha": 0.8, "linewidth": 0, "pad": 1.5}
        for title, at, ha, va in zip(titles, (0.975, 0.025), ("right", "left"), ("top", "bottom"), strict=True):
            panel.text(at, at, label(title), transform=panel.transAxes, ha=ha, va=va, fontsize=SMALL, bbox=backing)


def _name(panel: Axes, name: str) -> None:
    text = wrapped(name, NAME_LETTERS)
    panel.text(-0.015, 0.5, text, transform=panel.transAxes, ha="right", va="center", fontsize=SMALL, linespacing=1.1)


def _ruler(panel: Axes, region: Region, width: float, inner: bool = False) -> None:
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
