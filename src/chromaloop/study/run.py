"""`run_study`: from a sample sheet to calls, a consensus, scores, comparisons and one report."""

import json
import logging
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from chromaloop.calling.plan import DEFAULT_MODEL, Plan, check_min_score, make_plan
from chromaloop.contacts.scan import UnusableMap
from chromaloop.differential.compare import report_settings
from chromaloop.differential.contrast import Contrast
from chromaloop.errors import ChromaloopError, listing
from chromaloop.fdr import FDR, check_fdr
from chromaloop.genome import Length, Region, format_length, parse_regions
from chromaloop.io.named import files_among
from chromaloop.io.output import StrPath, check_output, check_output_folder, whole_folder
from chromaloop.io.tracks import TrackSource
from chromaloop.loops.consensus import check_min_samples
from chromaloop.loops.matching import parse_tolerance
from chromaloop.models.file import load_model
from chromaloop.parallel import Progress, no_progress, part_of, run, thread_count
from chromaloop.parallel.cluster import connect
from chromaloop.study.checkpoints import Checkpoints, digest, file_stamp, fingerprint
from chromaloop.study.design import TREND, NamedContrasts, contrasts_of, variables_of, wants_trend
from chromaloop.study.folder import INPUTS_FILE, Record, claim, describe_inputs
from chromaloop.study.results import Results
from chromaloop.study.sample_sheet import Sample, read_sample_sheet
from chromaloop.study.samples import Samples
from chromaloop.study.tasks import Input, Task, run_task, source_digest, with_pooled_cells

if TYPE_CHECKING:
    from distributed import Client

log = logging.getLogger(__name__)

_RECORD = "written"


@dataclass(frozen=True)
class Study:
    """The result of `run_study`: the report's `page`, the `consensus` loops, and a line on each of the `comparisons`.

    `failed` has the reason for each sample left out; `problems` also has the comparisons that could not be made.
    """

    page: Path
    consensus: pd.DataFrame
    comparisons: list[str]
    failed: dict[str, str]
    problems: list[str]
    tasks_run: int
    tasks_reused: int


def run_study(
    sheet: StrPath | pd.DataFrame,
    output: StrPath,
    *,
    design: str | None = None,
    contrasts: NamedContrasts | None = None,
    resolution: Length | None = None,
    chromosomes: str | Sequence[str] | None = None,
    assay: str = "auto",
    motifs: TrackSource | None = None,
    peaks: TrackSource | None = None,
    model: StrPath = DEFAULT_MODEL,
    min_score: float | None = None,
    min_distance: Length | None = None,
    max_distance: Length | None = None,
    tolerance: Length | None = None,
    min_samples: int = 0,
    fdr: float = FDR,
    scheduler: str | None = None,
    threads: int | None = None,
    device: str = "cpu",
    progress: Progress = no_progress,
) -> Study:
    """Call the loops of a sheet's samples and conditions, and test them for changes.

    Work that an earlier run finished is reused if its inputs and settings are the same. A sample that cannot be used
    is left out and named in the result.

    Parameters
    ----------
    sheet : path or DataFrame
        A row for each `sample`, with its `map`, its `condition` and optionally its `batch` and `time`.
    output : path
        The folder to write. One that another run is using, or that holds the results of another sheet, is an error.
    design : str, optional
        A formula over the sheet's columns, such as "~ batch + genotype * treatment". Each of its terms is tested. By
        default each condition is compared with the first.
    contrasts : dict of str, or list of "NAME=TERMS", optional
        Sums and differences of those terms to test in their place, by name.
    motifs, peaks : path or DataFrame, optional
        As in `call_loops`. They help to choose the loops, and play no part in the tests for changes.
    scheduler : str, optional
        The address of a Dask scheduler. By default everything runs in this process.
    resolution, chromosomes, assay, model, min_score, min_distance, max_distance, tolerance, min_samples
        As the options of `chromaloop study`.
    fdr, threads, device, progress
        Likewise.

    Returns
    -------
    Study
        The consensus loops, the path of the report, and what failed.

    Examples
    --------
    >>> import pandas as pd
    >>> sheet = pd.DataFrame({"sample": ["wt", "ko"], "map": ["simulated.cool", "mutant.cool"]})
    >>> chromaloop.run_study(sheet.assign(condition=["wt", "ko"]), "study").failed
    {}
    """
    tolerance = None if tolerance is None else parse_tolerance(tolerance)
    samples, folder, threads = read_sample_sheet(sheet, variables_of(design)), Path(output), thread_count(threads)
    inputs = files_among(sheet, motifs, peaks, model, *(sample.map for sample in samples))
    check_min_score(min_score)
    check_fdr(fdr)
    if min_samples:
        check_min_samples(min_samples, len(samples))
    planned = contrasts_of(samples, design, contrasts)
    if wants_trend(samples[0], design) and all(each.name != TREND for each in planned):
        log.warning("no trend is tested, as the time does not vary apart from the batches or the design")
    check_output_folder(folder, study=True)
    if folder.exists():
        for name in ("scores.tsv", "counts.tsv", "expected.tsv", "consensus.bedpe", INPUTS_FILE):
            check_output(folder / name, inputs)
    loaded = load_model(model, "map")

    usable = Samples(samples)
    chromsizes = usable.keep_one_assembly().chromsizes
    regions = parse_regions(chromsizes, chromosomes=chromosomes)
    usable.keep_readable(resolution, [region.chrom for region in regions])
    plan = make_plan(
        usable.conditions,
        resolution=resolution,
        min_distance=min_distance,
        max_distance=max_distance,
        assay=assay,
        motifs=motifs,
        peaks=peaks,
        model=loaded,
        min_score=min_score,
        device=device,
    )
    within = plan.tolerance if tolerance is None else tolerance
    log.info("%d samples at %s", len(usable.maps), format_length(plan.resolution))

    origin = describe_inputs(sheet, samples)
    with claim(folder, origin), connect(scheduler) as cluster:
        work = _Work(Checkpoints(folder / "work"), usable, threads, cluster)
        tasks = work.finish(plan.scaffolds.covering(regions), plan, within, part_of(progress, "calling", 0, 0.9))
        progress("comparing", 0.9)
        if min_samples:
            check_min_samples(min_samples, len(usable.maps))
        shown = report_settings(plan, fdr) | {"tolerance": within, "min_samples": min_samples}
        shown |= {"design": design, "batches": len({each.batch for each in usable.used})}
        failed = [each.name for each in samples if each.name in usable.failed]
        problems = [f"sample {name} was left out: {usable.failed[name]}" for name in failed]
        if failed:
            planned = _still_possible(planned, samples, usable.used, design, contrasts, problems)
        keys = [task.key for task in tasks]
        key = digest(origin, samples, shown, problems, regions, keys, [each[:2] for each in planned])
        done = {task.chrom: work.store.load(task.key) for task in tasks}
        results = Results(samples, usable.used, done, chromsizes | plan.scaffolds.lengths, regions, shown, plan)
        write = partial(results.write, maps=usable.conditions, contrasts=planned, problems=problems)
        comparisons = _publish(write, work.store, key, folder, inputs, origin)
        # A sample that failed may be back next time, and then so is the use of the work that it was part of.
        if not failed:
            work.store.keep_only(keys)
    return Study(folder / "report.html", results.consensus, comparisons, usable.failed, problems, work.ran, work.reused)


