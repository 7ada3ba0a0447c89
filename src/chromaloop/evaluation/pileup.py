"""Aggregate peak analysis (APA): the mean of the map around many loops."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from numpy.lib.stride_tricks import sliding_window_view

from chromaloop.contacts.band import IGNORED_DIAGONALS, Band
from chromaloop.contacts.resolution import choose_resolution
from chromaloop.contacts.scan import LoopsInBand, scan_loops
from chromaloop.errors import ChromaloopError, listing
from chromaloop.genome import Length, parse_bins, parse_length
from chromaloop.loops.matching import best_first, bin_size, list_lengths, midpoints
from chromaloop.loops.table import LoopSource, read_loops
from chromaloop.maps import MapSource, as_maps
from chromaloop.parallel import thread_count

if TYPE_CHECKING:
    from matplotlib.axes import Axes

FLANK = 5
WIDEST_FLANK = 50
CORNER = 3
PIXELS_AT_ONCE = 500_000


@dataclass(frozen=True)
class PileUp:
    """The result of `pile_up`: sums over the best `calls[k]` loops of a list, in bins of `resolution` bp.

    - `sums`, `counts`: (k, 3, size, size): the sum and the number of observed pixels, for observed over expected in all
      loops, then for it and for balanced contacts in the loops whose window stays clear of the diagonal.
    - `tally`: (k, 2): loops that were piled up, and those of them whose window reaches the diagonal.
    """

    calls: np.ndarray
    sums: np.ndarray
    counts: np.ndarray
    tally: np.ndarray
    resolution: int

    def matrix(self, top: int | None = None, *, over_expected: bool = False) -> np.ndarray:
        """The mean window, (size, size), of the best `top` loops or of all. Rows follow the left anchor.

        Over expected, it holds short loops too, with the diagonal masked. In contacts they would drown all others.
        """
        calls = self.calls[-1] if top is None else min(top, self.calls[-1])
        if calls not in self.calls:
            raise ChromaloopError(f"this pile-up was not summed at {top} calls; choose from {listing(self.calls)}")
        return ratio(self.sums, self.counts)[np.searchsorted(self.calls, calls), 0 if over_expected else 2]

    def scores(self) -> pd.DataFrame:
        """A row for each number of best `calls`. A score is NaN where no loop could be piled up.

        `apa` is the centre of the mean window over the mean of its lower-left corner. That corner is nearer the
        diagonal, so short loops score low. `apa_oe` is the same ratio in observed over expected, which has no such
        bias. Both leave out the loops `near_diagonal`, which have no whole corner. `centre_oe` is of all loops.
        """
        every, ratios, contacts = np.moveaxis(ratio(self.sums, self.counts), 1, 0)
        return pd.DataFrame(
            {
                "calls": self.calls,
                "piled_up": self.tally[:, 0],
                "near_diagonal": self.tally[:, 1],
                "off_map": self.calls - self.tally[:, 0],
                "apa": _centre_over_corner(contacts),
                "apa_oe": _centre_over_corner(ratios),
                "centre_oe": _centre(every),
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
        With `scores()`, `matrix()` and `plot()`. Loops that are `off_map`, in a gap or well past `max_distance`, are
        left out and counted. `pile_up_groups` compares groups of loops and several maps.

    Examples
    --------
    >>> chromaloop.pile_up("loops.bedpe", "simulated.cool", flank="50kb").matrix().shape
    (11, 11)
    """
    maps = as_maps(contact_map)
    table = read_loops(loops, maps[0].bounds, drop_out_of_bounds=drop_out_of_bounds)
    size = choose_resolution([maps], resolution, called_at=bin_size(table), allow_coarse=True)
    bins = flank_bins(flank, size)
    piler, reach = Piler(table, size, flank=bins, tops=tops, seed=seed), parse_length(max_distance) + 2 * bins * size
    for part in scan_loops(maps, piler.loops, size, reach, balance, thread_count(threads), as_stored=True):
        piler.add(part)
    return piler.result()


