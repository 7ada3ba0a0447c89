"""A study's tables and report, put together from the results of its tasks."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from chromaloop.calling.anchor_sites import warn_if_tracks_do_not_fit, with_anchor_sites
from chromaloop.calling.plan import Plan
from chromaloop.calling.table import CALL, loop_table, score_table
from chromaloop.contacts.scan import mention_estimated
from chromaloop.differential.changes import comparisons
from chromaloop.differential.contrast import Contrast
from chromaloop.differential.experiment import experiment_of
from chromaloop.differential.measure import mention_junctions
from chromaloop.genome import Region
from chromaloop.io.tables import write_table
from chromaloop.loops.matching import Neighbours, as_points
from chromaloop.loops.table import ANCHOR_COLUMNS, write_loops
from chromaloop.maps import ContactMap
from chromaloop.study.checkpoints import Arrays
from chromaloop.study.sample_sheet import Sample, file_stem
from chromaloop.study.tasks import region_counts


class Results:
    """`done` has each chromosome's arrays for the `used` samples, which are those of `samples` that did not fail."""

    def __init__(
        self,
        samples: Sequence[Sample],
        used: Sequence[Sample],
        done: Mapping[str, Arrays],
        chromsizes: Mapping[str, int],
        regions: Sequence[Region],
        settings: Mapping[str, Any],
        plan: Plan,
    ) -> None:
        self._samples, self._used, self._settings, self._tracks = samples, used, settings, plan.tracks
        self._calls = {
            sample.name: loop_table(
                ((chrom, each["calls"][each["called_by"] == number]) for chrom, each in done.items()), chromsizes
            )
            for number, sample in enumerate(used)
        }
        loops = self._with_callers(loop_table(((chrom, each["loops"]) for chrom, each in done.items()), chromsizes))
        counted = {chrom: region_counts(chrom, arrays) for chrom, arrays in done.items()}
        names = pd.DataFrame({"sample": list(self._calls), "condition": [each.condition for each in used]})
        whole = experiment_of(loops, counted, names, settings["resolution"], settings["tolerance"])
        self._calls = {name: plan.scaffolds.restored(calls, regions) for name, calls in self._calls.items()}
        kept = plan.scaffolds.restored(loops, regions)
        kept = kept[kept.n_samples >= settings["min_samples"]]
        self._experiment = whole.with_loops(with_anchor_sites(kept, plan.tracks))
        self.consensus = self._experiment.loops
        scores = np.concatenate([np.zeros((0, len(used)), CALL), *(each["scores"] for each in done.values())])
        self._scores = scores[kept.index]
        mention_junctions(counted.values(), plan, regions)
        warn_if_tracks_do_not_fit(plan.tracks, (each["loops"] for each in done.values()))
        mention_estimated(path for each in done.values() for path in each["estimated"].tolist())

    def write(
        self, folder: Path, maps: Sequence[Sequence[ContactMap]], contrasts: Sequence[Contrast], problems: list[str]
    ) -> list[str]:
        """Fill an empty folder, and return a line on each comparison. `maps` has each condition's, for the figures."""
        from chromaloop.study.report import write_study
        from chromaloop.study.time_course import times_of

        (folder / "calls").mkdir()
        for name, loops in self._calls.items():
            write_loops(with_anchor_sites(loops, self._tracks), folder / "calls" / f"{file_stem(name)}.bedpe")
        write_loops(self.consensus, folder / "consensus.bedpe")
        scores = [score_table(name, self._scores[:, number]) for number, name in enumerate(self._calls)]
        tables = {"scores": pd.concat([self._experiment.positions, *scores], axis=1)} | self._experiment.count_tables()
        results, lines = list(comparisons(self._experiment, contrasts, self._settings["fdr"])), []
        for result in results:
            name, title = result.contrast[:2]
            tables |= {
                f"comparisons/{name}": with_anchor_sites(result.table, self._tracks),
                f"anchors/{name}": result.anchors,
            }
            caveat = "" if result.replicated else " (no replicates: the test covers counting noise only)"
            lines.append(f"{title}: {result.tally_in_words}{caveat}")
        for name, table in tables.items():
            (folder / name).parent.mkdir(exist_ok=True)
            write_table(table, folder / f"{name}.tsv")
        by_condition = dict(zip(self._experiment.conditions, maps, strict=True))
        samples, times = self._sample_table(), times_of(self._used)
        write_study(folder, samples, times, by_condition, self._experiment, results, problems, self._settings)
        return lines

    def _with_callers(self, loops: pd.DataFrame) -> pd.DataFrame:
        """With the columns of `merge`, which here say which samples call the loop on their own.

        A call counts for the nearest loop only. The `evidence` is that of the pooled maps.
        """
        called = np.zeros((len(loops), len(self._calls)), bool)
        for number, calls in enumerate(self._calls.values()):
            if len(calls) and len(loops):
                points, own = as_points(loops, calls)
                called[Neighbours(points, self._settings["tolerance"]).nearest(own)[1], number] = True
        names = np.array(list(self._calls), object)
        facts = {"n_samples": called.sum(1), "samples": [",".join(names[row]) or "." for row in called]}
        flags = pd.DataFrame(called.astype(np.int64), columns=[f"{name}_called" for name in names])
        return loops[[*ANCHOR_COLUMNS, "name", "score"]].assign(**facts).join(flags).assign(evidence=loops.evidence)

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
