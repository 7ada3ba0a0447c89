"""`call_loops`: from map files to a table of loops."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from chromaloop.calling.anchor_sites import warn_if_tracks_do_not_fit, with_anchor_sites
from chromaloop.calling.junctions import restored_junctions
from chromaloop.calling.plan import DEFAULT_BALANCE, DEFAULT_MODEL, Plan, make_plan
from chromaloop.calling.region import SAME_LOOP_BINS, RegionCaller, RegionCalls, in_each_region
from chromaloop.calling.table import by_position, loop_table, points_of, positions_of
from chromaloop.contacts.depth import measure_depth, shallowness_advice, shortfall
from chromaloop.errors import listing
from chromaloop.genome import Length, Lengths, Loci, Region, comma_list, format_length, parse_regions, region_texts
from chromaloop.io.output import StrPath
from chromaloop.io.tracks import TrackSource, read_bed
from chromaloop.loops.consensus import group_calls
from chromaloop.loops.evidence import ARTEFACTS, count_artefacts
from chromaloop.maps import ContactMap, MapSource, as_maps
from chromaloop.models.file import Model
from chromaloop.parallel import Progress, no_progress, thread_count

log = logging.getLogger(__name__)


def call_loops(
    maps: MapSource | Sequence[MapSource],
    *,
    resolution: Lengths | None = None,
    chromosomes: str | Sequence[str] | None = None,
    region: "Loci | None" = None,
    exclude: TrackSource | None = None,
    anchors: TrackSource | None = None,
    assay: str = "auto",
    motifs: TrackSource | None = None,
    peaks: TrackSource | None = None,
    model: StrPath | Model = DEFAULT_MODEL,
    min_score: float | None = None,
    fdr: float | None = None,
    min_distance: Length | None = None,
    max_distance: Length | None = None,
    balance: str = DEFAULT_BALANCE,
    exhaustive: bool = False,
    artefacts: bool = False,
    drop_out_of_bounds: bool = False,
    threads: int | None = None,
    device: str = "cpu",
    progress: Progress = no_progress,
) -> pd.DataFrame:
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
        Test only the pairs of these sites, such as CTCF peaks, and correct the q-values for those pairs only.
    motifs, peaks : path or DataFrame, optional
        CTCF motifs with strands, and peaks such as CTCF's or cohesin's. Loops at these sites score higher and are
        proven more easily, and each anchor's best site is added as columns. Loops elsewhere are still called.
    fdr : float, optional
        Return the loops below this q-value, whatever their score.
    artefacts : bool
        Also return the calls that are set aside, whose `evidence` is `junction`, `spike` or `ridge`.
    assay, model, min_score, min_distance, max_distance, balance, exhaustive, drop_out_of_bounds, threads, device
        As in `chromaloop call`.
    progress : callable, optional
        Gets what is being done, and the share of the job that is finished.

    Returns
    -------
    DataFrame
        One row per loop in order of position, with the columns of `chromaloop call`. `attrs["settings"]` records what
        was used, `attrs["artefacts"]` how many calls of each kind were set aside, and `attrs["junctions"]` the
        rearrangements that were found, as (chrom, left, right, kind).

    Examples
    --------
    >>> loops = chromaloop.call_loops("simulated.cool", region="simulated:0-5M")
    >>> list(loops.columns[:8])
    ['chrom1', 'start1', 'end1', 'chrom2', 'start2', 'end2', 'name', 'score']
    """
    return call_map(**locals()).loops


@dataclass(frozen=True)
class MapCalls:
    """The `loops` of a map, and its `candidates` at any score, without the artefacts. Reports show both."""

    loops: pd.DataFrame
    candidates: pd.DataFrame
    plan: Plan
    regions: str | None
    """The chromosomes or regions that the user chose, in words."""
    excluded: int | None
    """How many loops were left out by `exclude`, if it was given."""

    @property
    def settings(self) -> dict[str, Any]:
        return self.candidates.attrs["settings"]

    @property
    def provenance(self) -> dict[str, Any]:
        """The settings, what was searched, and the numbers of calls that were left out, for a report."""
        return self.settings | {
            "searches": [each._asdict() for each in self.plan.searches],
            "regions": self.regions,
            "excluded": self.excluded,
            "artefacts": self.candidates.attrs["artefacts"],
        }


