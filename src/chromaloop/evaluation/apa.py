"""Pile-ups of the best loops of a ranked list, and their scores in aggregate peak analysis (APA)."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from chromaloop.contacts.band import IGNORED_DIAGONALS
from chromaloop.contacts.pileup import Piler, WindowSums, flank_bins, ratio
from chromaloop.contacts.resolution import choose_resolution
from chromaloop.contacts.scan import scan_loops
from chromaloop.errors import ChromaloopError, listing
from chromaloop.genome import Length, parse_length
from chromaloop.loops.matching import best_first, bin_size, list_lengths, midpoints
from chromaloop.loops.table import LoopSource, read_loops
from chromaloop.maps import MapSource, as_maps
from chromaloop.parallel import thread_count

if TYPE_CHECKING:
    from matplotlib.axes import Axes

FLANK = 5
CORNER = 3


@dataclass(frozen=True)
class PileUp:
    """The result of `pile_up`: sums over the best `calls[k]` loops of a list, in bins of `resolution` bp.

    - `sums`, `counts`: (k, 3, size, size) the sum of each pixel's observed values, and their number. The three layers
      are observed over expected in all loops, the same in loops far from the diagonal, and those loops' contacts.
    - `tally`: (k, 2) the number of loops that were piled up, and of those whose window reaches the diagonal.
    """

    calls: np.ndarray
    sums: np.ndarray
    counts: np.ndarray
    tally: np.ndarray
    resolution: int

    def matrix(self, top: int | None = None, *, over_expected: bool = False) -> np.ndarray:
        """The mean window, (size, size), of the best `top` loops or of all. Rows follow the left anchor.

        With `over_expected`, short loops are included, and the diagonal is masked. Otherwise they are left out,
        because their many contacts would dominate the mean.
        """
        calls = self.calls[-1] if top is None else min(top, self.calls[-1])
        if calls not in self.calls:
            raise ChromaloopError(f"this pile-up was not summed at {top} calls; choose from {listing(self.calls)}")
        return WindowSums(self.sums, self.counts).mean[np.searchsorted(self.calls, calls), 0 if over_expected else 2]

    def scores(self) -> pd.DataFrame:
        """A row for each number of best `calls`. A score is NaN where no loop could be piled up.

        `enrichment` is the mean observed over expected in the central 3 × 3 pixels, as in `pile_up_groups`, and
        `centre_oe` is that of the central pixel alone. `apa` is the centre of the mean window over the mean of its
        lower-left corner. That corner is nearer the diagonal, so short loops score low. `apa_oe` is the same ratio in
        observed over expected, which has no such bias. Both APA scores leave out the loops `near_diagonal`.
        """
        piled = WindowSums(self.sums, self.counts)
        all_over_expected, far_over_expected, far_contacts = np.moveaxis(piled.mean, 1, 0)
        return pd.DataFrame(
            {
                "calls": self.calls,
                "piled_up": self.tally[:, 0],
                "near_diagonal": self.tally[:, 1],
                "off_map": self.calls - self.tally[:, 0],
                "apa": _apa_score(far_contacts),
                "apa_oe": _apa_score(far_over_expected),
                "centre_oe": _centre(all_over_expected),
                "enrichment": piled.enrichment[:, 0],
            }
        )

    def plot(self, top: int | None = None, *, ax: "Axes | None" = None) -> "Axes":
        """Draw the mean observed over expected of the best `top` loops into `ax`, by default pyplot's current axes."""
        from chromaloop.plotting.windows import draw_pile_up

        if ax is None:
            from matplotlib import pyplot

            ax = pyplot.gca()
        draw_pile_up(ax, self.matrix(top, over_expected=True), self.resolution)
        return ax


