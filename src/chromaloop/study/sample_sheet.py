"""Reading and checking the sample sheet of a study."""

import hashlib
import logging
import re
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from chromaloop.errors import ChromaloopError, listing
from chromaloop.io.output import StrPath
from chromaloop.io.table_layout import column_key
from chromaloop.io.tables import find_column, parse_numbers, read_table, row_error, source_of
from chromaloop.loops.table import ANCHOR_COLUMNS
from chromaloop.maps import Cooler, uri_of
from chromaloop.study.cell_groups import groups_of_cells

log = logging.getLogger(__name__)

MAX_SAMPLES = 200
LONGEST_STEM = 60

_SPELLINGS = {
    "sample": ("sample", "sample_id", "sample_name"),
    "condition": ("condition", "group", "condition_id", "condition_name", "group_id", "group_name"),
    "map": ("map", "file", "path", "map_file", "map_path", "file_name", "file_path"),
    "batch": ("batch",),
    "cells": ("cells", "cell_table", "cell_list", "cells_file", "cell_file", "cell_metadata"),
}
_NUMBER_WITH_UNIT = r"[-+−]?[.,]?\d[\d.,]*\s*[^\d.,_-]*"


class Sample(NamedTuple):
    """One row of the sheet.

    `map` is an absolute path, followed by any `::group` or choice of cells. `batch` is empty if the sheet has no
    batches. `factors` holds the name and value of every other column that a test uses; numbers in it have a decimal
    point.
    """

    name: str
    condition: str
    map: str
    batch: str
    factors: tuple[tuple[str, str], ...] = ()


def read_sample_sheet(source: StrPath | pd.DataFrame, variables: Mapping[str, bool] | None = None) -> list[Sample]:
    """Return the samples in the sheet's order. A relative path to a map starts at the sheet's folder.

    `variables` has the columns that a formula names, each with True if the formula declares it categorical. If the
    sheet has no condition column, each combination of their values is a condition.
    """
    variables = variables or {}
    table = read_table(source, [name for names in _SPELLINGS.values() for name in names], name_comments=True)
    folder = Path.cwd() if isinstance(source, pd.DataFrame) else Path(source).absolute().parent
    columns = _columns_in_use(table, variables)
    factors = [field for field in columns if field not in _SPELLINGS]
    grouping = [field for field in factors if role_of(field) != "batch"]
    if missing := [field for field in ("sample", "map", *(() if grouping else ["condition"])) if field not in columns]:
        raise ChromaloopError(
            f"{source_of(table)} has no column {listing(missing)}; its header must name sample, condition and map"
        )
    if not 0 < len(table) <= MAX_SAMPLES:
        raise ChromaloopError(f"{source_of(table)} has {len(table):,} samples; give from 1 to {MAX_SAMPLES}")
    groups, choosing = groups_of_cells(table, columns.pop("cells", None), columns["map"], folder)
    if unused := [repr(column) for column in table.columns if column not in [*columns.values(), *choosing]]:
        log.warning("%s: column %s not used", source_of(table), listing(unused, len(unused)))

    table[columns["map"]] = table[columns["map"]].map(lambda cell: uri_of(cell) if isinstance(cell, Cooler) else cell)
    cells = {field: _as_text(table[column]) for field, column in columns.items()}
    if "batch" in cells and (cells["batch"] == "").all():
        del cells["batch"]
    for field, values in cells.items():
        if (values == "").any():
            raise row_error(table, values == "", f"the {field} is missing; fill it in or remove the row")
    for field in filter(may_be_numeric, factors):
        if are_numbers(cells[field]):
            cells[field] = _spell_numbers_alike(cells[field])
        elif not variables.get(field) and _holds_quantities(cells[field]):
            raise _not_a_number(table, field, cells[field], field in variables)
    cells["map"] = cells["map"].map(lambda text: _absolute(text, folder)) + groups
    _check_distinct(table, cells)
    _check_sample_names(table, cells["sample"])
    if "condition" not in cells:
        cells["condition"] = _combinations(pd.DataFrame(cells)[grouping])
    batches = cells.get("batch", [""] * len(table))
    own = [tuple((field, cells[field].iloc[row]) for field in factors) for row in range(len(table))]
    return [Sample(*row) for row in zip(cells["sample"], cells["condition"], cells["map"], batches, own, strict=True)]


def role_of(variable: str) -> str:
    """Return the field that a column's name stands for: `Batch ID` is the batch, and `Group` is the condition."""
    key = column_key(variable)
    roles = (field for field, names in _SPELLINGS.items() if key in map(column_key, names))
    return "batch" if "batch" in key else next(roles, key)


def may_be_numeric(variable: str) -> bool:
    """Batches and conditions are categories even when they are numbered."""
    return role_of(variable) not in ("condition", "batch")


def are_numbers(cells: pd.Series) -> bool:
    return bool(np.isfinite(parse_numbers(cells)[0]).all())


