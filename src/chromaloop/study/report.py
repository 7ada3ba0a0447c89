"""The page of a study: what changed, each comparison, the changed loops in clusters, and the samples."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from chromaloop.differential import report as parts
from chromaloop.differential.anchor_figures import MapsByCondition, anchor_figures
from chromaloop.differential.changes import STABLE_WITHIN, Comparison, changed_in_any
from chromaloop.differential.clusters import cluster_loops
from chromaloop.differential.experiment import Experiment
from chromaloop.differential.figures import cluster_heat_map
from chromaloop.differential.methods import methods_paragraphs
from chromaloop.html.page import Block, Figure, Headline, Note, Section, Table, write_report
from chromaloop.io.output import StrPath
from chromaloop.study.multiqc import multiqc_tables
from chromaloop.study.time_course import time_course


def write_study(
    folder: StrPath,
    samples: pd.DataFrame,
    times: pd.DataFrame | None,
    maps: MapsByCondition,
    experiment: Experiment,
    results: Sequence[Comparison],
    problems: list[str],
    settings: Mapping[str, Any],
) -> Path:
    """`samples` has a row for every sample of the sheet, and `times` is from `times_of`."""
    anchors = list(anchor_figures(results, maps))
    course = [] if times is None else list(time_course(experiment, results, times))
    summary: list[Block] = [*map(Note, problems)]
    if len(results) == 1 and results[0].contrast.pair:
        # A study of two conditions opens like the report of `compare`, whose cards say all that the table would.
        summary += [*parts.headlines(results[0]), *anchors[:1], *course, *parts.caveats(results[0])]
        summary.append(replace(_comparison_table(results), shown=False))
        anchors = anchors[1:]
    else:
        summary += [*_headlines(samples, experiment, results), *course]
        summary += [_comparison_table(results)] if results else []
        summary += [] if all(each.replicated for each in results) else [Note(parts.NO_REPLICATES)]
    sections = [
        Section("Summary", summary),
        Section("Comparisons", [*parts.plots_of_changes(results), *parts.binding_plots(results)]),
        Section("Changed loops", list(_clusters(experiment, results))),
        Section("Changed anchors", anchors),
        Section("Samples", [_sample_table(samples), *parts.samples_apart(experiment)]),
        Section("Methods", methods_paragraphs(settings, experiment, results)),
    ]
    facts = {"settings": settings, "samples": samples, "loops": len(experiment.loops)}
    facts |= {"comparisons": [parts.metrics(each) for each in results], "problems": problems}
    return write_report(folder, "Loops across samples", sections, facts, multiqc=multiqc_tables(samples, results))


def _headlines(samples: pd.DataFrame, experiment: Experiment, results: Sequence[Comparison]) -> Iterator[Headline]:
    if results:
        where = f"In at least one test, at q\u00a0<\u00a0{results[0].fdr:g}"
        loops = int(changed_in_any(results).sum())
        anchors = len(set().union(*(each.changed_anchors.index for each in results)))
        yield Headline(f"{loops:,}", f"changed loop{'s' * (loops != 1)}", f"{where}, relative to the surroundings.")
        yield Headline(f"{anchors:,}", f"changed anchor{'s' * (anchors != 1)}", f"{where}, by their loops and stripes.")
    meaning = "In consensus.bedpe, with their contacts in counts.tsv."
    yield Headline(f"{len(experiment.loops):,}", "consensus loops", meaning)
    yield Headline(f"{samples.loops.count()} of {len(samples)}", "samples used", "Each one's own calls are in calls/.")


def _sample_table(samples: pd.DataFrame) -> Table:
    return Table(
        "samples",
        samples,
        "Deeper maps give more calls, so a loop that one sample lacks need not have changed; the tests say which have.",
        labels={"shared": "also called in another sample"},
    )


def _comparison_table(results: Sequence[Comparison]) -> Table:
    rows = [
        {"comparison": each.contrast.title, **each.tally, "with_domain": each.moved_with_domain}
        | {"anchors": len(each.changed_anchors), "variation": each.variation, "file": f"{each.contrast.name}.tsv"}
        for each in results
    ]
    counted = ["gained", "lost", "changed", "stable", "inconclusive", "untested", "with_domain", "anchors"]
    table = pd.DataFrame(rows).filter(["comparison", *counted, "variation", "file"]).dropna(axis=1, how="all")
    return Table(
        "comparisons",
        table.astype(dict.fromkeys(table.columns.intersection(counted), "Int64")),
        f"Loops and anchors at q\u00a0<\u00a0{results[0].fdr:g}; the files are in comparisons/ and anchors/. Loops are "
        f"gained, lost, changed or stable (within {STABLE_WITHIN:g}-fold) relative to their surroundings. Some stable "
        "and inconclusive loops moved with their domain: their contacts changed, and so did their surroundings.",
        labels={
            "with_domain": "moved with domain",
            "anchors": "changed anchors",
            "variation": "variation between replicates",
        },
    )


def _clusters(experiment: Experiment, results: Sequence[Comparison]) -> Iterator[Block]:
    changed = np.flatnonzero(changed_in_any(results))
    if not len(changed):
        return
    values = experiment.log2_enrichment[changed]
    values = values - np.nanmean(values, axis=1, keepdims=True)
    clusters = cluster_loops(values, experiment.members)
    yield Figure(
        "changed_loops",
        cluster_heat_map(values, clusters, experiment.samples),
        f"The {len(changed):,} loops that changed relative to their surroundings in any test, each about its own "
        "mean, in clusters by their course over the conditions. Replicates should look alike; batch effects are not "
        "removed.",
    )
    groups = {
        f"cluster {each} ({(clusters == each).sum():,})": changed[clusters == each] for each in np.unique(clusters)
    }
    yield parts.pile_up_figure(experiment, groups, "cluster")
    table = experiment.positions.iloc[changed].assign(cluster=clusters)
    yield Table("clusters", table, "Each changed loop's cluster.", shown=False)
