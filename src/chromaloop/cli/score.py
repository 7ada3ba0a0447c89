"""`chromaloop score`."""

from typing import Annotated

from typer import Argument, Option

import chromaloop
from chromaloop.cli import options
from chromaloop.cli.console import say, with_progress


def command(
    loops: options.Loops,
    maps: Annotated[list[str], Argument(metavar="[NAME=]MAP...", help=options.MAP_HELP)],
    output: options.Output,
    resolution: Annotated[
        str | None, Option(metavar="SIZE", help="Bin size, such as 10kb. Default: that of the loops.")
    ] = None,
    assay: options.Assay = "auto",
    motifs: options.AnchorMotifs = None,
    peaks: options.AnchorPeaks = None,
    model: options.Model = "default",
    max_distance: options.MaxDistance = None,
    independent: Annotated[
        bool, Option("--independent", help="For loops not chosen from these maps: take q-values over the list only.")
    ] = False,
    balance: options.Balance = "fresh",
    drop_out_of_bounds: options.DropOutOfBounds = False,
    threads: options.Threads = None,
    device: options.Device = "cpu",
) -> None:
    """Score given loops in each of several maps, as one table.

    Each map adds the score, observed and expected counts, enrichment, and the evidence columns of `call`.

    \b
    Example:
      chromaloop score loops.bedpe wt.mcool ko.mcool -o scores.tsv
    """
    table = with_progress(chromaloop.score_loops, **locals())
    say(f"scored {len(table):,} loops: {output}")
