"""`call_loops`: from map files to a table of loops."""

import logging
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from chromaloop.calling.caller import CALL, Survey, calls_between_sites, calls_of, survey
from chromaloop.calling.cluster import Scored
from chromaloop.calling.evidence import DOT_FDR
from chromaloop.calling.junctions import Junction, find_junctions
from chromaloop.calling.ranking import checked_against_map
from chromaloop.calling.scorers import Scorer, scorer_for
from chromaloop.calling.searches import merge_resolutions, plan_searches
from chromaloop.calling.table import Loops, loop_columns, outside
from chromaloop.contacts.band import Band
from chromaloop.contacts.depth import measure_depth, shallowness_advice, shortfall
from chromaloop.contacts.scan import Piece, for_each_band, pieces_of
from chromaloop.errors import ChromaloopError
from chromaloop.fdr import check_fdr
from chromaloop.genome import (
    Length,
    Lengths,
    Loci,
    Region,
    comma_list,
    format_length,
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
SMALL_GENOME_BP = 50_000_000
"""The chromosomes of a genome this small have too few calls each for `checked_against_map`."""
NO_INTERVALS = np.zeros((0, 3), np.int64)


class _InPiece(NamedTuple):
    """A piece's calls, the scores of those set aside at its junctions, and its depth at the coarsest bins."""

    calls: np.ndarray
    set_aside: np.ndarray
    junctions: list[Junction]
    depth: float


def call_loops(
    maps: MapSource | Sequence[MapSource],
    *,
    resolution: Lengths | None = None,
    chromosomes: str | Sequence[str] | None = None,
    region: "Loci | None" = None,
    exclude: "StrPath | pd.DataFrame | None" = None,
    anchors: "StrPath | pd.DataFrame | None" = None,
    model: StrPath | Model = DEFAULT_MODEL,
    min_score: float | None = None,
    fdr: float | None = None,
    min_distance: Length | None = None,
    max_distance: Length | None = None,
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
    anchors : path or DataFrame, optional
        Test only the pairs of these sites, such as CTCF peaks, with q-values over that smaller family.
    fdr : float, optional
        Return the loops below this q-value, whatever their score.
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
    anchors: "StrPath | pd.DataFrame | None" = None,
    model: StrPath | Model = DEFAULT_MODEL,
    min_score: float | None = None,
    fdr: float | None = None,
    min_distance: Length | None = None,
    max_distance: Length | None = None,
    balance: str = "auto",
    exhaustive: bool = False,
    drop_out_of_bounds: bool = False,
    threads: int | None = None,
    device: str = "cpu",
    progress: Progress = no_progress,
) -> Loops:
    """`call_loops` with plain arrays for a result, so that the command need not import pandas."""
    threads = thread_count(threads)
    check_min_score(min_score)
    if fdr is not None:
        check_fdr(fdr)
    named = region_texts(region) if region is not None else comma_list(chromosomes or [])
    opened = as_maps(maps, (named[0].rpartition(":")[0] or named[0]) if len(named) == 1 else None)
    regions = parse_regions(opened[0].chromsizes, region, chromosomes)
    model = load_model(model, "map")
    scorer = scorer_for(model, device)
    if min_score is None:
        min_score = model.card.settings["min_score"] if fdr is None else 0.0
    excluded = _intervals(exclude, opened[0], drop_out_of_bounds)
    sites = _intervals(anchors, opened[0], drop_out_of_bounds)
    searches = plan_searches(opened, resolution, min_distance, max_distance, finer=anchors is None)
    too_fine, sizes = scorer.limits.finest / 2, opened[0].chromsizes
    # Scores at fine bins depend on all of a small genome, so all of it is read whichever chromosomes were asked for.
    as_one = min(searches) < too_fine and sum(sizes.values()) <= SMALL_GENOME_BP
    wanted = {each.chrom for each in regions}
    if as_one and region is None:
        regions = parse_regions(sizes)
    pieces = [
        piece
        for each in searches.values()
        for place in regions
        for piece in pieces_of(opened, place, each.resolution, each.offsets)
    ]

    def in_band(piece: Piece, band: Band, threads: int, step: Progress) -> _InPiece:
        calls, explained, junctions = call_band(
            band,
            scorer,
            piece.offsets,
            threads,
            step,
            fdr=fdr or DOT_FDR,
            searches=len(searches),
            dots_only=searches[band.resolution].dots_only,
            exhaustive=exhaustive,
            sites=None if anchors is None else sites.get(band.chrom, NO_INTERVALS)[:, 2],
        )
        calls, explained = (each[piece.owns(each["row"], each["column"])] for each in (calls, explained))
        return _InPiece(
            outside(calls, excluded.get(band.chrom)),
            explained["score"],
            [each for each in junctions if piece.owns(*np.array(each[1:3]) // band.resolution)],
            band.depth * (max(searches) / band.resolution) ** 2,
        )

    results = list(for_each_band(in_band, opened, pieces, balance, threads, progress, device))
    found: dict[str, dict[int, list[np.ndarray]]] = {each.chrom: {} for each in regions}
    for piece, result in zip(pieces, results, strict=True):
        found[piece.region.chrom].setdefault(piece.resolution, []).append(result.calls)
    merged = {chrom: merge_resolutions(list(by_size.values())) for chrom, by_size in found.items() if by_size}
    merged = _checked(merged, too_fine, as_one)
    results = [result for piece, result in zip(pieces, results, strict=True) if piece.region.chrom in wanted]
    junctions = [each for result in results for each in result.junctions]
    if set_aside := sum(int((result.set_aside >= min_score).sum()) for result in results):
        places = [f"{Region(chrom, left, right)} ({kind})" for chrom, left, right, kind in sorted(junctions)]
        log.warning("set aside %s calls at junctions of rearrangements: %s", f"{set_aside:,}", "; ".join(places))
    settings = {
        "model": model.card.name,
        "resolution": ",".join(format_length(size).replace(" ", "") for size in searches),
        "min_score": min_score,
        "fdr": fdr,
        "anchors": anchors is not None,
        "min_distance": min(each.shortest for each in searches.values()),
        "max_distance": max(each.longest for each in searches.values()),
        "balance": balance,
    }
    columns = loop_columns({chrom: calls for chrom, calls in merged.items() if chrom in wanted}, sizes)
    loops = Loops(columns, settings, sorted(junctions))
    if not loops:
        depth = max((each.depth for each in results), default=0)
        if depth and shortfall(depth, max(searches)) > 1:
            # A band leaves out its empty bins, which in a near-empty map overstates the depth.
            depth = min(depth, sum(measure_depth(each, max(searches)) for each in opened) or depth)
        log.warning("no loops: %s", _why_none(loops, depth, max(searches)))
    return loops


def call_band(
    band: Band,
    scorer: Scorer,
    offsets: range,
    threads: int = 1,
    progress: Progress = no_progress,
    *,
    fdr: float = DOT_FDR,
    searches: int = 1,
    dots_only: bool = False,
    exhaustive: bool = False,
    sites: np.ndarray | None = None,
    found: Survey | None = None,
) -> tuple[np.ndarray, np.ndarray, list[Junction]]:
    """A band's candidates at any score as an array of CALL, those set aside at junctions, and the junctions.

    `sites` are positions in bp whose pairs alone are tested. A band too shallow for any bin size has no candidates.
    `found` is the band's survey, if the caller has made it already.
    """
    if not band.depth or shortfall(band.depth, band.resolution) > 1:
        return np.zeros(0, CALL), np.zeros(0, CALL), []
    if sites is None:
        found = found or survey(band, scorer, offsets, threads, progress, peaks=not dots_only, exhaustive=exhaustive)
        calls = calls_of(band, scorer, found, fdr, searches)
    else:
        calls = calls_between_sites(band, scorer, np.unique(sites // band.resolution), offsets, threads, searches)
    junctions, explained = find_junctions(band, Scored(calls["row"], calls["column"], calls["score"]))
    return calls[~explained], calls[explained], junctions


def check_min_score(min_score: float | None) -> None:
    if min_score is not None and not 0 <= min_score <= 1:
        raise ChromaloopError(f"`min_score` must be from 0 to 1, not {min_score:g}")


def _checked(by_chromosome: dict[str, np.ndarray], too_fine: float, as_one: bool) -> dict[str, np.ndarray]:
    """The calls with `checked_against_map` scores at bins under `too_fine` bp: by chromosome, or else all `as_one`."""
    fine = {chrom: calls[calls["resolution"] < too_fine] for chrom, calls in by_chromosome.items()}
    everywhere = np.concatenate([np.zeros(0), *(calls["score"] for calls in fine.values())])
    for chrom, calls in by_chromosome.items():
        own = fine[chrom]
        checked = checked_against_map(own["score"], own["qvalue"], everywhere if as_one else own["score"])
        calls["score"][calls["resolution"] < too_fine] = checked
    return by_chromosome


def _intervals(
    source: "StrPath | pd.DataFrame | None", contact_map: ContactMap, drop_out_of_bounds: bool
) -> dict[Any, np.ndarray]:
    """(n, 3) starts, ends and summits by chromosome."""
    if source is None:
        return {}
    from chromaloop.io.tracks import read_bed

    table = read_bed(source, contact_map.bounds, drop_out_of_bounds=drop_out_of_bounds)
    return {chrom: rows[["start", "end", "summit"]].to_numpy(np.int64) for chrom, rows in table.groupby("chrom")}


def _why_none(loops: Loops, depth: float, resolution: int) -> str:
    if not depth:
        return f"the map has no contacts here, or only on scaffolds too short for bins of {format_length(resolution)}"
    scores, qvalues, asked = loops.candidates["score"], loops.candidates["qvalue"], loops.settings
    if advice := shallowness_advice(depth, resolution):
        return advice
    if not len(scores):
        return "no pixel stands out from its surroundings"
    if asked["fdr"] is not None and qvalues.min() >= asked["fdr"]:
        return f"the lowest q-value is {qvalues.min():.2g}, which is not under {asked['fdr']:g}"
    return f"the best candidate scores {scores.max():.2f}, under {asked['min_score']:g}; `min_score=0` lists them all"
