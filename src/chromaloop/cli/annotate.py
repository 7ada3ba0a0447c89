"""`chromaloop annotate`."""

from pathlib import Path
from typing import Annotated

from typer import Argument

import chromaloop
from chromaloop.cli import options
from chromaloop.cli.console import say


def command(
    loops: Annotated[Path, Argument(metavar="LOOPS", help="A loop list from any caller.")],
    output: options.Output,
    genes: options.Genes = None,
    peaks: options.Peaks = None,
    motifs: options.Motifs = None,
    states: options.States = None,
    padding: options.Padding = "0",
) -> None:
    """Add each loop's genes, peaks, motif orientation and class.

    \b
    Example:
      chromaloop annotate loops.bedpe --genes gencode.gtf.gz --peaks CTCF=ctcf.narrowPeak \\
          --motifs ctcf.bed --states chromhmm.bed -o annotated.bedpe
    """
    table = chromaloop.annotate(**locals())
    say(f"wrote {len(table):,} loops to {output}")