class _Work:
    """Runs the tasks that no earlier run has finished, and keeps each result as soon as it arrives."""

    def __init__(self, store: Checkpoints, usable: Samples, threads: int, cluster: "Client | None") -> None:
        self.store, self._usable, self._threads, self._cluster = store, usable, threads, cluster
        self.ran = self.reused = 0

    def finish(self, regions: list[Region], plan: Plan, tolerance: int, progress: Progress) -> list[Task]:
        """Return a finished task for each chromosome with contacts. A sample that fails on one is left out of all."""
        used, maps = self._usable.used, plan.scaffolds.joined(list(self._usable.maps.values()))
        conditions = list(dict.fromkeys(sample.condition for sample in used))
        files = self._usable.files
        inputs = tuple(
            Input(each.map, fingerprint(each.map, files[each.map]), conditions.index(each.condition)) for each in used
        )
        filled = [each for each in regions if plan.cells(maps, each)]
        tasks = {each: Task(inputs, each.chrom, plan, tolerance, source_digest()) for each in filled}
        missing = {region: task for region, task in tasks.items() if not self.store.holds(task.key)}
        self.reused = len(tasks) - len(missing)
        jobs, cells = list(missing.values()), [plan.cells(maps, region) for region in missing]
        work = partial(run_task, opened=files)
        if self._cluster:
            work, jobs = partial(run_task), [with_pooled_cells(task, files, maps) for task in jobs]
        try:
            for task, arrays in run(
                work, jobs, cells, self._threads, progress, device=plan.scorer.device, cluster=self._cluster
            ):
                self.store.save(task.key, arrays)
                self.ran += 1
        except UnusableMap as error:
            self._usable.drop(used[error.sample].name, str(error))
            self._usable.require_some()
            return self.finish(regions, plan, tolerance, progress)
        return list(tasks.values())


def _still_possible(
    planned: list[Contrast],
    samples: list[Sample],
    used: list[Sample],
    design: str | None,
    contrasts: NamedContrasts | None,
    problems: list[str],
) -> list[Contrast]:
    """Those of the `planned` contrasts that the `used` samples allow. The others join `problems`."""
    left = {each.condition for each in used}
    empty = [name for name in dict.fromkeys(each.condition for each in samples) if name not in left]
    why = f"{listing(empty)} has no usable sample" if empty else "too few samples are left"
    try:
        possible = {each.name: each for each in contrasts_of(used, design, contrasts, samples)}
    except ChromaloopError as error:
        possible, why = {}, str(error)
    problems += [f"{each.title} was not tested: {why}" for each in planned if each.name not in possible]
    return [possible[each.name] for each in planned if each.name in possible]


def _publish(
    write: Callable[[Path], list[str]],
    store: Checkpoints,
    key: str,
    folder: Path,
    inputs: list[StrPath],
    origin: Record,
) -> list[str]:
    """Write the outputs unless they stand as the same inputs left them. Returns a line on each comparison."""
    before = {name: values.tolist() for name, values in store.load(_RECORD).items()} if store.holds(_RECORD) else {}

    def state(files: list[str]) -> str:
        return digest(key, [file_stamp(folder / file) for file in files])

    if before and before["state"] == [state(before["files"])]:
        return before["comparisons"]
    with whole_folder(folder, inputs, before.get("files", ())) as draft:
        comparisons = write(draft)
        (draft / INPUTS_FILE).write_text(json.dumps(origin, indent=1) + "\n", encoding="utf-8")
        files = sorted(file.relative_to(draft).as_posix() for file in draft.rglob("*") if file.is_file())
    record = {"state": [state(files)], "files": files, "comparisons": comparisons}
    store.save(_RECORD, {name: np.array(values, str) for name, values in record.items()})
    return comparisons
