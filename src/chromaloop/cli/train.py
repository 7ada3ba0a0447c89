"""`chromaloop train`."""

from itertools import zip_longest
from typing import Annotated

from typer import Argument, Option

import chromaloop
from chromaloop.cli import options
from chromaloop.cli.console import say, with_progress
from chromaloop.cli.models import figure_lines
from chromaloop.errors import ChromaloopError

_LABELLED_MAP_OPTIONS = ("maps", "loops", "observed", "resolution")


def command(
    maps: Annotated[list[str], Argument(metavar="MAP...", help="Contact maps of one cell type.")],
    loops: Annotated[list[str], Option(metavar="BEDPE", help="Known loops. Repeat it with the most trusted first.")],
    output: options.OutputFile,
    architecture: Annotated[
        str | None, Option(metavar="blocks|cgloop", help="Default: blocks, or cgloop with --window or --recipe paper.")
    ] = None,
    recipe: Annotated[str, Option(metavar="robust|paper", help="How examples are drawn.")] = "robust",
    window: Annotated[int | None, Option(metavar="BINS", help="cgloop's window width. Default: 21.")] = None,
    resolution: options.Resolution = None,
    observed: Annotated[
        list[str] | None,
        Option(metavar="BED", help="The regions a map covers, one file per map. Default: NAME.observed.bed beside it."),
    ] = None,
    hold_out: Annotated[str, Option(metavar="NAMES", help="Chromosomes to test on, such as chr20,chr21,chr22.")] = "",
    start_from: Annotated[str | None, Option(metavar="NAME|FILE", help="Fine-tune this model.")] = None,
    epochs: Annotated[int | None, Option(metavar="N", min=1, help="Default: set by the recipe.")] = None,
    seed: options.Seed = 0,
    drop_out_of_bounds: options.DropOutOfBounds = False,
    threads: options.Threads = None,
) -> None:
    """Train or fine-tune a map model. After an interruption, run it again to resume.

    \b
    Example:
      chromaloop train sample.mcool --loops ctcf.bedpe --start-from default --hold-out chr22 -o mine.model
    """
    settings = {name: value for name, value in locals().items() if name not in _LABELLED_MAP_OPTIONS}
    if observed and len(observed) != len(maps):
        raise ChromaloopError(f"there are {len(maps)} maps and {len(observed)} --observed files; give one for each map")
    labelled = [chromaloop.LabelledMap(path, loops, bed, resolution) for path, bed in zip_longest(maps, observed or [])]
    model = with_progress(chromaloop.train_model, labelled, **settings)
    print("\n".join(figure_lines(model.card.figures)))
    say(f"model: {output}")
