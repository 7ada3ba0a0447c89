"""Small windows of the map around loops: grids of pile-ups, and galleries of single loops."""

from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.colors import LogNorm
from matplotlib.figure import Figure

from chromaloop.contacts.pileup import central_pixels
from chromaloop.plotting.heatmaps import COLOUR_BAR_INSET, CONTACTS, ColourMap, Limits, Scale, over_expected_scale
from chromaloop.plotting.marks import EVIDENCE, draw_legend, evidence_legend, ring
from chromaloop.plotting.style import SMALL, NotebookFigure, place, small_ticks, styled, wrapped
from chromaloop.plotting.views import Tile

MOST_COLUMNS = 6
_LINE, _NARROWEST = 0.125, 0.78
_LEFT, _RIGHT, _GAP, _BOTTOM = 0.58, 0.56, 0.07, 0.36


@styled
def pile_ups(
    rows: Mapping[str, Mapping[str, tuple[np.ndarray, str]]],
    resolution: int,
    *,
    limits: Limits = (None, None),
    unit: str = "Observed / expected",
    cmap: ColourMap = None,
    width: float | None = None,
) -> Figure:
    """Draw a grid of pile-ups on one scale, `width` inches wide. `rows[row title][column title]` is (matrix, text).

    The text is written above its matrix, and may have several lines. A row that is too long is wrapped.
    """
    count = max(map(len, rows.values()))
    fitting = min(MOST_COLUMNS, int((width - _LEFT - _RIGHT) / _NARROWEST)) if width else MOST_COLUMNS
    columns = -(-count // -(-count // fitting))
    width = width or min(_LEFT + _RIGHT + 1.2 * max(columns, 1.5), 7.2)
    side = (width - _LEFT - _RIGHT) / columns - _GAP
    letters = int((side + _GAP) / 0.066)
    lines = [
        (title, list(row.items())[first : first + columns])
        for first in range(0, count, columns)
        for title, row in rows.items()
        if len(row) > first
    ]
    # Column titles are written above the first row, and repeated only where they change.
    names = [[wrapped(name, letters) for name, _ in cells] for _, cells in lines]
    headings = [each if number == 0 or each != names[number - 1] else [] for number, each in enumerate(names)]
    text_height = _height([text for _, cells in lines for _, (_, text) in cells])
    tops = np.cumsum([0.1 + _height(each) + text_height + side for each in headings]) - side
    figure = NotebookFigure(figsize=(width, tops[-1] + side + _BOTTOM))
    scale = _scale([matrix for _, cells in lines for _, (matrix, _) in cells], limits, unit).recoloured(cmap)
    for (title, cells), heading, top in zip(lines, headings, tops, strict=True):
        for column, (_, (matrix, text)) in enumerate(cells):
            panel = place(figure, _LEFT + column * (side + _GAP), top, side, side)
            _draw_window(panel, matrix, resolution, scale, ticks=column == 0 and top == tops[-1])
            _write(panel, 0.5, 1 + 0.03 / side, text, fontsize=min(SMALL - 0.5, 7.6 * side))
            if heading:
                _write(panel, 0.5, 1 + (0.04 + text_height) / side, heading[column], fontsize=SMALL + 0.5)
            if column == 0:
                upright = {"rotation": 90, "rotation_mode": "anchor", "fontsize": SMALL + 0.5}
                _write(panel, -0.32 / side, 0.5, wrapped(title, letters + 3), **upright)
    scale.draw_bar(place(figure, width - _RIGHT, tops[0], 0.08, side))
    return figure


@styled
def draw_pile_up(
    panel: Axes,
    ratios: np.ndarray,
    resolution: int,
    limits: Limits = (None, None),
    unit: str = "Observed / expected",
    cmap: ColourMap = None,
) -> None:
    """Draw one mean window of observed over expected into `panel`, with its colour bar."""
    scale = _scale([ratios], limits, unit).recoloured(cmap)
    _draw_window(panel, ratios, resolution, scale, ticks=True)
    scale.draw_bar(panel.inset_axes(COLOUR_BAR_INSET))


def _draw_window(panel: Axes, ratios: np.ndarray, resolution: int, scale: Scale, ticks: bool) -> None:
    reach = len(ratios) * resolution / 2_000
    scale.draw(panel, ratios, (-reach, reach, reach, -reach))
    panel.spines[:].set(visible=True, linewidth=0.6)
    if ticks:
        places = np.array([-1, 0, 1]) * (len(ratios) // 2 * resolution / 1000)
        panel.set(xticks=places, yticks=places)
        panel.set_xlabel("kb from the anchor", fontsize=SMALL, labelpad=1)
        small_ticks(panel)
    else:
        panel.xaxis.set_visible(False)
        panel.yaxis.set_visible(False)


def _scale(matrices: Sequence[np.ndarray], limits: Limits, unit: str) -> Scale:
    """The scale ends at the highest central pixel, so that an outlier at the edge of a window cannot wash it out."""
    centres = central_pixels(np.array(matrices))
    return over_expected_scale(min(np.ceil(10 * np.nanmax(centres, initial=1.5)) / 10, 16), limits, unit)


def _height(texts: Sequence[str]) -> float:
    return _LINE * max((len(text.splitlines()) for text in texts), default=0)


def _write(panel: Axes, x: float, y: float, text: str, **options: object) -> None:
    panel.text(x, y, text, transform=panel.transAxes, ha="center", va="bottom", **options)  # type: ignore[arg-type]


@styled
def gallery(rows: Mapping[str, Sequence[Tile]]) -> Figure:
    """Draw titled rows of single loops. They all share one panel, which is several times faster than a panel each."""
    side, across, down = 1.18, 1.34, 1.66
    key = evidence_legend({tile.evidence for row in rows.values() for tile in row})
    width, height, above = 0.35 + across * max(map(len, rows.values())), down * len(rows), 0.2 * bool(key)
    figure = Figure(figsize=(width + 0.75, above + height))
    panel = place(figure, 0, above, width, height)
    # Most pixels of a single window are empty, so a colour for depletion would hide the loop.
    scale = Scale(CONTACTS, LogNorm(0.7, 8), "Observed / expected")
    frames = []
    for number, (title, row) in enumerate(rows.items()):
        top = 0.24 + down * number
        panel.text(0.26, top + side / 2, title, rotation=90, ha="right", va="center", fontsize=8.5)
        for column, tile in enumerate(row):
            left = 0.35 + across * column
            scale.draw(panel, tile.ratios, (left, left + side, top + side, top))
            frames.append(np.array([left, top]) + side * np.array([(0, 0), (1, 0), (1, 1), (0, 1)]))
            panel.text(left + side / 2, top - 0.03, tile.title, ha="center", va="bottom", fontsize=7.5)
            panel.text(left + side / 2, top + side + 0.04, tile.caption, ha="center", va="top", fontsize=6.5)
            if tile.evidence in EVIDENCE:
                badge = ring([left + side - 0.1], [top + 0.1], "black", tile.evidence, 7)
                panel.add_line(badge).set_markerfacecolor("white")
    panel.add_collection(PolyCollection(frames, facecolors="none", edgecolors="black", linewidths=0.6))
    panel.set(xlim=(0, width), ylim=(height, 0))
    panel.set_axis_off()
    draw_legend(panel, key, width)
    scale.draw_bar(place(figure, width, above + 0.24, 0.1, side))
    return figure
