"""The part of an evaluation's page that says whether the library was sequenced deeply enough."""

from collections.abc import Iterator

import matplotlib.figure
import pandas as pd
from matplotlib.ticker import FuncFormatter, MaxNLocator

from chromaloop.evaluation.forecast import COVERAGE
from chromaloop.evaluation.saturation import KINDS, verdict
from chromaloop.html.page import Block, Figure, Note, Table
from chromaloop.plotting.style import GREY, colours, panels, styled

_LABELS = {
    "fraction": "multiple of the reads",
    "smallest_gain": "smallest gain (fold)",
    "smallest_loss": "smallest loss (share)",
}


def saturation_blocks(table: pd.DataFrame) -> Iterator[Block]:
    scaled = "“Scaled” rows were called on every second chromosome. " if "scaled" in set(table.basis) else ""
    yield Note(verdict(table))
    yield Figure(
        "saturation",
        _figure(table),
        "Filled points were called on a random part of the contacts, or on all of them. Open points are forecasts, "
        f"shaded with their {COVERAGE:.0%} interval. A curve that still climbs means that more reads would find more. "
        "On real maps, the forecast of dots at four times the reads has tended to be too low.",
    )
    yield Table(
        "saturation",
        table,
        f"Every row has the bin size that suits the map now. {scaled}"
        "The forecast assumes that new reads are new contacts, so a "
        "library with many duplicates will fall short of it. The last two columns give the smallest change in today's "
        "median dot that two libraries of that depth would show; a missing loss means that its vanishing would not.",
        labels=_LABELS,
    )


def saturation_methods(table: pd.DataFrame, seed: int) -> str:
    where = " of every second chromosome" if "scaled" in set(table.basis) else ""
    return (
        f"To assess saturation, loops were called again on a random half and a random quarter of the contacts{where} "
        f"(seed {seed}). The numbers of loops and dots at twice and four times the depth were forecast by applying to "
        "all contacts the thresholds of score and p-value at which the half and the quarter gave as many calls as all "
        f"contacts did. Their {COVERAGE:.0%} intervals came from resampling stretches of the genome."
    )


@styled
def _figure(table: pd.DataFrame) -> matplotlib.figure.Figure:
    figure, axes = panels(len(KINDS), 3.7, 2.7)
    called, ahead = table[table.fraction <= 1], table[table.fraction >= 1]
    for panel, (kind, colour) in zip(axes, colours(KINDS).items(), strict=True):
        best = ahead[kind].astype(float)
        low, high = (ahead[f"{kind}_{end}"].astype(float).fillna(best) for end in ("low", "high"))
        panel.fill_between(ahead.fraction, low, high, color=colour, alpha=0.18, linewidth=0)
        panel.plot(ahead.fraction, best, "o--", color=colour, markerfacecolor="white", linewidth=1)
        panel.plot(called.fraction, called[kind].astype(float), "o-", color=colour, clip_on=False)
        panel.axvline(1, color=GREY, linewidth=0.7, linestyle=":")
        panel.set(xlabel="Reads, as a multiple of this library's", ylabel=kind.capitalize(), xlim=(0, 4.15))
        panel.set_ylim(0, max(panel.get_ylim()[1], 1))
        panel.set_xticks(range(5))
        panel.yaxis.set_major_locator(MaxNLocator(5, integer=True))
        panel.yaxis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:,.0f}"))
    return figure
