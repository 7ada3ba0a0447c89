"""The work on one sample and chromosome. A task takes paths and returns arrays, so it can run on any machine."""

from dataclasses import asdict, dataclass, field, replace
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd

import chromaloop
from chromaloop.calling.call import call_loops
from chromaloop.calling.measure import SCORE_COLUMNS, scores_in
from chromaloop.calling.scorers import scorer_for
from chromaloop.contacts.scan import scan_loops
from chromaloop.differential.counts import BALANCE_FOR_COMPARING, Counts, count_loops
from chromaloop.errors import ChromaloopError
from chromaloop.genome import find_chromosome
from chromaloop.maps import ContactMap, MapSource, as_map
from chromaloop.models.file import Model, load_model
from chromaloop.study.checkpoints import Arrays, digest

POSITIONS = ["start1", "end1", "start2", "end2"]
CALL_COLUMNS = [*POSITIONS, "score", "observed", "enrichment", "resolution"]


@dataclass(frozen=True)
class TaskSettings:
    """`model` is a bundled name or an absolute path, and `software` the `software_digest` of where the study began."""

    model: str
    software: str
    resolution: int
    min_score: float
    min_distance: int
    max_distance: int
    device: str


@dataclass(frozen=True)
class Task:
    """Calls the chromosome or, given `loops` as (n, 4) POSITIONS, measures those. `stamp` is the map's fingerprint."""

    sample: str
    map: str
    stamp: list[object]
    chrom: str
    settings: TaskSettings
    loops: np.ndarray | None = field(default=None, compare=False)

    @property
    def key(self) -> str:
        """Of all that the result depends on, which leaves out the sample's name and condition."""
        settings = replace(self.settings, model="")
        if self.loops is None:
            return digest(self.stamp, self.chrom, asdict(settings))
        return digest(
            self.stamp, self.chrom, asdict(replace(settings, min_score=0, min_distance=0)), self.loops.tobytes()
        )


def software_digest(model: Model) -> str:
    return digest(_source_digest(), model.graphs, model.card.settings)


@cache
def _source_digest() -> str:
    """The code can change while the version number stays, and old results must not outlive a fix."""
    return digest([file.read_text(encoding="utf-8") for file in sorted(Path(chromaloop.__file__).parent.rglob("*.py"))])


def run_task(task: Task, source: MapSource, threads: int) -> Arrays:
    """`source` is the task's map, which may be open already."""
    model = load_model(task.settings.model, "map")
    if software_digest(model) != task.settings.software:
        raise ChromaloopError("a worker has another version of chromaloop or of the model; install the same everywhere")
    return (_call if task.loops is None else _measure)(task, as_map(source), model, threads)


def _call(task: Task, contact_map: ContactMap, model: Model, threads: int) -> Arrays:
    settings = task.settings
    loops = call_loops(
        contact_map,
        resolution=settings.resolution,
        chromosomes=[task.chrom],
        model=model,
        min_score=0,
        min_distance=settings.min_distance,
        max_distance=settings.max_distance,
        balance=BALANCE_FOR_COMPARING,
        threads=threads,
        device=settings.device,
    )
    return {column: loops[column].to_numpy()[loops.score >= settings.min_score] for column in CALL_COLUMNS}


def _measure(task: Task, contact_map: ContactMap, model: Model, threads: int) -> Arrays:
    size, longest = task.settings.resolution, task.settings.max_distance
    chrom, scorer = find_chromosome(task.chrom, contact_map.chromsizes), scorer_for(model, task.settings.device)
    loops = pd.DataFrame(task.loops, columns=POSITIONS).assign(chrom1=chrom)
    counts, scores = Counts.unobserved(len(loops)), np.full((len(loops), len(SCORE_COLUMNS)), np.nan)
    for stretch in scan_loops([contact_map], loops, size, longest, BALANCE_FOR_COMPARING, threads):
        counts.fill(stretch.which, count_loops(stretch.band, stretch.rows, stretch.columns))
        scores[stretch.which] = scores_in(stretch, scorer, threads)
    return {"scores": scores, **counts._asdict()}
