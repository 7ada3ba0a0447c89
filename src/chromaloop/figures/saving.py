"""Checking a figure's size and colours, and saving the figure with its tables."""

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
    from matplotlib.colors import Colormap
    from matplotlib.figure import Figure

NARROWEST_MM, WIDEST_MM = 80, 500
DECIMALS = 4


def inches(width: float | None) -> float | None:
    """Check a figure's width, and convert it from mm to inches."""
    if width is not None and not NARROWEST_MM <= width <= WIDEST_MM:
        raise ChromaloopError(f"`width` is in mm, and must be from {NARROWEST_MM} to {WIDEST_MM}, not {width:g}")
    return None if width is None else width / 25.4


def check_limits(**limits: float | None) -> None:
    for name, value in limits.items():
        if value is not None and not 0 < value < np.inf:
            raise ChromaloopError(f"`{name}` must be above 0, not {value:g}, since colours follow a logarithm")


def check_colour_maps(*cmaps: "str | Colormap | None") -> None:
    from chromaloop.plotting.heatmaps import colour_map

    for cmap in cmaps:
        if cmap is not None:
            colour_map(cmap)


def check_figure(output: StrPath, tables: Iterable[str], inputs: Sequence[StrPath]) -> None:
    """Check, before any work is done, that the figure and its `tables` can be written."""
    from chromaloop.plotting.style import figure_format

    figure_format(output)
    for path in (output, *(beside(output, name) for name in tables)):
        check_output(path, inputs)


def save_with_tables(figure: "Figure", output: StrPath, tables: Mapping[str, pd.DataFrame]) -> None:
    """Write the figure and its tables. If one of them fails, none is written."""
    from chromaloop.plotting.style import figure_format, render

    with ExitStack() as drafts:
        render(figure, drafts.enter_context(whole_file(output)), figure_format(output))
        for name, table in tables.items():
            write_table(table.round(DECIMALS), drafts.enter_context(whole_file(beside(output, name))))


def beside(figure: StrPath, table: str) -> Path:
    """The path of a figure's table, such as `locus.pixels.tsv`. Plain `locus.tsv` might be the user's own file."""
    return Path(figure).with_suffix(f".{table}.tsv")
