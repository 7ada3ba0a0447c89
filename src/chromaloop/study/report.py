"""The page of a study: its samples, the consensus, and each condition against the first."""

from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

import pandas as pd

from chromaloop.differential import report as comparison
from chromaloop.differential.changes import Comparison
from chromaloop.genome import format_length
from chromaloop.html.page import Block, Headline, Note, Section, Table, write_report
from chromaloop.io.output import StrPath


def write_study(
    folder: StrPath,
    samples: pd.DataFrame,
    consensus: pd.DataFrame,
    comparisons: Iterable[tuple[str, Comparison]],
    problems: list[str],
    settings: Mapping[str, Any],
) -> Path:
    """`comparisons` come with the names of their tables. `problems` may grow while they are being made."""
    sections, metrics, replicated = [], [], []
    for number, (file, result) in enumerate(comparisons, 1):
        prefix, (a, b) = f"comparison{number}_", result.conditions
        blocks = [*comparison.summary(result), f"Every loop has a row in {file}."]
        blocks += [*comparison.agreement(result, prefix), *comparison.changes(result, prefix)]
        sections.append(Section(f"{b} against {a}", blocks))
        metrics.append(comparison.metrics(result))
        replicated.append(result.replicated)
    methods = (
        f"Each sample was called in bins of {format_length(settings['resolution'])} by the model {settings['model']}, "
        f"down to a score of {settings['min_score']:g}. Calls within {format_length(settings['tolerance'])} on both "
        f"anchors were merged, and loops called in at least {settings['min_samples']} of the samples were kept. Each "
        "condition was compared with the first, with a term for each batch if the sheet has batches."
    )
    sections = [
        Section("Summary", list(_summary(samples, consensus, problems))),
        *sections,
        Section("Methods", [methods, comparison.describe_test(replicated)]),
    ]
    facts = {"settings": settings, "samples": samples, "loops": len(consensus), "comparisons": metrics}
    return write_report(folder, "Loops across samples", sections, facts | {"problems": problems})


def _summary(samples: pd.DataFrame, consensus: pd.DataFrame, problems: list[str]) -> Iterator[Block]:
    used = int(samples.loops.count())
    yield Headline(f"{used} of {len(samples)}", "samples used", "Each one's calls are in calls/.")
    yield Headline(f"{len(consensus):,}", "consensus loops", "In consensus.bedpe, and scored in scores.tsv.")
    if used > 1:
        yield Headline(f"{(consensus.n_samples > 1).sum():,}", "called in two samples or more")
    yield from map(Note, problems)
    yield Table(
        "samples",
        samples,
        "Deeper maps give more calls, so a loop that one sample lacks need not have changed; the tests say which have.",
        labels={"shared": "also called in another sample"},
    )
