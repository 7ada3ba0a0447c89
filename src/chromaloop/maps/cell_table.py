"""Choosing a group of single cells from a list of their names, or from a table that describes them."""

import logging
from collections.abc import Collection, Sequence
from pathlib import Path

import pandas as pd

from chromaloop.errors import ChromaloopError, listing
from chromaloop.io.map_paths import bins_file, split_choices
from chromaloop.io.output import StrPath
from chromaloop.io.tables import find_column, parse_numbers, read_table

log = logging.getLogger(__name__)

CELL_COLUMNS = ("cell", "cells", "cell_id", "cell_name", "barcode", "cell_barcode")


def read_cell_table(path: StrPath, columns: Collection[str]) -> pd.DataFrame:
    """The table as text. Its header, if it has one, names the cells' column or one of `columns`."""
    table = read_table(path, [*CELL_COLUMNS, *columns])
    return table.fillna("").astype(str).apply(lambda column: column.str.strip())


def chosen_cells(scool: str, part: str, every: Sequence[str]) -> list[str]:
    """Those of `every` cell in the file `scool` that `part` chooses, in the file's order.

    `part` is a table's path, followed by any number of `::COLUMN=VALUE`. A cell must match every column, and may match
    any of the values that are given for one column. Its name is in whichever column holds most of the file's names.
    """
    name, choices = split_choices(part)
    path = bins_file(Path(scool), name)
    if path is None or not path.is_file():
        raise ChromaloopError(
            f"{scool} has no cell ::{part}, and there is no such table of cells; name a cell, as in "
            f"::/cells/{every[0]}, or a table, as in ::cells.tsv::cell_type=neuron"
        )
    table = read_cell_table(path, choices)
    known = table.isin(every).sum()
    if not known.any():
        raise ChromaloopError(f"{path} names none of the cells in {scool}, which are called {listing(every, 3)}")
    names = table[known.idxmax()]
    for column, values in choices.items():
        if (found := find_column(table, column)) is None:
            raise ChromaloopError(f"{path} has no column {column!r}; its columns are {listing(table.columns, 30)}")
        names = names[_matches(table[found], values, path).loc[names.index]]
    listed = set(names) - {""}
    cells = [cell for cell in every if cell in listed]
    if not cells:
        raise ChromaloopError(f"no cell of {scool} fits {part}; choose other values")
    if missing := sorted(listed.difference(cells)):
        log.warning(
            "%s: left out %s cells that are not in %s: %s", part, f"{len(missing):,}", scool, listing(missing, 3)
        )
    return cells


def _matches(column: pd.Series, values: Sequence[str], path: Path) -> pd.Series:
    """Which rows hold one of the values. One that is not there as given may differ in case, or be 1.0 for 1."""
    matches = pd.Series(False, column.index)
    for value in values:
        same = column == value
        if not same.any():
            same = column.str.casefold() == value.casefold()
        if not same.any():
            same |= parse_numbers(column)[0] == parse_numbers(pd.Series([value]))[0]
        if not same.any():
            raise ChromaloopError(
                f"no cell in {path} has the {column.name} {value!r}; it has {listing(column.unique())}"
            )
        matches |= same
    return matches
