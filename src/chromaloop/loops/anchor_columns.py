"""Converting loop lists that give their anchors as midpoints, starts or regions to BEDPE's six columns."""

import logging

import numpy as np
import pandas as pd

from chromaloop.io.tables import find_column, numbers, row_error, source_of

log = logging.getLogger(__name__)

ANCHOR_COLUMNS = ["chrom1", "start1", "end1", "chrom2", "start2", "end2"]

_FITHIC_COLUMNS = ["chr1", "fragmentMid1", "chr2", "fragmentMid2", "contactCount", "p-value", "q-value"]
_HICDC_COLUMNS = ["chr", "startI", "startJ"]
_REGION = r"^([^:,\s]+)[:,](\d+)[-,](\d+)"


def with_six_anchor_columns(table: pd.DataFrame) -> pd.DataFrame:
    """Give a list from Fit-Hi-C, HiC-DC+ or WashU six anchor columns. Any other table is returned unchanged."""
    if table.empty or table.shape[1] < 2 or set(ANCHOR_COLUMNS) <= set(table.columns):
        return table
    has_header = isinstance(table.columns[0], str)
    cells = table.head(100).astype(str)
    if not has_header and table.shape[1] >= 4 and (cells[0] == cells[2]).mean() > 0.5 > (cells[0] == cells[3]).mean():
        return _from_midpoints(table.rename(columns=lambda n: (_FITHIC_COLUMNS[n:] or [f"column{n + 1}"])[0]))
    if table.shape[1] >= 4 and table.columns[1] == find_column(table, "fragmentMid1", "mid1"):
        return _from_midpoints(table)
    if find_column(table, "endI") is None and all(found := [find_column(table, name) for name in _HICDC_COLUMNS]):
        return _from_starts(table, [str(column) for column in found])
    # A list may name each loop after its anchors and still have the six columns.
    if find_column(table, "start1", "x1") is None:
        is_region = cells.iloc[:, :4].apply(lambda column: column.str.match(_REGION, na=False).any()).tolist()
        if is_region[:2] == [True, True]:
            parts = [_regions(table, 0, "$"), _regions(table, 1, "$"), table.iloc[:, 2:]]
            return _joined(table, parts, [*ANCHOR_COLUMNS, *table.columns[2:]] if has_header else None)
        if is_region == [False, False, False, True] and cells.iloc[:, 3].str.match(_REGION + ",", na=False).any():
            return _joined(table, [table.iloc[:, :3], _regions(table, 3, ",(.+)")], None)
    return table


def _from_midpoints(table: pd.DataFrame) -> pd.DataFrame:
    """Make anchors as wide as the spacing of the midpoints. Restriction fragments are irregular, and become points."""
    middles = np.array([numbers(table, table.columns[place], whole=True) for place in (1, 3)])
    width = np.gcd(np.gcd.reduce(middles.ravel() - middles.min()), 2 * middles.min())
    starts = np.maximum(middles - width // 2, 0)
    sides = [
        pd.DataFrame({0: table.iloc[:, 2 * side], 1: starts[side], 2: starts[side] + width}, table.index)
        for side in (0, 1)
    ]
    return _joined(table, [*sides, table.iloc[:, 4:]], [*ANCHOR_COLUMNS, *table.columns[4:]])


def _from_starts(table: pd.DataFrame, columns: list[str]) -> pd.DataFrame:
    """HiC-DC+'s differential table gives only the starts of its bins, so their size is the widest that fits them."""
    chrom, *starts = columns
    left, right = (numbers(table, column, whole=True) for column in starts)
    width = np.gcd.reduce(np.concatenate([left, right]))
    log.info("%s gives no ends; took bins of %s bp from the spacing of its starts", source_of(table), f"{width:,}")
    anchors = pd.DataFrame(dict(enumerate([table[chrom], left, left + width, table[chrom], right, right + width])))
    rest = table.drop(columns=columns)
    return _joined(table, [anchors, rest], [*ANCHOR_COLUMNS, *rest.columns])


def _regions(table: pd.DataFrame, place: int, ending: str) -> pd.DataFrame:
    parts = table.iloc[:, place].astype(str).str.extract(_REGION + ending)
    if parts[0].hasnans:
        raise row_error(table, parts[0].isna(), f"column {place + 1} is not an anchor such as chr1:10000-20000")
    return parts


def _joined(table: pd.DataFrame, parts: list[pd.DataFrame], names: list[str] | None) -> pd.DataFrame:
    joined = pd.concat(parts, axis=1, ignore_index=True)
    joined.attrs = table.attrs
    return joined.set_axis(names, axis=1) if names else joined
