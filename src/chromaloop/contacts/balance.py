"""Each bin's bias, by iterative correction (ICE) near the diagonal or from the weights that the file stores."""

from collections.abc import Iterable

import numpy as np

from chromaloop.contacts.band import IGNORED_DIAGONALS, ahead, unsheared
from chromaloop.parallel import in_order

ROWS = 256
LOWEST_COVERAGE = 0.1
"""A bin with less than this share of the median coverage is treated as unobserved."""
ICE_ROUNDS = 12
DEEPEST_SCAFFOLD = 10
SMOOTHING = 0.06
"""The decay at each distance is averaged over this share of that distance on either side."""
EVEN, UNEVEN = 0.1, 0.25
"""Mean absolute log ratios of coverage. Stored weights that leave less than the first are good, and any that leave
more than the second are not used."""


class Sums:
    """Weighted sums over a band's observed cells, from which biases and the decay follow."""

    def __init__(self, counts: np.ndarray, reach: np.ndarray | None = None, threads: int = 1) -> None:
        self.counts, self.reach, self._threads = counts, reach, threads
        self.bins, self.width = counts.shape
        self._starts = range(0, self.bins, ROWS)
        self._used = np.ones(self.width, np.float32)
        self._used[:IGNORED_DIAGONALS] = 0

    def coverage(self, weights: np.ndarray) -> np.ndarray:
        """(bins,): each bin's contacts, times the weight of the bin at their other end."""
        padded = np.concatenate([weights, np.zeros(self.width + IGNORED_DIAGONALS)]).astype(np.float32)

        def strip(start: int) -> tuple[np.ndarray, np.ndarray]:
            matrix = unsheared(self.counts[start : start + ROWS, IGNORED_DIAGONALS:])
            across = padded[start + IGNORED_DIAGONALS :][: matrix.shape[1]]
            return matrix @ across, padded[start:][: len(matrix)] @ matrix

        total = np.zeros(len(padded))
        for start, (rows, columns) in zip(self._starts, in_order(strip, self._starts, self._threads), strict=True):
            total[start:][: len(rows)] += rows
            total[start + IGNORED_DIAGONALS :][: len(columns)] += columns
        return total[: self.bins]

    def even_coverage(self, good: np.ndarray, decay: np.ndarray) -> np.ndarray:
        """(bins,): the coverage without any bias. It falls near gaps and ends, where a bin has fewer partners."""
        if self.reach is not None:
            ones = good.astype(np.float32)
            return Sums(self._pairs(ones, ones) * decay).coverage(good)
        kernel = np.concatenate([decay[:0:-1], decay]).astype(np.float64)
        return np.convolve(good.astype(np.float64), kernel)[self.width - 1 :][: self.bins]

    def decay(self, bias: np.ndarray) -> np.ndarray:
        """(width,): the expected count at each offset for a bias of 1. Distant, sparse offsets are pooled."""
        if self.reach is not None:
            bias = bias * self._of_usual_depth(self.reach)
        good = (bias > 0).astype(np.float32)
        partners = ahead(good, self.width)

        def strip(start: int) -> np.ndarray:
            rows = slice(start, start + ROWS)
            return (good[rows] @ (self.counts[rows] * partners[rows])).astype(np.float64)

        contacts = sum(in_order(strip, self._starts, self._threads)) * self._used
        pairs = self.pairs_by_offset(bias, bias)
        # Diagonals that the file left out, at either edge of the band, are missing and not empty.
        filled = np.flatnonzero(contacts)
        if not len(filled):
            return np.zeros(self.width, np.float32)
        offsets = np.arange(self.width)
        present = (offsets >= filled[0]) & (offsets <= filled[-1]) & (pairs > 0)
        contacts, pairs = _pooled(contacts), _pooled(pairs * present)
        return np.divide(contacts + 0.5, pairs, out=np.zeros(self.width), where=present).astype(np.float32)

    def pairs_by_offset(self, left: np.ndarray, right: np.ndarray) -> np.ndarray:
        """(width,): the sum over each diagonal's cells of the row's value in `left` times the column's in `right`."""
        if self.reach is not None:
            return self._pairs(left, right).sum(0, dtype=np.float64)
        return np.correlate(np.concatenate([right, np.zeros(self.width - 1)]), left.astype(np.float64))

    def _of_usual_depth(self, reach: np.ndarray) -> np.ndarray:
        """(bins,) bool: False in a scaffold so deep, like an organelle's, that it alone would set the decay."""
        scaffold = np.arange(self.bins) + reach
        contacts = self.counts[:, IGNORED_DIAGONALS:].sum(1)
        depth = np.bincount(scaffold, contacts)[scaffold] / np.bincount(scaffold)[scaffold]
        return depth <= DEEPEST_SCAFFOLD * np.median(depth[depth > 0] if depth.any() else 0)

    def _pairs(self, left: np.ndarray, right: np.ndarray) -> np.ndarray:
        assert self.reach is not None
        return ahead(right, self.width) * left[:, None] * (np.arange(self.width) < self.reach[:, None])


