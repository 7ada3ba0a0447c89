"""Loops as points: their order, their anchors' midpoints, and which of them lie close together."""

from collections.abc import Iterable

import numpy as np
import pandas as pd

from chromaloop.errors import ChromaloopError
from chromaloop.genome import Length, first_spellings, format_length, parse_length, shared_names
from chromaloop.io.coordinates import STRIDE
from chromaloop.io.tables import source_of
from chromaloop.loops.table import LoopSource, as_loops

TOLERANCE = 10_000
MAX_TOLERANCE = 1_000_000
MAX_PAIRS = 20_000_000

_STEPS_IN_A_DECADE = np.array([*range(10, 50, 2), *range(50, 100, 5)])


def best_first(loops: pd.DataFrame, seed: int = 0) -> pd.DataFrame:
    """Loops by falling score, ties in their own order.

    A list without scores is shuffled, so that its first rows are a fair sample and not its first chromosome.
    """
    if "score" in loops and loops.score.notna().any():
        return loops.sort_values("score", ascending=False, kind="stable").reset_index(drop=True)
    return loops.sample(frac=1, random_state=seed).reset_index(drop=True)


def rank_steps(length: int, also: Iterable[int] = ()) -> np.ndarray:
    """Round list lengths at which to draw a curve, ascending and ending in `length`."""
    steps = [np.arange(1, 10), np.array([length, *also]), *(_STEPS_IN_A_DECADE * 10**power for power in range(8))]
    return np.unique(np.concatenate(steps).clip(max=length))


def midpoints(loops: pd.DataFrame) -> tuple[np.ndarray, np.ndarray]:
    """The middle of each loop's left and right anchor, in bp."""
    one, two = (
        (loops[f"start{side}"].to_numpy(np.int64) + loops[f"end{side}"].to_numpy(np.int64)) // 2 for side in "12"
    )
    return np.minimum(one, two), np.maximum(one, two)


def spans(loops: pd.DataFrame) -> np.ndarray:
    """The distance between each loop's anchor midpoints, in bp."""
    left, right = midpoints(loops)
    return right - left


def as_points(*lists: pd.DataFrame) -> list[np.ndarray]:
    """Each list as (n, 3) int64: a chromosome number that the lists share, and both midpoints."""
    names = first_spellings(name for loops in lists for name in loops.chrom1.unique())
    numbers = dict(zip(names, pd.factorize(np.array(list(names.values())))[0], strict=True))
    return [np.column_stack([loops.chrom1.map(numbers).to_numpy(np.int64), *midpoints(loops)]) for loops in lists]


def require_shared_chromosome(loops: pd.DataFrame, other: pd.DataFrame) -> None:
    shared_names(other.chrom1.unique(), loops.chrom1.unique(), source_of(other), source_of(loops))


def ranked_against(calls: LoopSource, other: LoopSource, seed: int) -> tuple[pd.DataFrame, pd.DataFrame]:
    """`calls` with the best first, and `other`, which needs no ranking but must share a chromosome with them."""
    calls, other = as_loops(calls), as_loops(other, ranked=False)
    require_shared_chromosome(calls, other)
    return best_first(calls, seed), other


def anchor_bins(loops: pd.DataFrame, coarsest: float = np.inf) -> np.ndarray:
    """The widths in bp of the left anchors that are bins up to `coarsest`; none unless most anchors are."""
    starts, widths = loops.start1.to_numpy(np.int64), (loops.end1 - loops.start1).to_numpy(np.int64)
    binned = widths[(widths > 0) & (widths <= coarsest) & (starts % np.maximum(widths, 1) == 0)]
    return binned if 2 * len(binned) > len(widths) else binned[:0]


def bin_size(loops: pd.DataFrame, coarsest: float = np.inf) -> int | None:
    """The commonest of `anchor_bins`."""
    binned = anchor_bins(loops, coarsest)
    return int(pd.Series(binned).mode().iloc[-1]) if len(binned) else None


