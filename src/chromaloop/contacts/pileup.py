"""Pile-ups: the mean of a map in square windows around many loops. Every figure and report averages with this."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.lib.stride_tricks import sliding_window_view

from chromaloop.contacts.band import Band
from chromaloop.contacts.scan import LoopsInBand
from chromaloop.errors import ChromaloopError
from chromaloop.genome import Length, parse_bins

NARROWEST_FLANK, WIDEST_FLANK = 3, 50
PIXELS_AT_ONCE = 500_000


@dataclass
class WindowSums:
    """For each pixel of a window, the sum of its observed values and their number. Both are (..., size, size)."""

    sums: np.ndarray
    counts: np.ndarray

    @classmethod
    def of(cls, windows: np.ndarray) -> "WindowSums":
        """Sum `windows` along their first axis, leaving out the unobserved pixels, which are NaN."""
        return cls(np.fmax(windows, 0).sum(0, dtype=float), np.count_nonzero(windows >= 0, axis=0))

    @property
    def mean(self) -> np.ndarray:
        return ratio(self.sums, self.counts)

    @property
    def enrichment(self) -> np.ndarray:
        """The headline number of a pile-up of observed over expected: the mean of its central 3 × 3 pixels."""
        return ratio(*(central_pixels(each).sum((-2, -1)) for each in (self.sums, self.counts)))


class Stack:
    """A running sum of windows, kept apart for each group of loops.

    - `by_group`: (groups, size, size) sums of the whole windows.
    - `centres`: (loops, 2) the sum and the number of each loop's observed central pixels, for confidence intervals.
    """

    def __init__(self, groups: np.ndarray, n_groups: int, flank: int) -> None:
        self._groups = groups
        self.by_group = WindowSums(*np.zeros((2, n_groups, 2 * flank + 1, 2 * flank + 1)))
        self.centres = np.zeros((len(groups), 2))

    def add(self, loops: np.ndarray, windows: np.ndarray) -> None:
        groups = self._groups[loops]
        for group in np.unique(groups):
            added = WindowSums.of(windows[groups == group])
            self.by_group.sums[group] += added.sums
            self.by_group.counts[group] += added.counts
        centres = central_pixels(windows)
        self.centres[loops] += np.column_stack([np.nansum(centres, (1, 2)), np.isfinite(centres).sum((1, 2))])


class Piler:
    """Piles up numbered `groups` of loops in one map, one band at a time.

    - `over_expected`, `contacts`: the stacks of observed over expected and of balanced contacts.
    - `controls`: balanced contacts in the windows moved along the diagonal by `shifts`, (controls, loops) in bins.
    - `piled_up`: (loops,) whether any pixel of the loop's window was observed.
    """

    def __init__(self, groups: np.ndarray, n_groups: int, flank: int, shifts: np.ndarray | None = None) -> None:
        self._flank = flank
        self._shifts = np.zeros((0, len(groups)), int) if shifts is None else shifts
        self.over_expected, self.contacts, self.controls = (Stack(groups, n_groups, flank) for _ in range(3))
        self.piled_up = np.zeros(len(groups), bool)

    def add(self, found: LoopsInBand) -> None:
        step = PIXELS_AT_ONCE // (2 * self._flank + 1) ** 2
        for first in range(0, len(found.which), step):
            loops, rows, columns = (each[first : first + step] for each in (found.which, found.rows, found.columns))
            contacts, over_expected = snippets(found.band, rows, columns, self._flank)
            self.over_expected.add(loops, over_expected)
            self.contacts.add(loops, contacts)
            self.piled_up[loops] = seen = np.isfinite(over_expected).any((1, 2))
            for shift in self._shifts[:, loops[seen]]:
                shifted = snippets(found.band, rows[seen] + shift, columns[seen] + shift, self._flank)[0]
                self.controls.add(loops[seen], shifted)


def flank_bins(flank: Length, resolution: int) -> int:
    bins = parse_bins(flank, resolution)
    if not NARROWEST_FLANK <= bins <= WIDEST_FLANK:
        raise ChromaloopError(f"`flank` counts bins, and must be from {NARROWEST_FLANK} to {WIDEST_FLANK}, not {bins}")
    return bins


def snippets(band: Band, rows: np.ndarray, columns: np.ndarray, flank: int) -> tuple[np.ndarray, np.ndarray]:
    """Balanced contacts and observed over expected around these bins. Each is (n, size, size), NaN where unobserved."""
    size = 2 * flank + 1
    # Spikes stay lowered here, because one of them would dominate the mean of thousands of windows.
    over_expected = ratio(*band.windows(rows - flank, columns - flank, size))
    # The decay with distance is constant along each diagonal of a window, so every row is a slice of one vector.
    decay = band.decay.take((columns - rows)[:, None] + np.arange(1 - size, size), mode="clip")
    return over_expected * sliding_window_view(decay, size, axis=1)[:, ::-1], over_expected


def central_pixels(windows: np.ndarray) -> np.ndarray:
    """The central 3 × 3 pixels of (..., size, size) windows."""
    middle = windows.shape[-1] // 2
    return windows[..., middle - 1 : middle + 2, middle - 1 : middle + 2]


def window_table(resolution: int, **windows: np.ndarray) -> pd.DataFrame:
    """A row for each pixel, with its `offset1` and `offset2` from the centre in bp, and its value in each window."""
    size = len(next(iter(windows.values())))
    offset1, offset2 = (np.indices((size, size)).reshape(2, -1) - size // 2) * resolution
    return pd.DataFrame({"offset1": offset1, "offset2": offset2} | {name: windows[name].ravel() for name in windows})


def ratio(above: np.ndarray, below: np.ndarray) -> np.ndarray:
    """Divide, with NaN where `below` is not positive."""
    return np.divide(above, below, out=np.full_like(above, np.nan), where=below > 0)
