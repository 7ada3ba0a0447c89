"""Loops drawn as rings on a map or as arcs beneath it, and their legend."""

from collections.abc import Container, Iterator, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.colors import to_rgb
from matplotlib.lines import Line2D
from matplotlib.patheffects import AbstractPathEffect, Stroke, withStroke
from matplotlib.transforms import Affine2D
from numpy.typing import ArrayLike

from chromaloop.errors import ChromaloopError
from chromaloop.genome import Region
from chromaloop.plotting.style import CHANGE_COLOURS, GREY, PALETTE, SMALL, label
from chromaloop.plotting.views import MapView, range_names


class Look(NamedTuple):
    """How a kind of evidence is drawn: its `marker`, the line style of its `arc`, and whether it stands out.

    `widening` is how much wider than a circle the marker must be to hold the same dot.
    """

    marker: str
    widening: float
    arc: str
    strong: bool = False


EVIDENCE = {
    "dot": Look("o", 1, "solid", strong=True),
    "stripe": Look("s", 1, "dashed", strong=True),
    "inferred": Look("D", 1, "dotted"),
    "junction": Look("X", 2, "dashdot"),
    "spike": Look("v", 2.25, "dashdot"),
    "ridge": Look("^", 2.25, "dashdot"),
}
DOT_BINS = 3
"""A ring stays this many bins clear of its loop's anchors on each side, which leaves room for the dot's flanks."""
SHADES = ("#F0E442", "#56B4E9", "#0072B2", "#14206b")
"""The colours of a numeric column's quartiles, from light to dark. They avoid the reds of the map."""
LEGEND_ROW = 0.135
"""The height of a row of the legend, in inches."""

_INK = "#1c2128"
_BOLD, _THIN, _HALO = 0.55, 0.35, 0.35
_SMALLEST_RING = {True: 3.2, False: 2.4}
"""The clear width, in points, of a ring that stands out and of one that does not, however small the bins are drawn."""


class Pen(NamedTuple):
    """The colour and dashes of a class of loops. Those that do not stand out get smaller, thinner rings."""

    colour: str
    stands_out: bool = True
    dashes: tuple[int, tuple[float, float] | None] = (0, None)


_UNCHANGED = {
    "untested": Pen("#9aa2aa", False, (0, (0.5, 2))),
    "inconclusive": Pen("#59616a", False, (0, (1, 1.2))),
    "stable": Pen(CHANGE_COLOURS["stable"], False),
}


class Marks(NamedTuple):
    """Loops to draw: in one `colour`, or coloured `by` a column. Their `evidence`, if any, sets the shape."""

    name: str
    loops: pd.DataFrame
    colour: str
    above: bool = True
    by: str | None = None


Legend = dict[str, Line2D]
"""The entries of a legend, by their text."""


def draw_rings(panel: Axes, marks: Marks, view: MapView, turn: Affine2D) -> None:
    """Circle the loops in a view, each with a ring that clears its dot. `turn` takes a pixel's place to the panel's."""
    points_per_bp = 72 / panel.figure.dpi * np.linalg.norm((turn + panel.transData).get_matrix()[:2, :2], 2)
    for pen, evidence, loops in _batches(marks, view.region):
        look = EVIDENCE.get(evidence, EVIDENCE["dot"])
        anchor = np.maximum(np.maximum(loops.end1 - loops.start1, loops.end2 - loops.start2), view.resolution)
        dots = (anchor + 2 * DOT_BINS * view.resolution) * points_per_bp
        stands_out = pen.stands_out and (look.strong or marks.by is not None)
        line = _BOLD if stands_out else _THIN
        sizes = look.widening * (np.maximum(dots, _SMALLEST_RING[stands_out]) + line + stands_out * _HALO)
        x, y = turn.transform(loops[["right", "left"] if marks.above else ["left", "right"]].to_numpy(float)).T
        style = {"edgecolors": pen.colour, "linewidths": line, "linestyles": [pen.dashes]}
        rings = panel.scatter(x, y, sizes**2, marker=look.marker, facecolors="none", **style)  # type: ignore[arg-type]
        rings.set_path_effects(_halo(pen.colour) if stands_out else [])


