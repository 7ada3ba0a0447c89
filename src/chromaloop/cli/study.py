"""`chromaloop study`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import chromaloop
from chromaloop.cli import options
from chromaloop.cli.console import say, with_progress
from chromaloop.errors import ChromaloopError


def command(
    sheet: Annotated[
        Path, Argument(metavar="SHEET", help="A table of sample, condition, map and, optionally, batch and time.")
    ],
    output: options.OutputFolder,
    design: Annotated[
        str | None,
        Option(metavar="FORMULA", help="Test the terms of this formula of the sheet's columns, not the conditions."),
    ] = None,
    contrasts: Annotated[
        list[str] | None,
        Option("--contrast", metavar="NAME=TERMS", help="Test a sum or difference of terms. May be repeated."),
    ] = None,
    resolution: options.Resolution = None,
    chromosomes: options.Chromosomes = None,
    assay: options.Assay = "auto",
    motifs: options.AnchorMotifs = None,
    peaks: options.AnchorPeaks = None,
    model: options.Model = "default",
    min_score: options.MinScore = None,
    min_distance: options.MinDistance = None,
    max_distance: options.MaxDistance = None,
    tolerance: options.Tolerance = None,
    min_samples: Annotated[
        int, Option(metavar="N", min=0, help="Keep only loops that this many samples call on their own.")
    ] = 0,
    fdr: options.Fdr = 0.05,
    scheduler: Annotated[
        str | None, Option(metavar="ADDRESS", help="Run on this Dask scheduler's workers. Default: this machine.")
    ] = None,
    threads: options.Threads = None,
    device: options.Device = "cpu",
) -> None:
    """Call, score and compare all the samples of a sheet, with one report.

    Each condition is compared with the first, and a numeric time column gives a trend. Run it again to redo only what
    is missing or has changed. A sample that cannot be used is left out: the rest is written, and the exit status is 1.

    \b
    Example:
      chromaloop study samples.csv -o study
      chromaloop study samples.csv -o study --design "~ batch + genotype * treatment"
    """
    study = with_progress(chromaloop.run_study, **locals())
    say(f"{len(study.consensus):,} consensus loops; {study.tasks_run:,} tasks run, {study.tasks_reused:,} reused")
    if study.consensus.empty:
        say("warning: no loops to compare; lower --min-score or --min-samples, or try a coarser --resolution")
    for line in [*study.comparisons, f"report: {study.page}"]:
        say(line)
    for problem in study.problems[:-1]:
        say(f"warning: {problem}")
    if study.problems:
        raise ChromaloopError(f"{study.problems[-1]}. The rest of the study was written")
