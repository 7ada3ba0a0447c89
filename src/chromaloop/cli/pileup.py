"""`chromaloop pileup`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import chromaloop
from chromaloop.cli import options
from chromaloop.cli.console import say, with_progress


def command(
    loops: Annotated[Path, Argument(metavar="LOOPS|BED", help="Loops, or sites of which all pairs are taken.")],
    maps: options.Samples,
    output: options.OutputFile,
    by: Annotated[
        str | None, Option(metavar="COLUMN", help="Group by distance, by orientation, or by a column such as change.")
    ] = None,
    edges: Annotated[
        str | None,
        Option(metavar="LIST", help="Where groups of distances or numbers begin and end, such as 10kb,20kb,50kb."),
    ] = None,
    motifs: options.Motifs = None,
    padding: options.Padding = "0",
    control: Annotated[
        str, Option(metavar="expected|shifted", help="Divide by the expected counts, or by windows nearby.")
    ] = "expected",
    flank: Annotated[
        str, Option(metavar="BINS|SIZE", help="How far the window reaches to each side: bins, or such as 100kb.")
    ] = "10",
    min_distance: Annotated[
        str | None, Option(metavar="SIZE", help="Shortest pair. Default: any loop; for sites, that of call.")
    ] = None,
    max_distance: Annotated[str | None, Option(metavar="SIZE", help="Longest pair. Default: that of call.")] = None,
    vmin: options.Vmin = None,
    vmax: options.Vmax = None,
    width: options.Width = None,
    resolution: Annotated[
        str | None, Option(metavar="SIZE", help="Bin size. Default: the loops' own, else by depth.")
    ] = None,
    balance: options.Balance = "auto",
    drop_out_of_bounds: options.DropOutOfBounds = False,
    seed: options.Seed = 0,
    threads: options.Threads = None,
) -> None:
    """Average maps around groups of loops, as a grid in PDF, SVG or PNG.

    Each panel has its count, and the enrichment of its central 3 × 3 pixels with a 95% interval. The numbers go beside
    the figure, as NAME.enrichment.tsv and NAME.windows.tsv.

    \b
    Example:
      chromaloop pileup changes.tsv WT=wt.mcool KO=ko1.mcool,ko2.mcool --by change -o pileup.pdf
    """
    with_progress(chromaloop.pile_up_groups, **locals())
    say(f"wrote {output}, with its numbers beside it")
