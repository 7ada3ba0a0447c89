"""Draw a region of a map, with loops and tracks."""

import logging
from collections.abc import Iterator

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from chromaloop.contacts.resolution import choose_resolution
from chromaloop.errors import ChromaloopError
from chromaloop.evaluation.anchors import check_motifs, state_kinds
from chromaloop.evaluation.on_map import map_view
from chromaloop.genome import Length, Locus, Region, parse_region
from chromaloop.io.bigwig import BigWig
from chromaloop.io.named import Named, by_name, check_list_count, files_among
from chromaloop.io.output import StrPath, check_output
from chromaloop.io.tables import source_of
from chromaloop.io.tracks import Track, TrackSource, read_bed, read_genes, read_track
from chromaloop.loops.table import read_loops
from chromaloop.maps import MapSource, as_map
from chromaloop.parallel import thread_count
from chromaloop.plotting.locus import locus, locus_in
from chromaloop.plotting.marks import Marks
from chromaloop.plotting.style import colours, figure_format, save_figure
from chromaloop.plotting.views import Lane

log = logging.getLogger(__name__)

SIGNAL_POINTS = 1_000


def plot(
    contact_map: MapSource,
    region: Locus,
    output: StrPath | None = None,
    *,
    loops: "Named | None" = None,
    peaks: "Named | None" = None,
    motifs: TrackSource | None = None,
    states: TrackSource | None = None,
    genes: TrackSource | None = None,
    resolution: Length | None = None,
    balance: str = "auto",
    drop_out_of_bounds: bool = False,
    threads: int | None = None,
    ax: Axes | None = None,
) -> Figure:
    """Draw the heat map of a region, with loops and tracks.

    Parameters
    ----------
    contact_map, region, output
        A map, a region such as "chr8:127M-130M", and optionally a PDF, SVG or PNG file to write.
    loops, peaks : path, DataFrame or dict of them, optional
        The first list of loops is ringed above the diagonal, and the others below it.
    motifs, states, genes, resolution, balance, drop_out_of_bounds, threads
        As the options of `chromaloop plot`.
    ax : matplotlib.axes.Axes, optional
        Draw the map and its loops here instead of in a new figure. Tracks cannot be drawn then.

    Returns
    -------
    matplotlib.figure.Figure
        The new figure, or the one that holds `ax`.

    Examples
    --------
    >>> figure = chromaloop.plot("simulated.cool", "simulated:2M-5M", loops="loops.bedpe", genes="genes.bed")
    """
    loops, peaks = by_name(loops, "loops"), by_name(peaks, "track")
    check_list_count(loops, "loop lists")
    check_list_count(peaks, "tracks")
    if ax is not None and (peaks or any(track is not None for track in (motifs, states, genes))):
        raise ChromaloopError("tracks need panels of their own; leave out either them or `ax`")
    contact_map = as_map(contact_map)
    if output is not None:
        figure_format(output)
        check_output(output, files_among(contact_map.path, *loops.values(), *peaks.values(), motifs, states, genes))
    bounds, drop = contact_map.bounds, {"drop_out_of_bounds": drop_out_of_bounds}
    where = parse_region(region, contact_map.chromsizes)
    marks = [
        Marks(name, read_loops(loops[name], bounds, "the map", ranked=False, **drop), colour, above=place == 0)
        for place, (name, colour) in enumerate(colours(loops).items())
    ]
    size = choose_resolution([[contact_map]], resolution, allow_coarse=True)
    view = map_view([contact_map], where, size, balance, thread_count(threads), coarsen=not resolution)
    if not (view.matrix > 0).any():
        raise ChromaloopError(f"{contact_map.path} has no contacts in {where}; choose another region")

    lanes = [_lane(name, read_track(source, bounds, "the map", **drop), view.region) for name, source in peaks.items()]
    if motifs is not None:
        check_motifs(motifs := read_bed(motifs, bounds, "the map", **drop))
        lanes.append(Lane("Motifs", "motifs", _within(motifs, view.region)))
    if states is not None:
        lanes += _state_lanes(read_bed(states, bounds, "the map", **drop), view.region)
    if genes is not None:
        lanes.append(
            Lane(
                "Genes",
                "genes",
                _within(read_genes(genes, bounds, "the map", **drop), view.region).assign(chosen=False),
            )
        )
    figure = locus({"": view}, marks, lanes) if ax is None else locus_in(ax, {"": view}, marks)
    if output is not None:
        save_figure(figure, output)
    return figure


def _lane(name: str, track: Track, region: Region) -> Lane:
    if not isinstance(track, BigWig):
        return Lane(name, "intervals", _within(track, region))
    if region.chrom not in track.names:
        log.warning("%s has nothing on %s", track.path, region.chrom)
    edges = np.linspace(region.start, region.end, SIGNAL_POINTS + 1)
    values = track.means(region.chrom, np.array([region.start]), np.array([region.end]), SIGNAL_POINTS)[0]
    return Lane(name, "signal", pd.DataFrame({"start": edges[:-1], "end": edges[1:], "value": values}))


def _state_lanes(states: pd.DataFrame, region: Region) -> Iterator[Lane]:
    rows = _within(states.assign(kind=state_kinds(states)), region)
    for name, kind in (("Promoters", "P"), ("Enhancers", "E")):
        yield Lane(name, "intervals", rows[rows.kind == kind])


def _within(table: pd.DataFrame, region: Region) -> pd.DataFrame:
    here = table[table.chrom == region.chrom]
    if here.empty:
        log.warning("%s has nothing on %s", source_of(table), region.chrom)
    return here[(here.end > region.start) & (here.start < region.end)]
