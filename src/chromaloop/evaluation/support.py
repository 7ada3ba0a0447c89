"""How many calls an independent list of loops, such as ChIA-PET's, supports."""

from collections.abc import Iterable

import numpy as np
import pandas as pd

from chromaloop.genome import Length
from chromaloop.loops.matching import (
    Neighbours,
    among_first,
    as_points,
    list_lengths,
    one_to_one,
    ranked_against,
    tolerance_for,
)
from chromaloop.loops.table import LoopSource

CONTROL_DRAWS = 10
CONTROL_SHIFTS = (100_000, 1_000_000)


def support_by_rank(
    calls: LoopSource,
    reference: LoopSource,
    tolerance: Length | None = None,
    *,
    tops: int | Iterable[int] | None = None,
    seed: int = 0,
) -> pd.DataFrame:
    """Count the best calls that an independent list of loops supports.

    A reference loop supports one call only, and a call that matches a better call is a miss, so padding a list
    cannot help.

    Parameters
    ----------
    calls, reference : path or DataFrame
        The loops to judge, and independent ones such as ChIA-PET's.
    tolerance : int or str, optional
        How far apart the midpoints of matching anchors may be. Default: one bin of the calls, and at least 10 kb.
    tops, seed
        The numbers of best calls to report (default: steps up to the whole list), and the seed of every random draw.

    Returns
    -------
    DataFrame
        For each number of best `calls`, how many are `supported`, and `chance`: the mean count in ten lists with
        each call moved 100 kb to 1 Mb along its chromosome.

    Examples
    --------
    >>> chromaloop.support_by_rank("loops.bedpe", "planted.bedpe", tops=[10, 20]).supported.tolist()
    [10, 20]
    """
    calls, reference = ranked_against(calls, reference, seed)
    tolerance = tolerance_for([calls], tolerance)
    points, known = as_points(calls, reference)
    widths = np.maximum((calls.end1 - calls.start1).to_numpy(np.int64), 1)
    known = np.unique(known, axis=0)
    index = Neighbours(known, tolerance)
    lengths = list_lengths(len(calls), tops)
    rng = np.random.default_rng(seed)
    limits = pd.DataFrame(np.concatenate([points, known])).groupby(0).agg({1: "min", 2: "max"}).to_numpy()
    # A call that repeats a better one is a miss in the control too. Otherwise repeats would raise the chance count.
    distinct = ~repeats(points, tolerance)
    controls = (matched(shifted(points, widths, limits, rng), distinct, index) for _ in range(CONTROL_DRAWS))
    return pd.DataFrame(
        {
            "calls": lengths,
            "supported": among_first(matched(points, distinct, index), lengths),
            "chance": np.mean([among_first(control, lengths) for control in controls], axis=0),
        }
    )


def recovery_efficiency(
    calls: LoopSource,
    reference: LoopSource,
    tolerance: Length | None = None,
    *,
    tops: int | Iterable[int] | None = None,
    seed: int = 0,
) -> pd.DataFrame:
    """Count the reference loops that the best calls recover.

    Parameters
    ----------
    calls, reference, tolerance, tops, seed
        As in `support_by_rank`.

    Returns
    -------
    DataFrame
        For each number of best `calls`, how many of the `reference_loops` are `recovered`, and `rem`, the recovery
        efficiency metric: the share recovered, over the number of calls.

    Examples
    --------
    >>> chromaloop.recovery_efficiency("loops.bedpe", "planted.bedpe", tops=10).recovered.tolist()
    [10]
    """
    calls, reference = ranked_against(calls, reference, seed)
    points, known = as_points(calls, reference)
    rows, partners, _ = Neighbours(known, tolerance_for([calls], tolerance)).of(points)
    found_at = np.full(len(known), len(points))
    np.minimum.at(found_at, partners, rows)
    lengths = list_lengths(len(calls), tops)
    table = pd.DataFrame(
        {"calls": lengths, "reference_loops": len(known), "recovered": np.searchsorted(np.sort(found_at), lengths)}
    )
    return table.assign(rem=table.recovered / table.reference_loops / table.calls)


def shifted(points: np.ndarray, widths: np.ndarray, limits: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Make a distance-matched control by moving each loop along its chromosome by a random length in CONTROL_SHIFTS.

    Short moves keep the local density of loops, which a random place on the chromosome would understate. Each move is a
    whole number of anchor `widths`, because binned calls match a binned reference more easily on its own grid. A loop
    that would leave `limits`, the (chromosomes, 2) first and last positions, moves the other way.
    """
    shifts = -(-rng.integers(*CONTROL_SHIFTS, len(points)) // widths) * widths * rng.choice([-1, 1], len(points))
    first, last = limits[points[:, 0]].T
    shifts[(points[:, 1] + shifts < first) | (points[:, 2] + shifts > last)] *= -1
    return points + shifts[:, None] * [0, 1, 1]


def repeats(points: np.ndarray, tolerance: Length) -> np.ndarray:
    """(n,) bool: whether each point lies within `tolerance` of an earlier one."""
    rows, partners, _ = Neighbours(points, tolerance).of(points)
    return np.isin(np.arange(len(points)), rows[partners < rows])


def matched(points: np.ndarray, eligible: np.ndarray, reference: Neighbours) -> np.ndarray:
    """(n,) bool: whether each `eligible` point matches a reference loop that no earlier point has taken."""
    rows, partners, gaps = reference.of(points)
    order = np.lexsort((partners, gaps, rows))
    order = order[eligible[rows[order]]]
    return one_to_one(rows[order], partners[order], len(points)) >= 0
