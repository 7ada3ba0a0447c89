"""Curves and bars that compare named lists of loops. The argument `colours` sets the lists, their order and colours."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Patch
from matplotlib.ticker import FuncFormatter, LogLocator, MaxNLocator, PercentFormatter

from chromaloop.plotting.style import GREY, label, legend, panels, plain_log_ticks, styled

Panels = Mapping[str, pd.DataFrame]
"""A table for each panel, by its title. Rows belong to the list named in their `call_set` column."""

UPSET_BARS = 16
# These are from Paul Tol's set, and differ from the colours of the first seven lists.
_SEGMENTS = ("#332288", "#882255", "#999933", "#88CCEE", "#DDCC77", "#dfe3e7")


@styled
def curves(
    tables: Panels,
    x: str,
    y: str,
    colours: Mapping[str, str],
    axis_labels: tuple[str, str],
    *,
    log_x: bool = False,
    percent: bool = False,
    control: str | None = None,
    baseline: float | None = None,
    mark: float | None = None,
) -> Figure:
    """Draw a line for each list, and its `control` column dashed. Grey lines mark y = `baseline` and x = `mark`."""
    width, height = {1: (5.0, 3.2), 2: (3.7, 2.7), 4: (3.7, 2.7)}.get(len(tables), (3.0, 2.6))
    figure, axes = panels(len(tables), width, height, 2 if len(tables) == 4 else 3)
    for panel, (title, table) in zip(axes, tables.items(), strict=True):
        for place, (name, colour) in enumerate(colours.items()):
            rows = table[table.call_set == name]
            dot = "o" if rows[y].count() == 1 else None
            panel.plot(rows[x], rows[y], color=colour, marker=dot, zorder=4 if place == 0 else 3)
            if control:
                panel.plot(rows[x], rows[control], color=colour, linestyle="--", linewidth=0.9)
        if baseline is not None:
            panel.axhline(baseline, color=GREY, linewidth=0.7)
        if mark is not None:
            panel.axvline(mark, color=GREY, linewidth=0.7, linestyle=":")
        panel.set(title=title, xlabel=axis_labels[0], ylabel=axis_labels[1])
        panel.set_ylim(bottom=min(0, panel.get_ylim()[0]) if table[y].min() < 0 else 0)
        drawn = table[x][(table[x] > 0) & np.isfinite(table[y].astype(float))]
        if log_x and len(drawn):
            panel.set_xscale("log")
            ratio = drawn.max() / drawn.min()
            panel.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5) if ratio < 30 else (1, 3) if ratio < 500 else (1,)))
            plain_log_ticks(panel.xaxis)
        else:
            panel.margins(x=0)
            panel.xaxis.set_major_locator(MaxNLocator(5, steps=[1, 2, 2.5, 5, 10], integer=True))
            panel.xaxis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:,.0f}".replace("-", "−")))
        if percent:
            panel.set_ylim(0, 1.02)
            panel.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    legend(figure, dict(colours), "random control" if control else None)
    return figure


@styled
def grouped_bars(tables: Panels, group: str, y: str, colours: Mapping[str, str], axis_label: str) -> Figure:
    """For each value of the column `group`, a bar for each list."""
    groups = list(next(iter(tables.values()))[group].unique())
    width = float(np.clip(1.2 + 0.12 * len(groups) * (len(colours) + 1), 3.0, 9 / len(tables)))
    figure, axes = panels(len(tables), width, 2.7)
    for panel, (title, table) in zip(axes, tables.items(), strict=True):
        for place, (name, colour) in enumerate(colours.items()):
            heights = table[table.call_set == name].set_index(group)[y].reindex(groups)
            shift = (place + 0.5) / len(colours) - 0.5
            panel.bar(np.arange(len(groups)) + 0.8 * shift, heights, 0.8 / len(colours), color=colour)
        names = [label(name) for name in groups]
        crowded = 0.075 * len(groups) * max(map(len, names)) > width - 0.6
        panel.set_xticks(range(len(groups)), names, rotation=30 * crowded, ha="right" if crowded else "center")
        panel.set(title=title, ylabel=axis_label)
        if panel is not axes[0]:
            panel.sharey(axes[0])
    axes[0].autoscale(axis="y")
    legend(figure, dict(colours))
    return figure


@styled
def stacked_shares(tables: Panels, part: str, colours: Mapping[str, str]) -> Figure:
    """Draw a bar for each list, divided into the `share` of each `part`, of which there can be six."""
    parts = list(next(iter(tables.values()))[part].unique())
    fills = _SEGMENTS[: len(parts)]
    figure, axes = _rows_of_lists(tables, colours, extra_height=0.3)
    for panel, table in zip(axes, tables.values(), strict=True):
        shares = table.pivot(index="call_set", columns=part, values="share").reindex(list(colours))[parts].fillna(0)
        for place, (name, fill) in enumerate(zip(parts, fills, strict=True)):
            left = shares.cumsum(axis=1)[name] - shares[name]
            bars = panel.barh(range(len(colours)), shares[name], 0.72, left, color=fill, edgecolor="white", lw=0.5)
            texts = [f"{100 * share:.0f}" if share >= 0.055 else "" for share in shares[name]]
            ink = "white" if place < 2 else "black"
            panel.bar_label(bars, texts, label_type="center", color=ink, fontsize=7.5)
        panel.set_xlabel("Share of calls")
    handles = [Patch(color=fill) for fill in fills]
    figure.legend(handles, parts, loc="outside upper center", ncols=len(parts), handlelength=1, columnspacing=1.2)
    return figure


@styled
def shares_with_intervals(
    tables: Panels, total: str, colours: Mapping[str, str], axis_label: str, chance: float
) -> Figure:
    """Draw a bar for each list's `share`, with its interval from `low` to `high`, and write its `total` beside it."""
    figure, axes = _rows_of_lists(tables, colours)
    for panel, table in zip(axes, tables.values(), strict=True):
        rows = table.set_index("call_set").reindex(list(colours))
        panel.barh(range(len(rows)), rows.share, 0.72, color=list(colours.values()))
        panel.hlines(range(len(rows)), rows.low, rows.high, color="#333333", linewidth=1)
        for place, count in enumerate(rows[total]):
            panel.text(1.02, place, f"n = {count:,}", va="center", fontsize=7.5, color="#505a65")
        panel.axvline(chance, color="#333333", linestyle="--", linewidth=0.8)
        panel.set_xlabel(axis_label)
    return figure


