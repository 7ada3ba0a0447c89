"""`chromaloop compare`."""

from pathlib import Path
from typing import Annotated

from typer import Option

from chromaloop.cli import options
from chromaloop.cli.console import progress_bar, say
from chromaloop.io.output import report_folder


def command(
    a: Annotated[list[str], Option("--a", "-a", metavar="[NAME=]MAP...", help="Replicates of the first condition.")],
    b: Annotated[list[str], Option("--b", "-b", metavar="[NAME=]MAP...", help="Replicates of the second.")],
    output: options.Output,
    loops: Annotated[
        Path | None,
        Option("--loops", metavar="LOOPS", help="The loops to test. Default: called on both sides at equal depth."),
    ] = None,
    report: Annotated[
        bool, Option("--report/--no-report", help="Also write a report, to a folder named after the output.")
    ] = True,
    fdr: options.Fdr = 0.05,
    resolution: Annotated[
        str | None,
        Option("--resolution", metavar="SIZE", help="Bin size. Default: that of the loops, or chosen from the depth."),
    ] = None,
    chromosomes: options.Chromosomes = None,
    model: options.Model = "default",
    min_score: options.MinScore = None,
    min_distance: options.MinDistance = "30kb",
    max_distance: options.MaxDistance = "3Mb",
    drop_out_of_bounds: options.DropOutOfBounds = False,
    seed: options.Seed = 0,
    threads: options.Threads = None,
    device: options.Device = "cpu",
) -> None:
    """Find the loops that differ between two conditions.

    Writes a row for every loop, with log2_fold_change (b over a), pvalue and qvalue. A loop is tested against its
    local background, after correcting for depth, distance decay and bin biases. The maps must hold raw counts.

    \b
    Example:
      chromaloop compare --a wt1.mcool wt2.mcool --b ko1.mcool ko2.mcool -o changes.tsv
    """
    from chromaloop.differential.compare import compare_maps

    folder = report_folder(output) if report else None
    with progress_bar() as progress:
        result = compare_maps(
            a,
            b,
            output,
            loops=loops,
            report=folder,
            fdr=fdr,
            resolution=resolution,
            chromosomes=chromosomes,
            model=model,
            min_score=min_score,
            min_distance=min_distance,
            max_distance=max_distance,
            drop_out_of_bounds=drop_out_of_bounds,
            seed=seed,
            threads=threads,
            device=device,
            progress=progress,
        )
    say(f"at q < {fdr:g}, {result.tally_in_words}: {output}")
    if folder:
        say(f"report: {folder / 'report.html'}")