class Piler:
    """Sums a list's windows band by band. `loops` are those to scan for, best first."""

    def __init__(
        self,
        loops: pd.DataFrame,
        resolution: int,
        *,
        flank: int = FLANK,
        tops: int | Iterable[int] | None = None,
        seed: int = 0,
    ) -> None:
        self._resolution, self._flank, self._lengths = resolution, flank, list_lengths(len(loops), tops)
        self.loops = best_first(loops, seed).head(self._lengths[-1])
        self._steps = np.searchsorted(self._lengths, np.arange(len(self.loops)), "right")
        rows, columns = np.array(midpoints(self.loops)) // resolution
        self._near = columns - rows < shortest_span(flank)
        self._sums = [WindowSums(len(self._lengths), flank) for _ in range(3)]
        self._tally = np.zeros((len(self._lengths), 2), np.int64)

    def add(self, found: LoopsInBand) -> None:
        for band, which, rows, columns in in_batches(found, self._flank):
            contacts, ratios = snippets(band, rows, columns, self._flank)
            steps, near, seen = self._steps[which], self._near[which], np.isfinite(ratios).any((1, 2))
            self._sums[0].add(steps, ratios)
            self._sums[1].add(steps[~near], ratios[~near])
            self._sums[2].add(steps[~near], contacts[~near])
            np.add.at(self._tally, steps, np.column_stack([seen, seen & near]))

    def result(self) -> PileUp:
        sums = np.stack([each.sums for each in self._sums], 1).cumsum(0)
        counts = np.stack([each.counts for each in self._sums], 1).cumsum(0)
        return PileUp(self._lengths, sums, counts, self._tally.cumsum(0), self._resolution)


class WindowSums:
    """The `sums` and the `counts` of the observed pixels in each group's windows, both (groups, size, size)."""

    def __init__(self, groups: int, flank: int) -> None:
        self.sums, self.counts = np.zeros((2, groups, 2 * flank + 1, 2 * flank + 1))

    def add(self, groups: np.ndarray, windows: np.ndarray) -> None:
        """Add (n, size, size) `windows`, NaN where unobserved, each to its numbered group."""
        for group in np.unique(groups):
            own = windows[groups == group]
            self.counts[group] += np.count_nonzero(own >= 0, axis=0)
            self.sums[group] += np.fmax(own, 0, out=own).sum(0, dtype=float)


def in_batches(found: LoopsInBand, flank: int) -> Iterator[LoopsInBand]:
    """The loops in runs whose windows take little memory."""
    step = PIXELS_AT_ONCE // (2 * flank + 1) ** 2
    for first in range(0, len(found.which), step):
        yield LoopsInBand(found.band, *(each[first : first + step] for each in found[1:]))


def flank_bins(flank: Length, resolution: int) -> int:
    bins = parse_bins(flank, resolution)
    if not CORNER <= bins <= WIDEST_FLANK:
        raise ChromaloopError(f"`flank` counts bins, and must be from {CORNER} to {WIDEST_FLANK}, not {bins}")
    return bins


def snippets(band: Band, rows: np.ndarray, columns: np.ndarray, flank: int = FLANK) -> tuple[np.ndarray, np.ndarray]:
    """Balanced contacts and observed over expected, each (n, size, size), centred on these bins. NaN if unobserved."""
    size = 2 * flank + 1
    ratios = ratio(*band.windows(rows - flank, columns - flank, size))
    # The decay is the same along each diagonal of a window, so one run of it serves all rows.
    decay = band.decay.take((columns - rows)[:, None] + np.arange(1 - size, size), mode="clip")
    return ratios * sliding_window_view(decay, size, axis=1)[:, ::-1], ratios


def shortest_span(flank: int = FLANK) -> int:
    """In bins. The window of a shorter loop reaches the diagonal or its unobserved neighbour."""
    return 2 * flank + IGNORED_DIAGONALS


def _centre(windows: np.ndarray) -> np.ndarray:
    return windows[:, windows.shape[1] // 2, windows.shape[2] // 2]


def _centre_over_corner(windows: np.ndarray) -> np.ndarray:
    corner = windows[:, -CORNER:, :CORNER]
    return ratio(_centre(windows), ratio(np.nansum(corner, (1, 2)), np.isfinite(corner).sum((1, 2))))


def ratio(above: np.ndarray, below: np.ndarray) -> np.ndarray:
    """NaN where `below` is not positive."""
    return np.divide(above, below, out=np.full_like(above, np.nan), where=below > 0)
