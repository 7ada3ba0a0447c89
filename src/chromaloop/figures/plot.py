"""Draw a region of one or more maps, with loops and tracks."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.colors import Colormap
from matplotlib.figure import Figure

from chromaloop.annotation.anchors import check_motifs
from chromaloop.errors import ChromaloopError, listing
from chromaloop.figures import tracks
from chromaloop.figures.locus import LocusMaps, find_frame, read_frame, whole_bins
from chromaloop.figures.places import find_shade, find_viewpoint
from chromaloop.figures.samples import SampleSources, all_maps, as_samples
from chromaloop.figures.saving import check_colour_maps, check_figure, check_limits, inches, save_with_tables
from chromaloop.genome import Length, Loci, Locus, Region, parse_length, region_texts
from chromaloop.io.named import Named, by_name, check_list_count, files_among
from chromaloop.io.output import StrPath
from chromaloop.io.tracks import TrackSource, read_bed, read_genes, read_track
from chromaloop.loops.selection import Labels, only_in_lists
from chromaloop.plotting.locus import LAYOUTS, locus, triangle_reach
from chromaloop.plotting.views import MapView, TrackView


def plot(
    contact_map: SampleSources,
    region: Locus,
    output: StrPath | None = None,
    *,
    layout: str = "squares",
    ratio: bool = False,
    over_expected: bool = False,
    loops: "Named | None" = None,
    by: str | None = None,
    only: Labels | None = None,
    arcs: bool = False,
    viewpoint: Length | None = None,
    shade: "Loci | None" = None,
    peaks: "Named | None" = None,
    motifs: TrackSource | None = None,
    states: TrackSource | None = None,
    genes: TrackSource | None = None,
    vmin: float | None = None,
    vmax: float | None = None,
    ratio_max: float | None = None,
    cmap: str | Colormap | None = None,
    ratio_cmap: str | Colormap | None = None,
    max_distance: Length | None = None,
    width: float | None = None,
    resolution: Length | None = None,
    balance: str = "auto",
    drop_out_of_bounds: bool = False,
    threads: int | None = None,
    ax: Axes | None = None,
) -> Figure:
    """Draw a region of one or more maps at one depth, with loops and tracks. `read_locus` gives the numbers alone.

    Parameters
    ----------
    contact_map
        A map, a list of them, or a dict of names to a map or to a list of replicates, which are pooled.
    region
        Such as "chr8:127M-130M", or the name of one of the `genes`.
    output : path, optional
        A PDF, SVG or PNG file to write. The numbers go beside it.
    loops, peaks : path, DataFrame or dict of them, optional
        The first list of loops is ringed above the diagonal, and the others below it. A table of `find_links` joins
        each element to its gene.
    shade : region, gene or list of them, optional
        Stretches to shade in the maps and tracks.
    layout, ratio, over_expected, by, only, arcs, viewpoint, motifs, states, genes, vmin, vmax, ratio_max
        As the options of `chromaloop plot`.
    cmap, ratio_cmap, max_distance, width, resolution, balance, drop_out_of_bounds, threads
        Likewise.
    ax : matplotlib.axes.Axes, optional
        Draw here instead of in a new figure. A single map without tracks is drawn on `ax` itself, in bp. Anything
        more is fitted into its place, as `ax.child_axes`.

    Returns
    -------
    matplotlib.figure.Figure
        The new figure, or the one that holds `ax`.

    Examples
    --------
    >>> figure = chromaloop.plot("simulated.cool", "simulated:2M-5M", loops="loops.bedpe", genes="genes.bed")
    """
    loops, peaks, samples = by_name(loops, "loops"), by_name(peaks, "track"), as_samples(contact_map)
    for what, named in (("loop lists", loops), ("tracks", peaks), ("samples", samples)):
        check_list_count(named, what)
    _check_layout(layout, len(samples), ratio, max_distance)
    check_limits(vmin=vmin, vmax=vmax, ratio_max=ratio_max)
    check_colour_maps(cmap, ratio_cmap)
    maps, size = all_maps(samples), inches(width)
    if output is not None:
        inputs = files_among(*(each.path for each in maps), *loops.values(), *peaks.values(), motifs, states, genes)
        check_figure(output, ["pixels", "virtual_4c"], inputs)
    bounds, drop = maps[0].bounds, {"drop_out_of_bounds": drop_out_of_bounds}
    chosen = [each for each in (region, viewpoint) if isinstance(each, str)]
    lists = {name: tracks.loops_or_links(loops[name], bounds, chosen, drop_out_of_bounds) for name in loops}
    lists = dict(zip(lists, only_in_lists(list(lists.values()), only), strict=True))
    marks = tracks.loop_marks(lists, by)
    gene_table = None if genes is None else read_genes(genes, bounds, "the map", **drop)
    links = [table for table in lists.values() if tracks.are_links(table)]
    frame, bin_size = find_frame(samples, region, gene_table, resolution, links)
    where, chromsizes = whole_bins(frame, bin_size), maps[0].chromsizes
    shaded = [
        find_shade(each, where, chromsizes, gene_table) for each in ([] if shade is None else region_texts(shade))
    ]
    reach = length = where.end - where.start
    if layout == "triangles":
        highest = None if max_distance is None else max(parse_length(max_distance), bin_size)
        reach = triangle_reach(where, 2 * len(samples) - 1 if ratio else len(samples), highest)
    # The upper corners of a rectangle hold contacts of bins that lie up to half its height outside the region.
    found = read_frame(samples, frame, bin_size, balance, threads, reach // 2 + bin_size if reach < length else 0)
    shown = _shown(found, where, reach)
    views = _views(found, shown, ratio, over_expected)

    track_views: list[TrackView] = []
    tables = {}
    if viewpoint is not None:
        profiles = found.virtual_4c(find_viewpoint(viewpoint, where, chromsizes, gene_table))
        tables["virtual_4c"] = tracks.within(profiles, where)
        track_views += tracks.virtual_4c_views(tables["virtual_4c"])
    track_views += [
        tracks.track_view(name, read_track(peaks[name], bounds, "the map", **drop), where) for name in peaks
    ]
    if motifs is not None:
        check_motifs(motifs := read_bed(motifs, bounds, "the map", **drop))
        track_views.append(TrackView("Motifs", "motifs", tracks.within(motifs, where)))
    if states is not None:
        track_views += tracks.state_views(read_bed(states, bounds, "the map", **drop), where)
    if gene_table is not None:
        track_views.append(tracks.gene_view(gene_table, where, chosen))

    figure = locus(
        views,
        marks,
        track_views,
        layout=layout,
        arcs=arcs,
        limits=(vmin, vmax),
        ratio_limit=ratio_max,
        cmap=cmap,
        ratio_cmap=ratio_cmap,
        region=where,
        max_distance=reach,
        shade=shaded,
        width=size,
        ax=ax,
    )
    if output is not None:
        save_with_tables(figure, output, {"pixels": _pixels(found, shown, views), **tables})
    return figure


def _check_layout(layout: str, samples: int, ratio: bool, max_distance: Length | None) -> None:
    if layout not in LAYOUTS:
        raise ChromaloopError(f"there is no `layout` {layout!r}; choose from {listing(LAYOUTS)}")
    if layout == "split" and samples != 2:
        raise ChromaloopError(f"a split square holds two samples, not {samples}; choose another `layout`")
    if ratio and samples < 2:
        raise ChromaloopError("`ratio` needs a second sample; give two, as in WT=wt.mcool KO=ko.mcool")
    if max_distance is not None and layout != "triangles":
        raise ChromaloopError("`max_distance` sets the height of triangles; add `layout=triangles` or leave it out")


def _shown(found: LocusMaps, region: Region, reach: int) -> np.ndarray:
    """(n, n) whether each pixel reaches into the rectangle that stands on `region` and is `reach` bp high."""
    size, start = found.resolution, found.region.start
    bins = np.arange((found.region.end - start) // size, dtype=np.int16)
    # The sum of a pixel's two bins, plus 1, is its midpoint in half bins.
    midpoints, (first, last) = bins + bins[:, None] + 1, (2 * (edge - start) // size for edge in region[1:])
    return (midpoints >= first) & (midpoints <= last) & (np.abs(bins - bins[:, None]) < reach / size + 1)


def _views(found: LocusMaps, shown: np.ndarray, ratio: bool, over_expected: bool) -> dict[str, MapView]:
    """A view of each sample. With `ratio`, also a view of each later sample's log2 ratio to the first."""
    views = {
        name: MapView(found.region, found.over_expected(name), "over_expected")
        if over_expected
        else MapView(found.region, contacts)
        for name, contacts in found.contacts.items()
    }
    base, *others = found.contacts
    for name in others if ratio else ():
        log2 = found.log2_ratio(name, base, over_expected=over_expected)
        views[f"{name} / {base}"] = MapView(found.region, log2, "log2_ratio")
    # Pixels that are not shown must not sway the colour scale.
    return {name: view._replace(matrix=np.where(shown, view.matrix, np.nan)) for name, view in views.items()}


def _pixels(found: LocusMaps, shown: np.ndarray, views: Mapping[str, MapView]) -> pd.DataFrame:
    """The values drawn, for the pixels on and above the diagonal in which any sample has a contact."""
    rows, columns = np.nonzero(np.triu(shown & np.logical_or.reduce([each > 0 for each in found.contacts.values()])))
    chrom, start, _ = found.region
    places = {"chrom": chrom, "start1": start + rows * found.resolution, "start2": start + columns * found.resolution}
    return pd.DataFrame(places | {f"{view.unit} {name}": view.matrix[rows, columns] for name, view in views.items()})
