"""`chromaloop merge`."""

from typing import Annotated

from typer import Argument

import chromaloop
from chromaloop.cli import options
from chromaloop.cli.console import say


def command(
    calls: Annotated[list[str], Argument(metavar="[NAME=]CALLS...", help="A loop list for each sample.")],
    output: options.Output,
    tolerance: options.Tolerance = None,
    min_samples: options.MinSamples = 1,
) -> None:
    """Merge loop lists into one, and record which samples called each loop.

    \b
    Example:
      chromaloop merge wt=wt.bedpe ko=ko.bedpe -o consensus.bedpe
    """
    merged = chromaloop.merge_loops(**locals())
    say(f"{len(merged):,} loops, {(merged.n_samples == len(calls)).sum():,} of them in every list: {output}")
