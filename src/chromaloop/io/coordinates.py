"""Checks on a table's coordinates, and the matching of its chromosomes to those of a map or another table."""

import logging
from collections.abc import Collection, Mapping

import numpy as np
import pandas as pd

from chromaloop.errors import ChromaloopError
from chromaloop.genome import shared_names
from chromaloop.io.tables import numbers, row_error, source_of

log = logging.getLogger(__name__)

Chromosomes = Mapping[str, int] | pd.Series | pd.DataFrame | Collection[str]
"""Names with their lengths in bp (a dict, or a Series such as `Cooler.chromsizes`), a bioframe view, or names alone."""

MAX_POSITION = 2**40
STRIDE = 4 * MAX_POSITION
"""The distance in bp between chromosomes that are laid on one axis. No search reaches from one to the next."""


def read_intervals(table: pd.DataFrame, chrom: str | int, start: str | int, end: str | int) -> list[pd.Series]:
    """The chromosome names, starts and ends in these three columns. A row that is not an interval is an error."""
    if table[chrom].hasnans:
        raise row_error(table, table[chrom].isna(), "the chromosome is missing; fill it in or remove the row")
    names = table[chrom].astype(str)
    if failed := [name for name in names.unique() if name.startswith("#")]:
        raise row_error(table, names == failed[0], f"{failed[0]!r} is not a chromosome; fill it in or remove the row")
    starts, ends = numbers(table, start, whole=True), numbers(table, end, whole=True)
    if ends.max(initial=0) < 1000 and (dotted := table[end].astype(str).str.fullmatch(r"[1-9]\d*\.000")).any():
        cell = table[end][dotted].iloc[0]
        raise row_error(table, dotted, f"the point in {cell} may separate thousands; write positions without one")
    bad = (starts < 0) | (ends < starts) | (ends > MAX_POSITION)
    if bad.any():
        span = f"{starts[bad][0]:,} to {ends[bad][0]:,}"
        raise row_error(table, bad, f"{span} is not an interval; it must start at 0 or more and end after that")
    return [names, pd.Series(starts, table.index), pd.Series(ends, table.index)]


def sizes_or_names(chromosomes: Chromosomes) -> Mapping[str, int] | list[str]:
    """Each chromosome's length in bp, or only the names if no lengths are given. A view gives only names."""
    if isinstance(chromosomes, pd.DataFrame):
        if not {"chrom", "start", "end"} <= set(chromosomes.columns):
            raise ChromaloopError("a table of regions needs the columns chrom, start and end, as in a bioframe view")
        chromosomes = chromosomes.chrom.unique()
    if isinstance(chromosomes, Mapping) or (isinstance(chromosomes, pd.Series) and chromosomes.dtype.kind in "iu"):
        return {str(name): int(size) for name, size in chromosomes.items()}
    return [chromosomes] if isinstance(chromosomes, str) else [str(name) for name in chromosomes]


def match_chromosomes(
    table: pd.DataFrame,
    chromosomes: Chromosomes | None,
    other: str = "the map",
    *,
    drop_out_of_bounds: bool = False,
    keep_others: bool = False,
) -> pd.DataFrame:
    """Rename the chromosomes of loops or intervals to those of `other`, which is a map or another table.

    Rows on other chromosomes, or outside a view's regions, are left out unless `keep_others` is set. A row past a
    chromosome's end is an error unless `drop_out_of_bounds` is set. Both kinds are counted in `attrs["counts"]`.
    Having no chromosome in common is always an error.
    """
    if chromosomes is None:
        return table
    sides, known = ["1", "2"] if "chrom1" in table else [""], sizes_or_names(chromosomes)
    own = table[f"chrom{sides[0]}"]
    chrom = own.map(shared_names(own.unique(), known, source_of(table), other))
    starts, ends = (table[[edge + side for side in sides]].to_numpy() for edge in ("start", "end"))
    shared = chrom.notna().to_numpy()
    if isinstance(chromosomes, pd.DataFrame):
        shared = _in_view(chrom, starts, ends, chromosomes)
    past = np.zeros(len(table), bool)
    if isinstance(known, Mapping):
        size = chrom.map(known).to_numpy(float)
        # Many tools give a chromosome's last bin its full width, so a bin is out of bounds only if its start is.
        binned = ends % np.maximum(ends - starts, 1) == 0
        past = np.where(binned, starts >= size[:, None], ends > size[:, None]).sum(axis=1) > 0
        if past.any() and not drop_out_of_bounds:
            raise row_error(
                table,
                past,
                f"{ends[past][0].max():,} is past the end of {chrom[past].iloc[0]} in {other} "
                f"({size[past][0]:,.0f} bp), like {past.sum():,} of its rows in all; the two are probably of different "
                "assemblies. If they are not, add `drop_out_of_bounds=True`",
            )
    if past.any():
        if past.sum() == shared.sum():
            raise ChromaloopError(f"all of {source_of(table)} lies past the ends of {other}; check the assembly")
        log.warning("%s: dropped %s rows past a chromosome's end", source_of(table), f"{past.sum():,}")
    elsewhere = 0 if keep_others else int((~shared).sum())
    if elsewhere:
        log.info("%s: left out %s rows on chromosomes that %s lacks", source_of(table), f"{elsewhere:,}", other)
    chrom = chrom.where(shared, own).astype(str)
    matched = table.assign(**{f"chrom{side}": chrom for side in sides})[(shared | keep_others) & ~past]
    counts = {"other_chromosomes": elsewhere, "out_of_bounds": int(past.sum())}
    matched.attrs["counts"] = table.attrs.get("counts", {}) | counts
    return matched


def _in_view(chrom: pd.Series, starts: np.ndarray, ends: np.ndarray, view: pd.DataFrame) -> np.ndarray:
    """Whether all anchors of each row overlap one region of `view`. `starts` and `ends` have shape (n, anchors)."""
    inside, rows_of = np.zeros(len(chrom), bool), chrom.groupby(chrom.to_numpy()).indices
    for name, start, end in zip(view.chrom.astype(str), view.start, view.end, strict=True):
        if (rows := rows_of.get(name)) is not None:
            inside[rows] |= ((starts[rows] < end) & (ends[rows] > start)).all(axis=1)
    return inside
