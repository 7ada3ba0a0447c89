"""`chromaloop plot`."""

from typing import Annotated

from typer import Argument, Option

from chromaloop.cli import options
from chromaloop.cli.console import say


def command(
    contact_map: options.Map,
    region: Annotated[str, Argument(metavar="REGION", help="Such as chr8:127M-130M, or a whole chromosome.")],
    output: options.OutputFile,
    loops: Annotated[
        list[str] | None,
        Option(
            "--loops", metavar="[NAME=]FILE", help="Loops to ring: the first list above the diagonal, others below."
        ),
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
    from chromaloop.evaluation.plot import plot

    plot(
        contact_map,
        region,
        output,
        loops=loops,
        peaks=peaks,
        motifs=motifs,
        states=states,
        genes=genes,
        resolution=resolution,
        balance=balance,
        drop_out_of_bounds=drop_out_of_bounds,
        threads=threads,
    )
    say(f"wrote {output}")
