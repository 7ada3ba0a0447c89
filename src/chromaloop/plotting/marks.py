"""Loops drawn as rings on a map or as arcs beneath it, and their legend."""

from collections.abc import Container, Iterator, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.colors import to_rgb
from matplotlib.lines import Line2D
from matplotlib.patheffects import withStroke
from numpy.typing import ArrayLike

from chromaloop.errors import ChromaloopError
from chromaloop.genome import Region
from chromaloop.plotting.style import CHANGE_COLOURS, GREY, PALETTE, SMALL, label
from chromaloop.plotting.views import range_names

EVIDENCE = {"dot": ("o", "solid"), "stripe": ("s", "dashed"), "inferred": ("^", "dotted")}
EVIDENCE |= {"junction": ("X", "dashdot"), "spike": ("v", "dashdot"), "ridge": ("D", "dashdot")}
"""The marker shape and the line style of the arc for each kind of evidence."""
SHADES = ("#F0E442", "#56B4E9", "#0072B2", "#14206b")
"""The colours of a numeric column's quartiles, from light to dark. They avoid the reds of the map."""
LEGEND_ROW = 0.135
"""The height of a row of the legend, in inches."""

_INK = "#1c2128"


class Marks(NamedTuple):
    """Loops to draw: in one `colour`, or coloured `by` a column. Their `evidence`, if any, sets the shape."""

    name: str
    loops: pd.DataFrame
    colour: str
    above: bool = True
    by: str | None = None


Legend = dict[str, Line2D]
"""The entries of a legend, by their text."""


def draw_rings(panel: Axes, marks: Marks, region: Region, size: float, *, rotated: bool = False) -> None:
    """Circle the loops in `region` with markers `size` points wide, on a square map or one `rotated` to a triangle."""
    for colour, evidence, left, right in _batches(marks, region):
        x, y = (right, left) if marks.above else (left, right)
        if rotated:
            x, y = (left + right) / 2, right - left
        panel.add_line(ring(x, y, colour, evidence, size))


def draw_arcs(panel: Axes, marks: Marks, region: Region) -> None:
    """Join the anchors of the loops in `region` by arcs that hang from the top of `panel`."""
    batches, angles = list(_batches(marks, region)), np.linspace(0, np.pi, 41)
    longest = max((np.max(right - left) for *_, left, right in batches), default=1)
    for colour, evidence, left, right in batches:
        x = left[:, None] + (right - left)[:, None] * (1 - np.cos(angles)) / 2
        y = np.sqrt((right - left) / max(longest, 1))[:, None] * np.sin(angles)
        arcs = list(np.stack([x, y], axis=2))
        panel.add_collection(LineCollection(arcs, colors=colour, linestyles=_style(evidence)[1], linewidths=0.9))
    panel.set_ylim(1.05, 0)


def legend_entries(lists: Sequence[Marks], region: Region, *, arcs: bool = False, sides: bool = False) -> Legend:
    """A legend entry for each colour and kind of evidence in `region`. `sides` adds "above" or "below" to names."""
    colours: dict[str, str] = {}
    kinds: set[str] = set()
    for marks in lists:
        name = label(marks.name) + (f" ({'above' if marks.above else 'below'})" if sides else "")
        loops = _within(marks.loops, region)
        kinds |= set(loops.get("evidence", ()))
        if marks.by is None:
            # A track of arcs has its name beside it, and needs no entry in the legend.
            colours |= {} if arcs else {name: marks.colour}
            continue
        classes, palette = _classes(marks, loops)
        prefix, shown = f"{name}: " * (len(lists) > 1), set(classes)
        colours |= {prefix + label(text): colour for text, colour in palette.items() if text in shown}
    return {text: _handle(colour, "dot", arcs) for text, colour in colours.items()} | evidence_legend(kinds, arcs)


def evidence_legend(kinds: Container[str | None], arcs: bool = False) -> Legend:
    return {kind: _handle(_INK, kind, arcs) for kind in EVIDENCE if kind in kinds}


def _handle(colour: str, evidence: str, arcs: bool) -> Line2D:
    return Line2D([], [], color=colour, ls=_style(evidence)[1], lw=1.2) if arcs else ring([], [], colour, evidence, 5)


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
    """Open markers, outlined in the opposite brightness so that they show on both light and dark pixels."""
    shape, is_dark = _style(evidence)[0], np.dot(to_rgb(colour), (0.3, 0.59, 0.11)) < 0.66
    outline = [withStroke(linewidth=1.8, foreground="white" if is_dark else _INK)]
    return Line2D(x, y, ls="", marker=shape, ms=size, mfc="none", mec=colour, mew=1.1, path_effects=outline)


def _style(evidence: str) -> tuple[str, str]:
    return EVIDENCE.get(evidence, EVIDENCE["dot"])


def _batches(marks: Marks, region: Region) -> Iterator[tuple[str, str, np.ndarray, np.ndarray]]:
    """Yield the colour, evidence and anchor midpoints of each set of loops that look alike, in drawing order."""
    loops = _within(marks.loops, region)
    classes, palette = _classes(marks, loops)
    for text, colour in palette.items():
        own = loops[classes == text]
        for evidence, rows in own.groupby(own["evidence"].fillna("dot") if "evidence" in own else np.zeros(len(own))):
            yield colour, str(evidence), rows.left.to_numpy(), rows.right.to_numpy()


def _within(loops: pd.DataFrame, region: Region) -> pd.DataFrame:
    here = loops[loops.chrom1 == region.chrom]
    here = here.assign(left=(here.start1 + here.end1) / 2, right=(here.start2 + here.end2) / 2)
    return here[(here.left >= region.start) & (here.right < region.end)]


def _classes(marks: Marks, loops: pd.DataFrame) -> tuple[np.ndarray, dict[str, str]]:
    """The class of each of `loops`, and the colour of each class.

    Where possible, the classes come from the whole list, so that a colour means the same in every region.
    """
    if marks.by is None:
        return np.full(len(loops), ""), {"": marks.colour}
    everywhere, values, missing = marks.loops[marks.by].dropna(), loops[marks.by], f"no {marks.by}"
    if everywhere.dtype.kind in "fiu" and everywhere.nunique() > len(SHADES):
        edges = np.unique(np.quantile(everywhere, np.linspace(0, 1, len(SHADES) + 1), method="nearest"))
        names = range_names(edges.tolist())
        names[0] = f"{marks.by} {names[0]}"
        classes = np.array(names, object)[np.searchsorted(edges[1:-1], values.to_numpy(float, na_value=0), "right")]
        palette = dict(zip(names, SHADES[-len(names) :], strict=True))
    else:
        prefix = "" if everywhere.dtype.kind == "O" else f"{marks.by} "
        classes = np.array([f"{prefix}{value}" for value in values], object)
        distinct = everywhere.unique() if everywhere.nunique() <= len(PALETTE) else values.dropna().unique()
        if len(distinct) > len(PALETTE):
            raise ChromaloopError(
                f"{marks.by} has more values here than the {len(PALETTE)} colours; choose another `by`"
            )
        names = sorted((f"{prefix}{value}" for value in distinct), key=lambda name: (_rank(name), name))
        palette = {name: PALETTE[place % len(PALETTE)] for place, name in enumerate(names)}
        if set(names) <= CHANGE_COLOURS.keys():
            palette = {name: CHANGE_COLOURS[name] for name in names}
    return np.where(values.isna(), missing, classes), {missing: GREY} | palette


def _rank(name: str) -> int:
    return list(CHANGE_COLOURS).index(name) if name in CHANGE_COLOURS else 0
