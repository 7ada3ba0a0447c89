"""`chromaloop pileup`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import chromaloop
from chromaloop.cli import options
from chromaloop.cli.console import say, with_progress


def command(
    loops: Annotated[Path, Argument(metavar="LOOPS|BED", help="Loops, or sites to be paired with each other.")],
    maps: options.Samples,
    output: options.OutputFile,
    partners: Annotated[
        Path | None, Option("--with", metavar="BED", help="Pair the sites with these, instead of with each other.")
    ] = None,
    only: options.Only = None,
    by: Annotated[
        str | None,
        Option(
            metavar="COLUMN",
            help="Group by distance, orientation, none, or a column such as change. Default: distance, for sites.",
        ),
    ] = None,
    edges: Annotated[
        str | None, Option(metavar="LIST", help="The limits of groups of distances or numbers, such as 10kb,20kb,50kb.")
    ] = None,
    motifs: options.Motifs = None,
    padding: options.Padding = "0",
    control: Annotated[
        str, Option(metavar="expected|shifted", help="Divide by the expected counts, or by windows nearby.")
    ] = "expected",
    flank: Annotated[
        str, Option(metavar="BINS|SIZE", help="The window's reach on each side, in bins or a length such as 100kb.")
    ] = "10",
    min_distance: Annotated[
        str | None, Option(metavar="SIZE", help="The shortest pair. Default: any for loops, and as in call for sites.")
    ] = None,
    max_distance: Annotated[str | None, Option(metavar="SIZE", help="Longest pair. Default: as in call.")] = None,
    vmin: options.Vmin = None,
    vmax: options.Vmax = None,
    cmap: options.Cmap = None,
    width: options.Width = None,
    resolution: Annotated[
        str | None, Option(metavar="SIZE", help="Bin size. Default: that of the loops, or chosen from the depth.")
    ] = None,
    assay: options.Assay = "auto",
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
