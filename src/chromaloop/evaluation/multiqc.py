"""The headline numbers of an evaluation, for MultiQC."""

import re
from collections.abc import Iterator, Mapping, Sequence

import pandas as pd

from chromaloop.html.multiqc import Column, MultiqcTable
from chromaloop.io.map_paths import split_source

_CALLS = {
    "calls": Column("Loops", "Loops in the list"),
    "dot": Column("Dots", "Loops that the map proves to be dots"),
    "enrichment": Column("Loop enrichment", "Mean observed over expected at the centre of the loops' pile-up", 2),
    "median_span": Column("Median span", "Median distance between a loop's anchors", 0, " kb"),
}
_SUPPORT = {
    "calls": _CALLS["calls"],
    "supported": Column("Supported", "Loops that match one in the reference"),
    "chance": Column("By chance", "The same count for loops that were moved along their chromosome", 1),
}
_MOTIFS = {
    "oriented": Column("Oriented loops", "Loops with one motif direction in each anchor"),
    "share": Column("Convergent", "The share of those whose motifs face each other; chance is 25%", 0, "%"),
}
_HELD_OUT = {
    "calls": Column("Loops in one half", "Loops called on a random half of the contacts"),
    "confirmed": Column("Confirmed", "Those that are dots in the other half"),
    "chance": _SUPPORT["chance"],
}
_SATURATION = {
    "dots_1": Column("Dots", "Dots in this library"),
    "dots_2": Column("Dots at 2×", "Forecast for twice the reads"),
    "dots_4": Column("Dots at 4×", "Forecast for four times the reads"),
    "smallest_gain": Column("Smallest gain", "Fold gain in the median dot that two such libraries would show", 1),
}


def multiqc_tables(paths: Sequence[str], tables: Mapping[str, pd.DataFrame]) -> Iterator[MultiqcTable]:
    """A row is named after the map's `paths`, and after its list if there are several. It covers the whole list."""
    sample, lists = "+".join(map(_sample_name, paths)), tables["call_sets"].set_index("call_set")

    def whole_lists(name: str) -> pd.DataFrame:
        rows = tables[name][tables[name].scope == "all"]
        return rows.set_axis([f"{sample} | {_plain(each)}" if len(lists) > 1 else sample for each in rows.call_set])

    calls = whole_lists("summary")
    calls = calls.assign(median_span=calls.median_span / 1000, dot=calls.call_set.map(lists.get("dot", {})))
    yield MultiqcTable("calls", "loops", "Chromatin loops.", _CALLS, calls, general=True)
    if "support" in tables:
        rows = whole_lists("support")
        rows = rows.set_axis(rows.index + " | " + rows.reference.map(_plain).to_numpy())
        yield MultiqcTable("support", "support", "Loops that an independent experiment also has.", _SUPPORT, rows)
    if "motifs" in tables:
        rows = whole_lists("motifs").assign(share=lambda rows: 100 * rows.share)
        yield MultiqcTable("motifs", "CTCF motifs", "The orientation of motifs at the anchors.", _MOTIFS, rows)
    if "held_out" in tables:
        rows = tables["held_out"].tail(1).set_axis([sample])
        yield MultiqcTable("held_out", "held-out reads", "Loops tested in reads that were not used.", _HELD_OUT, rows)
    if "saturation" in tables:
        curve = tables["saturation"].set_index("fraction").drop(columns="basis").astype(float)
        row = {f"dots_{factor}": curve.dots[factor] for factor in (1, 2, 4)} | {"smallest_gain": curve.smallest_gain[1]}
        rows = pd.DataFrame(row, [sample])
        yield MultiqcTable("saturation", "sequencing depth", "What more reads would give.", _SATURATION, rows)


def _sample_name(path: str) -> str:
    """The file's stem, as other tools name the sample, with any choice of cells after it."""
    file, part = split_source(path)
    return f"{file.stem} {_plain(part)}".strip()


def _plain(name: str) -> str:
    """MultiQC cuts a name at anything that looks like a file's suffix, and keeps only the end of a path."""
    return re.sub(r"[./]", "_", name)
