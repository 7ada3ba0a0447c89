"""A figure's size and limits as users give them, and saving it with its numbers beside it."""

from collections.abc import Iterable, Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from chromaloop.errors import ChromaloopError
from chromaloop.io.output import StrPath, check_output, whole_file
from chromaloop.io.tables import write_table

if TYPE_CHECKING:
    from matplotlib.figure import Figure

NARROWEST_MM, WIDEST_MM = 80, 500
DECIMALS = 4


def inches(width: float | None) -> float | None:
    """A figure's width, from mm."""
    if width is not None and not NARROWEST_MM <= width <= WIDEST_MM:
        raise ChromaloopError(f"`width` is in mm, and must be from {NARROWEST_MM} to {WIDEST_MM}, not {width:g}")
    return None if width is None else width / 25.4


def check_limits(**limits: float | None) -> None:
    for name, value in limits.items():
        if value is not None and not 0 < value < np.inf:
            raise ChromaloopError(f"`{name}` must be above 0, not {value:g}, since colours follow a logarithm")


def check_figure(output: StrPath, tables: Iterable[str], inputs: Sequence[StrPath]) -> None:
    """Refuse, before any work, a figure that could not be written with its `tables`."""
    from chromaloop.plotting.style import figure_format

    figure_format(output)
    for path in (output, *(beside(output, name) for name in tables)):
        check_output(path, inputs)


def save_with_tables(figure: "Figure", output: StrPath, tables: Mapping[str, pd.DataFrame]) -> None:
    """Write the figure and its tables, all or none."""
    from chromaloop.plotting.style import figure_format, render

    with ExitStack() as drafts:
        render(figure, drafts.enter_context(whole_file(output)), figure_format(output))
        for name, table in tables.items():
            write_table(table.round(DECIMALS), drafts.enter_context(whole_file(beside(output, name))))


def beside(figure: StrPath, table: str) -> Path:
    """`locus.pixels.tsv` beside `locus.pdf`. A plain `locus.tsv` might be a file of the user's."""
    return Path(figure).with_suffix(f".{table}.tsv")