def file_stem(name: str) -> str:
    """Make a name safe for a file. A name that had to change gets a digest, so that different names stay different."""
    stem = re.sub(r"[^A-Za-z0-9._-]|^[.-]", "_", name)[:LONGEST_STEM]
    return stem if stem == name else f"{stem}-{short_digest(name)}"


def short_digest(name: str) -> str:
    return hashlib.sha256(name.encode()).hexdigest()[:6]


def _columns_in_use(table: pd.DataFrame, variables: Mapping[str, bool]) -> dict[str, str]:
    """Return the table's column for each standard field that it has, and for each variable of the formula."""
    columns = {field: column for field, names in _SPELLINGS.items() if (column := find_column(table, *names))}
    if "batch" not in columns:
        columns |= _batch_column(table)
    for variable in variables:
        # The exact name comes first, since `find_column` cannot tell `CD4+` from `CD4-`.
        column = variable if variable in table else columns.get(variable) or find_column(table, variable)
        if not column:
            raise ChromaloopError(
                f"`design` names {variable}, but {source_of(table)} has only the columns {listing(table.columns, 30)}"
            )
        columns[variable] = column
    if variables and "batch" not in map(role_of, variables):
        columns.pop("batch", None)
    time = find_column(table, "time")
    if time and "time" not in map(role_of, columns) and _holds_quantities(_as_text(table[time])):
        columns["time"] = time
    return columns


def _batch_column(table: pd.DataFrame) -> dict[str, str]:
    """Find the one column with `batch` in its name, such as `Batch ID` or `Library batch`."""
    columns = [column for column in table.columns if "batch" in str(column).lower()]
    if len(columns) > 1:
        raise ChromaloopError(f"{source_of(table)} has columns {listing(columns)}; call the one to test with `batch`")
    return {"batch": columns[0]} if columns else {}


def _as_text(cells: pd.Series) -> pd.Series:
    return cells.astype("string").fillna("").str.strip()


def _holds_quantities(cells: pd.Series) -> bool:
    """Tell whether a column has a plain number, or several numbers with units.

    One value that looks like a number with a unit is not enough, because names such as 293T and 4OHT do too.
    """
    return np.isfinite(parse_numbers(cells)[0]).any() or cells[cells.str.fullmatch(_NUMBER_WITH_UNIT)].nunique() > 1


def _spell_numbers_alike(cells: pd.Series) -> pd.Series:
    """Give each number a decimal point and one spelling, so that `1`, `1.0` and `1,0` are one condition."""
    return cells.str.replace(",", ".").str.replace("−", "-").groupby(parse_numbers(cells)[0]).transform("first")


def _not_a_number(table: pd.DataFrame, field: str, cells: pd.Series, in_formula: bool) -> ChromaloopError:
    bad = ~np.isfinite(parse_numbers(cells)[0])
    otherwise = f"write C({field}) in `design` to test categories" if in_formula else "rename it to test no trend"
    advice = f"give the whole column as plain numbers in one unit, such as 0.5, or {otherwise}"
    return row_error(table, bad, f"the {field} {cells[bad].iloc[0]!r} is not a number; {advice}")


def _combinations(factors: pd.DataFrame) -> pd.Series:
    """Name each row's combination of values, such as `ko drug`."""
    names = factors.agg(" ".join, axis=1)
    if names.nunique() < len(factors.drop_duplicates()):
        raise ChromaloopError(f"two combinations of {listing(factors)} read alike; name them in a condition column")
    return names


def _absolute(text: str, folder: Path) -> str:
    if "://" in text:
        return text
    file, colons, part = text.partition("::")
    path = folder / Path(file).expanduser()
    return f"{path.parent.resolve() / path.name}{colons}{part}"


def _check_distinct(table: pd.DataFrame, cells: dict[str, pd.Series]) -> None:
    """Refuse a sample or map that is listed twice, and values that differ only in case or spacing."""
    for field, again in (("sample", cells["sample"].str.casefold().duplicated()), ("map", cells["map"].duplicated())):
        if again.any():
            problem = f"the {field} {cells[field][again].iloc[0]!r} is listed twice; give each row its own"
            raise row_error(table, again, problem)
    for field, values in cells.items():
        if field not in ("sample", "map"):
            first = values.groupby(values.str.casefold().str.replace(r"\s+", " ", regex=True)).transform("first")
            if (odd := values != first).any():
                both = f"{values[odd].iloc[0]!r} and {first[odd].iloc[0]!r}"
                raise row_error(table, odd, f"{both} may or may not be one {field}; spell them alike, or rename one")


def _check_sample_names(table: pd.DataFrame, names: pd.Series) -> None:
    """Refuse, before any work, a name that would give an output two columns of one name.

    Samples head the columns of counts.tsv. In scores.tsv, the `observed` column of a sample `wt_window`
    would be the `window_observed` column of `wt`.
    """
    taken = names.isin([*ANCHOR_COLUMNS, "name", *(names + "_window")])
    if taken.any():
        raise row_error(table, taken, f"the results use {names[taken].iloc[0]!r} for a column; rename this sample")
