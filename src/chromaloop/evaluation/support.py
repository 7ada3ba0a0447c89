"""How far an independent list of loops, such as ChIA-PET's, bears calls out."""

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
    """For each number of best `calls`, how many are `supported`, and how many would be by `chance`.

    A call is supported if both anchor midpoints are within `tolerance` bp of a reference loop's. So that padding a
    list cannot help, a reference loop supports one call only, and a call that close to a better one is a miss.
    `chance` is the mean count in ten lists with each call moved 100 kb to 1 Mb along its chromosome.
    The default `tolerance` is one bin of the calls, and at least 10 kb.
    """
    calls, reference = ranked_against(calls, reference, seed)
    tolerance = tolerance_for([calls], tolerance)
    points, known = as_points(calls, reference)
    widths = np.maximum((calls.end1 - calls.start1).to_numpy(np.int64), 1)
    known = np.unique(known, axis=0)
    index = Neighbours(known, tolerance)
    lengths = list_lengths(len(calls), tops)
    rng = np.random.default_rng(seed)
    room = _extent(np.concatenate([points, known]))
    # A repeat stays a miss in the control, or a padded list would raise its own chance level.
    fresh = ~_repeats(points, tolerance)
    controls = (matched(shifted(points, widths, room, rng), fresh, index) for _ in range(CONTROL_DRAWS))
    return pd.DataFrame(
        {
            "calls": lengths,
            "supported": among_first(matched(points, fresh, index), lengths),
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
    """For each number of best `calls`, the reference loops `recovered` within `tolerance` bp, and `rem`.

    The recovery efficiency metric is the share of the reference that is recovered, over the number of calls.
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


def shifted(points: np.ndarray, widths: np.ndarray, room: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """A distance-matched control: each loop slid along its chromosome by a random length in CONTROL_SHIFTS.

    Staying nearby keeps the local density of loops, which a draw from the whole chromosome would understate.
    Lengths are whole anchor `widths`, since binned calls match a binned reference more easily on its grid than off it.
    A loop that would leave `room`, (chromosomes, 2) first and last positions, goes the other way.
    """
    shifts = -(-rng.integers(*CONTROL_SHIFTS, len(points)) // widths) * widths * rng.choice([-1, 1], len(points))
    first, last = room[points[:, 0]].T
    shifts[(points[:, 1] + shifts < first) | (points[:, 2] + shifts > last)] *= -1
    return points + shifts[:, None] * [0, 1, 1]


def _extent(points: np.ndarray) -> np.ndarray:
    by_chromosome = pd.DataFrame(points).groupby(0)
    return np.column_stack([by_chromosome[1].min(), by_chromosome[2].max()])


def _repeats(points: np.ndarray, tolerance: Length) -> np.ndarray:
    rows, partners, _ = Neighbours(points, tolerance).of(points)
    return np.isin(np.arange(len(points)), rows[partners < rows])


def matched(points: np.ndarray, eligible: np.ndarray, reference: Neighbours) -> np.ndarray:
    """(n,) bool: the `eligible` points, taken in order, that find a reference loop still free."""
    rows, partners, gaps = reference.of(points)
    order = np.lexsort((partners, gaps, rows))
    order = order[eligible[rows[order]]]
    return one_to_one(rows[order], partners[order], len(points)) >= 0
