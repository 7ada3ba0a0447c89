"""The tracks and loops of a locus, cut to its region and ready to draw."""

import logging
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from chromaloop.annotation.anchors import state_kinds
from chromaloop.errors import ChromaloopError, listing
from chromaloop.figures.places import is_any_of, whole_genes
from chromaloop.genome import Region
from chromaloop.io.bigwig import BigWig
from chromaloop.io.coordinates import Chromosomes
from chromaloop.io.tables import find_column, numbers, read_chunks, read_table, source_of
from chromaloop.io.tracks import Track
from chromaloop.loops.table import ANCHOR_COLUMNS, LoopSource, read_loops
from chromaloop.plotting.marks import Marks
from chromaloop.plotting.style import colours
from chromaloop.plotting.views import TrackView

log = logging.getLogger(__name__)

SIGNAL_POINTS = 1_000
LINK_COLUMNS = ("chrom", "element_start", "element_end", "gene", "tss")


def are_links(table: pd.DataFrame) -> bool:
    return set(LINK_COLUMNS) <= set(table.columns)


def loops_or_links(source: LoopSource, bounds: Chromosomes, genes: Sequence[str], drop: bool) -> pd.DataFrame:
    """Read a list of loops, or a table from `links`, which gives a loop from each element to its gene's start.

    If any of `genes` has links, only the links of those genes are kept.
    """
    can_be_read_twice = isinstance(source, pd.DataFrame) or Path(source).is_file()
    if can_be_read_twice and are_links(next(read_chunks(source, ["start1"]))):
        links = read_table(source, ["start1"])
        if (chosen := is_any_of(links.gene, genes)).any():
            links = links[chosen]
            log.info("%s: kept the %d links of %s", source_of(links), len(links), listing(links.gene.unique()))
        tss = numbers(links, "tss", whole=True)
        source = links.assign(chrom1=links.chrom, start1=links.element_start, end1=links.element_end)
        source = source.assign(chrom2=links.chrom, start2=tss, end2=tss + 1)
    return read_loops(source, bounds, ranked=False, drop_out_of_bounds=drop)


def loop_marks(lists: Mapping[str, pd.DataFrame], by: str | None) -> list[Marks]:
    """Put the first list above the diagonal and the others below, coloured by the column `by` or else `change`."""
    marks = []
    for place, (name, colour) in enumerate(colours(lists).items()):
        loops = lists[name]
        column = find_column(loops, by or "change")
        if column is not None and loops[column].isna().all():
            column = None
        marks.append(Marks(name, loops, colour, above=place == 0, by=column))
    if by is not None and not any(each.by for each in marks):
        held = dict.fromkeys(name for loops in lists.values() for name in loops.dropna(axis=1, how="all").columns)
        choices = listing([name for name in held if name not in ANCHOR_COLUMNS], 20)
        advice = f"choose from {choices}" if choices else "give `loops` that have it"
        raise ChromaloopError(f"no list of loops has values of {by!r} to colour by; {advice}")
    return marks


def virtual_4c_views(profiles: pd.DataFrame) -> Iterator[TrackView]:
    """Make a track of each sample in the table of `LocusMaps.virtual_4c`, whose first four columns are the bins."""
    for name, values in profiles.iloc[:, 4:].items():
        title = f"{name} 4C" if profiles.shape[1] > 5 else "Virtual 4C"
        yield TrackView(title, "virtual_4c", profiles.iloc[:, :4].assign(value=values))


def track_view(name: str, track: Track, region: Region) -> TrackView:
    if not isinstance(track, BigWig):
        return TrackView(name, "intervals", within(track, region))
    if region.chrom not in track.names:
        log.warning("%s has nothing on %s", track.path, region.chrom)
    edges = np.linspace(region.start, region.end, SIGNAL_POINTS + 1)
    values = track.means(region.chrom, np.array([region.start]), np.array([region.end]), SIGNAL_POINTS)[0]
    return TrackView(name, "signal", pd.DataFrame({"start": edges[:-1], "end": edges[1:], "value": values}))


def state_views(states: pd.DataFrame, region: Region) -> Iterator[TrackView]:
    rows = within(states.assign(kind=state_kinds(states)), region)
    for name, kind in (("Promoters", "P"), ("Enhancers", "E")):
        yield TrackView(name, "intervals", rows[rows.kind == kind])


def gene_view(genes: pd.DataFrame, region: Region, chosen: Sequence[str]) -> TrackView:
    """Make a track with one row for each gene. The `chosen` genes are highlighted."""
    rows = whole_genes(within(genes, region))
    return TrackView("Genes", "genes", rows.assign(chosen=is_any_of(rows["name"], chosen)))


def within(table: pd.DataFrame, region: Region) -> pd.DataFrame:
    here = table[table.chrom == region.chrom]
    if here.empty:
        log.warning("%s has nothing on %s", source_of(table), region.chrom)
    return here[(here.end > region.start) & (here.start < region.end)]