def draw_arcs(panel: Axes, marks: Marks, region: Region) -> None:
    """Join the anchors of the loops in `region` by arcs that hang from the top of `panel`."""
    batches, angles = list(_batches(marks, region)), np.linspace(0, np.pi, 41)
    longest = max((np.max(loops.right - loops.left) for *_, loops in batches), default=1)
    for pen, evidence, loops in batches:
        left, right = loops.left.to_numpy(), loops.right.to_numpy()
        x = left[:, None] + (right - left)[:, None] * (1 - np.cos(angles)) / 2
        y = np.sqrt((right - left) / max(longest, 1))[:, None] * np.sin(angles)
        arcs = list(np.stack([x, y], axis=2))
        line = _BOLD if pen.stands_out else _THIN
        panel.add_collection(LineCollection(arcs, colors=pen.colour, linestyles=_arc_style(evidence), linewidths=line))
    panel.set_ylim(1.05, 0)


def legend_entries(
    lists: Sequence[Marks], region: Region, *, arcs: bool = False, sides: bool = False, reach: int | None = None
) -> Legend:
    """A legend entry for each colour and kind of evidence in `region`. `sides` adds "above" or "below" to names.

    With `reach`, the loops shown are those of a rectangle that is this many bp high.
    """
    pens: dict[str, Pen] = {}
    kinds: set[str] = set()
    for marks in lists:
        name = label(marks.name) + (f" ({'above' if marks.above else 'below'})" if sides else "")
        loops = _within(marks.loops, region, reach)
        kinds |= set(loops.get("evidence", ()))
        if marks.by is None:
            # A track of arcs has its name beside it, and needs no entry in the legend.
            pens |= {} if arcs else {name: Pen(marks.colour)}
            continue
        classes, palette = _classes(marks, loops)
        prefix, shown = f"{name}: " * (len(lists) > 1), set(classes)
        pens |= {prefix + label(text): pen for text, pen in palette.items() if text in shown}
    return {text: _handle(pen, "dot", arcs) for text, pen in pens.items()} | evidence_legend(kinds, arcs)


def evidence_legend(kinds: Container[str | None], arcs: bool = False) -> Legend:
    key = {kind: _handle(Pen(_INK if arcs else GREY), kind, arcs) for kind in EVIDENCE if kind in kinds}
    # These entries explain shapes. They are filled, so that `dot` is not taken for one more colour of ring.
    for handle in key.values():
        handle.set(markerfacecolor="#d9dde1", path_effects=[])
    return key


def _handle(pen: Pen, evidence: str, arcs: bool) -> Line2D:
    if arcs:
        return Line2D([], [], color=pen.colour, ls=_arc_style(evidence), lw=1.2 if pen.stands_out else _THIN)
    handle = ring([], [], pen.colour, evidence, 5)
    if not pen.stands_out:
        handle.set_path_effects([Stroke(linewidth=_THIN, dashes={"dash_offset": 0, "dash_list": pen.dashes[1]})])
    return handle


