"""`compare_maps` finds the loops that changed between two conditions."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from chromaloop.calling.anchor_sites import warn_if_tracks_do_not_fit, with_anchor_sites
from chromaloop.calling.given import explain_missing, given_by_region, loops_on
from chromaloop.calling.plan import DEFAULT_MODEL, Plan, make_plan
from chromaloop.calling.region import RegionCaller, in_each_region
from chromaloop.calling.table import loop_table
from chromaloop.contacts.depth import require_depth, shallowness_advice
from chromaloop.differential.changes import Comparison, comparisons
from chromaloop.differential.contrast import Contrast
from chromaloop.differential.experiment import check_sample_names, experiment_of
from chromaloop.differential.measure import RegionCounts, call_and_count, count_given, mention_junctions
from chromaloop.errors import ChromaloopError
from chromaloop.fdr import FDR, check_fdr
from chromaloop.genome import Length, comma_list, parse_regions
from chromaloop.io.named import files_among
from chromaloop.io.output import StrPath, check_output, check_output_folder, report_folder
from chromaloop.io.tables import write_table
from chromaloop.io.tracks import TrackSource
from chromaloop.loops.evidence import ARTEFACTS
from chromaloop.loops.table import LoopSource
from chromaloop.maps import ContactMap, Maps, as_maps, named_maps
from chromaloop.models.file import Model
from chromaloop.parallel import Progress, no_progress, part_of, thread_count

log = logging.getLogger(__name__)

Sides = tuple[dict[str, ContactMap], dict[str, ContactMap]]

NO_REPLICATES = (
    "without replicates the test covers counting noise only: a change means that these maps differ, "
    "not that the conditions do"
)


def compare_maps(
    a: Maps,
    b: Maps,
    output: StrPath | None = None,
    *,
    names: str | Sequence[str] = "a,b",
    loops: LoopSource | None = None,
    report: StrPath | bool | None = None,
    fdr: float = FDR,
    resolution: Length | None = None,
    chromosomes: str | list[str] | None = None,
    assay: str = "auto",
    motifs: TrackSource | None = None,
    peaks: TrackSource | None = None,
    model: StrPath | Model = DEFAULT_MODEL,
    min_score: float | None = None,
    min_distance: Length | None = None,
    max_distance: Length | None = None,
    drop_out_of_bounds: bool = False,
    threads: int | None = None,
    device: str = "cpu",
    progress: Progress = no_progress,
) -> Comparison:
    """Test each loop, and each anchor, for a change relative to its surroundings between two conditions.

    Parameters
    ----------
    a, b : map, or list or dict of maps
        The replicates of each condition. Changes are from `a` to `b`.
    output : path, optional
        A TSV file for the table.
    names : two strings, or one with a comma between them
        What the table and the report call the two conditions.
    loops : path or DataFrame, optional
        The loops to test, chosen without regard to how these maps differ. By default, every loop that is called in
        either condition or in the sum of all maps.
    motifs, peaks : path or DataFrame, optional
        As in `call_loops`. They help to choose the loops, and play no part in the test for a change.
    report : path or bool, optional
        A folder for the report, or True for one named after `output`.
    fdr, resolution, chromosomes, assay, model, min_score, min_distance, max_distance
        As the options of `chromaloop compare`.
    drop_out_of_bounds, threads, device, progress
        Likewise.

    Returns
    -------
    Comparison
        Its `table` has a row for every loop, with `log2_fold_change`, `qvalue` and `change`.

    Examples
    --------
    >>> changes = chromaloop.compare_maps("simulated.cool", "mutant.cool", loops="planted.bedpe").table
    >>> lost = changes[changes.change == "lost"]
    """
    threads, pair = thread_count(threads), _two_names(names)
    check_fdr(fdr)
    if loops is not None and (model, min_score, min_distance) != (DEFAULT_MODEL, None, None):
        raise ChromaloopError("`model`, `min_score` and `min_distance` choose loops; leave out either them or `loops`")
    if isinstance(report, bool):
        if report and output is None:
            raise ChromaloopError('there is no output to name the report after; give its folder, as `report="folder"`')
        report = report_folder(Path(output)) if report and output else None
    sides = _open_sides(a, b)
    maps, in_b = sides[0] | sides[1], [0] * len(sides[0]) + [1] * len(sides[1])
    check_sample_names(maps)
    opened = list(maps.values())
    inputs = files_among(loops, motifs, peaks, model, *(each.path for each in opened))
    if output is not None:
        check_output(output, inputs)
    if report is not None:
        check_output_folder(report)
    regions = parse_regions(opened[0].chromsizes, chromosomes=chromosomes)
    wanted = [region.chrom for region in regions]
    table = None if loops is None else loops_on(loops, opened[0], drop_out_of_bounds)
    if table is not None and chromosomes is not None:
        table = table[table.chrom1.isin(wanted)].reset_index(drop=True)
    plan = make_plan(
        [list(side.values()) for side in sides],
        loops=table,
        resolution=resolution,
        min_distance=min_distance,
        max_distance=max_distance,
        assay=assay,
        motifs=motifs,
        peaks=peaks,
        model=model,
        min_score=min_score,
        device=device,
    )
    depth = sum(require_depth(each, plan.resolution, wanted) for each in opened)
    joined = plan.scaffolds.joined(opened)
    given = {} if table is None else given_by_region(table, joined[0].chromsizes, plan)

    def work(caller: RegionCaller) -> RegionCounts:
        if given:
            return count_given(caller, in_b, given[caller.region][1])
        return call_and_count(caller, in_b, plan.tolerance)

    jobs = plan.scaffolds.covering(regions) if table is None else list(given)
    results = in_each_region(work, plan, joined, jobs, threads, part_of(progress, "counting", 0, 0.9), hold=True)
    counted = {region.chrom: counts for region, counts in results}
    mention_junctions(counted.values(), plan, regions)
    settings = report_settings(plan, fdr)
    if table is None:
        table = loop_table(((chrom, each.loops) for chrom, each in counted.items()), joined[0].chromsizes)
        warn_if_tracks_do_not_fit(plan.tracks, (each.loops for each in counted.values()))
        if table.empty:
            log.warning("no loops to compare: %s", shallowness_advice(depth, plan.resolution) or "lower `min_score`")
    else:
        settings = {name: settings[name] for name in ("resolution", "searches", "assay", "max_distance", "fdr")}

    progress("testing", 0.9)
    samples = pd.DataFrame({"sample": list(maps), "condition": [pair[side] for side in in_b]})
    rows = [which for which, _ in given.values()] if loops is not None else None
    experiment = experiment_of(table, counted, samples, plan.resolution, plan.tolerance, rows)
    if loops is None:
        experiment = experiment.with_loops(plan.scaffolds.restored(table, regions))
        table = experiment.loops
    design = np.column_stack([np.ones(len(maps)), in_b])
    contrast = Contrast("changes", f"{pair[1]} against {pair[0]}", design, np.array([[0.0, 1.0]]), pair)
    [result] = comparisons(experiment, [contrast], fdr)
    result = replace(result, table=with_anchor_sites(result.table, plan.tracks))
    untested = (result.table.change == "untested").to_numpy()
    if loops is None:
        untested = untested & ~table.evidence.isin(ARTEFACTS).to_numpy()
    explain_missing(table, untested, plan.settings["max_distance"], "were not tested")
    if not result.replicated:
        log.warning(NO_REPLICATES)
    if report is not None:
        from chromaloop.differential.report import write_comparison

        by_condition = {name: list(side.values()) for name, side in zip(pair, sides, strict=True)}
        write_comparison(report, result, by_condition, settings, inputs)
    if output is not None:
        write_table(result.table, output)
    return result


def report_settings(plan: Plan, fdr: float) -> dict[str, Any]:
    """The settings that a report states. Here `fdr` is that of the changes, and `resolution` the coarsest bin size."""
    searches = [each._asdict() for each in plan.searches]
    return plan.settings | {"resolution": plan.resolution, "searches": searches, "fdr": fdr}


def _two_names(names: str | Sequence[str]) -> tuple[str, str]:
    given = [str(name).strip() for name in (comma_list(names) if isinstance(names, str) else names)]
    if len(given) != 2 or not all(given) or given[0] == given[1]:
        raise ChromaloopError("`names` must be two different names, such as wt,ko")
    return given[0], given[1]


def _open_sides(a: Maps, b: Maps) -> Sides:
    """Open each condition's maps by name. If the conditions share a name, all names get the prefix a/ or b/."""
    named = named_maps(a), named_maps(b)
    if not all(named):
        raise ChromaloopError("give at least one map for each of `a` and `b`")
    opened = iter(as_maps([*named[0].values(), *named[1].values()]))
    clash = named[0].keys() & named[1].keys()
    first, second = (
        {f"{side}/{name}" if clash else name: next(opened) for name in maps}
        for side, maps in zip("ab", named, strict=True)
    )
    return first, second
