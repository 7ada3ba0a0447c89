"""`chromaloop evaluate`."""

from typing import Annotated

from typer import Argument, Option

from chromaloop.cli import options
from chromaloop.cli.console import progress_bar, say


def command(
    calls: Annotated[
        list[str], Argument(metavar="[NAME=]CALLS...", help="Loop lists from any caller. The first gets the headlines.")
    ],
    contact_map: Annotated[str, Option("--map", metavar="MAP", help=options.MAP_HELP)],
    output: options.OutputFolder,
    references: Annotated[
        list[str] | None,
        Option("--reference", metavar="[NAME=]BEDPE", help="Independent loops, such as ChIA-PET's. May be repeated."),
    ] = None,
    peaks: options.Peaks = None,
    motifs: options.Motifs = None,
    states: options.States = None,
    top: Annotated[
        int | None,
        Option(
            "--top", metavar="N", min=1, help="Compare lists at their best N calls. Default: near the median length."
        ),
    ] = None,
    tolerance: options.Tolerance = None,
    min_distance: options.MinDistance = "30kb",
    max_distance: options.MaxDistance = "3Mb",
    min_score: Annotated[
        float | None,
        Option(
            "--min-score", metavar="S", help="Lowest score to keep in the first list. The gallery shows both sides."
        ),
    ] = None,
    padding: options.Padding = "0",
    show_region: Annotated[
        str | None,
        Option("--show-region", metavar="LOCUS", help="Region of the heat maps. Default: the richest in calls."),
    ] = None,
    resolution: Annotated[
        str | None, Option("--resolution", metavar="SIZE", help="Bin size, such as 10kb. Default: that of the calls.")
    ] = None,
    chromosomes: Annotated[
        str | None,
        Option("--chromosomes", metavar="NAMES", help="Only these. Default: those that every caller was run on."),
    ] = None,
    balance: options.Balance = "auto",
    drop_out_of_bounds: options.DropOutOfBounds = False,
    seed: options.Seed = 0,
    threads: options.Threads = None,
) -> None:
    """Judge lists of loops, and compare them, in one report.

    Writes report.html, metrics.json, and each table and figure as a file. An analysis whose input is missing is left
    out, and the report says which option would add it.

    \b
    Example:
      chromaloop evaluate ours=loops.bedpe mustache=mustache.tsv --map sample.mcool \\
          --reference CTCF=chiapet.bedpe --motifs ctcf.bed -o report
    """
    from chromaloop.evaluation.evaluate import evaluate

    with progress_bar() as progress:
        result = evaluate(
            calls,
            contact_map,
            output,
            references=references,
            peaks=peaks,
            motifs=motifs,
            states=states,
            resolution=resolution,
            top=top,
            tolerance=tolerance,
            min_distance=min_distance,
            max_distance=max_distance,
            min_score=min_score,
            padding=padding,
            show_region=show_region,
            chromosomes=chromosomes,
            balance=balance,
            drop_out_of_bounds=drop_out_of_bounds,
            seed=seed,
            threads=threads,
            progress=progress,
        )
    say(f"wrote {result.page}")