def tolerance_for(lists: Iterable[pd.DataFrame], asked: Length | None = None) -> int:
    """In bp: the tolerance `asked` for, or else one bin of the coarsest list and at least 10 kb.

    Two calls of one loop often fall in neighbouring bins, which any less would keep apart.
    """
    if asked is not None:
        return parse_tolerance(asked)
    return max([TOLERANCE, *(bin_size(loops, MAX_TOLERANCE) or 0 for loops in lists)])


def parse_tolerance(tolerance: Length) -> int:
    if (bp := parse_length(tolerance)) > MAX_TOLERANCE:
        raise ChromaloopError(f"`tolerance` must be between 0 and {format_length(MAX_TOLERANCE)}")
    return bp


class Neighbours:
    """An index of points from `as_points`. Two loops are near if both their midpoints are within `tolerance` bp."""

    def __init__(self, points: np.ndarray, tolerance: Length) -> None:
        self._points, self._tolerance = points, parse_tolerance(tolerance)
        # Sorted by strips of the left anchor, one tolerance wide, and within a strip by the right anchor.
        self._strips, strip = np.unique(self._strip(points), return_inverse=True)
        self._rights, right = np.unique(points[:, 2], return_inverse=True)
        keys = strip * len(self._rights) + right
        self._order = np.argsort(keys, kind="stable")
        self._keys = keys[self._order]

    def _strip(self, points: np.ndarray) -> np.ndarray:
        return points[:, 0] * STRIDE + points[:, 1] // (self._tolerance + 1)

    def of(self, points: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Every near pair as a row of `points`, a row of the index, and the larger of their two gaps in bp."""
        own, right = self._strip(points), points[:, 2]
        rows, strips = expand_ranges(*np.searchsorted(self._strips, [own - 1, own + 2]))
        rights = np.searchsorted(self._rights, [right - self._tolerance, right + self._tolerance + 1])
        first, stop = np.searchsorted(self._keys, strips * len(self._rights) + rights[:, rows])
        if (stop - first).sum() > MAX_PAIRS:
            raise ChromaloopError(
                f"over {MAX_PAIRS:,} pairs of loops lie within about {format_length(self._tolerance)} of each other; "
                "lower `tolerance`, or cluster the lists first"
            )
        search, found = expand_ranges(first, stop)
        rows, partners = rows[search], self._order[found]
        gaps = np.maximum(*(np.abs(points[rows, side] - self._points[partners, side]) for side in (1, 2)))
        near = gaps <= self._tolerance
        return rows[near], partners[near], gaps[near]

    def nearest(self, points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The rows of `points` that have a neighbour, and the index's row of the nearest one for each."""
        rows, partners, gaps = self.of(points)
        order = np.lexsort([partners, gaps])
        found, first = np.unique(rows[order], return_index=True)
        return found, partners[order][first]


def one_to_one(rows: np.ndarray, partners: np.ndarray, count: int) -> np.ndarray:
    """Take the pairs in order, each unless a member is taken. Returns the partner of `count` rows, or -1."""
    chosen = [-1] * count
    taken = set()
    for row, partner in zip(rows.tolist(), partners.tolist(), strict=True):
        if chosen[row] < 0 and partner not in taken:
            chosen[row] = partner
            taken.add(partner)
    return np.array(chosen, np.int64)


def expand_ranges(first: np.ndarray, stop: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Every member of every half-open range, as the range's number and the member."""
    sizes = stop - first
    owner = np.repeat(np.arange(len(sizes)), sizes)
    return owner, np.arange(len(owner)) + (stop - np.cumsum(sizes))[owner]


def among_first(flags: np.ndarray, tops: np.ndarray) -> np.ndarray:
    """How many of the first `top` flags are set, for each of `tops`."""
    return np.concatenate([[0], np.cumsum(flags)])[tops]


def list_lengths(length: int, tops: int | Iterable[int] | None) -> np.ndarray:
    """`tops` cut to a list's length, or the usual steps."""
    if tops is None:
        return rank_steps(length)
    return np.unique(np.clip(list(tops) if isinstance(tops, Iterable) else [tops], 0, length))
