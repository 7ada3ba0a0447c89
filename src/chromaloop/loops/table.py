"""Reading any caller's loops into one standard table, and writing that table as BEDPE."""

import logging

import numpy as np
import pandas as pd

from chromaloop.errors import ChromaloopError
from chromaloop.genome import first_spellings
from chromaloop.io.coordinates import Chromosomes, match_chromosomes, read_intervals
from chromaloop.io.output import StrPath
from chromaloop.io.tables import find_column, numbers, parse_numbers, read_table, row_error, source_of, write_table
from chromaloop.loops.anchor_columns import ANCHOR_COLUMNS as ANCHOR_COLUMNS
from chromaloop.loops.anchor_columns import with_six_anchor_columns
from chromaloop.loops.ranking import UnclearRankingError, ranking_column, score_by_header, significant_rows

log = logging.getLogger(__name__)

LoopSource = StrPath | pd.DataFrame

_SPELLINGS = {
    "chrom1": ("chrom1", "chr1", "chromosome1", "seqnames1", "bin1_chr", "chromA", "chrA", "chrI"),
    "start1": ("start1", "x1", "s1", "bin1_start", "startA", "startI"),
    "end1": ("end1", "x2", "e1", "bin1_end", "endA", "stop1", "endI"),
    "chrom2": ("chrom2", "chr2", "chromosome2", "seqnames2", "bin2_chromosome", "bin2_chr", "chromB", "chrB", "chrJ"),
    "start2": ("start2", "y1", "s2", "bin2_start", "startB", "startJ"),
    "end2": ("end2", "y2", "e2", "bin2_end", "endB", "stop2", "endJ"),
}


class NotLoopsError(ChromaloopError):
    """A table that has too few columns for two anchors, or that holds single intervals."""


def read_loops(
    source: LoopSource,
    chromosomes: Chromosomes | None = None,
    other: str = "the map",
    *,
    drop_out_of_bounds: bool = False,
    ranked: bool = True,
) -> pd.DataFrame:
    """Read a list of loops from any caller's file, or check a DataFrame.

    The anchors of each loop are put in order. Rows that join two chromosomes are dropped, and so are duplicates of a
    better row. `attrs["counts"]` says how many rows each step affected.

    Parameters
    ----------
    source : path or DataFrame
        BEDPE, or another table with two anchors in a row.
    chromosomes : dict, Series, list or bioframe view, optional
        For example `Cooler.chromsizes`. The loops take these names, and loops on other chromosomes are left out.
    other : str
        The name by which messages refer to the source of `chromosomes`.
    drop_out_of_bounds : bool
        Drop rows past a chromosome's end, which are otherwise an error.
    ranked : bool
        If False, a list whose ranking is unclear is accepted, and no score is made from p-values.

    Returns
    -------
    DataFrame
        `chrom1 start1 end1 chrom2 start2 end2 score`, then the source's other columns, in its own order. A higher
        score is better, whichever way the source ranks, and NaN if it has none; `attrs["ranked_by"]` names its
        origin.

    Examples
    --------
    >>> chromaloop.read_loops("loops.bedpe").columns[:7].tolist()
    ['chrom1', 'start1', 'end1', 'chrom2', 'start2', 'end2', 'score']
    """
    loops = match_chromosomes(_read(source, ranked), chromosomes, other, drop_out_of_bounds=drop_out_of_bounds)
    return loops.reset_index(drop=True)


def as_loops(source: LoopSource, *, ranked: bool = True) -> pd.DataFrame:
    """The same as `read_loops`, but rows from a DataFrame keep their index, so that results can be joined onto it."""
    loops = _read(source, ranked)
    labels = source.index[loops.index] if isinstance(source, pd.DataFrame) else pd.RangeIndex(len(loops))
    return loops.set_axis(labels)


def write_loops(loops: pd.DataFrame, path: StrPath) -> None:
    """Write loops as BEDPE with one `#` header line: the anchors, `name`, `score`, then any further columns.

    Parameters
    ----------
    loops, path
        A DataFrame of loops, and the file to write.

    Examples
    --------
    >>> chromaloop.write_loops(chromaloop.read_loops("loops.bedpe").nlargest(10, "score"), "best.bedpe")
    """
    if not isinstance(loops, pd.DataFrame) or not set(ANCHOR_COLUMNS) <= set(loops.columns):
        loops = read_loops(loops, ranked=False)
    columns = dict.fromkeys([*ANCHOR_COLUMNS, "name", "score", *loops.columns])
    write_table(loops.reindex(columns=list(columns)).rename(columns={"chrom1": "#chrom1"}), path, missing=".")


def _read(source: LoopSource, ranked: bool) -> pd.DataFrame:
    """The standard table. Its index is each row's line in a file, or its position in a DataFrame."""
    rows = source.reset_index(drop=True) if isinstance(source, pd.DataFrame) else source
    table = read_table(rows, expect=[*_SPELLINGS["start1"], "fragmentMid1"])
    loops = _distinct_cis_loops(_standard_columns(significant_rows(with_six_anchor_columns(table)), ranked))
    if not ranked and str(loops.attrs["ranked_by"]).startswith("-log10"):
        loops["score"], loops.attrs["ranked_by"] = np.nan, None
    if loops.empty and not isinstance(source, pd.DataFrame):
        log.warning("%s holds no loops", source)
    return loops


