"""The `cells` column of a sample sheet, which makes each sample a group of an `.scool`'s single cells."""

from contextlib import suppress
from functools import cache
from pathlib import Path

import pandas as pd

from chromaloop.io.tables import find_column, row_error
from chromaloop.maps.cell_table import read_cell_table
from chromaloop.maps.cool_groups import is_group_of_cells


def groups_of_cells(
    sheet: pd.DataFrame, cells_column: str | None, map_column: str, folder: Path
) -> tuple[list[str], set[str]]:
    """For each row, the text to add to its map's name, such as `::cells.tsv::animal=m1`; and the columns used.

    A row's `cells` is the path of a table of cells, starting at `folder`. The sample has those cells which agree with
    the row in every column that both tables have. Empty fields choose nothing, and so a bulk map has no `cells`.
    """
    groups, used = [""] * len(sheet), set[str]()
    text = sheet.astype("string").fillna("").apply(lambda column: column.str.strip())
    # In a sheet of bulk maps, a column of this name is only a note, such as the cell line or the number of cells.
    if cells_column is None or not any(_is_scool(name, folder) for name in set(text[map_column])):
        return groups, used
    others = [column for column in text if isinstance(column, str) and column not in (cells_column, map_column)]

    @cache
    def shared_columns(path: Path) -> list[str]:
        table = read_cell_table(path, others)
        return [column for column in others if find_column(table, column)]

    for number, (_, row) in enumerate(text.iterrows()):
        if not row[cells_column]:
            continue
        path = (folder / Path(row[cells_column]).expanduser()).resolve()
        if not path.is_file():
            problem = f"there is no file {path}; in the column {cells_column}, give a list or a table of cells"
            raise row_error(sheet, text[cells_column] == row[cells_column], problem)
        choices = [f"::{column}={row[column]}" for column in shared_columns(path) if row[column]]
        groups[number] = f"::{path}{''.join(choices)}"
        used |= {cells_column, *shared_columns(path)}
    if (again := (text[map_column] + groups).duplicated() & (text[cells_column] != "")).any():
        problem = "an earlier row has the same cells; add the columns of the table of cells that tell the samples apart"
        raise row_error(sheet, again, problem)
    return groups, used


def _is_scool(name: str, folder: Path) -> bool:
    path = folder / Path(name).expanduser()
    with suppress(OSError):
        return is_group_of_cells(str(path), "")
    return path.suffix.lower() == ".scool"
