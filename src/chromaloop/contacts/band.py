"""The contacts near a chromosome's diagonal, with what is expected of them."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import as_strided, sliding_window_view

from chromaloop.contacts.noise import LONE_REACH, SAMPLED_ROWS, Noise, are_lone, dispersion, measure_noise
from chromaloop.contacts.pulldown import PullDown
from chromaloop.loops.matching import expand_ranges

IGNORED_DIAGONALS = 2
"""Self-ligations and undigested DNA fill these, and many files leave them out."""
CHEAP_TO_PAD = 65_536
SAMPLED_OFFSETS = 100
"""The tail of the noise is measured on so many diagonals."""


class Spikes(NamedTuple):
    """(n,) each: the bins of some pixels, in order of their rows, and the contacts that were taken from each."""

    rows: np.ndarray
    columns: np.ndarray
    removed: np.ndarray


NO_SPIKES = Spikes(np.zeros(0, np.int64), np.zeros(0, np.int64), np.zeros(0, np.float32))


@dataclass(frozen=True)
class Band:
    """A stretch of one chromosome. Methods take bins counted from the chromosome's start, and allow any.

    counts: (bins, width) float32; [i, d] holds the contacts of bins first + i and first + i + d, 0 if unobserved.
    bias: (bins,) float32 about 1; 0 marks a bin that is not observed.
    decay: (width,) float32; the expected count at each offset for a bias of 1, 0 where unobserved.
    reach: (bins,) how many offsets of each row were observed, for a map known only in squares on its diagonal.
    weights: where the bias came from: a stored vector's name, `fresh` or `none`.
    raw: False if the file held balanced or scaled values, from which `counts` were estimated.
    pull_down: for a pull-down map, the factors by which its expected counts differ from the biases times the decay.
    spikes: the lone pixels that were lowered in `counts`, so that they spoil no background. `around` restores them.
    """

    chrom: str
    resolution: int
    first: int
    counts: np.ndarray
    bias: np.ndarray
    decay: np.ndarray
    reach: np.ndarray | None = None
    weights: str = "none"
    raw: bool = True
    spikes: Spikes = NO_SPIKES
    pull_down: PullDown | None = None

    @property
    def last(self) -> int:
        """One past the last bin."""
        return self.first + len(self.counts)

    @property
    def width(self) -> int:
        return self.counts.shape[1]

    @cached_property
    def depth(self) -> float:
        """Contacts expected in a pixel 100 kb from the diagonal."""
        observed = np.flatnonzero(self.decay)
        return float(np.interp(100_000 / self.resolution, observed, self.decay[observed])) if len(observed) else 0.0

    @cached_property
    def dispersion(self) -> float:
        """A pixel's variance over its mean: 1 unless the counts are measurably noisier than Poisson's."""
        measured = dispersion(self.counts)
        return measured.value if measured.at_least > 1 else 1.0

    @cached_property
    def noise(self) -> Noise:
        return measure_noise(self.counts, self.expected(SAMPLED_OFFSETS))

    @cached_property
    def lone_share(self) -> float:
        """The tail of the noise: the share of the pixels near the diagonal that are lone. Counting gives almost none.

        One lone pixel is left out of the count, so that it is judged by how many others there are.
        """
        step = len(self.counts) // SAMPLED_ROWS + 1
        counts, expected = self.counts[::step, :SAMPLED_OFFSETS], self.expected(SAMPLED_OFFSETS)[::step]
        high = (np.sqrt(counts) - np.sqrt(expected) > 1.5) & (expected > 0)
        row, offset = (self.spikes.rows - self.first) // step, self.spikes.columns - self.spikes.rows
        sampled = (row * step == self.spikes.rows - self.first) & (offset < high.shape[1])
        high[row[sampled], offset[sampled]] = True
        rows, offsets = np.nonzero(high)
        rows = self.first + step * rows
        lone, observed = int(self.are_lone(rows, rows + offsets).sum()), int(np.count_nonzero(expected))
        return max(lone - 1, 0) / max(observed, 1)

    def are_lone(self, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
        """(n,) bool: whether the pixels at these bins are high and have no shoulders."""
        return are_lone(*self.around(rows, columns, LONE_REACH), self.noise)

    def windows(
        self, rows: np.ndarray, columns: np.ndarray, size: int | tuple[int, int]
    ) -> tuple[np.ndarray, np.ndarray]:
        """Counts and expected counts, each (n, height, width) float32, of windows with these top-left corners.

        Both are 0 where nothing is observed: in bad bins, on and below the first diagonals, and outside the band.
        """
        height, width = (size, size) if isinstance(size, int) else size
        i = np.asarray(rows, np.int64)[:, None] - self.first + np.arange(height)
        j = np.asarray(columns, np.int64)[:, None] - self.first
        expected = _runs(self.decay, j - i, width)
        expected *= _runs(self.bias, j, width)
        expected *= _runs(self.bias, i[:, 0], height)[:, :, None]
        if (peaks := self.pull_down) is not None:
            expected *= peaks.at(_runs(peaks.as_row, i[:, 0], height)[:, :, None], _runs(peaks.as_column, j, width))
        if self.reach is not None:
            expected *= (j - i)[:, :, None] + np.arange(width) < _runs(self.reach, i[:, 0], height)[:, :, None]
        # Cells outside the band run into the neighbouring rows; nothing is expected of those.
        counts = _runs(self.counts.ravel(), i * self.width + j - i, width)
        counts *= expected > 0
        return counts, expected

    def around(self, rows: np.ndarray, columns: np.ndarray, reach: int, own: int = 1) -> tuple[np.ndarray, np.ndarray]:
        """`windows` that reach so many bins to each side of these loops.

        Within `own` bins of the centre, spikes are restored, so a loop is measured with all the contacts that it has.
        """
        counts, expected = self.windows(rows - reach, columns - reach, 2 * reach + 1)
        loop, spike = expand_ranges(*np.searchsorted(self.spikes.rows, [rows - own, rows + own + 1]))
        near = abs(self.spikes.columns[spike] - columns[loop]) <= own
        loop, spike = loop[near], spike[near]
        cells = loop, self.spikes.rows[spike] - rows[loop] + reach, self.spikes.columns[spike] - columns[loop] + reach
        counts[cells] += self.spikes.removed[spike] * (expected[cells] > 0)
        return counts, expected

    def tile(self, row: int, column: int, height: int, width: int) -> tuple[np.ndarray, np.ndarray]:
        """One window, as two (height, width) arrays."""
        counts, expected = self.windows(np.array([row]), np.array([column]), (height, width))
        return counts[0], expected[0]

    def expected(self, width: int | None = None) -> np.ndarray:
        """Expected counts laid out like `counts[:, :width]`."""
        decay = self.decay[:width]
        expected = ahead(self.bias, len(decay)) * self.bias[:, None] * decay
        if (peaks := self.pull_down) is not None:
            expected *= peaks.at(peaks.as_row[:, None], ahead(peaks.as_column, len(decay)))
        if self.reach is not None:
            expected *= np.arange(len(decay)) < self.reach[:, None]
        return expected

    def balanced(self, first: int, last: int) -> np.ndarray:
        """The symmetric (n, n) matrix of counts over both biases, for a picture. NaN where nothing is observed."""
        i = np.arange(first, last) - self.first
        offsets = np.abs(i - i[:, None])
        counts = _runs(self.counts.ravel(), i * self.width + i[0] - i, len(i))
        counts = np.triu(counts) + np.triu(counts, 1).T
        bias = _runs(self.bias, i[:1], len(i))[0]
        scale = np.outer(bias, bias) * (offsets < self.width)
        return np.divide(counts, scale, out=np.full_like(counts, np.nan), where=scale > 0)


def ahead(values: np.ndarray, width: int) -> np.ndarray:
    """A read-only (n, width) view whose [i, d] is values[i + d], and 0 past the end."""
    return sliding_window_view(np.concatenate([values, np.zeros(width, values.dtype)]), width)[: len(values)]


def unsheared(rows: np.ndarray) -> np.ndarray:
    """Rows of a band, (n, width), placed as in the matrix: (n, n + width) with [i, i + d] = rows[i, d]."""
    matrix = np.zeros((len(rows), sum(rows.shape)), rows.dtype)
    as_strided(matrix, rows.shape, (matrix.strides[0] + matrix.itemsize, matrix.itemsize))[:] = rows
    return matrix


def _runs(values: np.ndarray, starts: np.ndarray, length: int) -> np.ndarray:
    """values[start : start + length] for every start, shape (*starts.shape, length), with 0 outside `values`."""
    if len(values) < max(length, CHEAP_TO_PAD):
        margin = np.zeros(length, values.dtype)
        values = np.concatenate([margin, values, margin])
        starts = np.minimum(np.maximum(starts + length, 0), len(values) - length)
    # This is `sliding_window_view` without its checks, which cost more than cutting a few windows does.
    values = np.ascontiguousarray(values)
    every_run = np.ndarray((len(values) - length + 1, length), values.dtype, values, strides=2 * values.strides)
    inside = np.minimum(np.maximum(starts, 0), len(values) - length)
    runs, cut = every_run[inside], inside != starts
    if cut.any():
        index = starts[cut][:, None] + np.arange(length)
        runs[cut] = values.take(index, mode="clip") * ((index >= 0) & (index < len(values)))
    return runs
