"""A grid of pile-ups: groups of loops by samples, each with its enrichment and an interval."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from chromaloop.contacts.pileup import window_table
from chromaloop.errors import ChromaloopError
from chromaloop.evaluation.tables import stacked
from chromaloop.figures.saving import check_figure, check_limits, inches, save_with_tables
from chromaloop.io.output import StrPath

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.colors import Colormap
    from matplotlib.figure import Figure

UNITS = {"expected": "Observed / expected", "shifted": "Observed / shifted"}
"""The title of the colour bar for each kind of control."""
TABLES = ("enrichment", "windows")


@dataclass(frozen=True)
class PileUpGrid:
    """The result of `pile_up_groups`, in bins of `resolution` bp and against the `control`.

    - `table`: a row for each `sample` and `group`: its `loops`, how many were `piled_up` (the others lie where the map
      has no coverage), the `enrichment` of the central 3 × 3 pixels, and its 95% interval from `low` to `high`.
    - `matrices`: the (size, size) mean windows over the control, by (sample, group). Rows follow the left anchor.
    """

    table: pd.DataFrame
    matrices: dict[tuple[str, str], np.ndarray]
    resolution: int
    control: str
    inputs: list[StrPath] = field(default_factory=list, repr=False)

    def windows(self) -> pd.DataFrame:
        """The matrices as one table: `sample group offset1 offset2 value`, with the offsets in bp."""
        windows = {key: window_table(self.resolution, value=matrix) for key, matrix in self.matrices.items()}
        return stacked(windows, "sample", "group")

    def plot(
        self,
        output: StrPath | None = None,
        *,
        vmin: float | None = None,
        vmax: float | None = None,
        cmap: "str | Colormap | None" = None,
        width: float | None = None,
        ax: "Axes | None" = None,
    ) -> "Figure":
        """Draw the grid on one scale, `width` mm wide, and save it with its numbers if `output` is given.

        `ax` can take a grid of one panel.
        """
        from chromaloop.plotting.windows import draw_pile_up, pile_ups

        check_limits(vmin=vmin, vmax=vmax)
        if output is not None:
            check_figure(output, TABLES, self.inputs)
        limits, unit = (vmin, vmax), UNITS[self.control]
        if ax is None:
            figure = pile_ups(self._rows(), self.resolution, limits=limits, unit=unit, cmap=cmap, width=inches(width))
        elif len(self.matrices) == 1:
            draw_pile_up(ax, next(iter(self.matrices.values())), self.resolution, limits, unit, cmap)
            figure = ax.figure.figure
        else:
            raise ChromaloopError(f"`ax` holds one pile-up, not {len(self.matrices)}; leave it out")
        if output is not None:
            save_with_tables(figure, output, dict(zip(TABLES, (self.table, self.windows()), strict=True)))
        return figure

    def _rows(self) -> dict[str, dict[str, tuple[np.ndarray, str]]]:
        """Arrange the panels with a row for each sample or, if there is only one group, with all samples in one row."""
        rows: dict[str, dict[str, tuple[np.ndarray, str]]] = {}
        one_group = self.table.group.nunique() == 1
        for sample, group, _, count, enrichment, low, high in self.table.to_numpy():
            digits = 2 if enrichment < 10 else 1
            value = "no coverage" if np.isnan(enrichment) else f"{enrichment:.{digits}f}"
            interval = "" if np.isnan(low) else f" ({low:.{digits}f}–{high:.{digits}f})"
            row, column = ("" if group == "all" else group, sample) if one_group else (sample, group)
            rows.setdefault(row, {})[column] = (self.matrices[sample, group], f"n = {count:,}\n{value}{interval}")
        return rows
