"""`call_loops`: from map files to a table of loops."""

import logging
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from chromaloop.calling.caller import describe, find_peaks, merge_resolutions
from chromaloop.calling.junctions import Junction, find_junctions
from chromaloop.calling.scorers import scorer_for
from chromaloop.calling.table import Loops, loop_columns, outside
from chromaloop.contacts.depth import shallowness_advice, shortfall
from chromaloop.contacts.resolution import choose_resolution
from chromaloop.contacts.scan import offsets_between, pieces_of, scan
from chromaloop.errors import ChromaloopError
from chromaloop.genome import (
    Length,
    Lengths,
    Loci,
    Region,
    comma_list,
    format_length,
    parse_length,
    parse_lengths,
    parse_regions,
    region_texts,
)
from chromaloop.io.output import StrPath
from chromaloop.maps import ContactMap, MapSource, as_maps
from chromaloop.models.file import Model, load_model
from chromaloop.parallel import Progress, no_progress, thread_count

if TYPE_CHECKING:
    import pandas as pd

log = logging.getLogger(__name__)

DEFAULT_MODEL = "default"


def call_loops(
    maps: MapSource | Sequence[MapSource],
    *,
    resolution: Lengths | None = None,
    chromosomes: str | Sequence[str] | None = None,
    region: "Loci | None" = None,
    exclude: "StrPath | pd.DataFrame | None" = None,
    model: StrPath | Model = DEFAULT_MODEL,
    min_score: float | None = None,
    min_distance: Length = "30kb",
    max_distance: Length = "3Mb",
    balance: str = "auto",
    exhaustive: bool = False,
    drop_out_of_bounds: bool = False,
    threads: int | None = None,
    device: str = "cpu",
    progress: Progress = no_progress,
) -> "pd.DataFrame":
    """Find the loops of a contact map.

    Parameters
    ----------
    maps : path, URI or cooler.Cooler, or a list of them
        Several maps, such as replicates, are summed.
    resolution : length or list of lengths, optional
        Bin size. By default it is chosen from the depth. Calls at several sizes are merged.
    chromosomes : str or list of str, optional
    region : str, tuple, list of them, or a bioframe view, optional
        Only loops with both anchors in one of these regions.
    exclude : path or DataFrame, optional
        Leave out loops with an anchor in these intervals.
    model, min_score, min_distance, max_distance, balance, exhaustive, drop_out_of_bounds, threads, device
        As in `chromaloop call`.
    progress : callable, optional
        Gets what is being done, and the share of the job that is finished.

    Returns
    -------
    DataFrame
        One row per loop in order of position, with the columns of `chromaloop call`. `attrs["settings"]` records what
        was used, and `attrs["junctions"]` the rearrangements that were set aside, as (chrom, left, right, kind).

    Examples
    --------
    >>> loops = chromaloop.call_loops("simulated.cool", region="simulated:0-5M")
    >>> list(loops.columns[:8])
    ['chrom1', 'start1', 'end1', 'chrom2', 'start2', 'end2', 'name', 'score']
    """
    return find_loops(**locals()).frame()


