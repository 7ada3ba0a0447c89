"""A strip of a band's rows as a plain matrix, cut into the blocks that the screen picks and the networks score."""

from collections.abc import Iterator
from copy import copy
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from chromaloop.calling.anchor_profiles import anchor_profiles
from chromaloop.contacts.band import Band

BLOCK = 4
"""The side of a block in pixels. Blocks are aligned to the chromosome's start, so no score depends on the strips."""
CONTEXT = 5
"""How many blocks the network sees on each side of the block that it scores."""
MARGIN = BLOCK * CONTEXT
ROWS = 320
"""The height of a strip, chosen so that its arrays stay in a processor's cache."""


class InputLimits(NamedTuple):
    """The range that a network was trained on, which its card records. Inputs beyond it are brought back to it.

    deepest: contacts per pixel at 100 kb. Beyond this, counting is no longer the main noise.
    finest, coarsest: bin sizes in bp.
    """

    deepest: float = 200.0
    finest: int = 1_000
    coarsest: int = 25_000

    def depth_scale(self, band: Band) -> np.float32:
        """The factor that brings the band down to `deepest`; 1 for a shallower one."""
        return np.float32(self.deepest / max(band.depth, self.deepest))


TRAINING_LIMITS = InputLimits()


@dataclass(frozen=True)
class Strip:
    """A rectangle of the map whose top left corner is on the diagonal, at bin `first`. It has a MARGIN on every side.

    offsets: the distances from the diagonal to score, in bins.
    pixels: (2, height, width) float32: counts and expected counts.
    pooled: (2, height / BLOCK, width / BLOCK): their sums by block.
    profiles: the whole band's `anchor_profiles`.
    """

    band: Band
    first: int
    offsets: range
    pixels: np.ndarray
    pooled: np.ndarray
    profiles: np.ndarray
    limits: InputLimits

    @property
    def blocks(self) -> tuple[int, int]:
        """Rows and columns of blocks, without the margin."""
        return self.pooled.shape[1] - 2 * CONTEXT, self.pooled.shape[2] - 2 * CONTEXT

    def eligible(self, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
        """Which of the pixels at these row and column bins are observed and in range."""
        offsets, corner = columns - rows, self.first - MARGIN
        observed = self.pixels[1, rows - corner, columns - corner] > 0
        return observed & (offsets >= self.offsets.start) & (offsets < self.offsets.stop)


class Strips:
    """A band's strips, each cut when it is asked for."""

    def __init__(self, band: Band, offsets: range, limits: InputLimits = TRAINING_LIMITS) -> None:
        self.band, self.offsets, self._limits = band, offsets, limits
        self.starts = range(band.first - band.first % BLOCK, band.last, ROWS)
        self._scale = limits.depth_scale(band)
        self.profiles = anchor_profiles(band) * self._scale

    def __iter__(self) -> Iterator[Strip]:
        return map(self.cut, self.starts)

    def of(self, band: Band) -> "Strips":
        """The strips of a copy of the band in which a few pixels were changed. The anchors' profiles are shared."""
        changed = copy(self)
        changed.band = band
        return changed

    def cut(self, first: int) -> Strip:
        height = _whole_blocks(min(ROWS, self.band.last - first))
        return self._strip(first, height, _whole_blocks(min(height + self.offsets.stop, self.band.last - first)))

    def around(self, rows: np.ndarray, columns: np.ndarray) -> Strip:
        """The smallest strip that holds the pixels at these bins."""
        first = int(rows.min()) // BLOCK * BLOCK
        return self._strip(
            first, _whole_blocks(int(rows.max()) + 1 - first), _whole_blocks(int(columns.max()) + 1 - first)
        )

    def _strip(self, first: int, height: int, width: int) -> Strip:
        pixels = np.stack(self.band.tile(first - MARGIN, first - MARGIN, height + 2 * MARGIN, width + 2 * MARGIN))
        if self._scale < 1:
            pixels *= self._scale
        return Strip(self.band, first, self.offsets, pixels, by_block(np.add, pixels), self.profiles, self._limits)


def by_block(combine: np.ufunc, values: np.ndarray) -> np.ndarray:
    """Reduce the last two axes by BLOCK. Halving twice is several times faster than NumPy's reduce on short axes."""
    for _ in range(2):
        values = combine(values[..., 0::2, :], values[..., 1::2, :])
    for _ in range(2):
        values = combine(values[..., 0::2], values[..., 1::2])
    return values


def _whole_blocks(bins: int) -> int:
    return -(-bins // BLOCK) * BLOCK
