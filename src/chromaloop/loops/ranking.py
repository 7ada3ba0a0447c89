"""Which column ranks a loop list, and in which direction."""

import logging
import re

import numpy as np
import pandas as pd

from chromaloop.errors import ChromaloopError
from chromaloop.io.table_layout import column_key
from chromaloop.io.tables import find_column, numbers, parse_numbers, source_of

log = logging.getLogger(__name__)

SIGNIFICANT_Q, LOOSEST_THRESHOLD = 0.05, 0.5

# The columns that can rank loops, in order of preference. Each has a pattern for its name, and whether low is good.
# Where several columns match, as the four neighbourhoods of HiCCUPS and cooltools do, the worst counts.
_RANKINGS = (
    ("score", False),
    ("apscoreavg", False),
    ("prob|probability", False),
    ("fdr(bl|donut|h|v)", True),
    ("laexp.+qval", True),
    ("qvaluebias", True),
    ("fdr|q|qval|qvalue|padj|adjustedpvalue", True),
    ("p|pval|pvalue|pvaluebias", True),
    ("pets?|petcounts?|(contact)?counts?|cc", False),
)
# The columns by which FitHiChIP's, Fit-Hi-C's and HiC-DC+'s tables are known. The first holds the q-value.
_TABLES_OF_ALL_CONTACTS = (("Q-Value_Bias",), ("q-value", "contactCount"), ("qvalue", "counts", "D"))
_FORMATTED_NUMBER = r"\([\d.,]+\)|[\d.,]+ ?[-%]|[1-9]\d{0,2},\d{3}"


class UnclearRankingError(ChromaloopError):
    """A list has columns of values, but it is unclear which of them ranks the loops, or in which direction."""


def score_by_header(table: pd.DataFrame) -> tuple[np.ndarray, str | None]:
    """Scores that are higher for better loops, and a description of their source. P- and q-values become -log10."""
    misnamed = None
    for pattern, low_is_good in _RANKINGS:
        columns = [column for column in table.columns if re.fullmatch(pattern, column_key(column))]
        values = np.array([numbers(table, column, missing=True) for column in columns])
        if np.isnan(values).all():
            continue
        if not low_is_good:
            return values[0], columns[0]
        worst = np.fmax.reduce(values)
        if np.nanmin(worst) >= 0 and np.nanmax(worst) <= 1:
            label = columns[0] if len(columns) == 1 else f"the worst of {', '.join(columns)}"
            return 0 - np.log10(np.maximum(worst, np.finfo(float).tiny)), f"-log10 of {label}"
        misnamed = misnamed or columns[0]
    if misnamed:
        raise UnclearRankingError(
            f"{source_of(table)}: {misnamed} is not between 0 and 1, so it cannot rank the loops; "
            "if it is a -log10, with the highest best, call it `score`"
        )
    return np.full(len(table), np.nan), find_column(table, "score") if table.empty else None


def significant_rows(table: pd.DataFrame) -> pd.DataFrame:
    """If the table lists all contacts, as Fit-Hi-C, FitHiChIP and HiC-DC+ can, keep only its rows with q < 0.05.

    A table without any q-value above 0.5 has been filtered already, and is returned whole.
    """
    layouts = ([find_column(table, name) for name in names] for names in _TABLES_OF_ALL_CONTACTS)
    column = next((columns[0] for columns in layouts if all(columns)), None)
    if not column:
        return table
    qvalues = parse_numbers(table[column])[0]
    if not (qvalues > LOOSEST_THRESHOLD).any() or (qvalues > 1).any():
        return table
    kept = qvalues < SIGNIFICANT_Q
    message = "%s lists all contacts; took the %s of %s with q < %g for loops. Filter it yourself for another threshold"
    log.info(message, source_of(table), f"{kept.sum():,}", f"{len(kept):,}", SIGNIFICANT_Q)
    return table[kept]


def ranking_column(table: pd.DataFrame) -> dict[int, str]:
    """Find the column that ranks a list without a header, and return its number with `score` or `pvalue`.

    It is BEDPE's eighth column, or the seventh if that holds values and not names. If neither holds numbers, the
    result is empty.
    """
    seventh, eighth, ninth = (_mostly_numbers(table, column) for column in (6, 7, 8))
    if seventh is not None and eighth is not None and ninth is not None:
        raise _unclear(table, "which column ranks the loops")
    column, values = (7, eighth) if eighth is not None and (seventh is None or _are_names(seventh)) else (6, seventh)
    if values is None:
        return {}
    if _are_p_values(values):
        return {column: "pvalue"}
    if _are_scores(values):
        return {column: "score"}
    raise _unclear(table, f"whether column {column + 1} holds scores or p-values")


def _are_p_values(values: np.ndarray) -> bool:
    """Whether the values end at a usual threshold and reach far below it, as the p-values of called loops do."""
    low, high = values.min(), values.max()
    if low < 0 or not 0 < high <= 0.5:
        return False
    return bool(low <= high / 10 or low == high) if high <= 0.05 else bool(low <= high / 100)


def _are_scores(values: np.ndarray) -> bool:
    """Whether the values cannot be p-values of loops. FAN-C adds up four q-values, so those can be as high as 4."""
    low, high = values.min(), values.max()
    if low < 0 or high > 4 or low == high:
        return True
    return bool(np.median(values) > 0.1 and (high > 1 or (low >= 0.01 and high > 0.25)))


def _unclear(table: pd.DataFrame, doubt: str) -> UnclearRankingError:
    return UnclearRankingError(
        f"{source_of(table)}: cannot tell {doubt}; add a header line that names all {table.shape[1]} columns "
        "(chrom1 start1 end1 chrom2 start2 end2 ...), with `score` for one whose highest is best or `pvalue` for one "
        "whose lowest is"
    )


def _mostly_numbers(table: pd.DataFrame, column: int) -> np.ndarray | None:
    if column not in table:
        return None
    values, bad = parse_numbers(table[column])
    values = values[~np.isnan(values)]
    # Formatted numbers such as (0.5) are not names. `numbers` raises an error that points to the first of them.
    if table[column][bad].astype(str).str.fullmatch(_FORMATTED_NUMBER).sum() > len(table) / 2:
        numbers(table, column, missing=True)
    return values if len(values) > bad.sum() else None


def _are_names(values: np.ndarray) -> bool:
    """Whether the numbers only name the loops: they are serial numbers, or all the same placeholder."""
    distinct = len(np.unique(values))
    return bool((values == np.rint(values)).all()) and distinct in (1, len(values))