def _standard_columns(table: pd.DataFrame, ranked: bool) -> pd.DataFrame:
    """The six anchor columns and `score`, followed by the table's other columns."""
    if table.empty and table.shape[1] == 0:
        table = table.reindex(columns=ANCHOR_COLUMNS)
    if table.shape[1] < 6:
        problem = f"a loop needs six columns ({' '.join(ANCHOR_COLUMNS)}), and there are {table.shape[1]}"
        raise NotLoopsError(row_error(table, np.ones(1), problem) if len(table) else f"{source_of(table)}: {problem}")
    named = [column for spellings in _SPELLINGS.values() if (column := find_column(table, *spellings))]
    columns = named if len(named) == 6 else list(table.columns[:6])
    if len(table) and table[columns[5]].head(100).isin(["+", "-", "."]).all():
        raise NotLoopsError(f"{source_of(table)} holds single intervals, not loops; check the order of the files")
    anchors = [*read_intervals(table, *columns[:3]), *read_intervals(table, *columns[3:])]
    rest = table.drop(columns=columns)
    ranking: dict[int, str] = {}
    has_header = isinstance(table.columns[0], str)
    try:
        if not has_header:
            ranking = ranking_column(table)
            for place in ranking:
                numbers(table, place, missing=True)
        score, ranked_by = score_by_header(rest if has_header else rest[list(ranking)].rename(columns=ranking))
    except UnclearRankingError:
        if ranked:
            raise
        score, ranked_by = np.full(len(table), np.nan), None
    if not has_header:
        rest = rest.rename(columns=_bedpe_names(rest) | ranking)
    for place, kind in ranking.items():
        ranked_by = str(ranked_by).replace(kind, f"column {place + 1}")
        if kind == "pvalue":
            log.info("%s: column %d holds p-values, so the lowest is best", source_of(table), place + 1)
    rest = rest.drop(columns=find_column(rest, "score") or [])
    loops = pd.DataFrame(dict(zip(ANCHOR_COLUMNS, anchors, strict=True)) | {"score": score})
    loops = pd.concat([loops, *(as_numbers(rest[name]) for name in rest.columns if name not in loops)], axis=1)
    loops.attrs = {"source": source_of(table), "ranked_by": ranked_by}
    return loops


def _bedpe_names(rest: pd.DataFrame) -> dict[int, str]:
    """Names for the columns after the anchors in a list without a header."""
    names = {place: f"column{place + 1}" for place in map(int, rest.columns)}
    if 6 in names and not (parse_numbers(rest[6].head(100))[0] % 1 > 0).any():
        names[6] = "name"
    if 9 in names and rest[8].isin(["+", "-", "."]).all():
        names |= {8: "strand1", 9: "strand2"}
    return names


def as_numbers(cells: pd.Series) -> pd.Series:
    """The column as numbers if it holds numbers, and otherwise unchanged. Names such as `007` stay text."""
    if cells.dtype.kind != "O" or str(cells.name).lower() == "name":
        return cells
    if parse_numbers(cells.head(20))[1].any():
        return cells
    text, (values, bad) = cells.astype("string"), parse_numbers(cells)
    if bad.any() or text.str.match(r"0\d", na=False).any() or np.isnan(values).all():
        return cells
    column, missing = pd.Series(values, cells.index, name=cells.name), np.isnan(values)
    if not text[~missing].str.fullmatch(r"-?\d{1,15}").all():
        return column
    return column.astype("Int64" if missing.any() else "int64")


def _distinct_cis_loops(loops: pd.DataFrame) -> pd.DataFrame:
    """Drop trans rows and duplicates, put the left anchor first, and log how many rows each step affected."""
    attrs, rows = loops.attrs, len(loops)
    names = first_spellings([*loops.chrom1.unique(), *loops.chrom2.unique()])
    loops = loops.assign(chrom1=loops.chrom1.map(names).astype(str), chrom2=loops.chrom2.map(names).astype(str))
    cis = loops[loops.chrom1 == loops.chrom2].copy()

    swapped = cis.start1 + cis.end1 > cis.start2 + cis.end2
    for stem in ("start", "end", "strand"):
        if swapped.any() and f"{stem}1" in cis and f"{stem}2" in cis:
            one, two = cis[f"{stem}1"], cis[f"{stem}2"]
            cis[f"{stem}1"], cis[f"{stem}2"] = one.mask(swapped, two), two.mask(swapped, one)
    best = cis
    if cis.duplicated(ANCHOR_COLUMNS).any():
        best = cis.sort_values("score", ascending=False, kind="stable").drop_duplicates(ANCHOR_COLUMNS).sort_index()

    counts = {"rows": rows, "trans": rows - len(cis), "swapped": int(swapped.sum()), "duplicates": len(cis) - len(best)}
    notices = {
        "trans": "dropped {:,} rows that join two chromosomes",
        "swapped": "put the anchors of {:,} rows in order",
        "duplicates": "dropped {:,} duplicates",
    }
    if done := [notice.format(counts[key]) for key, notice in notices.items() if counts[key]]:
        log.info("%s: %s", attrs["source"], "; ".join(done))
    best.attrs = attrs | {"counts": counts}
    return best
