"""`chromaloop plot`."""

from typing import Annotated

from typer import Argument, Option

import chromaloop
from chromaloop.cli import options
from chromaloop.cli.console import say


def command(
    contact_map: options.Map,
    region: Annotated[str, Argument(metavar="REGION", help="Such as chr8:127M-130M, or a whole chromosome.")],
    output: options.OutputFile,
    loops: Annotated[
        list[str] | None,
        Option(metavar="[NAME=]FILE", help="Loops to ring: the first list above the diagonal, others below."),
    ] = None,
    peaks: options.Peaks = None,
    motifs: options.Motifs = None,
    states: options.States = None,
    genes: options.Genes = None,
    resolution: options.Resolution = None,
    balance: options.Balance = "auto",
    drop_out_of_bounds: options.DropOutOfBounds = False,
    threads: options.Threads = None,
) -> None:
    """Draw a region of a map with its loops and tracks, as PDF, SVG or PNG.

    \b
    Example:
      chromaloop plot sample.mcool chr8:127M-130M --loops ours=loops.bedpe \\
          --loops hiccups.txt --peaks CTCF=ctcf.bw -o myc.pdf
    """
    chromaloop.plot(**locals())
    say(f"wrote {output}")
