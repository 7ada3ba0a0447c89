"""Aggregate peak analysis (APA): the mean of the map around many loops."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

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
WINDOWS_AT_ONCE = 20_000


@dataclass(frozen=True)
class PileUp:
    """The result of `pile_up`: sums over the best `calls[k]` loops of a list, in bins of `resolution` bp.

    - `sums`: (k, 3, size, size): balanced contacts, observed over expected, and the number of observed pixels.
    - `tally`: (k, 2): loops that were piled up, and loops left out because their window reaches the diagonal.
    """

    calls: np.ndarray
    sums: np.ndarray
    tally: np.ndarray
    resolution: int

    def matrix(self, top: int | None = None, *, over_expected: bool = False) -> np.ndarray:
        """The mean window, (size, size), of the best `top` loops or of all. Rows follow the left anchor."""
        calls = self.calls[-1] if top is None else min(top, self.calls[-1])
        if calls not in self.calls:
            raise ChromaloopError(f"this pile-up was not summed at {top} calls; choose from {listing(self.calls)}")
        return self._means(over_expected)[np.searchsorted(self.calls, calls)]

    def scores(self) -> pd.DataFrame:
        """A row for each number of best `calls`. A score is NaN where no loop could be piled up.

        `apa` is the centre of the mean window over the mean of its lower-left corner. That corner is nearer the
        diagonal, so short loops score low. `apa_oe` is the same ratio in observed over expected, which has no such
        bias, and `centre_oe` is its numerator.
        """
        ratios = self._means(over_expected=True)
        return pd.DataFrame(
            {
                "calls": self.calls,
                "piled_up": self.tally[:, 0],
                "near_diagonal": self.tally[:, 1],
                "off_map": self.calls - self.tally.sum(1),
                "apa": _centre_over_corner(self._means(over_expected=False)),
                "apa_oe": _centre_over_corner(ratios),
                "centre_oe": _centre(ratios),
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

    def _means(self, over_expected: bool) -> np.ndarray:
        return ratio(self.sums[:, int(over_expected)], self.sums[:, 2])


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
        With `scores()`, `matrix()` and `plot()`. Loops that are `near_diagonal`, or `off_map` in a gap or well past
        `max_distance`, are left out and counted.

    Examples
    --------
    >>> chromaloop.pile_up("loops.bedpe", "simulated.cool", flank="50kb").matrix().shape
    (11, 11)
    """
    maps = as_maps(contact_map)
    table = read_loops(loops, maps[0].bounds, drop_out_of_bounds=drop_out_of_bounds)
    size = choose_resolution([maps], resolution, called_at=bin_size(table), allow_coarse=True)
    bins = parse_bins(flank, size)
    if not CORNER <= bins <= WIDEST_FLANK:
        raise ChromaloopError(f"`flank` counts bins, and must be from {CORNER} to {WIDEST_FLANK}, not {bins}")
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
        self._sums = np.zeros((len(self._lengths), 3, 2 * flank + 1, 2 * flank + 1))
        self._tally = np.zeros((len(self._lengths), 2), np.int64)
        np.add.at(self._tally[:, 1], self._steps[self._near], 1)

    def add(self, found: LoopsInBand) -> None:
        band, which, rows, columns = found
        for part in np.array_split(np.flatnonzero(~self._near[which]), len(which) // WINDOWS_AT_ONCE + 1):
            balanced, ratios = snippets(band, rows[part], columns[part], self._flank)
            observed, steps = ~np.isnan(ratios), self._steps[which[part]]
            np.add.at(self._sums, steps, np.nan_to_num(np.stack([balanced, ratios, observed], 1, dtype=float)))
            np.add.at(self._tally[:, 0], steps, observed.any((1, 2)))

    def result(self) -> PileUp:
        return PileUp(self._lengths, self._sums.cumsum(0), self._tally.cumsum(0), self._resolution)


def snippets(band: Band, rows: np.ndarray, columns: np.ndarray, flank: int = FLANK) -> tuple[np.ndarray, np.ndarray]:
    """Balanced contacts and observed over expected, each (n, size, size), centred on these bins. NaN if unobserved."""
    size = 2 * flank + 1
    ratios = ratio(*band.windows(rows - flank, columns - flank, size))
    offsets = (columns - rows)[:, None, None] + np.arange(size) - np.arange(size)[:, None]
    return ratios * band.decay.take(offsets, mode="clip"), ratios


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