def find_loops(
    maps: MapSource | Sequence[MapSource],
    *,
    resolution: Lengths | None = None,
    chromosomes: str | Sequence[str] | None = None,
    region: "Loci | None" = None,
    exclude: "StrPath | pd.DataFrame | None" = None,
    model: StrPath | Model = DEFAULT_MODEL,
    min_score: float | None = None,
    min_distance: Length = "30kb",
    max_distance: Length = "3Mb",
    balance: str = "auto",
    exhaustive: bool = False,
    drop_out_of_bounds: bool = False,
    threads: int | None = None,
    device: str = "cpu",
    progress: Progress = no_progress,
) -> Loops:
    """`call_loops` with plain arrays for a result, so that the command need not import pandas."""
    shortest, longest, threads = parse_length(min_distance), parse_length(max_distance), thread_count(threads)
    check_min_score(min_score)
    named = region_texts(region) if region is not None else comma_list(chromosomes or [])
    opened = as_maps(maps, (named[0].rpartition(":")[0] or named[0]) if len(named) == 1 else None)
    regions = parse_regions(opened[0].chromsizes, region, chromosomes)
    model = load_model(model, "map")
    scorer = scorer_for(model, device)
    threshold = model.card.settings["min_score"] if min_score is None else min_score
    excluded = _read_excluded(exclude, opened[0], drop_out_of_bounds)
    asked = [None] if resolution is None else parse_lengths(resolution)
    if not asked:
        raise ChromaloopError("`resolution` is empty; write it like 10kb or 5kb,10kb")
    resolutions = [choose_resolution([opened], size) for size in asked]
    pieces = [
        piece
        for size in resolutions
        for each in regions
        for piece in pieces_of(opened, each, size, offsets_between(shortest, longest, size))
    ]
    found: dict[str, dict[int, list[np.ndarray]]] = {each.chrom: {} for each in regions}
    junctions: list[Junction] = []
    set_aside, deepest = 0, 0.0
    for piece, band, step in scan(opened, pieces, balance, threads, progress):
        deepest = max(deepest, band.depth * (resolutions[-1] / band.resolution) ** 2)
        if band.depth > 0 and shortfall(band.depth, band.resolution) <= 1:
            peaks = find_peaks(band, scorer, piece.offsets, threads, exhaustive, step)
            peaks = peaks.where(piece.owns(peaks.rows, peaks.columns))
            more, explained = find_junctions(band, peaks)
            junctions += more
            set_aside += int((peaks.scores[explained] >= threshold).sum())
            found[band.chrom].setdefault(band.resolution, []).append(describe(band, peaks.where(~explained)))
    if junctions:
        places = [f"{Region(chrom, left, right)} ({kind})" for chrom, left, right, kind in sorted(junctions)]
        log.info("set aside %s calls at junctions of rearrangements: %s", f"{set_aside:,}", "; ".join(places))
    calls = {
        chrom: merge_resolutions(
            [outside(_distinct(np.concatenate(parts)), excluded.get(chrom)) for parts in by_size.values()]
        )
        for chrom, by_size in found.items()
        if by_size
    }
    settings = {
        "model": model.card.name,
        "resolution": ",".join(format_length(size).replace(" ", "") for size in resolutions),
        "min_score": threshold,
        "min_distance": shortest,
        "max_distance": longest,
        "balance": balance,
    }
    loops = Loops(loop_columns(calls, opened[0].chromsizes), settings, sorted(junctions))
    if not loops:
        log.warning("no loops: %s", _why_none(calls, deepest, resolutions[-1], threshold))
    return loops


def check_min_score(min_score: float | None) -> None:
    if min_score is not None and not 0 <= min_score <= 1:
        raise ChromaloopError(f"`min_score` must be from 0 to 1, not {min_score:g}")


def _distinct(calls: np.ndarray) -> np.ndarray:
    """Regions may overlap, and then give a call twice."""
    return calls[np.sort(np.unique(calls["row"] * 2**32 + calls["column"], return_index=True)[1])]


def _read_excluded(
    path: "StrPath | pd.DataFrame | None", contact_map: ContactMap, drop_out_of_bounds: bool
) -> dict[Any, np.ndarray]:
    """(n, 2) starts and ends by chromosome."""
    if path is None:
        return {}
    from chromaloop.io.tracks import read_bed

    intervals = read_bed(path, contact_map.bounds, drop_out_of_bounds=drop_out_of_bounds)
    return {chrom: rows[["start", "end"]].to_numpy() for chrom, rows in intervals.groupby("chrom")}


def _why_none(calls: Mapping[str, np.ndarray], depth: float, resolution: int, threshold: float) -> str:
    if not depth:
        return f"the map has no contacts here, or only on scaffolds too short for bins of {format_length(resolution)}"
    best = max((float(each["score"].max()) for each in calls.values() if len(each)), default=0.0)
    ranked = f"the best candidate scores {best:.2f}, under {threshold:g}; `min_score=0` lists them all"
    return shallowness_advice(depth, resolution) or (ranked if best else "no pixel stands out from its surroundings")
