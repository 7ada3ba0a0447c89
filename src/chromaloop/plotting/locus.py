"""One region's heat map with tracks below it."""

from collections.abc import Sequence
from io import BytesIO
from typing import Literal, NamedTuple

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from chromaloop.genome import Region
from chromaloop.plotting.heatmaps import BESIDE, Marks, contact_bar, draw_map
from chromaloop.plotting.style import label, megabase_ticks, place, render, styled
from chromaloop.plotting.views import MapView

SIDE = 5.0
INK = "#444b52"
GENE_ROWS = 6
_HEIGHTS = {"signal": 0.5, "intervals": 0.16, "motifs": 0.26, "genes": 0.17}
_GAP = 0.09
_LETTER_WIDTH = 0.052


class Lane(NamedTuple):
    """Rows within the region: `start` and `end`, with `value` for a signal, and `strand` and `name` as needed."""

    name: str
    kind: Literal["signal", "intervals", "motifs", "genes"]
    rows: pd.DataFrame


class _ShownFigure(Figure):
    """A notebook draws a plain Figure only once pyplot has been used."""

    def _repr_png_(self) -> bytes:
        image = BytesIO()
        render(self, image, "png")
        return image.getvalue()


@styled
def locus(view: MapView, marks: Sequence[Marks], lanes: Sequence[Lane] = ()) -> Figure:
    """A figure of the map above its tracks. The layout is in inches, so that both have exactly one width."""
    lanes = [lane._replace(rows=_packed(lane.rows, view.region)) if lane.kind == "genes" else lane for lane in lanes]
    longest = max((len(label(lane.name)) for lane in lanes), default=0)
    left, bottom, top = max(0.75, 0.2 + 0.075 * longest), 0.5, 0.15 + 0.17 * -(-len(marks) // 2)
    height = top + SIDE + sum(_height(lane) + _GAP for lane in lanes) + bottom
    figure = _ShownFigure(figsize=(left + SIDE + 1, height))
    panel = place(figure, left, top, SIDE, SIDE)
    image = draw_map(panel, view, marks)
    contact_bar(place(figure, left + SIDE + 0.15, top, 0.12, SIDE / 2), image, view)
    top += SIDE + _GAP
    panel.set_ylabel(f"{label(view.region.chrom)} (Mb)")
    for lane in lanes:
        panel.tick_params(bottom=False, labelbottom=False)
        panel = place(figure, left, top, SIDE, _height(lane))
        top += _height(lane) + _GAP
        panel.set(xlim=view.region[1:], ylim=(0, 1), yticks=[])
        panel.spines[["left", "bottom"]].set_visible(False)
        panel.text(-0.015, 0.5, label(lane.name), transform=panel.transAxes, ha="right", va="center")
        _DRAW[lane.kind](panel, lane.rows)
    panel.spines["bottom"].set_visible(True)
    megabase_ticks(panel.xaxis)
    panel.set_xlabel(f"{label(view.region.chrom)} (Mb)")
    return figure


@styled
def locus_in(panel: Axes, view: MapView, marks: Sequence[Marks]) -> Figure:
    """Draw the heat map and its colour bar into the caller's `panel`, and return the figure that holds it."""
    contact_bar(panel.inset_axes(BESIDE), draw_map(panel, view, marks), view)
    name = f"{label(view.region.chrom)} (Mb)"
    panel.set(xlabel=name, ylabel=name)
    return panel.figure.figure


def _signal(panel: Axes, rows: pd.DataFrame) -> None:
    values = rows.value.fillna(0)
    panel.stairs(values, [*rows.start, rows.end.iloc[-1]], fill=True, color=INK)
    panel.set_ylim(min(values.min(), 0), values.max() if values.max() > 0 else 1)
    panel.yaxis.set_major_locator(MaxNLocator(2))
    panel.yaxis.tick_right()
    panel.tick_params(axis="y", labelsize=7, length=2)


def _intervals(panel: Axes, rows: pd.DataFrame) -> None:
    panel.broken_barh(list(zip(rows.start, rows.end - rows.start, strict=True)), (0.1, 0.8), color=INK, linewidth=0.4)


def _motifs(panel: Axes, rows: pd.DataFrame) -> None:
    for strand, marker, y, colour in (("+", ">", 0.75, "#882255"), ("-", "<", 0.3, "#332288")):
        starts = rows.start[rows.strand == strand]
        panel.plot(starts, np.full(len(starts), y), marker, color=colour, markersize=4.5, markeredgewidth=0)


def _genes(panel: Axes, rows: pd.DataFrame) -> None:
    panel.hlines(rows.row, rows.start, rows.end, color=INK, linewidth=2)
    for row, middle, text in rows.loc[rows.row < GENE_ROWS - 1, ["row", "middle", "text"]].to_numpy():
        panel.text(middle, row + 0.15, text, ha="center", va="top", fontsize=6, style="italic")
    panel.set_ylim(np.max(rows.row.to_numpy(), initial=0) + 0.8, -0.2)


def _packed(genes: pd.DataFrame, region: Region) -> pd.DataFrame:
    """Genes in as few rows as they and their names need. Those that find no room share the last row, unnamed."""
    bp_per_letter = (region.end - region.start) * _LETTER_WIDTH / SIDE
    free_from = np.full(GENE_ROWS, -np.inf)
    packed = []
    for name, strand, start, end in genes.sort_values("start")[["name", "strand", "start", "end"]].to_numpy():
        text = {"+": "{}›", "-": "‹{}"}.get(strand, "{}").format(label(name))
        half = (len(text) + 1) * bp_per_letter / 2
        middle = np.clip((max(start, region.start) + min(end, region.end)) / 2, region.start + half, region.end - half)
        row = int(np.argmax([*(free_from[:-1] < min(start, middle - half)), True]))
        free_from[row] = max(end, middle + half)
        packed.append((row, start, max(end, start + bp_per_letter / 4), middle, text))
    return pd.DataFrame(packed, columns=["row", "start", "end", "middle", "text"])


def _height(lane: Lane) -> float:
    return _HEIGHTS[lane.kind] * (max(lane.rows.row.nunique(), 1) if lane.kind == "genes" else 1)


_DRAW = {"signal": _signal, "intervals": _intervals, "motifs": _motifs, "genes": _genes}
