"""`run_study`: from a sample sheet to calls, a consensus, scores, comparisons and one report."""

import json
import logging
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd

from chromaloop.calling.call import DEFAULT_MODEL, check_min_score
from chromaloop.calling.scorers import scorer_for
from chromaloop.contacts.scan import offsets_between, pieces_of
from chromaloop.differential.changes import design_matrix
from chromaloop.errors import ChromaloopError
from chromaloop.fdr import FDR, check_fdr
from chromaloop.genome import Length, format_length, parse_length, parse_regions
from chromaloop.io.named import files_among
from chromaloop.io.output import StrPath, check_output, check_output_folder, whole_folder
from chromaloop.loops.consensus import check_min_samples, consensus
from chromaloop.loops.matching import parse_tolerance, tolerance_for
from chromaloop.loops.table import ANCHOR_COLUMNS
from chromaloop.models.file import bundled_names, load_model
from chromaloop.parallel import Progress, no_progress, part_of, thread_count
from chromaloop.study.checkpoints import Checkpoints, digest, fingerprint
from chromaloop.study.folder import INPUTS_FILE, Record, claim, describe_inputs
from chromaloop.study.results import Results
from chromaloop.study.runners import Runner, runner
from chromaloop.study.sample_sheet import Sample, read_sample_sheet
from chromaloop.study.samples import Samples
from chromaloop.study.tasks import CALL_COLUMNS, POSITIONS, Task, TaskSettings, software_digest

log = logging.getLogger(__name__)