@styled
def upset(tables: Mapping[str, pd.DataFrame], colours: Mapping[str, str]) -> Figure:
    """UpSet plots side by side, from tables of `members` and `loops`, tallest first."""
    bars = min(UPSET_BARS, max(map(len, tables.values())))
    heights = [1.7, 0.2 * len(colours)]
    figure = Figure(figsize=(1.2 + len(tables) * max(2.4, 0.245 * bars), sum(heights) + 0.4), layout="constrained")
    grid = figure.subplots(2, len(tables), sharex="col", sharey="row", height_ratios=heights, squeeze=False)
    for (top, dots), (title, table) in zip(grid.T, tables.items(), strict=True):
        shown, rest = table.head(UPSET_BARS), table.loops[UPSET_BARS:]
        fills = [colours[members[0]] if len(members) == 1 else "#444b52" for members in shown.members]
        drawn = top.bar(range(len(shown)), shown.loops, 0.7, color=fills)
        top.bar_label(drawn, fmt="{:,.0f}", fontsize=7, padding=1, rotation=90 * (shown.loops.max() >= 1000))
        top.set_title(title)
        top.margins(y=0.2)
        top.tick_params(bottom=False)
        if len(rest):
            more = f"{rest.sum():,} more loops in\n{len(rest)} other combinations"
            top.text(1, 0.97, more, transform=top.transAxes, ha="right", va="top", fontsize=7, color="#505a65")
        _membership(dots, list(shown.members), colours)
        dots.set_xlim(-0.6, max(bars, 1) - 0.4)
    grid[0, 0].set_ylabel("Loops")
    grid[0, 0].yaxis.set_major_locator(MaxNLocator(4, integer=True))
    return figure


def _membership(panel: Axes, combinations: Sequence[tuple[str, ...]], colours: Mapping[str, str]) -> None:
    for row, (name, colour) in enumerate(colours.items()):
        fills = [colour if name in members else "#e4e8ec" for members in combinations]
        panel.scatter(range(len(fills)), [row] * len(fills), 34, c=fills, linewidths=0, zorder=3)
    rows = [[list(colours).index(name) for name in members] for members in combinations]
    panel.vlines(range(len(rows)), list(map(min, rows)), list(map(max, rows)), color="#444b52", linewidth=1)
    panel.set_yticks(range(len(colours)), map(label, colours))
    panel.set(xticks=[], ylim=(len(colours) - 0.5, -0.5), frame_on=False)
    panel.tick_params(length=0)


def _rows_of_lists(tables: Panels, colours: Mapping[str, str], extra_height: float = 0) -> tuple[Figure, list[Axes]]:
    """Panels with a row for each list and an x axis from 0 to 100%."""
    size = (1.4 + 3.7 * len(tables), 0.85 + extra_height + 0.27 * len(colours))
    figure = Figure(figsize=size, layout="constrained")
    axes = list(figure.subplots(1, len(tables), sharey=True, squeeze=False)[0])
    for panel, title in zip(axes, tables, strict=True):
        panel.set(title=title, xlim=(0, 1), ylim=(len(colours) - 0.4, -0.6))
        panel.set_yticks(range(len(colours)), map(label, colours))
        panel.tick_params(axis="y", length=0)
        panel.xaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    return figure, axes
