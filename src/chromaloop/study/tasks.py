"""The work on one chromosome of all samples. A task takes paths and returns arrays, so it can run on any machine."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, replace
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

import chromaloop
from chromaloop.calling.caller import survey
from chromaloop.calling.measure import SCORE_COLUMNS, scores_in
from chromaloop.calling.scorers import scorer_for
from chromaloop.contacts.scan import LoopsInBand, offsets_between, pieces_of
from chromaloop.differential.measure import Bands, Caller, blamed_on, call_and_count, calls_in
from chromaloop.errors import ChromaloopError
from chromaloop.genome import Region, find_chromosome
from chromaloop.maps import ContactMap, as_map, as_maps
from chromaloop.models.file import Model, load_model
from chromaloop.study.checkpoints import Arrays, digest

JUNCTION = np.dtype([("left", "i8"), ("right", "i8"), ("kind", "U16")])


@dataclass(frozen=True)
class TaskSettings:
    """`model` is a bundled name or an absolute path, and `software` the `software_digest` of where the study began."""

    model: str
    software: str
    resolution: int
    min_score: float
    min_distance: int
    max_distance: int
    tolerance: int
    device: str


class Input(NamedTuple):
    """A sample's map with its fingerprint, and the number of its condition."""

    map: str
    stamp: list[object]
    condition: int


@dataclass(frozen=True)
class Task:
    inputs: Mapping[str, Input]
    chrom: str
    settings: TaskSettings

    @property
    def key(self) -> str:
        """Of all that the result depends on, which leaves out the names of samples and conditions."""
        return digest(list(self.inputs.values()), self.chrom, asdict(replace(self.settings, model="")))


def software_digest(model: Model) -> str:
    return digest(_source_digest(), model.graphs, model.card.settings)


@cache
def _source_digest() -> str:
    """The code can change while the version number stays, and old results must not outlive a fix."""
    return digest([file.read_text(encoding="utf-8") for file in sorted(Path(chromaloop.__file__).parent.rglob("*.py"))])


def run_task(task: Task, opened: Mapping[str, ContactMap], threads: int) -> Arrays:
    """The arrays of `_in_piece` for the whole chromosome. `opened` has the maps that are open already, by sample."""
    settings, model = task.settings, load_model(task.settings.model, "map")
    if software_digest(model) != settings.software:
        raise ChromaloopError("a worker has another version of chromaloop or of the model; install the same everywhere")
    files = []
    for name, each in task.inputs.items():
        with blamed_on(name):
            files.append(opened.get(name) or as_map(each.map))
    maps, conditions = as_maps(files), [each.condition for each in task.inputs.values()]
    chrom = find_chromosome(task.chrom, maps[0].chromsizes)
    offsets = offsets_between(settings.min_distance, settings.max_distance, settings.resolution)
    caller = Caller(scorer_for(model, settings.device), settings.min_score, settings.tolerance)
    parts = [
        _in_piece(Bands(dict(zip(task.inputs, maps, strict=True)), conditions, piece, threads), caller)
        for piece in pieces_of(maps, Region(chrom, 0, maps[0].chromsizes[chrom]), settings.resolution, offsets)
    ]
    return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}


def _in_piece(bands: Bands, caller: Caller) -> Arrays:
    """The fields of `Counts`, and:

    - `found`: the loops as CALL, and their `scores`, (loops, samples, SCORE_COLUMNS);
    - `calls`: every sample's own as CALL, and the number of the sample that each was `called_by`;
    - `junctions` as JUNCTION, and `contacts`, (1, samples).
    """
    found, piece, calls = call_and_count(bands, caller), bands.piece, []
    rows, columns = found.loops["row"], found.loops["column"]
    scores = np.full((len(rows), len(bands.conditions), len(SCORE_COLUMNS)), np.nan)
    for sample, (band, condition) in enumerate(zip(bands, bands.conditions, strict=True)):
        alone = (bands.conditions == condition).sum() == 1
        surveyed = survey(band, caller.scorer, piece.offsets, bands.threads, peaks=not alone)
        own = found.by_condition[condition] if alone else calls_in(band, piece, caller, bands.threads, surveyed)[0]
        calls.append(own[piece.owns(own["row"], own["column"])])
        if len(rows):
            stretch = LoopsInBand(band, np.arange(len(rows)), rows, columns)
            scores[:, sample] = scores_in(stretch, caller.scorer, surveyed, bands.threads)
    return found.counts._asdict() | {
        "found": found.loops,
        "scores": scores,
        "calls": np.concatenate(calls),
        "called_by": np.repeat(np.arange(len(calls)), [len(each) for each in calls]),
        "junctions": np.array([tuple(each[1:]) for each in found.junctions], JUNCTION),
        "contacts": bands.contacts[None],
    }
