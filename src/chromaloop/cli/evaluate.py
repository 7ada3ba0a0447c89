"""`chromaloop evaluate`."""

from typing import Annotated

from typer import Argument, Option

import chromaloop
from chromaloop.cli import options
from chromaloop.cli.console import say, with_progress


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
        Option(metavar="N", min=1, help="Compare lists at their best N calls. Default: near the median length."),
    ] = None,
    tolerance: options.Tolerance = None,
    min_distance: options.MinDistance = "30kb",
    max_distance: options.MaxDistance = "3Mb",
    min_score: Annotated[
        float | None, Option(metavar="S", help="Lowest score to keep in the first list. The gallery shows both sides.")
    ] = None,
    padding: options.Padding = "0",
    show_region: Annotated[
        str | None, Option(metavar="LOCUS", help="Region of the heat maps. Default: the richest in calls.")
    ] = None,
    resolution: Annotated[
        str | None, Option(metavar="SIZE", help="Bin size, such as 10kb. Default: that of the calls.")
    ] = None,
    chromosomes: Annotated[
        str | None, Option(metavar="NAMES", help="Only these. Default: those that every caller was run on.")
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
    result = with_progress(chromaloop.evaluate, **locals())
    say(f"wrote {result.page}")