def find_bias(sums: Sums, stored: Iterable[tuple[str, np.ndarray]], balance: str) -> tuple[np.ndarray, str]:
    """(bins,) biases with mean 1 and 0 for bad bins, and their origin: a stored vector's name, `fresh` or `none`.

    With `balance` at `auto`, a stored vector is used only if it leaves the coverage about even, allowing for counting
    noise. A vector that was asked for by name is always used.
    """
    coverage = sums.coverage(np.ones(sums.bins))
    good = coverage > 0
    if not good.any():
        return np.zeros(sums.bins, np.float32), "none"
    decay = sums.decay(good)
    relative = coverage / np.maximum(sums.even_coverage(good, decay), 1e-30)
    good &= relative > LOWEST_COVERAGE * np.median(relative[good])
    if balance == "none":
        return good.astype(np.float32), "none"
    for name, weights in stored:
        usable = good & np.isfinite(weights) & (weights > 0)
        if usable.sum() <= good.sum() / 2:
            continue
        logs = np.log(weights, out=np.zeros(sums.bins), where=usable)
        logs -= np.median(logs[usable])
        # Converters have written multiplying and dividing vectors under either name. Biases rise with the coverage.
        if np.mean(np.sign(logs[usable]) * (np.log(relative[usable]) - np.median(np.log(relative[usable])))) < 0:
            logs = -logs
        bias = _scaled(np.exp(logs.clip(-20, 20)) * usable)
        if balance != "auto":
            return bias, name
        residual = _log_ratios(_balanced_coverage(sums, bias), sums.even_coverage(usable, decay), usable)
        # A vector that leaves the coverage somewhat uneven must at least do clearly better than none.
        left, before = (
            np.mean(np.abs(each[usable]) - coverage[usable] ** -0.5)
            for each in (residual, _log_ratios(relative, np.ones(sums.bins), usable))
        )
        if left < EVEN or left < min(UNEVEN, 0.7 * before):
            return bias, name
    return _iterative_correction(sums, good, relative), "fresh"


def _log_ratios(coverage: np.ndarray, even: np.ndarray, good: np.ndarray) -> np.ndarray:
    """(bins,) about a median of 0, and 0 for bad bins."""
    logs = np.log(np.maximum(coverage / np.maximum(even, 1e-30), 1e-3))
    return np.where(good, logs - np.median(logs[good]), 0)


def _iterative_correction(sums: Sums, good: np.ndarray, relative: np.ndarray) -> np.ndarray:
    """ICE on the band, aiming at the coverage of an unbiased map so that bins near gaps and ends are not inflated."""
    bias = _scaled(relative**0.7 * good)
    target = sums.even_coverage(good, sums.decay(bias))
    for _ in range(ICE_ROUNDS):
        ratio = np.divide(_balanced_coverage(sums, bias), target, out=np.ones(sums.bins), where=good & (target > 0))
        ratio /= max(np.median(ratio[good]), 1e-30)
        # A full step would oscillate where neighbouring bins share a bias, and half a step converges slowly elsewhere.
        bias = _scaled(bias * ratio.clip(0.2, 5) ** (2 / 3))
        if np.abs(ratio[good] - 1).mean() < 0.002:
            break
    return bias


def _balanced_coverage(sums: Sums, bias: np.ndarray) -> np.ndarray:
    weights = np.divide(1, bias, out=np.zeros(len(bias)), where=bias > 0)
    return sums.coverage(weights) * weights


def _scaled(bias: np.ndarray) -> np.ndarray:
    return (bias / bias[bias > 0].mean()).astype(np.float32)


def _pooled(values: np.ndarray) -> np.ndarray:
    """Sums over neighbouring offsets, in a window that widens with the offset."""
    offsets = np.arange(len(values))
    half = np.minimum((offsets * SMOOTHING).astype(int), len(values) - 1 - offsets)
    totals = np.concatenate([[0], np.cumsum(values)])
    return totals[offsets + half + 1] - totals[offsets - half]
