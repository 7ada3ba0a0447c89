"""A study's tables and report, put together from the results of its tasks."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from chromaloop.calling.measure import SCORE_COLUMNS, score_columns
from chromaloop.differential.changes import Comparison, differential_loops
from chromaloop.differential.counts import Counts, Side, gather
from chromaloop.errors import ChromaloopError
from chromaloop.io.tables import write_table
from chromaloop.loops.table import ANCHOR_COLUMNS, write_loops
from chromaloop.study.checkpoints import Checkpoints
from chromaloop.study.report import write_study
from chromaloop.study.sample_sheet import Sample, file_stem
from chromaloop.study.tasks import Task


@dataclass(frozen=True)
class Results:
    """`calls` and `measured`, the finished measuring tasks, are by sample, for the samples that did not fail."""

    samples: Sequence[Sample]
    calls: Mapping[str, pd.DataFrame]
    consensus: pd.DataFrame
    measured: Mapping[str, Sequence[Task]]
    store: Checkpoints
    settings: Mapping[str, Any]

    def write(self, folder: Path, problems: list[str]) -> list[str]:
        """Fill an empty folder. Returns a line on each comparison; those that cannot be made join `problems`."""
        (folder / "calls").mkdir()
        for name, loops in self.calls.items():
            write_loops(loops, folder / "calls" / f"{file_stem(name)}.bedpe")
        write_loops(self.consensus, folder / "consensus.bedpe")
        scores = [score_columns(name, self._scores(name)) for name in self.calls]
        write_table(pd.concat([self.consensus[[*ANCHOR_COLUMNS, "name"]], *scores], axis=1), folder / "scores.tsv")
        lines: list[str] = []

        def written() -> Iterator[tuple[str, Comparison]]:
            for result in self._comparisons(problems):
                a, b = result.conditions
                file = f"comparisons/{file_stem(b)}_vs_{file_stem(a)}.tsv"
                (folder / file).parent.mkdir(exist_ok=True)
                write_table(result.table, folder / file)
                caveat = "" if result.replicated else " (no replicates: the test covers counting noise only)"
                lines.append(f"{b} against {a}: {result.tally_in_words}{caveat}")
                yield file, result

        write_study(folder, self._sample_table(), self.consensus, written(), problems, self.settings)
        return lines

    def _comparisons(self, problems: list[str]) -> Iterator[Comparison]:
        first, *others = dict.fromkeys(sample.condition for sample in self.samples)
        batches = {sample.name: sample.batch for sample in self.samples}
        a = self._side(first) if others else None
        for condition in others:
            b = self._side(condition)
            try:
                if a is None or b is None:
                    raise ChromaloopError(f"{first if a is None else condition} has no usable sample")
                yield differential_loops(
                    self.consensus, a, b, self.settings["resolution"], self.settings["fdr"], batches
                )
            except ChromaloopError as error:
                problems.append(f"{condition} was not compared with {first}: {error}")

    def _side(self, condition: str) -> Side | None:
        names = [sample.name for sample in self.samples if sample.condition == condition and sample.name in self.calls]
        counts = ((name, self._counts(name)) for name in names)
        return gather(condition, counts, self.settings["resolution"]) if names else None

    def _counts(self, name: str) -> Counts:
        counts = Counts.unobserved(len(self.consensus))
        for task in self.measured[name]:
            counts.fill(self._rows(task), self.store.load(task.key, Counts._fields).values())
        return counts

    def _scores(self, name: str) -> np.ndarray:
        values = np.full((len(self.consensus), len(SCORE_COLUMNS)), np.nan)
        for task in self.measured[name]:
            values[self._rows(task)] = self.store.load(task.key, ["scores"])["scores"]
        return values

    def _rows(self, task: Task) -> np.ndarray:
        return (self.consensus.chrom1 == task.chrom).to_numpy()

    def _sample_table(self) -> pd.DataFrame:
        shared = self.consensus[self.consensus.n_samples > 1]
        table = pd.DataFrame(self.samples).rename(columns={"name": "sample"}).drop(columns="map")
        table = table.assign(
            loops=table["sample"].map({name: len(loops) for name, loops in self.calls.items()}).astype("Int64"),
            shared=table["sample"].map({name: shared[f"{name}_called"].sum() for name in self.calls}).astype("Int64"),
        )
        return table if self.samples[0].batch else table.drop(columns="batch")
