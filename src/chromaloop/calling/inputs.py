"""The arrays that the networks take as input. Calling and training both make them here, so that they agree."""

from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from chromaloop.calling.anchor_profiles import PADDING
from chromaloop.calling.strip import BLOCK, CONTEXT, MARGIN, TRAINING_LIMITS, InputLimits, Strip
from chromaloop.contacts.band import Band

DETAIL = 4
"""Pixels of full detail on each side of a block."""
FLANK = 7
"""Bins on each side of a block's anchors."""
GATE_DETAIL, GATE_CONTEXT = 2, 3
"""The gate sees less around a block than the scoring network: so many pixels, and so many blocks."""


class BlockInputs(NamedTuple):
    """The three views of n blocks, and where they lie. In each view, axis 1 holds counts, then expected counts.

    detail: (n, 2, 12, 12): the block's pixels and those around it.
    context: (n, 2, 11, 11): sums by block, around the block.
    anchors: (n, 2, 2, 18, 18): axis 2 is the left anchor, then the right. Axis 3 is a bin's contacts in 9 ranges of
        distance towards the other anchor, then in 9 away from it. Axis 4 is the bins around the anchor, in the order
        that leads towards the other anchor.
    place: (n, 2): the block's offset from the diagonal in bins, and the resolution in bp.
    """

    detail: np.ndarray
    context: np.ndarray
    anchors: np.ndarray
    place: np.ndarray


def block_inputs(strip: Strip, rows: np.ndarray, columns: np.ndarray) -> BlockInputs:
    """The inputs for the strip's blocks at these block rows and block columns."""
    left, right = (
        anchor_inputs(strip.profiles, strip.first - strip.band.first + each * BLOCK) for each in (rows, columns)
    )
    anchors = np.stack([left, mirrored(right)], axis=2).reshape(len(rows), 2, 2, 2 * left.shape[3], left.shape[4])
    detail, context, place = local_inputs(strip, rows, columns, DETAIL, CONTEXT)
    return BlockInputs(detail, context, anchors, place)


def anchor_inputs(profiles: np.ndarray, starts: np.ndarray) -> np.ndarray:
    """(n, 2, 2, shells, 18): the `anchor_profiles` around the blocks that start at these bins of the band."""
    return np.moveaxis(sliding_window_view(profiles, BLOCK + 2 * FLANK, axis=3), 3, 0)[starts + PADDING - FLANK]


def mirrored(anchors: np.ndarray) -> np.ndarray:
    """`anchor_inputs` as seen from the chromosome's other end, which makes a right anchor look like a left one."""
    return anchors[:, :, ::-1, :, ::-1]


def local_inputs(
    strip: Strip, rows: np.ndarray, columns: np.ndarray, detail: int = GATE_DETAIL, context: int = GATE_CONTEXT
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """`detail`, `context` and `place` as in `BlockInputs`, with so many pixels and blocks on each side."""
    resolution = np.full(len(rows), np.clip(strip.band.resolution, strip.limits.finest, strip.limits.coarsest))
    offset = (columns - rows) * BLOCK
    return (
        _squares(strip.pixels, rows * BLOCK + MARGIN - detail, columns * BLOCK + MARGIN - detail, BLOCK + 2 * detail),
        _squares(strip.pooled, rows + CONTEXT - context, columns + CONTEXT - context, 2 * context + 1),
        np.stack([offset, resolution], axis=1).astype(np.float32),
    )


def block_pixels(strip: Strip, rows: np.ndarray, columns: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The row and column bins, (n, BLOCK, BLOCK) each, of these blocks' pixels."""
    down, across = np.mgrid[:BLOCK, :BLOCK] + strip.first
    return rows[:, None, None] * BLOCK + down, columns[:, None, None] * BLOCK + across


def window_inputs(
    band: Band, rows: np.ndarray, columns: np.ndarray, size: int, limits: InputLimits = TRAINING_LIMITS
) -> np.ndarray:
    """(n, 2, size, size) float32: counts and expected counts of the windows centred on these pixels."""
    windows = np.stack(band.windows(rows - size // 2, columns - size // 2, size), axis=1)
    return windows * limits.depth_scale(band)


def _squares(planes: np.ndarray, rows: np.ndarray, columns: np.ndarray, size: int) -> np.ndarray:
    return np.ascontiguousarray(np.moveaxis(sliding_window_view(planes, (size, size), (1, 2)), 0, 2)[rows, columns])
