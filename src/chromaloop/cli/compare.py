"""`chromaloop compare`."""

from pathlib import Path
from typing import Annotated

from typer import Option

import chromaloop
from chromaloop.cli import options
from chromaloop.cli.console import say, with_progress
from chromaloop.io.output import report_folder


def command(
    a: Annotated[list[str], Option("--a", "-a", metavar="[NAME=]MAP...", help="Replicates of condition a.")],
    b: Annotated[list[str], Option("--b", "-b", metavar="[NAME=]MAP...", help="Replicates of condition b.")],
    output: options.Output,
    names: Annotated[str, Option(metavar="A,B", help="What to call the two conditions.")] = "a,b",
    loops: Annotated[
        Path | None,
        Option("--loops", metavar="LOOPS", help="The loops to test. Default: call them in each side and in the sum."),
    ] = None,
    report: Annotated[
        bool, Option("--report/--no-report", help="Also write a report, to a folder named after the output.")
    ] = True,
    fdr: options.Fdr = 0.05,
    resolution: Annotated[
        str | None, Option(metavar="SIZE", help="Bin size. Default: that of the loops, or chosen from the depth.")
    ] = None,
    chromosomes: options.Chromosomes = None,
    assay: options.Assay = "auto",
    motifs: options.AnchorMotifs = None,
    peaks: options.AnchorPeaks = None,
    model: options.Model = "default",
    min_score: options.MinScore = None,
    min_distance: options.MinDistance = None,
    max_distance: options.MaxDistance = None,
    drop_out_of_bounds: options.DropOutOfBounds = False,
    threads: options.Threads = None,
    device: options.Device = "cpu",
) -> None:
    """Find the loops that differ between two conditions.

    Writes a row for every loop, with log2_fold_change (b over a), its interval and a qvalue. A loop is gained, lost
    or stable relative to its surroundings, after correcting for depth, distance decay and bin biases. The report adds
    the changed anchors.

    \b
    Example:
      chromaloop compare --a wt1.mcool wt2.mcool --b ko1.mcool ko2.mcool -o changes.tsv
    """
    result = with_progress(chromaloop.compare_maps, **locals())
    say(f"at q < {fdr:g}, {result.tally_in_words}: {output}")
    if report:
        say(f"report: {report_folder(output) / 'report.html'}")
