"""The work on one chromosome of all samples. A task takes paths and returns arrays, so it can run on any machine."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

import chromaloop
from chromaloop.calling.junctions import Junction
from chromaloop.calling.plan import Plan
from chromaloop.calling.region import GivenLoops, RegionCaller
from chromaloop.calling.table import Artefact
from chromaloop.calling.track_prior import FITTED
from chromaloop.contacts.scan import unusable_if_failing
from chromaloop.differential.counts import Counts
from chromaloop.differential.measure import RegionCounts, call_and_count
from chromaloop.errors import ChromaloopError
from chromaloop.genome import Region, find_chromosome, match_names
from chromaloop.maps import ContactMap, as_map, as_maps
from chromaloop.study.checkpoints import Arrays, digest

JUNCTION = np.dtype([("left", "i8"), ("right", "i8"), ("kind", "U16")])


class Input(NamedTuple):
    """A sample's map with its fingerprint, and the number of its condition."""

    map: str
    stamp: list[object]
    condition: int


@dataclass(frozen=True)
class Task:
    """`tolerance` is in bp, and `software` is the `source_digest` of the machine on which the study began.

    `sent` has, by path, the maps that travel with the task. A worker opens the others itself.
    """

    inputs: tuple[Input, ...]
    chrom: str
    plan: Plan
    tolerance: int
    software: str
    sent: Mapping[str, ContactMap] = field(default_factory=dict)

    def __str__(self) -> str:
        return self.chrom

    @property
    def key(self) -> str:
        """A digest of all that the result depends on. The names of samples and conditions are not part of it."""
        return digest(self.inputs, self.chrom, self.tolerance, self.software, _plan_digest(self.plan))


@cache
def source_digest() -> str:
    """The code can change while the version number stays, and old results must not outlive a fix."""
    return digest([file.read_text(encoding="utf-8") for file in sorted(Path(chromaloop.__file__).parent.rglob("*.py"))])


def with_pooled_cells(task: Task, files: Mapping[str, ContactMap], maps: Sequence[ContactMap]) -> Task:
    """The task with its chromosome of each sum of single cells, so that no worker has to read the cells again.

    `files` has the maps as they were opened, by path, and `maps` has them with shared chromosomes.
    """
    from chromaloop.maps.scool import PooledCells

    region = Region(task.chrom, 0, maps[0].chromsizes[task.chrom])
    pieces = [piece for search in task.plan.searches for piece in search.pieces(maps, region)]
    span = max(piece.width * piece.resolution for piece in pieces)
    sent = {
        each.map: pooled.only(match_names(task.plan.scaffolds.members(task.chrom), pooled.chromsizes).values(), span)
        for each in task.inputs
        if isinstance(pooled := files[each.map], PooledCells)
    }
    return replace(task, sent=sent)


def run_task(task: Task, threads: int, opened: Mapping[str, ContactMap] | None = None) -> Arrays:
    """Call and count one chromosome. `opened` has the maps that are open already, by path.

    The result has the fields of `Counts`, and these:

    - `loops`, `contacts` and `junctions`, as in `RegionCounts`;
    - `scores`: (loops, samples) of CALL, with each loop as each sample shows it;
    - `calls`: every sample's own calls, and the number of the sample that each was `called_by`;
    - `estimated`: the paths of the maps whose counts were estimated.
    """
    if source_digest() != task.software:
        raise ChromaloopError("a worker has another version of chromaloop; install the same one everywhere")
    files = []
    for sample, each in enumerate(task.inputs):
        with unusable_if_failing(sample):
            files.append((opened or task.sent).get(each.map) or as_map(each.map))
    maps, plan = task.plan.scaffolds.joined(as_maps(files)), task.plan
    chrom = find_chromosome(task.chrom, maps[0].chromsizes)
    reader = plan.reader(maps, threads, hold=True)
    caller = RegionCaller(reader, plan, Region(chrom, 0, maps[0].chromsizes[chrom]))
    counted = call_and_count(caller, [each.condition for each in task.inputs], task.tolerance)
    by_sample = [caller.call((sample,), GivenLoops.of(counted.loops)) for sample in range(len(maps))]
    calls = [each.calls[plan.selects(each.calls) & (each.calls["artefact"] == Artefact.NONE)] for each in by_sample]
    return {f"counts_{name}": values for name, values in counted.counts._asdict().items()} | {
        "loops": counted.loops,
        "contacts": counted.contacts,
        "junctions": np.array([tuple(each[1:]) for each in counted.junctions], JUNCTION),
        "scores": np.column_stack([each.measured for each in by_sample]),
        "calls": np.concatenate(calls),
        "called_by": np.repeat(np.arange(len(calls)), [len(each) for each in calls]),
        "estimated": np.array(sorted(reader.estimated), str),
    }


def region_counts(chrom: str, arrays: Arrays) -> RegionCounts:
    """The part of a task's result that a comparison has too."""
    counts = Counts(*(arrays[f"counts_{name}"] for name in Counts._fields))
    junctions = [Junction(chrom, *row) for row in arrays["junctions"].tolist()]
    return RegionCounts(arrays["loops"], counts, arrays["contacts"], junctions)


def _plan_digest(plan: Plan) -> str:
    model = plan.scorer.model
    return digest(
        plan.searches,
        plan.settings | {"model": ""},
        plan.min_score,
        model.graphs,
        model.card.settings,
        plan.tracks.content,
        FITTED,
    )
