"""The contacts in a whole `.hic` file.

Each matrix records a sum, but writers differ on what it means, and some leave it at 0. So the blocks are counted.
"""

import numpy as np

from chromaloop.maps.hic_blocks import decode
from chromaloop.maps.hic_index import HicIndex
from chromaloop.maps.totals import Totals, sample_evenly

MOST_MATRICES = 400
MOST_BYTES, FEWEST_BLOCKS = 30_000_000, 200


def hic_totals(index: HicIndex, resolution: int) -> Totals:
    """Count at this resolution. At a coarse one, as most files have, everything is read."""
    lengths = np.array([size * (name.lower() != "all") for name, size in index.chromsizes.items()], np.float64)
    first, second, positions = index.every_matrix().T
    area, cis = lengths[first] * lengths[second], first == second
    within, between = cis & (area > 0), ~cis & (area > 0)
    return Totals.added(
        [
            _count(index, resolution, positions[within], lengths[first[within]], True),
            _count(index, resolution, positions[between], area[between], False),
        ]
    )


def _count(index: HicIndex, resolution: int, positions: np.ndarray, sizes: np.ndarray, cis: bool) -> Totals:
    """Sample the matrices at these file positions by their `sizes`, and then their blocks by their bytes."""
    blocks = [
        (position, size, weight)
        for matrix, weight in sample_evenly(sizes, MOST_MATRICES)
        for _, position, size in index.list_blocks(int(positions[matrix]), resolution)[0].tolist()
    ]
    mean_bytes = np.mean([size for _, size, _ in blocks] or [1])
    most = max(int(MOST_BYTES / mean_bytes), FEWEST_BLOCKS)
    parts = []
    for block, block_weight in sample_evenly(np.array([size * weight for _, size, weight in blocks]), most):
        position, size, weight = blocks[block]
        rows, columns, values = decode(index.file.read(position, size), index.version)
        parts.append(Totals.of(values[columns >= rows] if cis else values, cis, weight * block_weight))
    return Totals.added(parts)
