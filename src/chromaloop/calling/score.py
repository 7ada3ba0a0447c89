"""`score_loops`: what each of several maps says of given loops."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from chromaloop.calling.anchor_sites import warn_if_tracks_do_not_fit, with_anchor_sites
from chromaloop.calling.given import explain_missing, given_by_region, loops_on
from chromaloop.calling.plan import DEFAULT_BALANCE, DEFAULT_MODEL, make_plan
from chromaloop.calling.region import RegionCaller
from chromaloop.calling.table import score_table, unmeasured
from chromaloop.contacts.scan import mention_estimated
from chromaloop.genome import Length, Region
from chromaloop.io.named import files_among
from chromaloop.io.output import StrPath, check_output
from chromaloop.io.tables import write_table
from chromaloop.io.tracks import TrackSource
from chromaloop.loops.table import ANCHOR_COLUMNS, LoopSource
from chromaloop.maps import Maps, as_maps, named_maps
from chromaloop.models.file import Model
from chromaloop.parallel import Progress, no_progress, run, thread_count


class _Job(NamedTuple):
    region: Region
    sample: int

    def __str__(self) -> str:
        return self.region.chrom


def score_loops(
    loops: LoopSource,
    maps: Maps,
    output: StrPath | None = None,
    *,
    resolution: Length | None = None,
    assay: str = "auto",
    motifs: TrackSource | None = None,
    peaks: TrackSource | None = None,
    model: StrPath | Model = DEFAULT_MODEL,
    max_distance: Length | None = None,
    independent: bool = False,
    balance: str = DEFAULT_BALANCE,
    drop_out_of_bounds: bool = False,
    threads: int | None = None,
    device: str = "cpu",
    progress: Progress = no_progress,
) -> pd.DataFrame:
    """Measure given loops in each of several maps.

    Parameters
    ----------
    loops : path or DataFrame
    maps : path, URI or cooler.Cooler; or a list or a dict of them
        A map without a name is called after its file.
    output : path, optional
        Where to write the table as TSV.
    motifs, peaks : path or DataFrame, optional
        As in `call_loops`.
    independent : bool
        The loops were chosen without these maps, so the q-values are corrected for these loops only.
    resolution, assay, model, max_distance, balance, drop_out_of_bounds, threads, device
        As in `chromaloop score`.
    progress : callable, optional

    Returns
    -------
    DataFrame
        The loops in their own order, with `NAME_score`, `_observed`, `_expected` and `_enrichment` for each map,
        measured in the same 3 × 3 pixels in every map, and the five evidence columns of `call_loops`. All are missing
        where the map does not observe the loop.

    Examples
    --------
    >>> scores = chromaloop.score_loops("loops.bedpe", {"wt": "simulated.cool", "ko": "mutant.cool"})
    >>> bool(scores.wt_enrichment.mean() > scores.ko_enrichment.mean())
    True
    """
    threads, named = thread_count(threads), named_maps(maps)
    opened = as_maps(named)
    if output is not None:
        check_output(output, files_among(loops, motifs, peaks, model, *(each.path for each in opened)))
    table = loops_on(loops, opened[0], drop_out_of_bounds)
    plan = make_plan(
        [[each] for each in opened],
        loops=table,
        resolution=resolution,
        max_distance=max_distance,
        assay=assay,
        motifs=motifs,
        peaks=peaks,
        model=model,
        balance=balance,
        device=device,
    )
    joined = plan.scaffolds.joined(opened)
    given = given_by_region(table, joined[0].chromsizes, plan)

    def work(job: _Job, threads: int) -> tuple[np.ndarray, set[str]]:
        reader = plan.reader([joined[job.sample]], threads)
        found = RegionCaller(reader, plan, job.region).call(given=given[job.region][1], independent=independent)
        return found.measured, reader.estimated

    jobs = [_Job(region, sample) for sample in range(len(opened)) for region in given]
    measured, estimated = [unmeasured(len(table)) for _ in opened], set()
    cells = [plan.cells([joined[job.sample]], job.region) for job in jobs]
    for job, (calls, paths) in run(work, jobs, cells, threads, progress, device=device):
        measured[job.sample][given[job.region][0]] = calls
        estimated |= paths
    mention_estimated(estimated)
    missing = np.any([np.isnan(each["score"]) for each in measured], axis=0)
    explain_missing(table, missing, plan.settings["max_distance"], "lack a score")
    scores = pd.concat([table.filter([*ANCHOR_COLUMNS, "name"]), *map(score_table, named, measured)], axis=1)
    scores = with_anchor_sites(scores, plan.tracks)
    warn_if_tracks_do_not_fit(plan.tracks, measured)
    if output is not None:
        write_table(scores, output)
    return scores
