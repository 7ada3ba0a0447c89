"""The page of a comparison between two conditions."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import pandas as pd

from chromaloop.differential.changes import Comparison
from chromaloop.differential.figures import agreement_matrix, ma_plot
from chromaloop.genome import format_length
from chromaloop.html.page import Block, Figure, Headline, Note, Section, Table, write_report
from chromaloop.io.output import StrPath
from chromaloop.plotting.style import label
from chromaloop.plotting.views import Tile
from chromaloop.plotting.windows import gallery, pile_ups

FEWEST_TO_CORRELATE = 3

_TEST_METHOD = (
    "Each map is balanced afresh, without the loops, and gets its own distance decay. A loop's contacts are counted in "
    "the square, from one pixel to about 10 kb on each side, in which it stands out most in the sum of all maps. A "
    "binomial model tests them against two parts of a ring about 15 to 50 kb away: the quadrant between the anchors, "
    "and the rest. A loop must differ from both and gets the larger p-value, so a domain that changes with its loop "
    "does not count. Its fold change is against the whole ring, less what the parts' disagreement beyond counting "
    "noise can explain. The test asks for a change of more than 10%, which balancing alone can cause."
)
_VARIANCE = {
    True: "Variance between replicates enters as a dispersion shared by all loops and a moderated scale for each.",
    False: "Without replicates, the test covers counting noise only.",
}
_UNTESTABLE = "where a map has no coverage, on the diagonal, or beyond the longest span asked for"
_TOP_COLUMNS = ["chrom1", "start1", "start2", "change", "log2_fold_change", "qvalue", "log2_contact_change"]


def describe_test(replicated: Iterable[bool]) -> str:
    """For a methods paragraph, given whether each comparison had replicates."""
    variance = [_VARIANCE[each] for each in sorted(set(replicated), reverse=True)]
    return " ".join([_TEST_METHOD, *variance, "The q-values are Benjamini and Hochberg's."])


def write_comparison(folder: StrPath, result: Comparison, called: bool, inputs: Iterable[StrPath]) -> Path:
    """`called` says that the loops were found in these maps, and not given."""
    origin = "called on the sum of all maps, after thinning the two sides to equal depth" if called else "given"
    maps = Table("samples", result.samples, "Contacts near the diagonal, in the stretches that hold loops.")
    sections = [
        Section("Summary", [*summary(result), maps]),
        Section("Agreement between maps", list(agreement(result))),
        Section("Changes", list(changes(result))),
        Section(
            "Methods",
            [
                f"The loops were {origin}. Bins are {format_length(result.resolution)}.",
                describe_test([result.replicated]),
            ],
        ),
    ]
    shown = [section for section in sections if section.blocks]
    return write_report(folder, "Loops that changed from a to b", shown, metrics(result), inputs=inputs)


def metrics(result: Comparison) -> dict[str, Any]:
    return {
        "a": result.conditions[0],
        "b": result.conditions[1],
        "resolution": result.resolution,
        "fdr": result.fdr,
        "loops": result.tally,
        "replicated": result.replicated,
        "variation_between_replicates": result.variation,
        "samples": result.samples,
    }


def summary(result: Comparison) -> Iterator[Block]:
    (a, b), tally = result.conditions, result.tally
    if tally["untested"] == len(result.table):
        why = f"all {len(result.table):,} lie {_UNTESTABLE}" if len(result.table) else "there are none"
        yield Note(f"No loop could be tested, so this says nothing about changes: {why}.")
        return
    yield Headline(f"{tally['gained']:,}", "gained", f"Stronger in {b} than in {a}, at q\u00a0<\u00a0{result.fdr:g}.")
    yield Headline(f"{tally['lost']:,}", "lost", f"Weaker in {b} than in {a}, at q\u00a0<\u00a0{result.fdr:g}.")
    yield Headline(f"{tally['stable']:,}", "stable", "No change was shown; with few contacts one may be missed.")
    if pd.notna(result.variation):
        yield Headline(f"{result.variation:.0%}", "variation between replicates", "Of a loop, beyond counting noise.")
    if not result.replicated:
        yield Note(
            "There are no replicates, so the test covers counting noise only. A change says that these two maps "
            "differ, not that the conditions do."
        )
    if tally["untested"]:
        yield Note(f"{tally['untested']:,} loops were not tested: they lie {_UNTESTABLE}.")


def agreement(result: Comparison, prefix: str = "") -> Iterator[Block]:
    if len(result.table) - result.tally["untested"] >= FEWEST_TO_CORRELATE:
        caption = (
            "Pearson's correlation of the loops' log enrichment. Replicates should agree at least as well as maps of "
            "different conditions. Counting noise lowers every value in shallow maps."
        )
        yield Figure(f"{prefix}agreement", agreement_matrix(result.agreement), caption)
        frame = result.agreement.round(4).rename_axis("sample").reset_index(allow_duplicates=True)
        yield Table(f"{prefix}agreement", frame, shown=False)


def changes(result: Comparison, prefix: str = "") -> Iterator[Block]:
    if not result.pile_ups:
        return
    yield Figure(
        f"{prefix}ma_plot",
        ma_plot(result.table, result.conditions),
        "Each dot is a loop. One that moves on the right only has changed together with its surroundings.",
    )
    rows = {
        label(condition): {
            f"{change} ({result.tally[change]:,})": (pair[side], f"centre {pair[side].flat[pair[side].size // 2]:.2f}")
            for change, pair in result.pile_ups.items()
        }
        for side, condition in enumerate(result.conditions)
    }
    yield Figure(
        f"{prefix}pile_ups",
        pile_ups(rows, result.resolution),
        "The mean map around each kind of loop, in each condition. The centre should differ, and not the whole square.",
    )
    if len(result.top):
        yield Figure(
            f"{prefix}top_changes",
            gallery({label(name): list(_tiles(result, side)) for side, name in enumerate(result.conditions)}),
            "The surest gains and losses, with the replicates of each condition summed.",
        )
        yield Table(f"{prefix}top_changes", result.top[_TOP_COLUMNS], "The loops above, from left to right.")


def _tiles(result: Comparison, side: int) -> Iterator[Tile]:
    for (_, loop), windows in zip(result.top.iterrows(), result.top_windows, strict=True):
        if side == 0:
            yield Tile(windows[0], f"{loop.change}, log2 {loop.log2_fold_change:+.1f}", "")
        else:
            yield Tile(windows[1], "", f"{label(loop.chrom1)}\n{loop.start1 / 1e6:.3f}–{loop.start2 / 1e6:.3f} Mb")
