"""The sample sheet of a study."""

import hashlib
import logging
import re
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from chromaloop.errors import ChromaloopError, listing
from chromaloop.io.output import StrPath
from chromaloop.io.table_layout import column_key
from chromaloop.io.tables import find_column, read_table, row_error, source_of
from chromaloop.maps import Cooler, uri_of

log = logging.getLogger(__name__)

MAX_SAMPLES = 200
LONGEST_STEM = 60

_SPELLINGS = {
    "sample": ("sample", "sample_id", "sample_name"),
    "condition": ("condition", "group", "condition_id", "condition_name", "group_id", "group_name"),
    "map": ("map", "file", "path", "map_file", "map_path", "file_name", "file_path"),
    "batch": ("batch",),
}


class Sample(NamedTuple):
    """`map` is an absolute path, with any `::group`. `batch` is empty if the sheet has no batches.

    `factors` are the name and value of each other column that a test uses.
    """

    name: str
    condition: str
    map: str
    batch: str
    factors: tuple[tuple[str, str], ...] = ()


def read_sample_sheet(source: StrPath | pd.DataFrame, variables: Sequence[str] = ()) -> list[Sample]:
    """The samples in the sheet's order. A relative path starts at the sheet's folder.

    `variables` are the columns that a formula names. Without a condition column, their values make the conditions.
    """
    table = read_table(source, [name for names in _SPELLINGS.values() for name in names], name_comments=True)
    folder = Path.cwd() if isinstance(source, pd.DataFrame) else Path(source).absolute().parent
    found = {field: column for field, names in _SPELLINGS.items() if (column := find_column(table, *names))}
    if "batch" not in found:
        found |= _batch_column(table)
    for variable in variables:
        if not (column := found.get(variable) or find_column(table, variable)):
            raise ChromaloopError(
                f"`design` names {variable}, but {source_of(table)} has only the columns {listing(table.columns, 30)}"
            )
        found[variable] = column
    if variables and "batch" not in map(role_of, variables):
        found.pop("batch", None)
    if (column := find_column(table, "time")) and are_numbers(table[column]) and "time" not in map(role_of, found):
        found["time"] = column
    factors = [field for field in found if field not in _SPELLINGS]
    grouping = [field for field in factors if role_of(field) != "batch"]
    if missing := [field for field in ("sample", "map", *(() if grouping else ["condition"])) if field not in found]:
        raise ChromaloopError(
            f"{source_of(table)} has no column {listing(missing)}; its header must name sample, condition and map"
        )
    if not 0 < len(table) <= MAX_SAMPLES:
        raise ChromaloopError(f"{source_of(table)} has {len(table):,} samples; give from 1 to {MAX_SAMPLES}")
    if unused := [repr(column) for column in table.columns if column not in found.values()]:
        log.warning("%s: column %s not used", source_of(table), listing(unused, len(unused)))
    table[found["map"]] = table[found["map"]].map(lambda cell: uri_of(cell) if isinstance(cell, Cooler) else cell)
    cells = {field: table[column].astype("string").fillna("").str.strip() for field, column in found.items()}
    if "batch" in cells and (cells["batch"] == "").all():
        del cells["batch"]
    for field, values in cells.items():
        if (values == "").any():
            raise row_error(table, values == "", f"the {field} is missing; fill it in or remove the row")
    cells["map"] = cells["map"].map(lambda text: _absolute(text, folder))
    _check_distinct(table, cells)
    if "condition" not in cells:
        cells["condition"] = pd.DataFrame(cells)[grouping].agg(" ".join, axis=1)
    batches = cells.get("batch", [""] * len(table))
    own = [tuple((field, cells[field].iloc[row]) for field in factors) for row in range(len(table))]
    return [Sample(*row) for row in zip(cells["sample"], cells["condition"], cells["map"], batches, own, strict=True)]


def role_of(variable: str) -> str:
    """What a formula's name for a column stands for: `Batch ID` is the batch, and `Group` the condition."""
    key = column_key(variable)
    roles = (field for field, names in _SPELLINGS.items() if key in map(column_key, names))
    return "batch" if "batch" in key else next(roles, key)


def file_stem(name: str) -> str:
    """A name as part of a file name. One that had to change gets a digest, so that different names stay different."""
    stem = re.sub(r"[^A-Za-z0-9._-]|^[.-]", "_", name)[:LONGEST_STEM]
    return stem if stem == name else f"{stem}-{hashlib.sha256(name.encode()).hexdigest()[:6]}"


def _batch_column(table: pd.DataFrame) -> dict[str, str]:
    """The one column with `batch` in its name, such as `Batch ID` or `Library batch`."""
    columns = [column for column in table.columns if "batch" in str(column).lower()]
    if len(columns) > 1:
        raise ChromaloopError(f"{source_of(table)} has columns {listing(columns)}; call the one to test with `batch`")
    return {"batch": columns[0]} if columns else {}


def are_numbers(cells: pd.Series) -> bool:
    return bool(np.isfinite(pd.to_numeric(cells.astype(str), errors="coerce")).all())


def _absolute(text: str, folder: Path) -> str:
    if "://" in text:
        return text
    file, colons, part = text.partition("::")
    path = folder / Path(file).expanduser()
    return f"{path.parent.resolve() / path.name}{colons}{part}"


def _check_distinct(table: pd.DataFrame, cells: dict[str, pd.Series]) -> None:
    for field, again in (("sample", cells["sample"].str.casefold().duplicated()), ("map", cells["map"].duplicated())):
        if again.any():
            problem = f"the {field} {cells[field][again].iloc[0]!r} is listed twice; give each row its own"
            raise row_error(table, again, problem)
    for field in cells:
        if field not in ("sample", "map"):
            values = cells[field]
            first = values.groupby(values.str.casefold().str.replace(r"\s+", " ", regex=True)).transform("first")
            if (odd := values != first).any():
                both = f"{values[odd].iloc[0]!r} and {first[odd].iloc[0]!r}"
                raise row_error(table, odd, f"{both} may or may not be one {field}; spell them alike, or rename one")
