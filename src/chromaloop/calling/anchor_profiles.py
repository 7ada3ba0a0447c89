"""What a bin's own contacts say about it as an anchor."""

import numpy as np
from numpy.lib.stride_tricks import as_strided

from chromaloop.contacts.band import Band

SHELLS = (2, 3, 5, 8, 12, 18, 27, 40, 64, 128)
"""A shell is a range of distances over which a bin's contacts are summed. These are the shells' edges, in bins."""
PADDING = 12
"""Empty bins added at both ends, so that a window can be cut around any anchor."""


def anchor_profiles(band: Band) -> np.ndarray:
    """(2, 2, shells, bins + 2 PADDING): counts and expected counts, downstream and upstream, of each bin by shell.

    Borders of domains and stripes show in these sums at depths where a loop's own pixels hold a handful of reads.
    """
    bins, width = len(band.counts), min(SHELLS[-1], band.width)
    profiles = np.zeros((2, 2, len(SHELLS) - 1, bins + 2 * PADDING), np.float32)
    padded = np.zeros((width, width + bins), np.float32)
    diagonal, cell = padded.strides
    downstream = padded[:, width:]
    upstream = as_strided(downstream, downstream.shape, (diagonal - cell, cell))
    for kind, values in enumerate((band.counts[:, :width], band.expected(width))):
        downstream[:] = values.T
        for direction, diagonals in enumerate((downstream, upstream)):
            for shell in range(len(SHELLS) - 1):
                profiles[kind, direction, shell, PADDING:-PADDING] = diagonals[SHELLS[shell] : SHELLS[shell + 1]].sum(0)
    return profiles