def call_map(
    maps: MapSource | Sequence[MapSource],
    *,
    chromosomes: str | Sequence[str] | None = None,
    region: "Loci | None" = None,
    exclude: TrackSource | None = None,
    anchors: TrackSource | None = None,
    artefacts: bool = False,
    drop_out_of_bounds: bool = False,
    threads: int | None = None,
    progress: Progress = no_progress,
    **options: Any,
) -> MapCalls:
    """Do the work of `call_loops`. The `options` are those of `make_plan`."""
    threads = thread_count(threads)
    named = region_texts(region) if region is not None else comma_list(chromosomes or [])
    # A map in text may not name its chromosome. If one chromosome was asked for, that is taken to be the one.
    opened = as_maps(maps, (named[0].rpartition(":")[0] or named[0]) if len(named) == 1 else None)
    regions = parse_regions(opened[0].chromsizes, region, chromosomes)
    excluded, sites = (
        None if each is None else read_bed(each, opened[0].bounds, drop_out_of_bounds=drop_out_of_bounds)
        for each in (exclude, anchors)
    )
    plan = make_plan([opened], pooled=True, sites=sites, **options)
    joined, jobs = plan.scaffolds.joined(opened), plan.scaffolds.covering(regions)
    found = in_each_region(RegionCaller.call, plan, joined, jobs, threads, progress)
    junctions = restored_junctions(
        (each for _, calls in found for each in calls.junctions), plan.scaffolds, regions, plan.resolution
    )
    if junctions:
        log.warning("junctions of rearrangements: %s", "; ".join(map(str, junctions)))
    warn_if_tracks_do_not_fit(plan.tracks, (calls.calls for _, calls in found))

    table = plan.scaffolds.restored(loop_table(_by_chromosome(found, plan).items(), joined[0].chromsizes), regions)
    table, removed = table.reset_index(drop=True), None
    if excluded is not None:
        before, table = _loop_count(table, plan), _outside(table, excluded)
        removed = before - _loop_count(table, plan)
        log.info("left out %s loops with an anchor in `exclude`", f"{removed:,}")
    table = with_anchor_sites(table, plan.tracks)
    selected, set_aside = plan.selects(table), table.evidence.isin(ARTEFACTS).to_numpy()
    table.attrs = {
        "settings": plan.settings,
        "artefacts": count_artefacts(table[selected]),
        "junctions": [tuple(each) for each in junctions],
    }
    loops = table[selected & (artefacts | ~set_aside)].reset_index(drop=True)
    candidates = table[~set_aside].reset_index(drop=True)
    if not selected.any():
        depth = max((calls.depth for _, calls in found), default=0)
        log.warning("no loops: %s", _why_none(candidates, plan, opened, depth))
    return MapCalls(loops, candidates, plan, listing(named, 25) or None, removed)


def _loop_count(candidates: pd.DataFrame, plan: Plan) -> int:
    return int((plan.selects(candidates) & ~candidates.evidence.isin(ARTEFACTS)).sum())


def _by_chromosome(found: Sequence[tuple[Region, RegionCalls]], plan: Plan) -> dict[str, np.ndarray]:
    """Each chromosome's calls in order of position. A loop in two overlapping regions is kept once."""
    parts: dict[str, list[np.ndarray]] = {}
    for place, each in found:
        parts.setdefault(place.chrom, []).append(each.calls)
    joined = {chrom: np.concatenate(each) for chrom, each in parts.items()}
    for chrom, calls in joined.items():
        if len(parts[chrom]) > 1:
            region = np.repeat(np.arange(len(parts[chrom])), [len(each) for each in parts[chrom]])
            points, tolerance = points_of(positions_of(calls)), int(SAME_LOOP_BINS * plan.resolution)
            calls = calls[np.unique(group_calls(points, region, calls["score"], tolerance, ~plan.selects(calls)))]
            joined[chrom] = calls[by_position(calls)]
    return joined


def _outside(loops: pd.DataFrame, intervals: pd.DataFrame) -> pd.DataFrame:
    """The loops with neither anchor on any of the intervals."""
    if intervals.empty:
        return loops
    import bioframe

    for side in "12":
        columns = (f"chrom{side}", f"start{side}", f"end{side}")
        loops = bioframe.setdiff(loops, intervals[["chrom", "start", "end"]], cols1=columns).reset_index(drop=True)
    return loops


def _why_none(candidates: pd.DataFrame, plan: Plan, maps: Sequence[ContactMap], depth: float) -> str:
    size = plan.resolution
    if not depth:
        return f"the map has no contacts here, or only on scaffolds too short for bins of {format_length(size)}"
    if shortfall(depth, size) > 1:
        # A band leaves out its empty bins, which in a near-empty map overstates the depth.
        depth = min(depth, sum(measure_depth(each, size) for each in maps) or depth)
    if advice := shallowness_advice(depth, size):
        return advice
    if candidates.empty:
        return "no pixel that was searched stands out from its surroundings, apart from any that were excluded"
    if plan.fdr is not None and candidates.qvalue.min() >= plan.fdr:
        return f"the lowest q-value is {candidates.qvalue.min():.2g}, which is not under {plan.fdr:g}"
    best = candidates.score.max()
    return f"the best candidate scores {best:.2f}, under {plan.least_score:g}; lower `min_score` to list it"
