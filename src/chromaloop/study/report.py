"""The page of a study: its samples, each comparison, and the changed loops in clusters."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from chromaloop.differential import report as parts
from chromaloop.differential.changes import CHANGED, Comparison
from chromaloop.differential.clusters import cluster_loops
from chromaloop.differential.experiment import Experiment
from chromaloop.differential.figures import cluster_heat_map
from chromaloop.html.page import Block, Figure, Headline, Note, Section, Table, write_report
from chromaloop.io.output import StrPath


def write_study(
    folder: StrPath,
    samples: pd.DataFrame,
    experiment: Experiment,
    results: Sequence[Comparison],
    problems: list[str],
    settings: Mapping[str, Any],
) -> Path:
    sections = [
        Section("Summary", list(_summary(samples, experiment.loops, problems))),
        Section("Samples", list(parts.samples_apart(experiment))),
        Section("Comparisons", list(_comparisons(results))),
        Section("Changed loops", list(_clusters(experiment, results))),
        Section("Methods", [parts.methods(settings, results)]),
    ]
    facts = {"settings": settings, "samples": samples, "loops": len(experiment.loops)}
    facts |= {"comparisons": [parts.metrics(each) for each in results], "problems": problems}
    return write_report(folder, "Loops across samples", [each for each in sections if each.blocks], facts)


def _summary(samples: pd.DataFrame, loops: pd.DataFrame, problems: list[str]) -> Iterator[Block]:
    used = int(samples.loops.count())
    yield Headline(f"{used} of {len(samples)}", "samples used", "Each one's own calls are in calls/.")
    yield Headline(f"{len(loops):,}", "consensus loops", "In consensus.bedpe, with their contacts in counts.tsv.")
    if used > 1:
        yield Headline(f"{(loops.n_samples > 1).sum():,}", "called in two samples or more")
    yield from map(Note, problems)
    yield Table(
        "samples",
        samples,
        "Deeper maps give more calls, so a loop that one sample lacks need not have changed; the tests say which have.",
        labels={"shared": "also called in another sample"},
    )


def _comparisons(results: Sequence[Comparison]) -> Iterator[Block]:
    if not results:
        return
    rows = [
        {"comparison": each.contrast.title, **each.tally, "anchors": parts.changed_anchors(each)}
        | {"variation": each.variation, "file": f"{each.contrast.name}.tsv"}
        for each in results
    ]
    counted = ["gained", "lost", "changed", "stable", "inconclusive", "untested", "anchors"]
    table = pd.DataFrame(rows).filter(["comparison", *counted, "variation", "file"]).dropna(axis=1, how="all")
    yield Table(
        "comparisons",
        table.astype(dict.fromkeys(table.columns.intersection(counted), "Int64")),
        f"Loops and anchors at q\u00a0<\u00a0{results[0].fdr:g}; the files are in comparisons/ and anchors/. "
        f"Stable: {parts.STABLE} Inconclusive: {parts.INCONCLUSIVE}",
        labels={"anchors": "changed anchors", "variation": "variation between replicates"},
    )
    if not all(each.replicated for each in results):
        yield Note(parts.NO_REPLICATES)
    yield from parts.changes_by_contacts(results)


def _clusters(experiment: Experiment, results: Sequence[Comparison]) -> Iterator[Block]:
    changed = np.flatnonzero(np.any([each.table.change.isin(CHANGED) for each in results], axis=0))
    if not len(changed):
        return
    values = experiment.log2_enrichment[changed]
    values = values - np.nanmean(values, axis=1, keepdims=True)
    clusters = cluster_loops(values, experiment.members)
    yield Figure(
        "changed_loops",
        cluster_heat_map(values, clusters, experiment.samples),
        f"The {len(changed):,} loops that changed in any comparison, each about its own mean, in clusters by their "
        "course over the conditions. Replicates should look alike; batch effects are not removed.",
    )
    groups = {
        f"cluster {each} ({(clusters == each).sum():,})": changed[clusters == each] for each in np.unique(clusters)
    }
    yield parts.pile_up_figure(experiment, groups, "cluster")
    table = experiment.positions.iloc[changed].assign(cluster=clusters)
    yield Table("clusters", table, "Each changed loop's cluster.", shown=False)
