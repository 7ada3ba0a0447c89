"""A study's tables and report, put together from the results of its tasks."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from chromaloop.calling.junctions import Junction
from chromaloop.calling.measure import SCORE_COLUMNS, score_columns
from chromaloop.calling.table import loop_columns
from chromaloop.differential.changes import comparisons
from chromaloop.differential.contrast import Contrast
from chromaloop.differential.counts import Counts
from chromaloop.differential.experiment import Experiment
from chromaloop.differential.measure import mention_junctions
from chromaloop.io.tables import write_table
from chromaloop.loops.matching import Neighbours, as_points
from chromaloop.loops.table import ANCHOR_COLUMNS, write_loops
from chromaloop.study.checkpoints import Arrays
from chromaloop.study.sample_sheet import Sample, file_stem


class Results:
    """`done` has each chromosome's arrays for the `used` samples, which are those of `samples` that did not fail."""

    def __init__(
        self,
        samples: Sequence[Sample],
        used: Sequence[Sample],
        done: Mapping[str, Arrays],
        chromsizes: Mapping[str, int],
        settings: Mapping[str, Any],
    ) -> None:
        def table(calls: Mapping[str, np.ndarray]) -> pd.DataFrame:
            return pd.DataFrame(loop_columns(calls, chromsizes))

        def joined(name: str, nothing: np.ndarray) -> np.ndarray:
            return np.concatenate([nothing, *(arrays[name] for arrays in done.values())])

        self._samples, self._settings, size = samples, settings, settings["resolution"]
        self._calls = {
            sample.name: table({chrom: each["calls"][each["called_by"] == number] for chrom, each in done.items()})
            for number, sample in enumerate(used)
        }
        loops = self._with_callers(table({chrom: each["found"] for chrom, each in done.items()}))
        kept = (loops.n_samples >= settings["min_samples"]).to_numpy()
        self.consensus = loops[kept].reset_index(drop=True)
        self._scores = joined("scores", np.zeros((0, len(used), len(SCORE_COLUMNS))))[kept]
        none = Counts.unobserved(0, len(used), len({sample.condition for sample in used}))
        counts = Counts(*map(joined, Counts._fields, none)).where(kept)
        contacts = np.rint(joined("contacts", np.zeros((0, len(used)))).sum(0)).astype(np.int64)
        rows = pd.DataFrame({"sample": list(self._calls), "condition": [each.condition for each in used]})
        self._experiment = Experiment(
            self.consensus, counts, rows.assign(contacts=contacts), size, settings["tolerance"]
        )
        junctions = [Junction(chrom, *row) for chrom, each in done.items() for row in each["junctions"].tolist()]
        mention_junctions(junctions, size)

    def write(self, folder: Path, contrasts: Sequence[Contrast], problems: list[str]) -> list[str]:
        """Fill an empty folder. Returns a line on each comparison."""
        from chromaloop.study.report import write_study

        (folder / "calls").mkdir()
        for name, loops in self._calls.items():
            write_loops(loops, folder / "calls" / f"{file_stem(name)}.bedpe")
        write_loops(self.consensus, folder / "consensus.bedpe")
        scores = [score_columns(name, self._scores[:, number]) for number, name in enumerate(self._calls)]
        tables = {"scores": pd.concat([self._experiment.positions, *scores], axis=1)} | self._experiment.count_tables()
        results, lines = list(comparisons(self._experiment, contrasts, self._settings["fdr"])), []
        for result in results:
            name, title = result.contrast[:2]
            tables |= {f"comparisons/{name}": result.table, f"anchors/{name}": result.anchors}
            caveat = "" if result.replicated else " (no replicates: the test covers counting noise only)"
            lines.append(f"{title}: {result.tally_in_words}{caveat}")
        for name, table in tables.items():
            (folder / name).parent.mkdir(exist_ok=True)
            write_table(table, folder / f"{name}.tsv")
        write_study(folder, self._sample_table(), self._experiment, results, problems, self._settings)
        return lines

    def _with_callers(self, loops: pd.DataFrame) -> pd.DataFrame:
        """With the columns of `merge`, which here say which samples call the loop on their own.

        A call counts for the nearest loop only.
        """
        called = np.zeros((len(loops), len(self._calls)), bool)
        for number, calls in enumerate(self._calls.values()):
            if len(calls) and len(loops):
                points, own = as_points(loops, calls)
                call, loop, gaps = Neighbours(points, self._settings["tolerance"]).of(own)
                order = np.lexsort([loop, gaps])
                called[loop[order][np.unique(call[order], return_index=True)[1]], number] = True
        names = np.array(list(self._calls), object)
        facts = {"n_samples": called.sum(1), "samples": [",".join(names[row]) or "." for row in called]}
        flags = pd.DataFrame(called.astype(np.int64), columns=[f"{name}_called" for name in names])
        return loops[[*ANCHOR_COLUMNS, "name", "score"]].assign(**facts).join(flags)

    def _sample_table(self) -> pd.DataFrame:
        shared = self.consensus[self.consensus.n_samples > 1]
        table = pd.DataFrame(self._samples).rename(columns={"name": "sample"}).drop(columns=["map", "factors"])
        columns = {
            "contacts": dict(zip(self._calls, self._experiment.samples.contacts, strict=True)),
            "loops": {name: len(loops) for name, loops in self._calls.items()},
            "shared": {name: shared[f"{name}_called"].sum() for name in self._calls},
        }
        table = table.assign(**{name: table["sample"].map(values).astype("Int64") for name, values in columns.items()})
        return table if self._samples[0].batch else table.drop(columns="batch")
