"""`call_loops`: from map files to a table of loops."""

import logging
from collections.abc import Callable, Mapping, Sequence
from inspect import signature
from typing import TYPE_CHECKING, Any, ParamSpec

import numpy as np

from chromaloop.calling.caller import describe, find_peaks, merge_resolutions
from chromaloop.calling.junctions import Junction, find_junctions
from chromaloop.calling.plan import (
    Lengths,
    Piece,
    check_min_score,
    chosen_regions,
    chosen_resolutions,
    comma_list,
    offsets_between,
    pieces_of,
)
from chromaloop.calling.scorers import scorer_for
from chromaloop.calling.table import Loops, loop_columns, outside
from chromaloop.contacts.band import Band
from chromaloop.contacts.depth import shallowness_advice, shortfall
from chromaloop.contacts.load import load_band, weight_choices
from chromaloop.genome import Length, Locus, Region, format_length, parse_length, region_text
from chromaloop.io.maps import ContactMap, MapSource, open_maps
from chromaloop.io.output import StrPath
from chromaloop.models.file import Model, load_model
from chromaloop.parallel import Progress, no_progress, one_ahead, part_of, thread_count

if TYPE_CHECKING:
    import pandas as pd

log = logging.getLogger(__name__)

DEFAULT_MODEL = "default"
Options = ParamSpec("Options")


def find_loops(
    maps: MapSource | Sequence[MapSource],
    *,
    resolution: Lengths | None = None,
    chromosomes: str | Sequence[str] | None = None,
    region: Locus | None = None,
    exclude: StrPath | None = None,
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
    """`call_loops` without pandas."""
    shortest, longest, threads = parse_length(min_distance), parse_length(max_distance), thread_count(threads)
    check_min_score(min_score)
    region = None if region is None else region_text(region)
    named = [] if chromosomes is None else comma_list(chromosomes)
    opened = open_maps(maps, named[0] if len(named) == 1 else (region.rpartition(":")[0] or region) if region else None)
    regions = chosen_regions(opened[0], chromosomes, region)
    model = load_model(model, "map")
    scorer = scorer_for(model, device)
    threshold = model.card.settings["min_score"] if min_score is None else min_score
    excluded = _read_excluded(exclude, opened[0], drop_out_of_bounds)
    resolutions = chosen_resolutions(opened, resolution)
    pieces: list[Piece] = []
    for size in resolutions:
        weight_choices(opened, size, balance)
        offsets = offsets_between(shortest, longest, size)
        pieces += [piece for each in regions for piece in pieces_of(opened, each, size, offsets)]

    def load(piece: Piece) -> Band:
        return load_band(opened, piece.region, piece.resolution, piece.reach, balance, threads)

    found: dict[str, dict[int, list[np.ndarray]]] = {each.chrom: {} for each in regions}
    junctions: list[Junction] = []
    set_aside = 0
    done, total, deepest = 0, sum(len(piece.rows) for piece in pieces), 0.0
    for piece, band in zip(pieces, one_ahead(load, pieces, threads), strict=True):
        step = part_of(progress, band.chrom, done / total, len(piece.rows) / total)
        done += len(piece.rows)
        deepest = max(deepest, band.depth * (resolutions[-1] / band.resolution) ** 2)
        if band.depth > 0 and shortfall(band.depth, band.resolution) <= 1:
            peaks = find_peaks(band, scorer, piece.offsets, threads, exhaustive, step)
            own = (peaks.rows >= piece.rows.start) & (peaks.rows < piece.rows.stop) & (peaks.columns < piece.end)
            peaks = peaks.where(own)
            more, explained = find_junctions(band, peaks)
            junctions += more
            set_aside += int((peaks.scores[explained] >= threshold).sum())
            found[band.chrom].setdefault(band.resolution, []).append(describe(band, peaks.where(~explained)))
    if junctions:
        places = [f"{Region(chrom, left, right)} ({kind})" for chrom, left, right, kind in sorted(junctions)]
        log.info("set aside %s calls at junctions of rearrangements: %s", f"{set_aside:,}", "; ".join(places))
    calls = {
        chrom: merge_resolutions([outside(np.concatenate(parts), excluded.get(chrom)) for parts in by_size.values()])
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


def _with_a_frame(find: Callable[Options, Loops]) -> Callable[Options, "pd.DataFrame"]:
    def call_loops(*maps: Options.args, **options: Options.kwargs) -> "pd.DataFrame":
        """The loops of a map, or of the sum of several, in order of position. Options are those of `chromaloop call`.

        Columns: `chrom1 start1 end1 chrom2 start2 end2 name score observed enrichment resolution`, with zero-based,
        half-open coordinates in bp. `attrs["settings"]` records what was used, and `attrs["junctions"]` the
        rearrangements whose calls were set aside, as (chrom, left, right, kind).
        """
        return find(*maps, **options).frame()

    call_loops.__signature__ = signature(find).replace(return_annotation="pd.DataFrame")  # type: ignore[attr-defined]
    return call_loops


call_loops = _with_a_frame(find_loops)


def _read_excluded(path: StrPath | None, contact_map: ContactMap, drop_out_of_bounds: bool) -> dict[Any, np.ndarray]:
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
    ranked = f"the best candidate scores {best:.2f}, under {threshold:g}; --min-score 0 lists them all"
    return shallowness_advice(depth, resolution) or (ranked if best else "no pixel stands out from its surroundings")
