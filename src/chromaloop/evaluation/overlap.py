"""Which loops several lists have in common."""

from collections.abc import Iterable

import numpy as np
import pandas as pd

from chromaloop.genome import Length, parse_length
from chromaloop.io.named import Named, by_name
from chromaloop.loops.matching import (
    Neighbours,
    among_first,
    as_points,
    list_lengths,
    one_to_one,
    ranked_against,
    tolerance_for,
)
from chromaloop.loops.table import LoopSource, as_loops


def overlap_counts(lists: Named, tolerance: Length | None = None, *, resolution: Length = 1) -> pd.DataFrame:
    """Count the loops that each combination of lists has in common, as in an UpSet plot.

    Each list in turn is matched one to one, closest pairs first, with the lists before it, so every call counts
    once.

    Parameters
    ----------
    lists : dict of path or DataFrame, or list of paths
        The lists by name.
    tolerance : int or str, optional
        As in `merge_loops`.
    resolution : int or str
        Midpoints are first put in bins of this size; a tolerance of 0 then means the same pixel.

    Returns
    -------
    DataFrame
        `members`, a tuple of names, and the number of `loops` that only they have; largest first.

    Examples
    --------
    >>> chromaloop.overlap_counts(["loops.bedpe", "planted.bedpe"]).members[0]
    ('loops', 'planted')
    """
    tables = {name: as_loops(source, ranked=False) for name, source in by_name(lists, "loops").items()}
    tolerance = tolerance_for(tables.values(), tolerance)
    loops = np.zeros((0, 3), np.int64)
    found_by = np.zeros((0, len(tables)), bool)
    for column, points in enumerate(as_points(*tables.values())):
        points[:, 1:] -= points[:, 1:] % parse_length(resolution)
        rows, partners, gaps = Neighbours(loops, tolerance).of(points)
        order = np.lexsort((partners, rows, gaps))
        match = one_to_one(rows[order], partners[order], len(points))
        new = match < 0
        match[new] = len(loops) + np.arange(new.sum())
        loops = np.concatenate([loops, points[new]])
        found_by = np.pad(found_by, ((0, new.sum()), (0, 0)))
        found_by[match, column] = True
    patterns, counts = np.unique(found_by, axis=0, return_counts=True)
    members = [tuple(name for name, has in zip(tables, pattern, strict=True) if has) for pattern in patterns]
    table = pd.DataFrame({"members": members, "loops": counts})
    return table[::-1].sort_values("loops", ascending=False, kind="stable", ignore_index=True)


def overlap_by_rank(
    calls: LoopSource,
    other: LoopSource,
    tolerance: Length | None = None,
    *,
    tops: int | Iterable[int] | None = None,
    seed: int = 0,
) -> pd.DataFrame:
    """Count the best calls that another list also has.

    Parameters
    ----------
    calls, other : path or DataFrame
        Two lists of loops.
    tolerance, tops, seed
        As in `support_by_rank`; the default tolerance follows the coarser list.

    Returns
    -------
    DataFrame
        For each number of best `calls`, how many are `shared`, and their `rate`.

    Examples
    --------
    >>> chromaloop.overlap_by_rank("loops.bedpe", "planted.bedpe", tops=10).rate.tolist()
    [1.0]
    """
    calls, other = ranked_against(calls, other, seed)
    points, others = as_points(calls, other)
    rows, _, _ = Neighbours(others, tolerance_for([calls, other], tolerance)).of(points)
    lengths = list_lengths(len(calls), tops)
    table = pd.DataFrame({"calls": lengths, "shared": among_first(np.isin(np.arange(len(points)), rows), lengths)})
    return table.assign(rate=table.shared / table.calls)
