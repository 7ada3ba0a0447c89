"""`chromaloop links`."""

from pathlib import Path
from typing import Annotated

from typer import Option

import chromaloop
from chromaloop.cli import options
from chromaloop.cli.console import say


def command(
    loops: options.Loops,
    genes: Annotated[Path, Option(metavar="GTF|BED", help="Genes: GTF, GFF3, or BED with names and strands.")],
    output: options.Output,
    elements: Annotated[
        Path | None, Option(metavar="BED|VCF", help="Peaks, enhancers or variants. Default: the anchors themselves.")
    ] = None,
    promoter: Annotated[
        str, Option(metavar="SIZE", help="A promoter extends this far on each side of a transcript's start.")
    ] = "2kb",
    padding: options.Padding = "0",
    only: options.Only = None,
) -> None:
    """List which element or variant reaches which gene through a loop.

    Each row keeps its loop's columns, so the table of `compare` gives the links that changed.

    \b
    Example:
      chromaloop links loops.bedpe --genes gencode.gtf.gz --elements peaks.bed -o links.tsv
    """
    links = chromaloop.find_links(**locals())
    sites, targets = links.groupby(["chrom", "element_start", "element"]).ngroups, links.gene_id.nunique()
    beyond = f"{(~links.nearest).sum():,} of them not to the nearest gene"
    say(f"{len(links):,} links from {sites:,} elements to {targets:,} genes, {beyond}: {output}")
