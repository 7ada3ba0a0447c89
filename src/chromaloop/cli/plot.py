"""`chromaloop plot`."""

from typing import Annotated

from typer import Argument, Option

import chromaloop
from chromaloop.cli import options
from chromaloop.cli.console import say


def command(
    contact_map: options.Samples,
    region: Annotated[
        str, Argument(metavar="REGION", help="A region such as chr8:127M-130M, a chromosome, or a gene in --genes.")
    ],
    output: options.OutputFile,
    layout: Annotated[
        str, Option(metavar="squares|split|triangles", help="Draw maps side by side, two to a square, or stacked.")
    ] = "squares",
    ratio: Annotated[bool, Option("--ratio", help="Add the log2 ratio of each later sample to the first.")] = False,
    over_expected: Annotated[bool, Option("--over-expected", help="Show observed over expected.")] = False,
    loops: Annotated[
        list[str] | None,
        Option(
            metavar="[NAME=]FILE", help="Loops to circle. The first list goes above the diagonal, and others below."
        ),
    ] = None,
    by: Annotated[
        str | None, Option(metavar="COLUMN", help="Colour the loops by this column. Default: change, if present.")
    ] = None,
    only: options.Only = None,
    arcs: Annotated[bool, Option("--arcs", help="Draw the loops as arcs beneath the maps.")] = False,
    viewpoint: Annotated[
        str | None, Option(metavar="POSITION|GENE", help="Add each sample's virtual 4C profile from this viewpoint.")
    ] = None,
    shade: Annotated[
        list[str] | None, Option(metavar="REGION|GENE", help="Shade this in the maps and tracks. May be repeated.")
    ] = None,
    peaks: options.Peaks = None,
    motifs: options.Motifs = None,
    states: options.States = None,
    genes: options.Genes = None,
    vmin: options.Vmin = None,
    vmax: options.Vmax = None,
    ratio_max: Annotated[float | None, Option(metavar="X", help="The log2 ratio's colours run from -X to X.")] = None,
    cmap: options.Cmap = None,
    ratio_cmap: Annotated[str | None, Option(metavar="NAME", help="The log2 ratio's colour map, such as PuOr.")] = None,
    max_distance: Annotated[
        str | None, Option(metavar="SIZE", help="Cut the triangles to rectangles of this height.")
    ] = None,
    width: options.Width = None,
    resolution: options.Resolution = None,
    balance: options.Balance = "auto",
    drop_out_of_bounds: options.DropOutOfBounds = False,
    threads: options.Threads = None,
) -> None:
    """Draw a region of one or more maps with loops and tracks, as PDF, SVG or PNG.

    The maps are scaled to the same depth and share a colour scale. The plotted values are written beside the figure, as
    NAME.pixels.tsv and NAME.virtual_4c.tsv.

    \b
    Example:
      chromaloop plot WT=wt.mcool KO=ko1.mcool,ko2.mcool chr8:127M-130M --ratio \\
          --loops changes.tsv --peaks CTCF=ctcf.bw -o myc.pdf
    """
    chromaloop.plot(**locals())
    say(f"wrote {output}, with its numbers beside it")
