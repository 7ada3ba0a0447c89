"""The page for the in-silico mutagenesis of one pair."""

import logomaker
import matplotlib.figure
import pandas as pd
from matplotlib.axes import Axes

from chromaloop.html.page import Block, Figure, Headline, Note, Section, Table, write_report
from chromaloop.io.output import StrPath
from chromaloop.plotting.style import GREY, panels, styled
from chromaloop.yy1.methods import describe_scoring
from chromaloop.yy1.motif import motif_places
from chromaloop.yy1.results import REPLACEMENTS, Explanation

CLOSE_UP_BP = 80
SLIGHT_CHANGE = 0.1
_BASE_COLOURS = {"A": "#009E73", "C": "#0072B2", "G": "#E69F00", "T": "#D55E00"}


def write_explanation(result: Explanation, output: StrPath, inputs: list[StrPath]) -> None:
    metrics = {name: getattr(result, name) for name in ("model", "row", "score", "score_replaced", "sites")}
    write_report(output, "What a YY1 score rests on", explanation_sections(result), metrics, inputs=inputs)


def explanation_sections(result: Explanation) -> list[Section]:
    largest = result.mutations.sort_values("change", key=abs, ascending=False, na_position="first").head(15)
    blocks: list[Block] = [
        Figure(
            "logo",
            sequence_logo(result),
            "Each base's height is the mean fall in the score's log-odds when it is changed: bases above the line hold "
            "the score up. Under each anchor's whole window is a close-up of the part that matters most. A grey band "
            "is the core of the YY1 motif. Each anchor has its own scale.",
        ),
        Table(
            "largest_changes",
            largest,
            "Positions count from 0 in the sequence as given. Where the site moved, the anchor was centred on another "
            "match to the motif; with none left, there is no score.",
        ),
        Table("mutations", result.mutations, shown=False),
        Table("importance", result.importance, shown=False),
    ]
    return [
        Section("The score and the YY1 sites", _sites(result)),
        Section("Every single-base change", blocks),
        Section("Methods", [_methods(result)]),
    ]


def _methods(result: Explanation) -> str:
    text = (
        f"{describe_scoring('The pair of anchors was', [result.model])} For in-silico mutagenesis, each base in the "
        "anchors' windows was changed to each other base in turn, and a position's importance was the mean fall in the "
        "score's log-odds."
    )
    if len(result.sites):
        text += (
            f" The 13 bp of both YY1 sites were also replaced {REPLACEMENTS} times by bases drawn from their windows, "
            "and the loss of each site's match to the motif was measured in bits."
        )
    return text


def _sites(result: Explanation) -> list[Block]:
    score = Headline(f"{result.score:.3f}", "Score", f"of row {result.row:,}, by {result.model}")
    if result.sites.empty:
        limit = "does not look for the YY1 motif, and may score a destroyed site higher than an intact one"
        return [score, Note(f"{result.model} {limit}. The default model reports the sites and their loss in bits.")]
    change = abs(result.score - result.score_replaced)
    verdict = "barely depends on the YY1 sites" if change < SLIGHT_CHANGE else "is no measure of the YY1 sites"
    lost = (result.sites.bits - result.sites.bits_replaced).sum()
    return [
        score,
        Headline(f"{result.score_replaced:.3f}", "Score with both sites replaced", "by random bases"),
        Headline(f"{lost:.1f} bits", "Loss of the two motifs", "in the same replacement"),
        Note(
            f"The score {verdict}: replacing both changes it by {change:.3f}. A site chooses the window, and the "
            "network is trained to judge the DNA around it. For what a variant does to YY1's motif, read the bits lost."
        ),
        Table(
            "sites",
            result.sites,
            f"Each site's match to the motif, and its mean over {REPLACEMENTS} replacements of its 13 bp by bases "
            "drawn from its window. The windows stay where they were.",
        ),
        Figure(
            "sites",
            site_logos(result),
            "The mean loss when a base of the site is changed: above in the score's log-odds, on the scale of the "
            "anchor's logo below, and under it in the motif's bits. A change to the core moves the window to another "
            "match, or leaves no score.",
        ),
    ]


@styled
def site_logos(result: Explanation) -> matplotlib.figure.Figure:
    figure, axes = panels(4, 4.25, 1.45, columns=2)
    for (side, core, strand), top, bottom in zip(
        result.sites[["anchor", "site", "strand"]].to_numpy(), axes[:2], axes[2:], strict=True
    ):
        bases = _of_anchor(result, side)
        site = bases[bases.index.isin(motif_places(core, strand == "-"))]
        _letters(top, site, "importance")
        _letters(bottom, site, "bits_lost")
        top.set(title=f"Site of anchor {side} ({strand} strand)", ylim=_limits(bases.importance), ylabel="importance")
        bottom.set(ylim=_limits(result.importance.bits_lost), ylabel="bits lost")
        bottom.set_xlabel("position in the sequence (bp)")
    return figure


@styled
def sequence_logo(result: Explanation) -> matplotlib.figure.Figure:
    figure, axes = panels(4, 8.5, 1.45, columns=1)
    for side, (whole, close) in enumerate((axes[:2], axes[2:]), 1):
        bases = _of_anchor(result, side)
        first, last = bases.index[0], bases.index[-1]
        limits = _limits(bases.importance)
        middle = first + int(bases.importance.pow(2).rolling(15, center=True, min_periods=1).sum().argmax())
        left = min(max(middle - CLOSE_UP_BP // 2, first), last + 1 - CLOSE_UP_BP)
        colour = [_BASE_COLOURS.get(base, GREY) for base in bases.base]
        whole.vlines(bases.index, 0, bases.importance, colors=colour, linewidth=0.9)
        whole.axvspan(left - 0.5, left + CLOSE_UP_BP - 0.5, fill=False, edgecolor=GREY, linewidth=0.8)
        whole.set(title=f"Anchor {side}", xlim=(first - 1, last + 1), ylim=limits, ylabel="importance")
        _letters(close, bases.loc[left : left + CLOSE_UP_BP - 1], "importance")
        if side in result.cores:
            for ax in (whole, close):
                ax.axvspan(result.cores[side] - 0.5, result.cores[side] + 3.5, color="#d5d9dd", linewidth=0, zorder=-1)
        close.set(xlim=(left - 0.5, left + CLOSE_UP_BP - 0.5), ylim=limits, ylabel="importance")
    axes[-1].set_xlabel("position in the sequence (bp)")
    return figure


def _of_anchor(result: Explanation, side: int) -> pd.DataFrame:
    return result.importance[result.importance.anchor == side].fillna({"importance": 0}).set_index("position")


def _limits(heights: pd.Series) -> tuple[float, float]:
    return min(heights.min(), 0) * 1.05 - 1e-6, max(heights.max(), 0) * 1.05 + 1e-6


def _letters(ax: Axes, bases: pd.DataFrame, height: str) -> None:
    heights = pd.DataFrame({base: bases[height].where(bases.base == base, 0.0) for base in _BASE_COLOURS})
    logomaker.Logo(heights, ax=ax, color_scheme=_BASE_COLOURS, flip_below=False, font_name="DejaVu Sans")
