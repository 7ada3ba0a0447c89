"""`chromaloop export`."""

from typing import Annotated

from typer import Option

import chromaloop
from chromaloop.cli import options
from chromaloop.cli.console import say

_NEXT_STEP = {
    "juicebox": "load it as a 2D annotation; the name must end in .bedpe",
    "ucsc": "add it under My Data > Custom Tracks",
    "washu": "run bgzip and `tabix -p bed` on it, then add it as a longrange track",
    "igv": "load it as a track; the name must end in .bedpe",
    "higlass": "run `clodius aggregate bedpe` on it, with the chromosome sizes of the map",
}


def command(
    loops: options.Loops,
    to: Annotated[str, Option(metavar="BROWSER", help="juicebox, ucsc, washu, igv or higlass.")],
    output: options.Output,
    name: Annotated[
        str | None, Option(metavar="TEXT", help="The track's name in UCSC and IGV. Default: the file's name.")
    ] = None,
    only: options.Only = None,
) -> None:
    """Write loops for a genome browser.

    The table of `compare` is drawn with gained and lost loops in different colours.

    \b
    Example:
      chromaloop export loops.bedpe --to ucsc -o loops.interact
    """
    count = chromaloop.export_loops(**locals())
    say(f"{count:,} loops: {output}; {_NEXT_STEP[to.lower()]}")
