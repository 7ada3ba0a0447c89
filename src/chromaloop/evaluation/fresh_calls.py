"""The report on a fresh set of calls."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from chromaloop.calling.table import Loops
from chromaloop.evaluation.evaluate import evaluate
from chromaloop.io.output import StrPath
from chromaloop.loops.table import LoopSource
from chromaloop.maps import MapSource
from chromaloop.parallel import Progress, no_progress


def report_calls(
    loops: Loops,
    maps: Sequence[MapSource],
    output: StrPath,
    *,
    references: Mapping[str, LoopSource] | None = None,
    threads: int | None = None,
    progress: Progress = no_progress,
) -> Path:
    """The page's path. The candidates under the threshold go along, for the gallery."""
    settings, candidates = loops.settings, loops.frame(min_score=0)
    return evaluate(
        {"chromaloop": candidates},
        maps,
        output,
        references=references,
        resolution=settings["resolution"].split(",")[-1],
        provenance=settings,
        min_distance=settings["min_distance"],
        max_distance=settings["max_distance"],
        min_score=settings["min_score"],
        balance=settings["balance"],
        threads=threads,
        progress=progress,
    ).page
