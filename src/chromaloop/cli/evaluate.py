"""`chromaloop evaluate`."""

from typing import Annotated

from typer import Argument, Option

import chromaloop
from chromaloop.cli import options
from chromaloop.cli.console import say, with_progress
from chromaloop.errors import ChromaloopError


def command(
    calls: Annotated[
        list[str],
        Argument(
            metavar="[NAME=]CALLS...",
            help="Loop lists from any caller; the summary describes the first. "
            "With --held-out or --saturation, a map is enough.",
        ),
    ],
    output: options.OutputFolder,
    contact_map: Annotated[str | None, Option("--map", metavar="MAP", help=options.MAP_HELP)] = None,
    held_out: Annotated[
        bool, Option("--held-out", help="Call loops on half of the reads, and count how many the rest confirm.")
    ] = False,
    saturation: Annotated[
        bool, Option("--saturation", help="Count loops against reads, and forecast what more reads would give.")
    ] = False,
    references: Annotated[
        list[str] | None,
        Option("--reference", metavar="[NAME=]BEDPE", help="Independent loops, such as ChIA-PET's. May be repeated."),
    ] = None,
    peaks: options.Peaks = None,
    motifs: options.Motifs = None,
    states: options.States = None,
    top: Annotated[
        int | None,
        Option(metavar="N", min=1, help="Compare the lists' best N calls. Default: about their median length."),
    ] = None,
    tolerance: options.Tolerance = None,
    min_distance: options.MinDistance = None,
    max_distance: options.MaxDistance = None,
    min_score: Annotated[
        float | None, Option(metavar="S", help="The first list's lowest score. The gallery shows calls on both sides.")
    ] = None,
    padding: options.Padding = "0",
    show_region: Annotated[
        str | None, Option(metavar="LOCUS", help="The region of the heat maps. Default: the one with most calls.")
    ] = None,
    resolution: Annotated[
        str | None, Option(metavar="SIZE", help="Bin size, such as 10kb. Default: that of the calls.")
    ] = None,
    chromosomes: Annotated[
        str | None, Option(metavar="NAMES", help="Use only these. Default: those that every caller was run on.")
    ] = None,
    assay: options.Assay = "auto",
    balance: options.Balance = "auto",
    drop_out_of_bounds: options.DropOutOfBounds = False,
    seed: options.Seed = 0,
    threads: options.Threads = None,
) -> None:
    """Judge lists of loops, and compare them, in one report.

    Writes report.html, metrics.json, and each table and figure as a file. An analysis whose input is missing is left
    out, and the report says which option would add it.

    \b
    Examples:
      chromaloop evaluate sample.mcool --held-out -o report
      chromaloop evaluate sample.mcool --saturation -o report
      chromaloop evaluate ours=loops.bedpe mustache=mustache.tsv --map sample.mcool \\
          --reference CTCF=chiapet.bedpe --motifs ctcf.bed -o report
    """
    if (held_out or saturation) and contact_map is None and len(calls) > 1:
        raise ChromaloopError(f"{len(calls)} files were given; give one map alone, or name the calls' map with --map")
    result = with_progress(chromaloop.evaluate, **locals())
    if held_out:
        total = result.tables["held_out"].iloc[-1]
        say(f"held out: {total.confirmed:,} of {total.calls:,} calls confirmed, and {total.chance:,.1f} by chance")
    if result.verdict:
        say(result.verdict)
    say(f"wrote {result.page}")