_RECORD = "written"
_NO_CALLS = pd.DataFrame(columns=[*ANCHOR_COLUMNS, "name", *CALL_COLUMNS[len(POSITIONS) :]])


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
    resolution: Length | None = None,
    chromosomes: str | Sequence[str] | None = None,
    model: StrPath = DEFAULT_MODEL,
    min_score: float | None = None,
    min_distance: Length = "30kb",
    max_distance: Length = "3Mb",
    tolerance: Length | None = None,
    min_samples: int = 1,
    fdr: float = FDR,
    scheduler: str | None = None,
    threads: int | None = None,
    device: str = "cpu",
    progress: Progress = no_progress,
) -> Study:
    """Call each sample of a sheet, merge and score the loops, and compare each condition with the first.

    Work that an earlier run finished is reused if its inputs and settings are the same. A sample that cannot be used
    is left out and named in the result.

    Parameters
    ----------
    sheet : path or DataFrame
        A row for each `sample`, with its `map`, its `condition` and optionally its `batch`.
    output : path
        The folder to write. One that another run is using, or that holds the results of another sheet, is an error.
    scheduler : str, optional
        The address of a Dask scheduler. By default everything runs in this process.
    resolution, chromosomes, model, min_score, min_distance, max_distance, tolerance, min_samples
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
    shortest, longest = parse_length(min_distance), parse_length(max_distance)
    tolerance = None if tolerance is None else parse_tolerance(tolerance)
    samples, folder, threads = read_sample_sheet(sheet), Path(output), thread_count(threads)
    inputs = files_among(sheet, model, *(sample.map for sample in samples))
    _check_request(samples, min_score, min_samples, fdr)
    check_output_folder(folder, study=True)
    if folder.exists():
        for name in ("scores.tsv", "consensus.bedpe", INPUTS_FILE):
            check_output(folder / name, inputs)
    loaded = load_model(model, "map")
    scorer_for(loaded, "cpu" if scheduler else device)

    usable = Samples(samples)
    regions = parse_regions(usable.keep_one_assembly().chromsizes, chromosomes=chromosomes)
    size = usable.common_resolution(resolution, [region.chrom for region in regions])
    offsets = offsets_between(shortest, longest, size)
    threshold = loaded.card.settings["min_score"] if min_score is None else min_score
    source = str(model) if str(model).lower() in bundled_names() else str(Path(model).absolute())
    settings = TaskSettings(source, software_digest(loaded), size, threshold, shortest, longest, device)
    stamps = {sample.name: (sample.name, sample.map, fingerprint(sample.map)) for sample in samples}
    calling = {
        name: [Task(*stamps[name], each.chrom, settings) for each in regions if pieces_of([own], each, size, offsets)]
        for name, own in usable.maps.items()
    }
    log.info("%d samples at %s", len(usable.maps), format_length(size))

    origin = describe_inputs(sheet, samples)
    with claim(folder, origin), runner(scheduler, threads, usable.files) as run:
        work = _Work(run, Checkpoints(folder / "work"), usable)
        work.finish(calling, part_of(progress, "calling", 0, 0.5))
        while True:
            calls = {name: work.calls(calling[name]) for name in usable.maps}
            check_min_samples(min_samples, len(calls))
            within = tolerance_for(calls.values(), tolerance)
            merged = consensus(calls, within, min_samples)
            places = {str(chrom): rows[POSITIONS].to_numpy(np.int64) for chrom, rows in merged.groupby("chrom1")}
            measuring = {
                name: [replace(task, loops=places[task.chrom]) for task in calling[name] if task.chrom in places]
                for name in calls
            }
            work.finish(measuring, part_of(progress, "measuring", 0.5, 0.4))
            # A sample that fails only now must not have a say in the consensus.
            if len(usable.maps) == len(calls):
                break

        progress("comparing", 0.9)
        shown = {"model": loaded.card.name, "resolution": size, "min_score": threshold, "min_distance": shortest}
        shown |= {"max_distance": longest, "tolerance": within, "min_samples": min_samples, "fdr": fdr}
        problems = [f"sample {name} was left out: {usable.failed[name]}" for name in stamps if name in usable.failed]
        key = digest(origin, samples, shown, problems, sorted(work.keys))
        results = Results(samples, calls, merged, measuring, work.store, shown)
        comparisons, problems = _publish(results, problems, key, folder, inputs, origin)
        # A sample that failed may be back next time, and then so is the use of its work.
        if not usable.failed:
            work.store.keep_only(work.keys)
    return Study(folder / "report.html", merged, comparisons, usable.failed, problems, work.ran, work.reused)


class _Work:
    """Runs the tasks that no earlier run has finished, and keeps each result as soon as it arrives."""

    def __init__(self, run: Runner, store: Checkpoints, usable: Samples) -> None:
        self._run, self.store, self._usable = run, store, usable
        self.keys: set[str] = set()
        self.ran = self.reused = 0

    def finish(self, by_sample: dict[str, list[Task]], progress: Progress) -> None:
        tasks = [task for own in by_sample.values() for task in own]
        missing = [task for task in tasks if not self.store.holds(task.key)]
        self.keys |= {task.key for task in tasks}
        self.reused += len(tasks) - len(missing)
        for done, (task, outcome) in enumerate(self._run(missing, self._usable.failed), 1):
            progress(f"{task.sample}, {task.chrom}", done / len(missing))
            if isinstance(outcome, str):
                self._usable.drop(task.sample, outcome)
            else:
                self.store.save(task.key, outcome)
                self.ran += 1
        self._usable.require_some()

    def calls(self, tasks: list[Task]) -> pd.DataFrame:
        parts = [pd.DataFrame(self.store.load(t.key)).assign(chrom1=t.chrom, chrom2=t.chrom, name=".") for t in tasks]
        return pd.concat(parts, ignore_index=True)[_NO_CALLS.columns] if parts else _NO_CALLS


def _check_request(samples: list[Sample], min_score: float | None, min_samples: int, fdr: float) -> None:
    check_min_score(min_score)
    check_min_samples(min_samples, len(samples))
    check_fdr(fdr)
    groups: dict[str, list[str]] = {}
    for sample in samples:
        groups.setdefault(sample.condition, []).append(sample.name)
    first, *others = groups
    for condition in others:
        try:
            design_matrix(groups[first], groups[condition], {sample.name: sample.batch for sample in samples})
        except ChromaloopError as error:
            raise ChromaloopError(f"cannot compare {condition} with {first}: {error}") from None


def _publish(
    results: Results, problems: list[str], key: str, folder: Path, inputs: list[StrPath], origin: Record
) -> tuple[list[str], list[str]]:
    """Write the outputs unless they stand as the same inputs left them. Returns the comparisons' lines and problems."""
    store = results.store
    before = {name: values.tolist() for name, values in store.load(_RECORD).items()} if store.holds(_RECORD) else {}

    def state(files: list[str]) -> str:
        return digest(key, [fingerprint(str(folder / file))[1:] for file in files])

    if before and before["state"] == [state(before["files"])]:
        return before["comparisons"], before["problems"]
    with whole_folder(folder, inputs, before.get("files", ())) as draft:
        comparisons = results.write(draft, problems)
        (draft / INPUTS_FILE).write_text(json.dumps(origin, indent=1) + "\n", encoding="utf-8")
        files = sorted(file.relative_to(draft).as_posix() for file in draft.rglob("*") if file.is_file())
    record = {"state": [state(files)], "files": files, "comparisons": comparisons, "problems": problems}
    store.save(_RECORD, {name: np.array(values, str) for name, values in record.items()})
    return comparisons, problems