def pile_up(
    loops: LoopSource,
    contact_map: MapSource | Sequence[MapSource],
    *,
    resolution: Length | None = None,
    flank: Length = FLANK,
    tops: int | Iterable[int] | None = None,
    max_distance: Length = "3Mb",
    balance: str = "auto",
    drop_out_of_bounds: bool = False,
    seed: int = 0,
    threads: int | None = None,
) -> PileUp:
    """Average the map around loops: aggregate peak analysis (APA).

    Parameters
    ----------
    loops, contact_map
        The loops, and a map or several to sum.
    flank : int or str
        How far the window reaches to each side: a number of bins, or a length such as "100kb".
    tops : int or list of int, optional
        The numbers of best loops to average. Default: steps up to the whole list.
    resolution, max_distance, balance, drop_out_of_bounds, seed, threads
        As the options of `chromaloop evaluate`.

    Returns
    -------
    PileUp
        It has the methods `scores()`, `matrix()` and `plot()`. Loops in a gap of the map or well past `max_distance`
        are left out, and counted as `off_map`. To compare groups of loops or several maps, use `pile_up_groups`.

    Examples
    --------
    >>> chromaloop.pile_up("loops.bedpe", "simulated.cool", flank="50kb").matrix().shape
    (11, 11)
    """
    maps = as_maps(contact_map)
    table = read_loops(loops, maps[0].bounds, drop_out_of_bounds=drop_out_of_bounds)
    size = choose_resolution([maps], resolution, called_at=bin_size(table), allow_coarse=True)
    bins = flank_bins(flank, size)
    piler = RankedPiler(table, size, flank=bins, tops=tops, seed=seed)
    reach = parse_length(max_distance) + 2 * bins * size
    for part in scan_loops(maps, piler.loops, size, reach, balance, thread_count(threads)):
        piler.add(part)
    return piler.result()


class RankedPiler(Piler):
    """Piles up the best loops of a list, for each list length in `tops`. Scan the map for its `loops`."""

    def __init__(
        self,
        loops: pd.DataFrame,
        resolution: int,
        *,
        flank: int = FLANK,
        tops: int | Iterable[int] | None = None,
        seed: int = 0,
    ) -> None:
        self._resolution, self._lengths = resolution, list_lengths(len(loops), tops)
        self.loops = best_first(loops, seed).head(self._lengths[-1])
        rows, columns = np.array(midpoints(self.loops)) // resolution
        near_diagonal = columns - rows < shortest_span(flank)
        # The loops that each list length adds form two groups: those far from the diagonal, then those near it.
        self._groups = 2 * np.searchsorted(self._lengths, np.arange(len(self.loops)), "right") + near_diagonal
        super().__init__(self._groups, 2 * len(self._lengths), flank)

    def result(self) -> PileUp:
        over_expected, contacts = self.over_expected.by_group, self.contacts.by_group
        far, near = np.s_[0::2], np.s_[1::2]
        sums, counts = (
            np.stack([ratios[far] + ratios[near], ratios[far], balanced[far]], axis=1).cumsum(0)
            for ratios, balanced in [(over_expected.sums, contacts.sums), (over_expected.counts, contacts.counts)]
        )
        piled_up = np.bincount(self._groups[self.piled_up], minlength=2 * len(self._lengths))
        tally = np.column_stack([piled_up[far] + piled_up[near], piled_up[near]]).cumsum(0)
        return PileUp(self._lengths, sums, counts, tally, self._resolution)


def shortest_span(flank: int = FLANK) -> int:
    """The shortest span, in bins, at which a loop's window stays clear of the masked diagonals."""
    return 2 * flank + IGNORED_DIAGONALS


def _centre(windows: np.ndarray) -> np.ndarray:
    return windows[:, windows.shape[1] // 2, windows.shape[2] // 2]


def _apa_score(windows: np.ndarray) -> np.ndarray:
    corner = windows[:, -CORNER:, :CORNER]
    return ratio(_centre(windows), ratio(np.nansum(corner, (1, 2)), np.isfinite(corner).sum((1, 2))))