def legend_shape(key: Legend, width: float) -> tuple[int, int]:
    """The rows and columns of a legend that is at most `width` inches wide."""
    texts = list(key)
    for rows in range(1, len(texts) + 1):
        columns = np.array_split(np.array([len(text) for text in texts]), -(-len(texts) // rows))
        if sum(0.32 + 0.055 * column.max() for column in columns) <= width:
            return rows, len(columns)
    return len(texts), 1


def draw_legend(panel: Axes, key: Legend, width: float, above: float = 0) -> None:
    """Put the legend `above` inches over the top left corner of `panel`."""
    if key:
        height = panel.bbox.height / panel.figure.dpi
        panel.legend(
            key.values(),
            key,
            loc="lower left",
            bbox_to_anchor=(0, 1 + above / height),
            ncols=legend_shape(key, width)[1],
            fontsize=SMALL,
            borderpad=0,
            borderaxespad=0.3,
            columnspacing=1,
            handlelength=1.6,
            handletextpad=0.4,
            labelspacing=0.25,
        )


def ring(x: ArrayLike, y: ArrayLike, colour: str, evidence: str, size: float) -> Line2D:
    """The marker of a kind of evidence, `size` points wide, for a legend or a badge."""
    marker = EVIDENCE.get(evidence, EVIDENCE["dot"]).marker
    size *= 0.85 if marker in "sD" else 1
    return Line2D(x, y, ls="", marker=marker, ms=size, mfc="none", mec=colour, mew=_BOLD, path_effects=_halo(colour))


def _halo(colour: str) -> list[AbstractPathEffect]:
    """An outline in the opposite brightness, so that a ring shows on both light and dark pixels."""
    is_dark = np.dot(to_rgb(colour), (0.3, 0.59, 0.11)) < 0.45
    return [withStroke(linewidth=_BOLD + _HALO, foreground="white" if is_dark else _INK)]


def _arc_style(evidence: str) -> str:
    return EVIDENCE.get(evidence, EVIDENCE["dot"]).arc


def _batches(marks: Marks, region: Region) -> Iterator[tuple[Pen, str, pd.DataFrame]]:
    """Yield the pen, evidence and rows of each set of loops that look alike, in drawing order."""
    loops = _within(marks.loops, region)
    classes, palette = _classes(marks, loops)
    for text, pen in palette.items():
        own = loops[classes == text]
        for evidence, rows in own.groupby(own["evidence"].fillna("dot") if "evidence" in own else np.zeros(len(own))):
            yield pen, str(evidence), rows


def _within(loops: pd.DataFrame, region: Region, reach: int | None = None) -> pd.DataFrame:
    here = loops[loops.chrom1 == region.chrom]
    here = here.assign(left=(here.start1 + here.end1) / 2, right=(here.start2 + here.end2) / 2)
    if reach is not None:
        return here[
            ((here.left + here.right) / 2).between(region.start, region.end) & (here.right - here.left <= reach)
        ]
    return here[(here.left >= region.start) & (here.right < region.end)]


def _classes(marks: Marks, loops: pd.DataFrame) -> tuple[np.ndarray, dict[str, Pen]]:
    """The class of each of `loops`, and the pen of each class.

    Where possible, the classes come from the whole list, so that a colour means the same in every region.
    """
    if marks.by is None:
        return np.full(len(loops), ""), {"": Pen(marks.colour)}
    everywhere, values, missing = marks.loops[marks.by].dropna(), loops[marks.by], f"no {marks.by}"
    if everywhere.dtype.kind in "fiu" and everywhere.nunique() > len(SHADES):
        edges = np.unique(np.quantile(everywhere, np.linspace(0, 1, len(SHADES) + 1), method="nearest"))
        names = range_names(edges.tolist())
        names[0] = f"{marks.by} {names[0]}"
        classes = np.array(names, object)[np.searchsorted(edges[1:-1], values.to_numpy(float, na_value=0), "right")]
        palette = dict(zip(names, map(Pen, SHADES[-len(names) :]), strict=True))
    else:
        prefix = "" if everywhere.dtype.kind == "O" else f"{marks.by} "
        classes = np.array([f"{prefix}{value}" for value in values], object)
        distinct = everywhere.unique() if everywhere.nunique() <= len(PALETTE) else values.dropna().unique()
        if len(distinct) > len(PALETTE):
            raise ChromaloopError(
                f"{marks.by} has more values here than the {len(PALETTE)} colours; choose another `by`"
            )
        names = sorted((f"{prefix}{value}" for value in distinct), key=lambda name: (_rank(name), name))
        palette = {name: Pen(PALETTE[place % len(PALETTE)]) for place, name in enumerate(names)}
        if set(names) <= CHANGE_COLOURS.keys():
            palette = {name: _UNCHANGED.get(name, Pen(CHANGE_COLOURS[name])) for name in names}
    return np.where(values.isna(), missing, classes), {missing: Pen(GREY, False)} | palette


def _rank(name: str) -> int:
    return list(CHANGE_COLOURS).index(name) if name in CHANGE_COLOURS else 0
