"""Tracks beneath a map: signals, virtual 4C, intervals, motifs and genes."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from chromaloop.genome import Region
from chromaloop.plotting.style import SMALL, label
from chromaloop.plotting.views import TrackView

INK = "#444b52"
FEWEST_GENE_ROWS, MOST_GENE_ROWS = 3, 9
_HEIGHTS = {"signal": 0.36, "virtual_4c": 0.45, "intervals": 0.11, "motifs": 0.2, "genes": 0.092}
_LETTER_WIDTH = 0.052


class TrackPanel(NamedTuple):
    """A track that is ready to draw, its height in inches, and how many of its genes have no room for a name."""

    name: str
    height: float
    draw: Callable[[Axes], None]
    unnamed: int = 0


def track_panels(track_views: Sequence[TrackView], region: Region, width: float, maps: float) -> list[TrackPanel]:
    """Lay out the tracks for panels that are `width` inches wide, beneath maps that are `maps` inches high together."""
    # The genes take at most two thirds as much height as the maps.
    gene_rows = int(np.clip(2 / 3 * maps / _HEIGHTS["genes"], FEWEST_GENE_ROWS, MOST_GENE_ROWS))
    profiles = [track for track in track_views if track.kind == "virtual_4c"]
    # The bins next to a viewpoint are far higher than all others, so they are allowed to exceed the axis.
    top = max((1.25 * track.rows.value.quantile(0.95) or track.rows.value.max() for track in profiles), default=0)
    ready = []
    for track in track_views:
        name, kind, rows = track
        if kind == "genes":
            rows = _packed(track.rows, region, width, gene_rows)
            if (rows.row == gene_rows).any():
                rows = _packed(track.rows, region, width, gene_rows - 1)
        draw = _DRAW[kind]
        if kind == "virtual_4c":
            draw = partial(draw, top=top, base=None if track is profiles[0] else profiles[0], width=width)
        count = np.max(rows.row.to_numpy(), initial=0) + 1 if kind == "genes" else 1
        unnamed = int((rows.text == "").sum()) if kind == "genes" else 0
        ready.append(TrackPanel(name, _HEIGHTS[kind] * count, partial(draw, rows=rows), unnamed))
    return ready


def _signal(panel: Axes, rows: pd.DataFrame, top: float = 0, colour: str = INK, note: str = "") -> None:
    values = rows.value.fillna(0).to_numpy()
    edges = np.append(rows.start, rows.end.iloc[-1])
    panel.fill_between(edges, np.append(values, 0), step="post", color=colour, linewidth=0)
    low, high = min(values.min(), 0), top or (values.max() if values.max() > 0 else 1)
    panel.set_ylim(low, high)
    text = " to ".join(np.format_float_positional(each, 2, fractional=False, trim="-") for each in (low, high))
    backing = {"facecolor": "white", "alpha": 0.7, "linewidth": 0, "pad": 0.5}
    text += note
    panel.text(0.995, 0.97, text, transform=panel.transAxes, ha="right", va="top", fontsize=SMALL - 1, bbox=backing)


def _virtual_4c(panel: Axes, rows: pd.DataFrame, top: float, base: TrackView | None, width: float) -> None:
    """Draw a virtual 4C profile, with the profile of the first sample, `base`, as a line on top."""
    name = label(base.name) if base and len(label(base.name)) * _LETTER_WIDTH < width / 3 else "first 4C"
    _signal(panel, rows, top, "#8fa3b5", f"\nline: {name}" if base else "")
    line = base.rows if base else rows
    panel.plot((line.start + line.end) / 2, line.value, color="#1c2128", linewidth=0.5)
    panel.axvspan(rows.start[rows.viewpoint].min(), rows.end[rows.viewpoint].max(), color="#E69F00", linewidth=0)


def _intervals(panel: Axes, rows: pd.DataFrame) -> None:
    panel.broken_barh(list(zip(rows.start, rows.end - rows.start, strict=True)), (0.1, 0.8), color=INK, linewidth=0.3)


def _motifs(panel: Axes, rows: pd.DataFrame) -> None:
    for strand, marker, y, colour in (("+", ">", 0.75, "#882255"), ("-", "<", 0.3, "#332288")):
        starts = rows.start[rows.strand == strand]
        panel.plot(starts, np.full(len(starts), y), marker, color=colour, markersize=4, markeredgewidth=0)


def _genes(panel: Axes, rows: pd.DataFrame) -> None:
    panel.hlines(rows.row, rows.start, rows.end, colors=["#D55E00" if each else INK for each in rows.chosen], lw=2)
    backing = {"facecolor": "white", "linewidth": 0, "pad": 0.5}
    for gene in rows[rows.text != ""].to_dict("records"):
        font = {"fontsize": SMALL - 1.5, "style": "italic", "weight": "bold" if gene["chosen"] else "normal"}
        box = backing if gene["side"] == "center" else None
        panel.text(gene["at"], gene["row"], gene["text"], font, ha=gene["side"], va="center_baseline", bbox=box)
    panel.set_ylim(np.max(rows.row.to_numpy(), initial=0) + 0.5, -0.5)


def _packed(genes: pd.DataFrame, region: Region, width: float, most_rows: int) -> pd.DataFrame:
    """Pack genes and their names into as few rows as possible, placing the chosen and the longest genes first.

    A name stands on its gene if that is long, and otherwise beside it. Genes that do not fit in `most_rows`
    share one more row, without their names.
    """
    bp_per_letter = (region.end - region.start) * _LETTER_WIDTH / width
    ordered = genes.assign(start=genes.start.clip(lower=region.start), end=genes.end.clip(upper=region.end))
    ordered = ordered.assign(length=ordered.end - ordered.start).sort_values(["chosen", "length"], ascending=False)
    taken: list[list[tuple[float, float]]] = [[] for _ in range(most_rows)]
    packed = []
    for name, strand, start, end, chosen in ordered[["name", "strand", "start", "end", "chosen"]].to_numpy():
        text = {"+": "{}›", "-": "‹{}"}.get(strand, "{}").format(label(name))
        room, gap = (len(text) * (1.15 if chosen else 1) + 0.5) * bp_per_letter, bp_per_letter / 3
        # Each place for the name is its alignment, its position, and the stretch that gene and name take together.
        places = [("left", end + gap, start, end + room), ("right", start - gap, start - room, end)]
        places = [place for place in places if place[2] >= region.start and place[3] <= region.end]
        if end - start > (2 if places else 1) * room:
            places = [("center", (start + end) / 2, start, end)]
        free = (
            (row, *place)
            for row, spans in enumerate(taken)
            for place in places
            if all(place[3] + gap < low or place[2] - gap > high for low, high in spans)
        )
        row, side, at, left, right = next(free, (most_rows, "center", start, start, end))
        if row < most_rows:
            taken[row].append((left, right))
        packed.append((row, start, max(end, start + gap), at, side, text if row < most_rows else "", chosen))
    return pd.DataFrame(packed, columns=["row", "start", "end", "at", "side", "text", "chosen"])


_DRAW: dict[str, Callable[..., None]] = {
    "signal": _signal,
    "virtual_4c": _virtual_4c,
    "intervals": _intervals,
    "motifs": _motifs,
    "genes": _genes,
}
