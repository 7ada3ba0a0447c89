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
    """The bars of an UpSet plot, tallest first: `members`, a tuple of names, and the `loops` that only they have.

    Each list in turn is matched one to one, closest pairs first, with the loops of the lists before it, so every
    call is counted once. With `resolution`, midpoints are first put in bins: a tolerance of 0 then means one pixel.
    The default `tolerance` is one bin of the coarsest list, and at least 10 kb.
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
    """For each number of best `calls`, how many are `shared` with `other` within `tolerance` bp, and their `rate`."""
    calls, other = ranked_against(calls, other, seed)
    points, others = as_points(calls, other)
    rows, _, _ = Neighbours(others, tolerance_for([calls, other], tolerance)).of(points)
    lengths = list_lengths(len(calls), tops)
    table = pd.DataFrame({"calls": lengths, "shared": among_first(np.isin(np.arange(len(points)), rows), lengths)})
    return table.assign(rate=table.shared / table.calls)
